//! The plugins that the user has added. `NAME.toml` records what was granted and to which
//! component, and `NAME.HASH.wasm` is that component.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use unhalt_core::source::At;
use unhalt_core::{Info, Problem, Result, require};
use unhalt_engine::machine::Dirs;
use unhalt_engine::store::Store;

use crate::cache::Cache;
use crate::manifest::describe;
use crate::plugin::Origin;
use crate::{Manifest, Package, Plugin};

#[derive(Serialize, Deserialize)]
struct Record<M> {
    blake3: String,
    manifest: M,
}

/// The component that the user agreed to.
pub(crate) struct Pin {
    pub record: PathBuf,
    pub hash: String,
}

impl Pin {
    fn component(&self) -> PathBuf {
        self.record.with_extension(format!("{:.16}.wasm", self.hash))
    }

    /// The error completes the sentence "The plugin ...".
    pub fn read(&self) -> Result<Vec<u8>, String> {
        let wasm = fs::read(self.component()).map_err(|error| format!("is unreadable: {error}"))?;
        require!(hash(&wasm) == self.hash, "has changed since it was added");
        Ok(wasm)
    }
}

pub(crate) fn hash(wasm: &[u8]) -> String {
    blake3::hash(wasm).to_string()
}

pub struct Installed {
    dir: PathBuf,
    cache_dir: PathBuf,
}

impl Installed {
    pub fn of(dirs: &Dirs) -> Self {
        Self { dir: dirs.config.join("plugins"), cache_dir: dirs.cache.clone() }
    }

    /// Each plugin by its name, or why it cannot be used. `others` are the adapters before them.
    pub fn plugins(&self, mut others: Vec<Info>) -> Vec<(String, Result<Plugin>)> {
        let mut records = self.files();
        records.retain(|path| path.extension().is_some_and(|extension| extension == "toml"));
        records.sort();
        let load = |record: PathBuf| {
            let name = owner(&record).to_owned();
            let plugin = self.load(&record, &others).map_err(|why| {
                Problem::new(
                    &record,
                    format!("{why}; add it again, or run `unhalt plugin remove {name}`"),
                )
            });
            others.extend(plugin.iter().map(|plugin| plugin.manifest.info()));
            (name, plugin)
        };
        records.into_iter().map(load).collect()
    }

    fn load(&self, path: &Path, others: &[Info]) -> Result<Plugin, String> {
        let text = fs::read_to_string(path).map_err(|error| error.to_string())?;
        let record: Record<toml::Table> =
            toml::from_str(&text).map_err(|error| describe(&error, &text))?;
        let manifest = Manifest::from_table(record.manifest)?;
        manifest.check_against(others)?;
        require!(owner(path) == manifest.name, "it holds the plugin `{}`", manifest.name);
        let pin = Pin { record: path.into(), hash: record.blake3 };
        Ok(Plugin::new(manifest, Origin::Installed(pin), &self.cache_dir))
    }

    /// Installs a package, in place of any earlier version.
    pub fn add(&self, store: &Store, package: &Package) -> unhalt_engine::Result<()> {
        let name = &package.manifest.name;
        let pin = Pin { record: format!("{name}.toml").into(), hash: hash(&package.wasm) };
        let record = Record { blake3: pin.hash.clone(), manifest: &package.manifest };
        let record = toml::to_string(&record).at(&package.path)?;
        let _lock = store.lock()?;
        let mut files = self.removals(name);
        files.insert(pin.component().into(), Some(package.wasm.clone()));
        files.insert(pin.record.into(), Some(record.into()));
        store.replace_own("plugin add", &self.dir, files)
    }

    /// Whether there was anything of that name.
    pub fn remove(&self, store: &Store, name: &str) -> unhalt_engine::Result<bool> {
        let _lock = store.lock()?;
        let files = self.removals(name);
        if files.is_empty() {
            return Ok(false);
        }
        store.replace_own("plugin remove", &self.dir, files)?;
        Cache::within(&self.cache_dir).forget(name);
        Ok(true)
    }

    /// Each of a plugin's files by its name, with no content.
    fn removals(&self, name: &str) -> BTreeMap<OsString, Option<Vec<u8>>> {
        let files = self.files().into_iter().filter(|path| owner(path) == name);
        files.filter_map(|path| Some((path.file_name()?.into(), None))).collect()
    }

    fn files(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(&self.dir).into_iter().flatten().flatten();
        entries.map(|entry| entry.path()).filter(|path| path.is_file()).collect()
    }
}

/// The name of the plugin that a file belongs to.
fn owner(path: &Path) -> &str {
    path.file_prefix().and_then(|name| name.to_str()).unwrap_or_default()
}
