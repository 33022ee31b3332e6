//! Finds programs. Relative folders on `PATH` are passed over, so that a project cannot supply one.

use std::env::{join_paths, split_paths};
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

pub fn absolute_folders(path: &OsStr) -> OsString {
    join_paths(split_paths(path).filter(|dir| dir.is_absolute())).unwrap_or_default()
}

pub fn find(program: &str, path: &OsStr) -> Option<PathBuf> {
    let folders = Some(absolute_folders(path)).filter(|folders| !folders.is_empty())?;
    which::which_in_global(program, Some(folders)).ok()?.next()
}
