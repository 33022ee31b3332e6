//! Snapshots: a worktree's uncommitted work, byte for byte.

use std::fmt;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use unhalt_core::text::{count, excerpt, list, path_line};

use super::Store;
use super::content::Content;
use super::packs::Version;
use super::records::{Record, any_path};
use super::uncommitted::{LeftOut, Work};
use crate::git::index::Indexes;
use crate::git::status::Staged;
use crate::{Error, Result};

/// What is shown of a snapshot.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Snapshot {
    pub id: u64,
    #[schemars(with = "String")]
    pub at: Timestamp,
    pub reason: String,
    pub worktree: String,
    pub branch: Option<String>,
    /// HEAD at the time, abbreviated.
    pub head: Option<String>,
    /// The paths that it holds, those of deleted files too.
    pub files: Vec<String>,
    pub left_out: Vec<LeftOut>,
    /// False if this snapshot was there already.
    #[serde(skip)]
    pub is_new: bool,
}

impl fmt::Display for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "snapshot {} ({}", self.id, count(self.files.len(), "file"))?;
        if !self.left_out.is_empty() {
            write!(f, "; NOT kept: {}", list(self.left_out.iter().map(LeftOut::to_string), 5))?;
        }
        write!(f, ")")
    }
}

/// A snapshot as the store holds it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Manifest {
    pub at: Timestamp,
    pub reason: String,
    #[serde(with = "any_path")]
    pub worktree: PathBuf,
    pub branch: Option<String>,
    pub head: Option<String>,
    pub files: Vec<KeptFile>,
    pub left_out: Vec<LeftOut>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct KeptFile {
    /// Relative to the worktree.
    #[serde(with = "any_path")]
    pub path: PathBuf,
    /// `None` if it was deleted.
    pub content: Option<Version>,
    /// Set if the index differed from HEAD.
    pub staged: Option<KeptInIndex>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct KeptInIndex {
    /// `None` if its removal was staged.
    pub content: Option<Version>,
}

impl Record for Manifest {
    const FOLDER: &str = "snapshots";

    fn made(&self) -> (Timestamp, &Path) {
        (self.at, &self.worktree)
    }

    fn versions(&self) -> impl Iterator<Item = &Version> {
        let staged = self.files.iter().filter_map(|file| file.staged.as_ref()?.content.as_ref());
        self.files.iter().filter_map(|file| file.content.as_ref()).chain(staged)
    }
}

impl Store {
    /// Keeps the uncommitted work of the worktree around a folder; outside git, the folder's files.
    ///
    /// Returns the snapshot that holds the work, which is the last one if nothing has changed since;
    /// `None` if there is no such work or no such folder.
    pub fn snapshot(&self, worktree: &Path, reason: &str) -> Result<Option<Snapshot>> {
        let snapshot = self.take_snapshot(worktree, reason)?;
        if snapshot.as_ref().is_some_and(|snapshot| snapshot.is_new) {
            self.prune();
        }
        Ok(snapshot)
    }

    /// The snapshots of all worktrees, newest first, and an error for each that is unreadable.
    pub fn snapshots(&self) -> Result<(Vec<Snapshot>, Vec<Error>)> {
        self.is_made()?;
        let (mut snapshots, mut damaged) = (Vec::new(), Vec::new());
        for (id, manifest) in self.records()? {
            match manifest {
                Ok(manifest) => snapshots.push(self.describe(id, &manifest)),
                Err(error) => damaged.push(error),
            }
        }
        Ok((snapshots, damaged))
    }

    pub(super) fn take_snapshot(&self, dir: &Path, reason: &str) -> Result<Option<Snapshot>> {
        let mut indexes = Indexes::default();
        let Work { top, branch, head, files: found, mut left_out } =
            self.work(dir, &mut indexes)?;
        if found.is_empty() && left_out.is_empty() {
            return Ok(None);
        }
        let _lock = self.lock()?;
        let mut packer = self.packer()?;
        let mut files = Vec::new();
        for (path, staged) in found {
            let file = top.join(&path);
            let content = match Content::read(&file) {
                Ok(content) => packer.keep_any(content.as_ref())?,
                Err(error) => {
                    left_out.push(LeftOut::new(&path, format!("unreadable: {error}")));
                    continue;
                }
            };
            let staged = match staged {
                Staged::Nothing | Staged::Untracked => None,
                Staged::Removal => Some(KeptInIndex { content: None }),
                Staged::Blob(entry) => {
                    let content = Content::staged(&mut indexes, &file, entry)?;
                    Some(KeptInIndex { content: Some(packer.keep(&content)?) })
                }
            };
            files.push(KeptFile { path, content, staged });
        }
        packer.finish()?;

        let worktree = self.relative(&top);
        let last = self.manifests_of(&worktree)?.next();
        if let Some((id, last)) =
            last.filter(|(_, last)| last.files == files && last.left_out == left_out)
        {
            return Ok(Some(self.describe(id, &last)));
        }
        let manifest = Manifest {
            at: self.now(),
            reason: reason.into(),
            worktree,
            branch,
            head,
            files,
            left_out,
        };
        let id = self.add_record(&manifest)?;
        Ok(Some(Snapshot { is_new: true, ..self.describe(id, &manifest) }))
    }

    /// Newest first.
    pub(super) fn manifests_of(
        &self,
        worktree: &Path,
    ) -> Result<impl Iterator<Item = (u64, Manifest)>> {
        let readable =
            self.records::<Manifest>()?.filter_map(|(id, manifest)| Some((id, manifest.ok()?)));
        Ok(readable.filter(move |(_, manifest)| manifest.worktree == worktree))
    }

    pub(super) fn describe(&self, id: u64, manifest: &Manifest) -> Snapshot {
        let brief = |text: &String| excerpt(text, 200);
        Snapshot {
            id,
            at: manifest.at,
            reason: brief(&manifest.reason),
            worktree: path_line(self.absolute(&manifest.worktree)),
            branch: manifest.branch.as_ref().map(brief),
            head: manifest.head.as_ref().map(brief),
            files: manifest.files.iter().map(|file| path_line(&file.path)).collect(),
            left_out: manifest.left_out.clone(),
            is_new: false,
        }
    }
}
