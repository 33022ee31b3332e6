//! The files with uncommitted changes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Child;

use git2::{Config, Oid, Repository};

use super::command::{cannot_run, git, printed};
use super::lfs;
use crate::project::real;
use crate::{Result, platform};

/// By their paths in the worktree.
pub type Dirty = BTreeMap<PathBuf, Staged>;

/// What the index holds of a dirty file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Staged {
    /// The same as HEAD, or a conflict.
    Nothing,
    Untracked,
    Removal,
    Blob(Entry),
}

/// A file in the index.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Entry {
    pub mode: u32,
    pub id: Oid,
}

impl Entry {
    /// From the mode and the object name as git prints them; `None` for no file or a submodule.
    pub(super) fn parse(repo: &Repository, mode: &[u8], id: &[u8]) -> Option<Self> {
        let mode = u32::from_str_radix(str::from_utf8(mode).ok()?, 8).ok()?;
        let id = Oid::from_str_ext(str::from_utf8(id).ok()?, repo.object_format()).ok()?;
        matches!(mode >> 12, 0o10 | 0o12).then_some(Self { mode, id })
    }
}

/// A `git status` that is under way.
pub struct Pending(Child);

pub fn start(repo: &Repository, top: &Path) -> Result<Pending> {
    let mut command = git(repo, top)?;
    command.args(["status", "--porcelain=v2", "-z", "--untracked-files=all", "--no-renames"]);
    // git would look into each submodule under that one's configuration, with its filters on.
    command.arg("--ignore-submodules=dirty");
    command.spawn().map(Pending).map_err(cannot_run)
}

impl Pending {
    /// The dirty files of the worktree and of its submodules. Any other repository within it is
    /// one entry, its folder.
    pub fn finish(self, repo: &Repository, top: &Path) -> Result<Dirty> {
        let output = printed(top, self.0.wait_with_output())?;
        let mut dirty = Dirty::new();
        for (path, staged) in
            output.split(|byte| *byte == 0).filter_map(|line| parse(repo, top, line))
        {
            // A file that was removed from the index alone is listed again, as untracked.
            dirty.entry(path).or_insert(staged);
        }
        // What a killed unhalt left is nobody's work.
        dirty.retain(|path, _| !path.file_name().is_some_and(crate::store::is_temporary));
        for submodule in submodules(top) {
            let inner = of(&top.join(&submodule))?.unwrap_or_default();
            dirty.extend(inner.into_iter().map(|(path, staged)| (submodule.join(path), staged)));
        }
        Ok(dirty)
    }
}

/// `None` unless a worktree has its top there.
pub fn of(top: &Path) -> Result<Option<Dirty>> {
    super::open(top).map(|repo| start(&repo, top)?.finish(&repo, top)).transpose()
}

fn parse(repo: &Repository, top: &Path, line: &[u8]) -> Option<(PathBuf, Staged)> {
    let fields = |count| line.splitn(count, |byte| *byte == b' ').collect::<Vec<_>>();
    let path_after = |count: usize| Some(platform::path_from_bytes(fields(count + 1).last()?));
    match line.first()? {
        b'?' => Some((path_after(1)?, Staged::Untracked)),
        b'u' => Some((path_after(10)?, Staged::Nothing)),
        b'1' => {
            let [_, states, _, _, mode, file_mode, _, id, path] = fields(9)[..] else {
                return None;
            };
            let (path, entry) = (platform::path_from_bytes(path), Entry::parse(repo, mode, id));
            let is_lfs = |entry: Entry| lfs::points_to(repo, entry.id, &top.join(&path));
            let staged = match states {
                b".M" if mode == file_mode && entry.is_some_and(is_lfs) => return None,
                [b'.', _] => Staged::Nothing,
                [b'D', _] => Staged::Removal,
                _ => entry.map_or(Staged::Nothing, Staged::Blob),
            };
            Some((path, staged))
        }
        _ => None,
    }
}

/// Only those that really lie below `top`: the project's `.gitmodules` can name any folder.
fn submodules(top: &Path) -> Vec<PathBuf> {
    let file = top.join(".gitmodules");
    let Some(config) = file.is_file().then(|| Config::open(&file).ok()).flatten() else {
        return Vec::new();
    };
    let mut paths = Vec::new();
    if let Ok(entries) = config.entries(Some(r"^submodule\..*\.path$")) {
        let _ = entries.for_each(|entry| {
            paths.extend(entry.has_value().then(|| platform::path_from_bytes(entry.value_bytes())));
        });
    }
    paths.retain(|path| {
        let folder = top.join(path);
        path.is_relative() && folder != top && folder.exists() && real(&folder) == folder
    });
    paths.sort();
    paths.dedup();
    paths
}
