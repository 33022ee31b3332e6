//! Where a write may go. A path from a project's file can be anything, and so can a link in it.

use std::fs;
use std::path::{Component, Path, PathBuf};

use super::Store;
use crate::project::real_part;
use crate::{Error, Result};

/// More links than this in one path are a loop.
const MAX_LINKS: usize = 40;

impl Store {
    /// The real file that a write to `path` would change, if that is within bounds.
    pub(super) fn target_of(&self, path: &Path) -> Result<PathBuf> {
        let path = self.worktree.as_ref().unwrap_or(&self.base).join(path);
        resolve(&path).filter(|target| self.covers(target)).ok_or_else(|| self.out_of_bounds(&path))
    }

    pub(super) fn covers(&self, path: &Path) -> bool {
        self.bounds.iter().any(|bound| lies_in(bound, path))
    }

    pub(super) fn out_of_bounds(&self, path: &Path) -> Error {
        let place = if self.worktree.is_some() { "the project's files" } else { "the home folder" };
        Error::failed(format!("{} leads outside {place}, so it is not written.", path.display()))
            .hint("If a link leads there, put a real file or folder in its place.")
    }
}

/// Whether a real path is at or below `bound`, and in no `.git` there: those files name programs.
pub fn lies_in(bound: &Path, path: &Path) -> bool {
    let is_plain = |part: Component| match part {
        // Windows ignores dots and spaces at the end of a name.
        Component::Normal(name) => {
            !name.to_string_lossy().trim_end_matches(['.', ' ']).eq_ignore_ascii_case(".git")
        }
        _ => false,
    };
    path.strip_prefix(bound).is_ok_and(|inner| inner.components().all(is_plain))
}

/// An absolute path with `..` and every link resolved, even where its end does not exist yet.
pub fn resolve(path: &Path) -> Option<PathBuf> {
    let mut resolved = PathBuf::new();
    follow(&mut resolved, &std::path::absolute(path).ok()?, &mut 0)?;
    // The system knows how the existing part is really spelt.
    Some(real_part(&resolved))
}

fn follow(resolved: &mut PathBuf, path: &Path, links: &mut usize) -> Option<()> {
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => drop(resolved.pop()),
            _ => resolved.push(part),
        }
        if let Ok(target) = fs::read_link(&resolved) {
            *links += 1;
            (*links <= MAX_LINKS).then_some(())?;
            resolved.pop();
            follow(resolved, &target, links)?;
        }
    }
    Some(())
}
