//! The repository as it is now, and how far it has moved on since a run stopped.
//!
//! libgit2 reads HEAD and history. Dirty files come from `git` itself, because libgit2's status is
//! wrong for sparse checkouts. Nothing here writes or runs a program that the project names.

mod command;
mod edits;
pub mod exclude;
mod head;
pub(crate) mod index;
mod lfs;
pub(crate) mod status;
mod survey;
mod worktree;

use std::path::{Path, PathBuf};

use unhalt_core::facts::RepoFacts;

use crate::project::{real_part, top_above};
pub use survey::{Site, drift};
use worktree::Worktree;

/// The worktree around `dir`; `None` outside git.
pub fn facts(dir: &Path) -> Option<RepoFacts> {
    Some(Worktree::open(&top_of(dir)?)?.facts())
}

/// The top of the worktree around a path, which need not exist.
pub(crate) fn top_of(path: &Path) -> Option<PathBuf> {
    top_above(&real_part(path)).map(Path::to_owned)
}

/// The branch and the abbreviated commit that a worktree has checked out.
pub(crate) fn head_of(top: &Path) -> (Option<String>, Option<String>) {
    let Some(repo) = open(top) else { return (None, None) };
    let head = repo.head().ok().and_then(|head| head.target());
    (worktree::branch(&repo), head.map(worktree::short))
}

/// The repository whose worktree has its top there.
fn open(top: &Path) -> Option<git2::Repository> {
    top.join(".git").exists().then(|| git2::Repository::open(top).ok())?
}

/// Whether HEAD has the file; of a link, either the link or what it leads to.
pub fn is_tracked(file: &Path) -> bool {
    let in_head = |file: PathBuf| {
        let top = top_above(&file)?;
        let repo = open(top)?;
        let tree = repo.head().ok()?.peel_to_tree().ok()?;
        tree.get_path(file.strip_prefix(top).ok()?).ok().map(drop)
    };
    let link = file.parent().zip(file.file_name()).filter(|_| file.is_symlink());
    let link = link.map(|(folder, name)| real_part(folder).join(name));
    link.into_iter().chain([real_part(file)]).find_map(in_head).is_some()
}

/// A path as git shows it.
fn slashed(path: &Path) -> String {
    String::from_utf8_lossy(&crate::platform::path_to_bytes(path)).into_owned()
}
