//! Reverts the last change.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;
use unhalt_core::source::At;
use unhalt_core::text::{excerpt, path_line};

use super::bounds::lies_in;
use super::change::{Change, Step, is_same};
use super::content::Content;
use super::restore::{FileChange, is_identical};
use super::snapshot::Snapshot;
use super::{Store, batch};
use crate::git::exclude;
use crate::git::index::Indexes;
use crate::project::real;
use crate::{Error, Machine, Project, Result};

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Undone {
    /// The command whose change was reverted.
    pub label: String,
    /// When that change was made.
    #[schemars(with = "String")]
    pub at: Timestamp,
    /// What reverting it did; nothing if the files were back already.
    pub changes: Vec<FileChange>,
    /// After a restore, the snapshot of the uncommitted work that was there before this undo.
    pub replaced: Option<Snapshot>,
}

/// Reverts the newest change that was made from this worktree, in the project or for the user.
pub fn undo(machine: &Machine, project: &Project) -> Result<Undone> {
    let mut latest = Vec::new();
    for store in [Store::of_user(machine), Store::of(machine, project)] {
        if let Some((number, _)) = store.last_change()? {
            // Unlike the time in the record, the file's does not follow `UNHALT_NOW`.
            let record = store.record_path::<Change>(number).metadata();
            latest.push((record.and_then(|record| record.modified()).ok(), store));
        }
    }
    let newest = latest.into_iter().max_by_key(|(written, _)| *written);
    newest.ok_or_else(nothing_to_undo)?.1.undo()
}

impl Store {
    /// The record goes last, so an undo that is cut off can be run again.
    fn undo(&self) -> Result<Undone> {
        let _lock = self.lock()?;
        let (number, change) = self.last_change()?.ok_or_else(nothing_to_undo)?;
        let label = excerpt(&change.label, 200);
        let mut indexes = Indexes::default();
        let (mut files, mut index, mut documents) = (Vec::new(), Vec::new(), Vec::new());
        for step in &change.files {
            let path = self.undoable(&step.path)?;
            if self.is_document(&path) {
                self.revert_document(&path, step)?;
                documents.push(FileChange::of(&path, true, true));
            } else {
                files.extend(reversed(step, Content::read(&path).at(&path)?, &path, &label)?);
            }
        }
        for step in &change.index {
            let path = self.undoable(&step.path)?;
            // What has been staged since then stays staged.
            let now = Content::in_index(&mut indexes, &path)?
                .filter(|now| is_identical(&step.after, now));
            if now.is_some() {
                index.push(Step { path, before: step.after.clone(), after: step.before.clone() });
            }
        }
        let folders = change.folders.iter().rev().map(|folder| self.undoable(&folder.0));
        let folders = folders.collect::<Result<Vec<_>>>()?;

        // The snapshot that was restored may have expired, which leaves these files the only copy.
        let top = change.restored_into.as_ref().map(|top| self.absolute(&top.0));
        let replaced = match top.filter(|top| self.bounds.contains(top)) {
            Some(top) => self.take_snapshot(&top, &format!("before undoing {label}"))?,
            None => None,
        };

        let batch = self.stage(&files)?;
        self.ensure_unchanged(&files)?;
        batch.commit()?;
        self.write_index(&index)?;
        self.sweep_after(&change);
        for folder in folders.iter().filter(|folder| real(folder) == **folder) {
            // One that holds something by now stays.
            let _ = std::fs::remove_dir(folder);
        }
        batch::remove(&self.record_path::<Change>(number))?;
        Ok(Undone {
            label,
            at: change.at,
            changes: [documents, self.summarize(&files, &index)].concat(),
            replaced,
        })
    }

    /// A project's store could have come with the project, so its records are not trusted.
    fn undoable(&self, recorded: &Path) -> Result<PathBuf> {
        let path = self.absolute(recorded);
        if self.worktree.is_none() || self.covers(&path) {
            return Ok(path);
        }
        let dir = real(&self.dir);
        // Unlike git's other files, this one names no program.
        let list = exclude::list_in(dir.parent().unwrap_or(&dir));
        let is_ignore_list = path == list || list.parent() == Some(&path);
        if lies_in(&dir, &path) || is_ignore_list {
            return Ok(path);
        }
        Err(self.out_of_bounds(&path))
    }

    fn summarize(&self, files: &[Step], index: &[Step]) -> Vec<FileChange> {
        let here = self.worktree.as_deref().unwrap_or(Path::new(""));
        let name = |step: &Step| step.path.strip_prefix(here).unwrap_or(&step.path).to_owned();
        let written: HashSet<_> = files.iter().map(|step| &step.path).collect();
        let only_staged = index.iter().filter(|step| !written.contains(&step.path));
        let changes = files
            .iter()
            .map(|step| FileChange::of(&name(step), step.before.is_some(), step.after.is_some()));
        changes.chain(only_staged.map(|step| FileChange::staged(&name(step)))).collect()
    }
}

/// The step that takes a file back; `None` if it is back already. Later work is never overwritten.
fn reversed(step: &Step, now: Option<Content>, path: &Path, label: &str) -> Result<Option<Step>> {
    let before = match (&now, &step.after) {
        _ if is_identical(&step.before, &now) => return Ok(None),
        (None, _) => None,
        (Some(now), Some(after)) if after.holds(now) => Some(after.clone()),
        _ if is_same(&step.before, &now) => return Ok(None),
        _ => {
            let message = format!("{} has changed since `{label}`.", path_line(path));
            return Err(Error::failed(message)
                .hint("Nothing was undone. Move that file aside to undo all the same."));
        }
    };
    Ok(Some(Step { path: path.to_owned(), before, after: step.before.clone() }))
}

fn nothing_to_undo() -> Error {
    Error::failed("There is nothing to undo here.")
        .hint("To bring back uncommitted work, see `unhalt snapshots`.")
}
