//! A change to files: recorded with what it replaces, and then carried out.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use unhalt_core::source::At;
use unhalt_core::text::path_line;

use super::Store;
use super::batch::{self, Batch};
use super::content::Content;
use super::packs::Version;
use super::records::{Record, any_path};
use crate::git::index::Indexes;
use crate::{Error, Project, Result};

/// What one command did. Its paths are relative to the store's base.
#[derive(Debug, Serialize, Deserialize)]
pub struct Change {
    pub label: String,
    pub at: Timestamp,
    /// Where the command ran.
    #[serde(with = "any_path")]
    pub worktree: PathBuf,
    pub files: Vec<Step>,
    /// Entries of git's index, which only a restore changes.
    pub index: Vec<Step>,
    /// The folders that it made, outermost first.
    pub folders: Vec<Folder>,
    /// For a restore, the worktree that it changed.
    pub restored_into: Option<Folder>,
}

/// One file's change; `None` is no file.
#[derive(Debug, Serialize, Deserialize)]
pub struct Step {
    #[serde(with = "any_path")]
    pub path: PathBuf,
    pub before: Option<Version>,
    pub after: Option<Version>,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Folder(#[serde(with = "any_path")] pub PathBuf);

impl Record for Change {
    const FOLDER: &str = "changes";

    fn made(&self) -> (Timestamp, &Path) {
        (self.at, &self.worktree)
    }

    fn versions(&self) -> impl Iterator<Item = &Version> {
        self.files.iter().chain(&self.index).flat_map(|step| step.before.iter().chain(&step.after))
    }
}

/// A step whose content is still in memory, at a real path.
pub struct Wish {
    pub path: PathBuf,
    pub before: Option<Content>,
    pub after: Option<Content>,
}

impl Store {
    pub(super) fn grant(
        &self,
        label: &str,
        wishes: Vec<Wish>,
        folders: Vec<PathBuf>,
    ) -> Result<()> {
        let mut packer = self.packer()?;
        let mut files = Vec::new();
        for Wish { path, before, after } in wishes {
            let before = packer.keep_any(before.as_ref())?;
            let after = packer.keep_any(after.as_ref())?;
            files.push(Step { path: self.relative(&path), before, after });
        }
        packer.finish()?;
        files.retain(|step| step.before != step.after);
        self.carry_out(&self.change(label, files, &folders))
    }

    /// A change that also makes `folders`, and those that its files need.
    pub(super) fn change(&self, label: &str, files: Vec<Step>, folders: &[PathBuf]) -> Change {
        let written = files.iter().filter(|step| step.after.is_some());
        let needed = written.filter_map(|step| step.path.parent());
        let mut missing = BTreeSet::new();
        for folder in needed.chain(folders.iter().map(PathBuf::as_path)) {
            let folder = self.absolute(folder);
            let new = folder.ancestors().take_while(|folder| !folder.is_dir());
            missing.extend(new.map(|folder| Folder(self.relative(folder))));
        }
        let folders = missing.into_iter().collect();
        Change {
            label: label.into(),
            at: self.now(),
            worktree: self.here(),
            files,
            index: Vec::new(),
            folders,
            restored_into: None,
        }
    }

    pub(super) fn carry_out(&self, change: &Change) -> Result<()> {
        if change.files.is_empty() && change.index.is_empty() && change.folders.is_empty() {
            return Ok(());
        }
        if let Ok(Some((_, last))) = self.last_change() {
            self.sweep_after(&last);
        }
        let mut batch = self.stage(&change.files)?;
        change.folders.iter().for_each(|folder| batch.make_folder(&self.absolute(&folder.0)));
        let record = self.record_path::<Change>(self.add_record(change)?);
        // This comes last, to leave an editor the least time in which to save unnoticed.
        if let Err(refusal) = self.ensure_unchanged(&change.files) {
            return batch::remove(&record).and(Err(refusal));
        }
        let done = batch.commit().and_then(|()| self.write_index(&change.index));
        done.map_err(|error| error.hint("`unhalt undo` reverts the part that was done."))?;
        self.prune();
        Ok(())
    }

    /// Makes the steps ready, and changes nothing yet.
    pub(super) fn stage(&self, steps: &[Step]) -> Result<Batch> {
        let mut batch = Batch::default();
        let (mut removed, mut written) = (BTreeSet::new(), BTreeMap::new());
        for step in steps {
            let path = self.absolute(&step.path);
            match &step.after {
                Some(after) => drop(written.insert(path, after)),
                None => drop(removed.insert(path)),
            }
        }
        removed.iter().for_each(|path| batch.remove(path));
        for (path, after) in &written {
            let is_file = |folder: &&Path| {
                let is_now = folder.symlink_metadata().is_ok_and(|metadata| !metadata.is_dir());
                written.contains_key(*folder) || is_now && !removed.contains(*folder)
            };
            let above = path.ancestors().skip(1).find(is_file).map(Path::to_owned);
            if let Some(obstacle) =
                above.or_else(|| files_in(path).find(|file| !removed.contains(file)))
            {
                let message =
                    format!("{} is in the way of {}.", path_line(&obstacle), path_line(path));
                return Err(Error::failed(message)
                    .hint("Nothing was written. Move it aside and try again."));
            }
            batch.put(path, after.kind, &self.unpack(&after.blob)?)?;
        }
        batch.flush()?;
        Ok(batch)
    }

    pub(super) fn write_index(&self, steps: &[Step]) -> Result<()> {
        let mut indexes = Indexes::default();
        for step in steps {
            let path = self.absolute(&step.path);
            // git does the writing, but the crash tests stop here too.
            batch::attempt(&path, || Ok(()))?;
            match &step.after {
                Some(after) => {
                    indexes.set(&path, Some((after.kind.git_mode(), &self.unpack(&after.blob)?)))?
                }
                None => indexes.set(&path, None)?,
            }
        }
        indexes.write()
    }

    pub(super) fn ensure_unchanged(&self, steps: &[Step]) -> Result<()> {
        for step in steps {
            let path = self.absolute(&step.path);
            if !is_same(&step.before, &Content::read(&path).at(&path)?) {
                return Err(changed_meanwhile(&path));
            }
        }
        Ok(())
    }

    pub(super) fn last_change(&self) -> Result<Option<(u64, Change)>> {
        self.is_made()?;
        let here = self.here();
        for (number, change) in self.records::<Change>()? {
            let change = change?;
            if change.worktree == here {
                return Ok(Some((number, change)));
            }
        }
        Ok(None)
    }

    /// Removes the temporary files of a change that was cut off.
    pub(super) fn sweep_after(&self, change: &Change) {
        let paths = change.files.iter().map(|step| &step.path);
        let paths = paths.chain(change.folders.iter().map(|folder| &folder.0));
        let used: BTreeSet<&Path> = paths.filter_map(|path| path.parent()).collect();
        used.iter().for_each(|folder| batch::sweep(&self.absolute(folder)));
    }

    /// The command's worktree, as records hold it.
    pub(super) fn here(&self) -> PathBuf {
        self.relative(&self.worktree.clone().unwrap_or_else(|| Project::around(&self.cwd).root))
    }
}

/// Whatever is in a folder, folders aside. A path that is no folder has nothing in it.
fn files_in(path: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = walkdir::WalkDir::new(path).follow_root_links(false).min_depth(1).into_iter();
    entries.flatten().filter(|entry| !entry.file_type().is_dir()).map(|entry| entry.into_path())
}

pub fn is_same(version: &Option<Version>, content: &Option<Content>) -> bool {
    match (version, content) {
        (Some(version), Some(content)) => version.holds(content),
        (version, content) => version.is_none() && content.is_none(),
    }
}

pub fn changed_meanwhile(path: &Path) -> Error {
    Error::failed(format!("{} has changed since it was read.", path.display()))
        .hint("Nothing was written. Run the command again.")
}
