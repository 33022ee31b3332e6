//! Chooses the files that a snapshot keeps.

use std::fmt;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use unhalt_core::text::{count, excerpt, path_line};
use walkdir::WalkDir;

use super::Store;
use super::batch::is_temporary;
use super::content::{MAX_FILE_BYTES, file_or_link};
use crate::Result;
use crate::git::index::Indexes;
use crate::git::status::{self, Dirty, Staged};
use crate::git::{head_of, top_of};
use crate::project::{real, real_part};

const MAX_BYTES: u64 = 1 << 30;
const MAX_FILES: usize = 20_000;

/// Outside git nothing tells work from the rest, so only a folder the size of a project is kept.
const MAX_FILES_OUTSIDE_GIT: usize = 2_000;
const NEVER_WORK: [&str; 5] = [".git", ".venv", "__pycache__", "node_modules", "target"];

const UNREADABLE_REPOSITORY: &str = "a repository that git cannot read";

#[derive(Default)]
pub struct Work {
    pub top: PathBuf,
    pub branch: Option<String>,
    pub head: Option<String>,
    pub files: Dirty,
    pub left_out: Vec<LeftOut>,
}

/// Uncommitted work that a snapshot does not hold.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LeftOut {
    pub path: String,
    pub why: String,
}

impl LeftOut {
    pub(super) fn new(path: &Path, why: impl Into<String>) -> Self {
        Self { path: path_line(path), why: why.into() }
    }
}

impl fmt::Display for LeftOut {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} ({})", excerpt(&self.path, 500), excerpt(&self.why, 200))
    }
}

impl Store {
    pub(super) fn work(&self, dir: &Path, indexes: &mut Indexes) -> Result<Work> {
        if !dir.is_dir() {
            return Ok(Work::default());
        }
        let top = top_of(dir);
        let dirty = top.as_deref().map(status::of).transpose()?.flatten();
        let mut work = match top.zip(dirty) {
            Some((top, mut dirty)) => {
                let (branch, head) = head_of(&top);
                let mut work = Work { top, branch, head, ..Work::default() };
                // To a repository of dotfiles, everything that its user owns is untracked.
                if self.holds_home(&work.top) {
                    dirty.retain(|_, staged| *staged != Staged::Untracked);
                    let why = "the repository holds the home folder".into();
                    work.left_out.push(LeftOut { path: "untracked files".into(), why });
                }
                self.add_dirty(&mut work, Path::new(""), dirty)?;
                work
            }
            None => self.whole_folder(real(dir)),
        };

        work.limit(indexes);
        Ok(work)
    }

    fn holds_home(&self, top: &Path) -> bool {
        real(&self.home).starts_with(top)
    }

    /// Goes into nested repositories, but not into the project's other worktrees.
    fn add_dirty(&self, work: &mut Work, below: &Path, dirty: Dirty) -> Result<()> {
        for (path, staged) in dirty {
            let path = below.join(path);
            let folder = work.top.join(&path);
            let is_nested = !folder.is_symlink() && folder.join(".git").exists();
            if !is_nested {
                work.files.insert(path, staged);
            } else if !self.bounds.contains(&folder) {
                match status::of(&folder) {
                    Ok(Some(inner)) => self.add_dirty(work, &path, inner)?,
                    _ => work.left_out.push(LeftOut::new(&path, UNREADABLE_REPOSITORY)),
                }
            }
        }
        Ok(())
    }

    fn whole_folder(&self, top: PathBuf) -> Work {
        let mut work = Work { top, ..Work::default() };
        let refusal = |work: Work, why: String| Work {
            top: work.top,
            left_out: vec![LeftOut::new(Path::new("."), why)],
            ..Work::default()
        };
        let store = real_part(&self.dir);
        if store.starts_with(work.top.join(".git")) {
            return refusal(work, UNREADABLE_REPOSITORY.into());
        }
        if self.holds_home(&work.top) || store.starts_with(&work.top) {
            return refusal(work, "not in git, and the home folder or one above it".into());
        }
        let entries = WalkDir::new(&work.top).min_depth(1).sort_by_file_name().into_iter();
        for entry in
            entries.filter_entry(|entry| !NEVER_WORK.iter().any(|name| entry.file_name() == *name))
        {
            let inner = |path: &Path| path.strip_prefix(&work.top).unwrap_or(path).to_owned();
            match entry {
                Ok(entry) if is_temporary(entry.file_name()) => {}
                Ok(entry) if entry.file_type().is_file() || entry.path_is_symlink() => {
                    work.files.insert(inner(entry.path()), Staged::Untracked);
                }
                Ok(_) => {}
                Err(error) => {
                    work.left_out.push(LeftOut::new(
                        &inner(error.path().unwrap_or(&work.top)),
                        "unreadable",
                    ));
                }
            }
            if work.files.len() > MAX_FILES_OUTSIDE_GIT {
                return refusal(
                    work,
                    format!("not in git, and over {MAX_FILES_OUTSIDE_GIT} files"),
                );
            }
        }
        work
    }
}

impl Work {
    /// Where not everything fits, tracked files go first, and then the smallest.
    fn limit(&mut self, indexes: &mut Indexes) {
        let mut sized = Vec::new();
        for (path, mut staged) in std::mem::take(&mut self.files) {
            let file = self.top.join(&path);
            let too_large = |what| format!("{what} over {} MiB", MAX_FILE_BYTES >> 20);
            let len = file_or_link(&file).ok().flatten().map_or(0, |metadata| metadata.len());
            if len > MAX_FILE_BYTES {
                self.left_out.push(LeftOut::new(&path, too_large("it is")));
                continue;
            }
            if let Staged::Blob(entry) = staged {
                let fault = match indexes.len_of(&file, entry) {
                    Ok(..=MAX_FILE_BYTES) => None,
                    Ok(_) => Some(too_large("its staged version is")),
                    Err(_) => Some("its staged version is unreadable".into()),
                };
                if let Some(why) = fault {
                    self.left_out.push(LeftOut::new(&path, why));
                    staged = Staged::Nothing;
                }
            }
            sized.push((len, path, staged));
        }
        sized.sort_by_key(|(len, _, staged)| (*staged == Staged::Untracked, *len));
        let mut total = 0;
        let fitting = sized.iter().take(MAX_FILES).take_while(|(len, ..)| {
            total += len;
            total <= MAX_BYTES
        });
        let beyond = sized.split_off(fitting.count());
        let full = format!("a snapshot holds {MAX_FILES} files or {} GiB at most", MAX_BYTES >> 30);
        let (named, unnamed) = beyond.split_at(beyond.len().min(100));
        self.left_out.extend(named.iter().map(|(_, path, _)| LeftOut::new(path, &full)));
        if !unnamed.is_empty() {
            self.left_out.push(LeftOut { path: count(unnamed.len(), "more file"), why: full });
        }
        self.files = sized.into_iter().map(|(_, path, staged)| (path, staged)).collect();
    }
}
