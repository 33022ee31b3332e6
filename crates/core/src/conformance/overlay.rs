//! A source with some of its files replaced, which also notes the files that are opened.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use jiff::tz::TimeZone;

use crate::memory::MemorySource;
use crate::source::Database;
use crate::{Entry, ReadAt, Result, Source, Stat};

pub struct Overlay<'a> {
    below: &'a dyn Source,
    above: MemorySource,
    opened: Mutex<BTreeSet<PathBuf>>,
}

impl<'a> Overlay<'a> {
    pub fn on(below: &'a dyn Source) -> Self {
        Self { below, above: MemorySource::default(), opened: Mutex::default() }
    }

    pub fn replacing(below: &'a dyn Source, path: &Path, content: impl Into<Vec<u8>>) -> Self {
        let mut above = MemorySource::default().with(path, content);
        above.modified = below.stat(path).map(|stat| stat.modified).unwrap_or_default();
        Self { above, ..Self::on(below) }
    }

    pub fn opened(self) -> BTreeSet<PathBuf> {
        self.opened.into_inner().expect("no panic while it is held")
    }
}

impl Source for Overlay<'_> {
    fn list(&self, dir: &Path) -> Vec<Entry> {
        let mut entries = self.below.list(dir);
        let mut added = self.above.list(dir);
        added.retain(|entry| !entries.contains(entry));
        entries.extend(added);
        entries
    }

    fn stat(&self, path: &Path) -> Option<Stat> {
        self.above.stat(path).or_else(|| self.below.stat(path))
    }

    fn open(&self, path: &Path) -> Result<Box<dyn ReadAt + '_>> {
        let file = self.above.open(path).or_else(|_| self.below.open(path))?;
        self.opened.lock().expect("no panic while it is held").insert(path.into());
        Ok(file)
    }

    fn real_path(&self, path: &Path) -> PathBuf {
        self.below.real_path(path)
    }

    fn decompress(&self, path: &Path) -> Result<Box<dyn Read + '_>> {
        self.below.decompress(path)
    }

    fn database(&self, path: &Path) -> Result<Box<dyn Database + '_>> {
        self.below.database(path)
    }

    fn zone(&self, name: Option<&str>) -> Option<TimeZone> {
        self.below.zone(name)
    }

    fn report(&self, problem: crate::Problem) {
        self.below.report(problem);
    }
}
