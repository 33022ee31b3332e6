//! Whole folders as values, to compare before and after.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, PartialEq)]
pub enum Node {
    File { mode: u32, escaped: String },
    Link(PathBuf),
}

pub type Tree = BTreeMap<PathBuf, Node>;

/// Every file and link below a folder, apart from those below a folder with a `skipped` name.
pub fn tree(top: &Path, skipped: &[&str]) -> Tree {
    let entries = walkdir::WalkDir::new(top).into_iter();
    let entries =
        entries.filter_entry(|entry| !skipped.iter().any(|name| entry.file_name() == *name));
    let node = |entry: walkdir::DirEntry| {
        let node = match entry.file_type() {
            kind if kind.is_symlink() => Node::Link(fs::read_link(entry.path()).unwrap()),
            kind if kind.is_file() => Node::File {
                mode: entry.path().metadata().unwrap().permissions().mode() & 0o777,
                escaped: fs::read(entry.path()).unwrap().escape_ascii().to_string(),
            },
            _ => return None,
        };
        Some((entry.path().strip_prefix(top).unwrap().to_owned(), node))
    };
    entries.map(Result::unwrap).filter_map(node).collect()
}

pub fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, PermissionsExt::from_mode(mode)).unwrap();
}
