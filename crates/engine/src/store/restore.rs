//! Brings a snapshot's files back. Every other file is left alone.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;
use unhalt_core::source::At;
use unhalt_core::text::path_line;

use super::Store;
use super::change::{Change, Folder, Step, is_same};
use super::content::Content;
use super::packs::Version;
use super::snapshot::{Manifest, Snapshot};
use crate::git::index::Indexes;
use crate::{Error, Result};

/// What restoring a snapshot would do.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Restoration {
    pub snapshot: Snapshot,
    /// The worktree that it goes into: its own, or if that is gone, the current one.
    pub into: String,
    /// HEAD there now, abbreviated.
    pub head: Option<String>,
    pub changes: Vec<FileChange>,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct FileChange {
    pub path: String,
    pub action: Action,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Create,
    Replace,
    Delete,
    /// Only the index changes.
    Stage,
}

impl FileChange {
    pub(super) fn of(path: &Path, is_there: bool, will_be_there: bool) -> Self {
        let action = match (is_there, will_be_there) {
            (false, _) => Action::Create,
            (true, true) => Action::Replace,
            (true, false) => Action::Delete,
        };
        Self { path: path_line(path), action }
    }

    pub(super) fn staged(path: &Path) -> Self {
        Self { path: path_line(path), action: Action::Stage }
    }
}

/// A file or an index entry that is not as the snapshot has it.
struct Difference<'a> {
    /// Relative to the worktree.
    path: &'a Path,
    in_index: bool,
    now: Option<Content>,
    kept: &'a Option<Version>,
}

impl Store {
    /// Writes nothing. Without an id it takes this worktree's newest snapshot.
    pub fn plan_restore(&self, id: Option<u64>) -> Result<Restoration> {
        let (id, manifest) = self.manifest(id)?;
        let top = self.destination(&manifest);
        let mut changes: Vec<FileChange> = Vec::new();
        self.compare(&manifest, &top, |Difference { path, in_index, now, kept }| {
            if !in_index {
                changes.push(FileChange::of(path, now.is_some(), kept.is_some()));
            } else if changes.last().is_none_or(|last| last.path != path_line(path)) {
                changes.push(FileChange::staged(path));
            }
            Ok(())
        })?;
        let head = crate::git::head_of(&top).1;
        Ok(Restoration {
            snapshot: self.describe(id, &manifest),
            into: path_line(&top),
            head,
            changes,
        })
    }

    /// Carries out a plan, and returns the snapshot of the work that was there before.
    pub fn restore(&self, plan: &Restoration) -> Result<Option<Snapshot>> {
        let _lock = self.lock()?;
        let id = plan.snapshot.id;
        if self.plan_restore(Some(id))? != *plan {
            return Err(Error::failed("The worktree has changed since the restore was planned.")
                .hint(format!("Nothing was written. Run `unhalt restore {id}` again.")));
        }
        let (_, manifest) = self.manifest(Some(id))?;
        let top = self.destination(&manifest);
        let earlier = self.take_snapshot(&top, &format!("before restoring {id}"))?;

        let mut packer = self.packer()?;
        let (mut files, mut index) = (Vec::new(), Vec::new());
        self.compare(&manifest, &top, |Difference { path, in_index, now, kept }| {
            let (path, before) = (self.relative(&top.join(path)), packer.keep_any(now.as_ref())?);
            let steps = if in_index { &mut index } else { &mut files };
            steps.push(Step { path, before, after: kept.clone() });
            Ok(())
        })?;
        packer.finish()?;
        let change = self.change(&format!("restore {id}"), files, &[]);
        let restored_into = Some(Folder(self.relative(&top)));
        self.carry_out(&Change { index, restored_into, ..change })?;
        Ok(earlier)
    }

    fn manifest(&self, id: Option<u64>) -> Result<(u64, Manifest)> {
        self.is_made()?;
        let (found, missing) = match id {
            Some(id) => (
                self.record(id)?.map(|manifest| (id, manifest)),
                format!("There is no snapshot {id}."),
            ),
            None => (
                self.manifests_of(&self.here())?.find(|(_, manifest)| !manifest.files.is_empty()),
                "This worktree has no snapshot.".into(),
            ),
        };
        found.ok_or_else(|| {
            Error::failed(missing).hint("`unhalt snapshots --all` lists those of every worktree.")
        })
    }

    fn destination(&self, manifest: &Manifest) -> PathBuf {
        let own = self.absolute(&manifest.worktree);
        if own.is_dir() && self.bounds.contains(&own) { own } else { self.absolute(&self.here()) }
    }

    /// Hands over one file at a time, so that memory holds no more than that.
    fn compare(
        &self,
        manifest: &Manifest,
        top: &Path,
        mut each: impl FnMut(Difference) -> Result<()>,
    ) -> Result<()> {
        let mut indexes = Indexes::default();
        for file in &manifest.files {
            let (path, target) = (&*file.path, top.join(&file.path));
            if !self.covers(&target) {
                return Err(self.out_of_bounds(&target));
            }
            let mut sides = vec![(false, Content::read(&target).at(&target)?, &file.content)];
            if let Some(staged) = &file.staged {
                let now = Content::in_index(&mut indexes, &target)?;
                sides.extend(now.map(|now| (true, now, &staged.content)));
            }
            for (in_index, now, kept) in sides {
                if !is_identical(kept, &now) {
                    each(Difference { path, in_index, now, kept })?;
                }
            }
        }
        Ok(())
    }
}

/// The same content with the same permissions.
pub fn is_identical(version: &Option<Version>, content: &Option<Content>) -> bool {
    let kinds = version.as_ref().zip(content.as_ref());
    is_same(version, content) && kinds.is_none_or(|(version, content)| version.kind == content.kind)
}
