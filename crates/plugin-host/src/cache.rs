//! Compiled plugins. Loading one runs native code outside the sandbox, so an entry is used only if
//! no one else could have written it and it is still whole. Any other is compiled again.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use unhalt_engine::platform;
use wasmtime::Engine;
use wasmtime::component::Component;

/// An entry is the compiled code, and then its checksum.
const CHECKSUM_BYTES: u64 = blake3::OUT_LEN as u64;

pub struct Cache {
    dir: PathBuf,
}

impl Cache {
    /// `dir` is unhalt's cache folder.
    pub fn within(dir: &Path) -> Self {
        Self { dir: dir.join("plugins") }
    }

    pub fn component(
        &self,
        engine: &Engine,
        name: &str,
        wasm: &[u8],
    ) -> wasmtime::Result<Component> {
        let mut compatibility = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut compatibility);
        let key = blake3::Hasher::new()
            .update(wasm)
            .update(&compatibility.finish().to_le_bytes())
            .finalize();
        let path = self.dir.join(format!("{name}.{}", &key.to_hex()[..16]));
        if let Some(component) = self.load(engine, &path, &key) {
            return Ok(component);
        }
        let component = Component::from_binary(engine, wasm)?;
        // Without a cache the plugin works all the same.
        let _ = self.store(name, &path, &key, &component.serialize()?);
        Ok(component)
    }

    /// Removes every entry of a plugin.
    pub fn forget(&self, name: &str) {
        let entries = fs::read_dir(&self.dir).into_iter().flatten().flatten();
        for entry in
            entries.filter(|entry| entry.path().file_stem().is_some_and(|stem| stem == name))
        {
            let _ = fs::remove_file(entry.path());
        }
    }

    #[allow(unsafe_code)]
    fn load(&self, engine: &Engine, path: &Path, key: &blake3::Hash) -> Option<Component> {
        let file = self.is_private().then(|| platform::open_without_blocking(path).ok())??;
        let metadata = file.metadata().ok().filter(platform::is_private)?;
        if !is_whole(file, metadata.len(), key).ok()? {
            return None;
        }
        // SAFETY: only this user can write the file, and its checksum shows that it is what
        // `store` wrote for this component and this wasmtime. Entries are replaced, never edited.
        unsafe { Component::deserialize_file(engine, path) }.ok()
    }

    fn store(&self, name: &str, path: &Path, key: &blake3::Hash, code: &[u8]) -> io::Result<()> {
        platform::create_private_dir(&self.dir)?;
        if self.is_private() {
            self.forget(name);
            let checksum = blake3::keyed_hash(key.as_bytes(), code);
            platform::replace_private_file(path, &[code, checksum.as_bytes()].concat())?;
        }
        Ok(())
    }

    fn is_private(&self) -> bool {
        fs::metadata(&self.dir).is_ok_and(|dir| platform::is_private(&dir))
    }
}

fn is_whole(mut file: File, len: u64, key: &blake3::Hash) -> io::Result<bool> {
    let mut hasher = blake3::Hasher::new_keyed(key.as_bytes());
    hasher.update_reader((&mut file).take(len.saturating_sub(CHECKSUM_BYTES)))?;
    let mut checksum = [0; blake3::OUT_LEN];
    file.read_exact(&mut checksum)?;
    Ok(hasher.finalize() == checksum)
}
