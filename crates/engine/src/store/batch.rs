//! The one routine that writes: new content goes to a synced temporary file, which is renamed.
//!
//! Its callers hold the store's lock.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use tempfile::TempPath;

use super::content::Kind;
use super::fault;
use crate::{Error, Result, platform};

/// Changes that are all made ready, which is what takes space, before any takes effect.
#[derive(Default)]
pub struct Batch {
    renames: Vec<(TempPath, PathBuf)>,
    removals: BTreeSet<PathBuf>,
    new_folders: Vec<PathBuf>,
    unflushed: Vec<File>,
    swept: BTreeSet<PathBuf>,
}

impl Batch {
    pub fn put(&mut self, path: &Path, kind: Kind, bytes: &[u8]) -> Result<()> {
        if self.unflushed.len() == platform::SYNCED_TOGETHER {
            self.flush()?;
        }
        let temporary = attempt(path, || self.temporary_for(path))?;
        match kind {
            Kind::Link => {
                let target = platform::path_from_bytes(bytes);
                attempt(path, || platform::create_link(&target, &temporary))?;
            }
            Kind::File(mode) => {
                let mut file = attempt(path, || platform::create_new(&temporary, mode))?;
                attempt(path, || file.write_all(bytes))?;
                self.unflushed.push(file);
            }
        }
        self.renames.push((temporary, path.to_owned()));
        Ok(())
    }

    pub fn remove(&mut self, path: &Path) {
        self.removals.insert(path.to_owned());
    }

    pub fn make_folder(&mut self, path: &Path) {
        self.new_folders.push(path.to_owned());
    }

    /// Puts all content so far safely on the disk.
    pub fn flush(&mut self) -> Result<()> {
        let files = std::mem::take(&mut self.unflushed);
        match self.renames.last().filter(|_| !files.is_empty()) {
            Some((_, path)) => attempt(path, || platform::sync_together(&files)),
            None => Ok(()),
        }
    }

    pub fn commit(mut self) -> Result<()> {
        self.flush()?;
        // Removals come first: a file may stand where a folder has to be, or the other way round.
        platform::at_once(&self.removals, |path| attempt(path, || fs::remove_file(path)))?;
        let mut changed: BTreeSet<PathBuf> =
            self.removals.iter().filter_map(|path| Some(path.parent()?.to_owned())).collect();
        for folder in &self.new_folders {
            changed.extend(make_folders(folder)?);
        }
        for (_, path) in &self.renames {
            changed.extend(make_folders(path.parent().unwrap_or(path))?);
            if path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
                attempt(path, || remove_empty_tree(path))?;
            }
        }
        platform::at_once(self.renames, |(temporary, path)| {
            attempt(&path, || temporary.persist(&path).map_err(|failure| failure.error))
        })?;
        let Some(first) = changed.first() else { return Ok(()) };
        let folders = changed.iter().map(PathBuf::as_path).filter(|folder| folder.is_dir());
        attempt(first, || platform::sync_folders(&folders.collect::<Vec<_>>()))
    }

    /// A name in the nearest folder that exists and stays, and so on the same file system.
    fn temporary_for(&mut self, path: &Path) -> io::Result<TempPath> {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let doomed = path.ancestors().filter(|above| self.removals.contains(*above)).last();
        let folder = doomed
            .unwrap_or(path)
            .ancestors()
            .skip(1)
            .find(|folder| folder.is_dir())
            .unwrap_or(path);
        if self.swept.insert(folder.to_owned()) {
            sweep(folder);
        }
        let (pid, number) = (std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed));
        TempPath::try_from_path(folder.join(format!(".unhalt-{pid}-{number}.tmp")))
    }
}

/// Writes one of the store's own files.
pub fn write_private(path: &Path, bytes: &[u8]) -> Result<()> {
    let mut batch = Batch::default();
    batch.put(path, Kind::PRIVATE, bytes)?;
    batch.commit()
}

pub fn remove(path: &Path) -> Result<()> {
    let mut batch = Batch::default();
    batch.remove(path);
    batch.commit()
}

pub fn is_temporary(name: &OsStr) -> bool {
    let numbers =
        name.to_str().and_then(|name| name.strip_prefix(".unhalt-")?.strip_suffix(".tmp"));
    numbers.is_some_and(|numbers| numbers.bytes().all(|c| c.is_ascii_digit() || c == b'-'))
}

/// Removes the temporary files that a killed writer left.
pub fn sweep(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if is_temporary(&entry.file_name()) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// Returns the folder, and those above it whose entries changed.
fn make_folders(folder: &Path) -> Result<Vec<PathBuf>> {
    let missing = folder.ancestors().take_while(|folder| !folder.is_dir()).count();
    if missing > 0 {
        attempt(folder, || fs::create_dir_all(folder))?;
    }
    Ok(folder.ancestors().take(missing + 1).map(Path::to_owned).collect())
}

/// Fails if there is any file in it.
fn remove_empty_tree(folder: &Path) -> io::Result<()> {
    let mut entries = walkdir::WalkDir::new(folder).contents_first(true).into_iter();
    entries.try_for_each(|entry| fs::remove_dir(entry?.path()))
}

/// One write step.
pub fn attempt<T>(path: &Path, step: impl FnOnce() -> io::Result<T>) -> Result<T> {
    fault::step().and_then(|()| step()).map_err(|error| {
        let hint = match error.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge => {
                "Free some space and try again."
            }
            ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => {
                "Make its folder writable for this user and try again."
            }
            _ => "Try again once that is put right.",
        };
        Error::failed(format!("Cannot write {}: {error}.", path.display())).hint(hint)
    })
}
