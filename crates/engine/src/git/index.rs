//! Staged content: read for a snapshot, and written only to restore one.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use git2::Repository;
use unhalt_core::source::At;

use super::command::{cannot_run, git, printed};
use super::status::Entry;
use crate::project::top_above;
use crate::{Error, Result, platform};

/// The indexes of a worktree and of the repositories within it. Paths are absolute.
#[derive(Default)]
pub struct Indexes(BTreeMap<PathBuf, Index>);

struct Index {
    repo: Repository,
    /// Read when first asked for. A conflict or a submodule is `None`.
    entries: Option<BTreeMap<PathBuf, Option<Entry>>>,
    updates: Vec<u8>,
}

/// What an index has for one path.
pub enum Slot {
    Empty,
    File(Entry),
    /// A conflict or a submodule, or there is no index.
    Untouchable,
}

impl Indexes {
    pub fn slot(&mut self, path: &Path) -> Result<Slot> {
        let Ok((index, top, inner)) = self.around(path) else { return Ok(Slot::Untouchable) };
        let entries = match &mut index.entries {
            Some(entries) => entries,
            unread => unread.insert(list(&index.repo, &top)?),
        };
        // Staging a file below a submodule that is not checked out would unstage the submodule.
        if inner.ancestors().any(|part| entries.get(part) == Some(&None)) {
            return Ok(Slot::Untouchable);
        }
        Ok(entries.get(inner).copied().flatten().map_or(Slot::Empty, Slot::File))
    }

    pub fn len_of(&mut self, path: &Path, entry: Entry) -> Result<u64> {
        let header = self.around(path)?.0.repo.odb().and_then(|odb| odb.read_header(entry.id));
        Ok(header.at(path)?.0 as u64)
    }

    pub fn bytes_of(&mut self, path: &Path, entry: Entry) -> Result<Vec<u8>> {
        Ok(self.around(path)?.0.repo.find_blob(entry.id).at(path)?.content().to_vec())
    }

    /// Notes a file's new mode and content, or with `None` its removal, for [`Self::write`].
    pub fn set(&mut self, path: &Path, file: Option<(u32, &[u8])>) -> Result<()> {
        let (index, _, inner) = self.around(path)?;
        let (mode, bytes) = file.unwrap_or_default();
        let id = index.repo.blob(bytes).at(path)?;
        index.updates.extend(format!("{mode:o} {id}\t").bytes());
        index.updates.extend(platform::path_to_bytes(inner));
        index.updates.push(0);
        Ok(())
    }

    /// git itself replaces each index, under its own lock.
    pub fn write(self) -> Result<()> {
        for (top, index) in self.0.iter().filter(|(_, index)| !index.updates.is_empty()) {
            let mut command = git(&index.repo, top)?;
            command.args(["-c", "core.fsync=index", "update-index", "-z", "--index-info"]);
            let mut child =
                command.stdin(std::process::Stdio::piped()).spawn().map_err(cannot_run)?;
            let sent = child.stdin.take().expect("it is piped").write_all(&index.updates);
            printed(top, child.wait_with_output())?;
            sent.at(top)?;
        }
        Ok(())
    }

    /// The index for a path, its worktree's top, and the path within that.
    fn around<'a>(&mut self, path: &'a Path) -> Result<(&mut Index, PathBuf, &'a Path)> {
        let outside = || Error::failed(format!("{} lies in no repository.", path.display()));
        let top = path.parent().and_then(top_above).ok_or_else(outside)?;
        if !self.0.contains_key(top) {
            let repo = Repository::open(top).at(top)?;
            self.0.insert(top.to_owned(), Index { repo, entries: None, updates: Vec::new() });
        }
        let index = self.0.get_mut(top).expect("it was just opened");
        Ok((index, top.to_owned(), path.strip_prefix(top).expect("it is an ancestor")))
    }
}

fn list(repo: &Repository, top: &Path) -> Result<BTreeMap<PathBuf, Option<Entry>>> {
    let output = printed(top, git(repo, top)?.args(["ls-files", "--stage", "-z"]).output())?;
    let entry = |line: &[u8]| {
        let fields: Vec<_> = line.splitn(4, |byte| matches!(byte, b' ' | b'\t')).collect();
        let [mode, id, stage, path] = fields[..] else { return None };
        let entry = Entry::parse(repo, mode, id).filter(|_| stage == b"0");
        Some((platform::path_from_bytes(path), entry))
    };
    Ok(output.split(|byte| *byte == 0).filter_map(entry).collect())
}
