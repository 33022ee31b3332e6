//! One worktree: its HEAD, its history and its dirty files.

use std::cell::{Cell, OnceCell};
use std::path::{Path, PathBuf};

use git2::{BranchType, Commit, Oid, Repository, RepositoryState};
use unhalt_core::facts::RepoFacts;

use super::slashed;
use super::status::{self, Dirty, Pending};

pub struct Worktree {
    pub repo: Repository,
    pub top: PathBuf,
    /// `None` before the first commit.
    pub head: Option<Oid>,
    pending: Cell<Option<Pending>>,
    dirty: OnceCell<Option<Dirty>>,
}

impl Worktree {
    /// Starts `git status`, for which only [`Self::dirty`] waits.
    pub fn open(top: &Path) -> Option<Self> {
        let repo = super::open(top)?;
        let pending = Cell::new(status::start(&repo, top).ok());
        let head = repo.head().ok().and_then(|head| head.target());
        Some(Self { repo, top: top.to_owned(), head, pending, dirty: OnceCell::new() })
    }

    /// `None` if git could not tell.
    pub fn dirty(&self) -> Option<&Dirty> {
        self.dirty.get_or_init(|| self.pending.take()?.finish(&self.repo, &self.top).ok()).as_ref()
    }

    pub fn facts(&self) -> RepoFacts {
        RepoFacts {
            branch: branch(&self.repo),
            head: self.head.map(short),
            operations: self.operations(),
            dirty: self.dirty().map(|dirty| dirty.keys().map(|path| slashed(path)).collect()),
            ..RepoFacts::default()
        }
    }

    pub fn tip_of(&self, branch: &str) -> Option<Oid> {
        self.repo.find_branch(branch, BranchType::Local).ok()?.get().target()
    }

    /// The commit with that hash, whole or abbreviated.
    pub fn commit(&self, hash: &str) -> Option<Commit<'_>> {
        let is_hash = hash.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_hash.then(|| self.repo.revparse_single(hash).ok()?.peel_to_commit().ok())?
    }

    /// A file's object in a commit.
    pub fn file_in(&self, commit: Option<Oid>, path: &Path) -> Option<Oid> {
        let tree = self.repo.find_commit(commit?).ok()?.tree().ok()?;
        Some(tree.get_path(Path::new(&slashed(path))).ok()?.id())
    }

    fn operations(&self) -> Vec<String> {
        use RepositoryState::*;
        let under_way = |name: &str, command: &str| {
            format!("{name} is under way. Finish it, or give it up with `git {command}`.")
        };
        let operation = match self.repo.state() {
            Clean => None,
            Merge => Some(under_way("A merge", "merge --abort")),
            Revert | RevertSequence => Some(under_way("A revert", "revert --abort")),
            CherryPick | CherryPickSequence => {
                Some(under_way("A cherry-pick", "cherry-pick --abort"))
            }
            Bisect => Some(under_way("A bisect", "bisect reset")),
            Rebase | RebaseInteractive | RebaseMerge => {
                Some(under_way("A rebase", "rebase --abort"))
            }
            ApplyMailbox | ApplyMailboxOrRebase => Some(under_way("A `git am`", "am --abort")),
        };
        let lock = self.repo.path().join("index.lock");
        let locked = lock.exists().then(|| {
            format!("The index is locked. If no git is running, remove {}.", lock.display())
        });
        operation.into_iter().chain(locked).collect()
    }
}

impl Drop for Worktree {
    fn drop(&mut self) {
        // A child that nobody waits for would stay in the process table.
        self.dirty();
    }
}

/// The branch that is checked out, even before its first commit.
pub fn branch(repo: &Repository) -> Option<String> {
    let head = repo.find_reference("HEAD").ok()?;
    let name = String::from_utf8_lossy(head.symbolic_target_bytes()?);
    Some(name.strip_prefix("refs/heads/")?.to_owned())
}

pub fn short(id: Oid) -> String {
    id.to_string()[..7].to_owned()
}
