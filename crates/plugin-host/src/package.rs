//! A plugin as its author hands it out: a folder with a manifest and a component.

use std::path::{Path, PathBuf};

use unhalt_core::source::At;
use unhalt_core::{FileKind, Problem, Result, Source};

use crate::Manifest;

/// Compiling has no other limit.
const MAX_COMPONENT_BYTES: u64 = 32 << 20;

pub struct Package {
    /// The manifest's file.
    pub path: PathBuf,
    pub manifest: Manifest,
    pub wasm: Vec<u8>,
}

impl Package {
    /// `path` is the folder, or the manifest in it.
    pub fn read(source: &dyn Source, path: &Path) -> Result<Self> {
        let is_dir = source.stat(path).is_some_and(|stat| stat.kind == FileKind::Dir);
        let path = if is_dir { path.join("plugin.toml") } else { path.into() };
        if !source.exists(&path) || path.extension().is_none_or(|extension| extension != "toml") {
            return Err(Problem::new(
                path,
                "no manifest; name the folder that holds a plugin.toml",
            ));
        }
        let manifest = Manifest::parse(&source.text(&path)?).at(&path)?;
        let name = manifest.component.as_deref().unwrap_or("plugin.wasm".as_ref());
        let component = path.parent().unwrap_or(&path).join(name);
        match source.stat(&component) {
            None => Err(Problem::new(component, "no such file; build the plugin first")),
            Some(stat) if stat.len > MAX_COMPONENT_BYTES => {
                let limit = MAX_COMPONENT_BYTES >> 20;
                Err(Problem::new(
                    component,
                    format!("larger than {limit} MiB; build it for release"),
                ))
            }
            Some(_) => Ok(Self { wasm: source.bytes(&component)?, path, manifest }),
        }
    }
}
