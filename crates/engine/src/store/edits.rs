//! Applies the edits that adapters and commands ask for.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use unhalt_core::Edit;
use unhalt_core::source::At;

use super::change::{Wish, changed_meanwhile};
use super::content::{Content, Kind};
use super::{Store, attempt, not_a_file};
use crate::project::real;
use crate::{Result, platform};

impl Store {
    /// Makes the edits as one change, which `undo` calls by `label`, such as `state save`.
    ///
    /// None is made unless every file still is what it `was` and lies within the store's bounds.
    /// A link is followed and stays a link; a file keeps its permissions.
    pub fn apply(&self, label: &str, edits: &[Edit]) -> Result<()> {
        if edits.is_empty() {
            return Ok(());
        }
        let _lock = self.lock()?;
        let (mut wishes, mut folders) = (Vec::new(), Vec::new());
        for edit in edits {
            match edit {
                Edit::Write { path, was, text } => {
                    add(&mut wishes, self.target_of(path)?, was.as_deref(), Some(text))?;
                }
                Edit::Remove { path, was } => {
                    add(&mut wishes, self.target_of(path)?, Some(was), None)?;
                }
                Edit::MakeDir { path } => folders.push(self.target_of(path)?),
            }
        }
        self.grant(label, wishes, folders)
    }

    /// Replaces or, with `None`, removes files that are unhalt's own, in a private `folder`.
    pub fn replace_own(
        &self,
        label: &str,
        folder: &Path,
        files: impl IntoIterator<Item = (OsString, Option<Vec<u8>>)>,
    ) -> Result<()> {
        let _lock = self.lock()?;
        attempt(folder, || platform::create_private_dir(folder))?;
        let wish = |(name, bytes): (OsString, Option<Vec<u8>>)| {
            let path = real(folder).join(name);
            let after = bytes.map(|bytes| Content { kind: Kind::PRIVATE, bytes });
            Ok(Wish { before: Content::read(&path).at(&path)?, after, path })
        };
        self.grant(label, files.into_iter().map(wish).collect::<Result<_>>()?, Vec::new())
    }
}

/// A second edit of a file builds on the first.
fn add(wishes: &mut Vec<Wish>, path: PathBuf, was: Option<&str>, text: Option<&str>) -> Result<()> {
    let earlier = wishes.iter().position(|wish| wish.path == path).map(|at| wishes.remove(at));
    let on_disk = Content::read(&path).at(&path)?;
    if on_disk.is_none() && path.exists() {
        return Err(not_a_file(&path));
    }
    let current = earlier.as_ref().map_or(&on_disk, |earlier| &earlier.after);
    if current.as_ref().map(|content| &*content.bytes) != was.map(str::as_bytes) {
        return Err(changed_meanwhile(&path));
    }
    let kind = on_disk.as_ref().map_or(Kind::File(None), |content| content.kind);
    let after = text.map(|text| Content { kind, bytes: text.into() });
    wishes.push(Wish { path, before: earlier.map_or(on_disk, |earlier| earlier.before), after });
    Ok(())
}
