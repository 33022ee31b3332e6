//! The files of a new plugin. It gets a copy of the SDK, which so always fits this unhalt.

use std::path::{Path, PathBuf};

use include_dir::{Dir, DirEntry, include_dir};
use unhalt_core::{Edit, Problem, Result};
use unhalt_plugin_sdk::{CORE_SRC, SDK_SRC, SDK_WIT};

/// It has manifests of its own for the SDK, since cargo rewrites a crate's when it is packaged.
static TEMPLATE: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/plugins/template");

/// The name that the template's files use.
const PLACEHOLDER: &str = "my-harness";

/// What writes the new folder `dir`.
pub fn edits(name: &str, dir: &Path) -> Result<Vec<Edit>> {
    if dir.symlink_metadata().is_ok() {
        return Err(Problem::new(dir, "already exists; move it, or choose another name"));
    }
    let write = |(path, text)| Edit::Write { path: dir.join(path), was: None, text };
    Ok(files(name).into_iter().map(write).collect())
}

fn files(name: &str) -> Vec<(PathBuf, String)> {
    let named = |text: &str| {
        text.replace(PLACEHOLDER, name)
            .replace(&PLACEHOLDER.replace('-', "_"), &name.replace('-', "_"))
    };
    let mut files = Vec::new();
    for (path, text) in texts(&TEMPLATE) {
        // Under their real names, cargo and git would take these files for their own.
        let path = named(&path.to_string_lossy());
        files.push((path.trim_end_matches(".in").into(), named(text)));
    }
    for (folder, dir) in [
        ("sdk/core/src", &CORE_SRC),
        ("sdk/plugin-sdk/src", &SDK_SRC),
        ("sdk/plugin-sdk/wit", &SDK_WIT),
    ] {
        files.extend(
            texts(dir).into_iter().map(|(path, text)| (Path::new(folder).join(path), text.into())),
        );
    }
    files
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
