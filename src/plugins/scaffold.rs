//! The files of a new plugin. The SDK is on no registry, so its sources are written beside them.

use std::fs;
use std::path::{Path, PathBuf};

use include_dir::{Dir, DirEntry, include_dir};
use toml_edit::DocumentMut;
use unhalt_core::source::At;
use unhalt_core::{Problem, Result};

static TEMPLATE: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/plugins/template");
static CORE: Dir = include_dir!("$CARGO_MANIFEST_DIR/crates/core");
static SDK: Dir = include_dir!("$CARGO_MANIFEST_DIR/crates/plugin-sdk");
const WORKSPACE: &str = include_str!("../../Cargo.toml");

/// The name that the template's files use.
const PLACEHOLDER: &str = "my-harness";

/// Writes the folder `dir`, whole or not at all.
pub fn write(name: &str, dir: &Path) -> Result<()> {
    if dir.symlink_metadata().is_ok() {
        return Err(Problem::new(dir, "already exists; move it, or choose another name"));
    }
    let staging = tempfile::tempdir_in(dir.parent().unwrap_or(dir)).at(dir)?;
    let staged = staging.path().join(name);
    for (path, content) in files(name) {
        let path = staged.join(path);
        fs::create_dir_all(path.parent().unwrap_or(&staged)).at(dir)?;
        fs::write(path, content).at(dir)?;
    }
    fs::rename(staged, dir).at(dir)
}

fn files(name: &str) -> Vec<(PathBuf, String)> {
    let named = |text: &str| {
        text.replace(PLACEHOLDER, name)
            .replace(&PLACEHOLDER.replace('-', "_"), &name.replace('-', "_"))
    };
    let mut files = vec![("sdk/Cargo.toml".into(), sdk_workspace())];
    for (path, text) in texts(&TEMPLATE) {
        // Under their real names, cargo and git would take these files for their own.
        let path = named(&path.to_string_lossy());
        files.push((path.trim_end_matches(".in").into(), named(text)));
    }
    for (folder, dir) in [("sdk/crates/core", &CORE), ("sdk/crates/plugin-sdk", &SDK)] {
        files.extend(
            texts(dir).into_iter().map(|(path, text)| (Path::new(folder).join(path), text.into())),
        );
    }
    files
}

/// The part of unhalt's own manifest from which the two crates inherit.
fn sdk_workspace() -> String {
    let mut manifest: DocumentMut = WORKSPACE.parse().expect("cargo has parsed it");
    manifest.retain(|key, _| key == "workspace");
    manifest.to_string().trim_start().into()
}

fn texts(dir: &'static Dir) -> Vec<(&'static Path, &'static str)> {
    let below = |entry: &'static DirEntry| match entry {
        DirEntry::Dir(dir) => texts(dir),
        DirEntry::File(file) => {
            Vec::from_iter(file.contents_utf8().map(|text| (file.path(), text)))
        }
    };
    dir.entries().iter().flat_map(below).collect()
}
