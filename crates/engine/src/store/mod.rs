//! unhalt's private folder, and the only way in which it changes a file.
//!
//! Whatever is about to be replaced is kept in a pack, then named in a record, and only then
//! replaced. So a crash at any point loses nothing, and undoing is one mechanism for every command.

mod batch;
mod bounds;
mod change;
mod content;
mod documents;
mod edits;
mod fault;
mod lock;
mod packs;
mod records;
mod restore;
mod retention;
mod snapshot;
mod uncommitted;
mod undo;

use std::fs;
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use unhalt_core::source::At;

use crate::project::real;
use crate::{Error, Machine, Project, Result, platform};
pub(crate) use batch::{attempt, is_temporary};
pub use bounds::resolve;
pub use lock::Lock;
pub use restore::{Action, FileChange, Restoration};
pub use snapshot::Snapshot;
pub use uncommitted::LeftOut;
pub use undo::{Undone, undo};

/// The version of the store's layout.
pub const FORMAT: u32 = 1;

#[derive(Clone, Debug)]
pub struct Store {
    dir: PathBuf,
    /// Paths below this folder are recorded relative to it, so that a project can be moved.
    base: PathBuf,
    /// The folder in which the command runs.
    cwd: PathBuf,
    /// The top of the worktree around it; `None` for the user's store.
    worktree: Option<PathBuf>,
    home: PathBuf,
    /// The folders in which it may change files.
    bounds: Vec<PathBuf>,
    clock_shift: SignedDuration,
}

impl Store {
    /// The store that all of a project's worktrees share. Nothing is made until it is written.
    pub fn of(machine: &Machine, project: &Project) -> Self {
        let (dir, base) = match &project.git_dir {
            Some(git_dir) => (git_dir.join("unhalt"), git_dir.parent().unwrap_or(git_dir)),
            None => {
                let hash = blake3::hash(&platform::path_to_bytes(&project.root)).to_hex();
                (machine.dirs.state.join("folders").join(&hash[..16]), &*project.root)
            }
        };
        Self {
            dir,
            base: base.to_owned(),
            cwd: project.cwd.clone(),
            worktree: Some(project.root.clone()),
            home: machine.env.home.clone(),
            bounds: project.worktrees.clone(),
            clock_shift: Timestamp::now().duration_until(machine.now()),
        }
    }

    /// The store for what belongs to no project. Its edits may lie anywhere in the home folder.
    pub fn of_user(machine: &Machine) -> Self {
        let home = real(&machine.env.home);
        Self {
            dir: machine.dirs.state.clone(),
            base: home.clone(),
            cwd: machine.cwd.clone(),
            worktree: None,
            home: home.clone(),
            bounds: vec![home],
            clock_shift: Timestamp::now().duration_until(machine.now()),
        }
    }

    /// Also lets it write at or below a path that the user named, never one that a file named.
    /// A project's store can undo such a write only within its own folder, or to git's ignore list.
    pub fn allowing(mut self, path: &Path) -> Self {
        self.bounds.extend(bounds::resolve(path));
        self
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// Makes the store and a private folder in it.
    pub fn open_dir(&self, sub: &str) -> Result<PathBuf> {
        if !self.is_made()? {
            self.lock()?;
        }
        let dir = self.dir.join(sub);
        refuse_link(&dir)?;
        platform::create_private_dir(&dir).at(&dir)?;
        Ok(dir)
    }

    /// Whether the store exists. One that this version cannot use is an error.
    fn is_made(&self) -> Result<bool> {
        let path = self.dir.join("format");
        let Some(bytes) = read_if_there(&path)? else { return Ok(false) };
        match String::from_utf8_lossy(&bytes).trim().parse::<u32>() {
            Ok(FORMAT) => Ok(true),
            Ok(newer) if newer > FORMAT => Err(Error::failed(format!(
                "The store {} has format {newer}, and this unhalt knows only format {FORMAT}.",
                self.dir.display()
            ))
            .hint("Upgrade unhalt. Nothing was changed.")),
            _ => Err(Error::failed(format!("{} holds no format version.", path.display()))
                .hint("Remove that file; the rest of the store stays.")),
        }
    }

    fn now(&self) -> Timestamp {
        Timestamp::now() + self.clock_shift
    }

    /// A path as records hold it.
    fn relative(&self, path: &Path) -> PathBuf {
        path.strip_prefix(&self.base).unwrap_or(path).to_owned()
    }

    fn absolute(&self, recorded: &Path) -> PathBuf {
        self.base.join(recorded).components().collect()
    }
}

fn read_if_there(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::metadata(path) {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(None),
        Ok(metadata) if !metadata.is_file() => Err(not_a_file(path)),
        _ => Ok(Some(fs::read(path).at(path)?)),
    }
}

fn not_a_file(path: &Path) -> Error {
    Error::failed(format!("{} is not a regular file.", path.display())).hint("Remove or rename it.")
}

/// An unpacked archive can bring a `.git` whose store leads anywhere.
fn refuse_link(path: &Path) -> Result<()> {
    if path.is_symlink() {
        let message = format!("{} is a link, which a store must not hold.", path.display());
        return Err(Error::failed(message).hint("Remove the link."));
    }
    Ok(())
}
