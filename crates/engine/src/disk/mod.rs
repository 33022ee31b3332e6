//! The machine's real files, as a [`Source`].

mod sqlite;

use std::fs::{self, File, Metadata};
use std::io::{self, BufReader, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use unhalt_core::source::{At, Database};
use unhalt_core::{Entry, FileKind, Problem, ReadAt, Result, Source, Stat};

use crate::platform;

#[derive(Default)]
pub struct Disk {
    unreadable: Mutex<Vec<Problem>>,
}

impl Disk {
    /// What was reported since the last call, such as folders that could not be listed.
    pub fn take_problems(&self) -> Vec<Problem> {
        std::mem::take(&mut self.unreadable.lock().expect("no panic while it is held"))
    }

    /// Names the nearest path that can be seen: whether anything lies behind it is not known.
    fn report_barrier(&self, path: &Path, error: io::Error) {
        let seen = path.ancestors().find(|path| path.symlink_metadata().is_ok());
        self.report(Problem::new(seen.unwrap_or(path), explain(error)));
    }
}

impl Source for Disk {
    fn list(&self, dir: &Path) -> Vec<Entry> {
        let entries = match fs::read_dir(dir) {
            Ok(entries) => entries,
            Err(error) => {
                if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) {
                    self.report_barrier(dir, error);
                }
                return Vec::new();
            }
        };
        let entry = |entry: fs::DirEntry| {
            let path = entry.path();
            let kind = match entry.file_type() {
                Ok(kind) if !kind.is_symlink() => kind_of(kind),
                _ => self.stat(&path).map_or(FileKind::Other, |stat| stat.kind),
            };
            Entry { path, kind }
        };
        entries.flatten().map(entry).collect()
    }

    fn stat(&self, path: &Path) -> Option<Stat> {
        match fs::metadata(path) {
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                self.report_barrier(path, error);
                None
            }
            found => found.ok().as_ref().map(stat_of),
        }
    }

    fn open(&self, path: &Path) -> Result<Box<dyn ReadAt + '_>> {
        let (file, metadata) = open_regular(path)?;
        Ok(Box::new(OpenFile { file, stat: stat_of(&metadata) }))
    }

    fn real_path(&self, path: &Path) -> PathBuf {
        crate::project::real(path)
    }

    fn decompress(&self, path: &Path) -> Result<Box<dyn Read + '_>> {
        let (file, _) = open_regular(path)?;
        Ok(Box::new(ruzstd::decoding::StreamingDecoder::new(BufReader::new(file)).at(path)?))
    }

    fn database(&self, path: &Path) -> Result<Box<dyn Database + '_>> {
        Ok(Box::new(sqlite::Reader::open(path)?))
    }

    fn zone(&self, name: Option<&str>) -> Option<TimeZone> {
        name.map_or_else(|| Some(TimeZone::system()), |name| TimeZone::get(name).ok())
    }

    fn report(&self, problem: Problem) {
        self.unreadable.lock().expect("no panic while it is held").push(problem);
    }
}

fn open_regular(path: &Path) -> Result<(File, Metadata)> {
    let file = platform::open_without_blocking(path).map_err(explain).at(path)?;
    let metadata = file.metadata().at(path)?;
    if !metadata.is_file() {
        return Err(Problem::new(path, "not a regular file; remove or rename it"));
    }
    Ok((file, metadata))
}

fn explain(error: io::Error) -> String {
    match error.kind() {
        ErrorKind::PermissionDenied => "permission denied; make it readable for this user".into(),
        _ => error.to_string(),
    }
}

fn kind_of(kind: fs::FileType) -> FileKind {
    match (kind.is_file(), kind.is_dir()) {
        (true, _) => FileKind::File,
        (_, true) => FileKind::Dir,
        _ => FileKind::Other,
    }
}

pub(crate) fn stat_of(metadata: &Metadata) -> Stat {
    let modified = metadata.modified().ok().and_then(|time| Timestamp::try_from(time).ok());
    Stat {
        kind: kind_of(metadata.file_type()),
        len: metadata.len(),
        modified: modified.unwrap_or_default(),
    }
}

struct OpenFile {
    file: File,
    stat: Stat,
}

impl ReadAt for OpenFile {
    fn stat(&self) -> Stat {
        self.stat
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        match platform::read_at(&self.file, offset, buffer)? {
            0 if offset < self.stat.len && !buffer.is_empty() => {
                Err(io::Error::other("it shrank while it was read; try again"))
            }
            count => Ok(count),
        }
    }
}

#[cfg(test)]
mod tests {
    use unhalt_core::source::Span;

    use super::*;

    fn read_after(change: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<String> {
        let (dir, disk) = (tempfile::tempdir().unwrap(), Disk::default());
        let path = dir.path().join("file");
        fs::write(&path, "one\n").unwrap();
        let file = disk.open(&path).unwrap();
        change(&path).unwrap();
        io::read_to_string(Span::whole(&*file))
    }

    #[test]
    fn a_file_that_grows_or_vanishes_reads_as_it_was() {
        assert_eq!(read_after(|path| fs::write(path, "one\ntwo\n")).unwrap(), "one\n");
        assert_eq!(read_after(|path| fs::remove_file(path)).unwrap(), "one\n");
    }

    #[test]
    fn what_is_left_of_a_file_that_shrinks_does_not_pass_for_all_of_it() {
        let error = read_after(|path| fs::write(path, "on")).unwrap_err();
        assert!(error.to_string().contains("shrank"));
    }
}
