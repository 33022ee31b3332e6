//! A source that holds its files in memory: for tests, and for text that comes from no file.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use crate::{Entry, FileKind, Problem, ReadAt, Result, Source, Stat};

#[derive(Clone, Debug, Default)]
pub struct MemorySource {
    pub files: BTreeMap<PathBuf, Vec<u8>>,
    /// Every file's modification time.
    pub modified: Timestamp,
}

impl MemorySource {
    pub fn with(mut self, path: impl Into<PathBuf>, content: impl Into<Vec<u8>>) -> Self {
        self.files.insert(path.into(), content.into());
        self
    }

    fn below<'a>(&'a self, dir: &'a Path) -> impl Iterator<Item = &'a Path> {
        self.files.range(dir.to_owned()..).map_while(move |(path, _)| path.strip_prefix(dir).ok())
    }
}

impl Source for MemorySource {
    fn list(&self, dir: &Path) -> Vec<Entry> {
        let mut entries: Vec<Entry> = self
            .below(dir)
            .filter_map(|rest| {
                let mut parts = rest.components();
                let path = dir.join(parts.next()?);
                let kind = if parts.next().is_some() { FileKind::Dir } else { FileKind::File };
                Some(Entry { path, kind })
            })
            .collect();
        entries.dedup();
        entries
    }

    fn stat(&self, path: &Path) -> Option<Stat> {
        let (kind, len) = match self.files.get(path) {
            Some(bytes) => (FileKind::File, bytes.len() as u64),
            None => self.below(path).next().map(|_| (FileKind::Dir, 0))?,
        };
        Some(Stat { kind, len, modified: self.modified })
    }

    fn open(&self, path: &Path) -> Result<Box<dyn ReadAt + '_>> {
        let bytes = self.files.get(path).ok_or_else(|| Problem::new(path, "no such file"))?;
        Ok(Box::new(MemoryFile { bytes, modified: self.modified }))
    }
}

pub struct MemoryFile<'a> {
    pub bytes: &'a [u8],
    pub modified: Timestamp,
}

impl ReadAt for MemoryFile<'_> {
    fn stat(&self) -> Stat {
        Stat { kind: FileKind::File, len: self.bytes.len() as u64, modified: self.modified }
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        io::Read::read(&mut self.bytes.get(offset as usize..).unwrap_or_default(), buffer)
    }
}
