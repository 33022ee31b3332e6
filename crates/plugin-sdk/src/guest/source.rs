//! The host's imports, as a [`Source`].

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use unhalt_core::source::{At, Database};
use unhalt_core::{Entry, FileKind, Problem, ReadAt, Result, Source, Stat};

use super::host;

pub struct HostSource;

impl Source for HostSource {
    fn list(&self, dir: &Path) -> Vec<Entry> {
        let entries = host::list_dir(&dir.to_string_lossy()).into_iter();
        entries.map(|entry| Entry { path: entry.path.into(), kind: entry.kind.into() }).collect()
    }

    fn stat(&self, path: &Path) -> Option<Stat> {
        let host::Metadata { kind, len, modified } = host::stat(&path.to_string_lossy())?;
        Some(Stat { kind: kind.into(), len, modified: modified.parse().ok()? })
    }

    fn open(&self, path: &Path) -> Result<Box<dyn ReadAt + '_>> {
        let name = path.to_string_lossy().into_owned();
        // Reading nothing brings the host's own reason for a file that cannot be opened.
        host::read(&name, 0, 0).at(path)?;
        let stat = self.stat(path).ok_or_else(|| Problem::new(path, "no such file"))?;
        Ok(Box::new(File { path: name, stat }))
    }

    fn real_path(&self, path: &Path) -> PathBuf {
        host::real_path(&path.to_string_lossy()).into()
    }

    fn decompress(&self, path: &Path) -> Result<Box<dyn Read + '_>> {
        Ok(Box::new(Decompressed { path: path.to_string_lossy().into(), offset: 0 }))
    }

    fn database(&self, path: &Path) -> Result<Box<dyn Database + '_>> {
        Ok(Box::new(Sqlite { path: path.to_string_lossy().into() }))
    }
}

impl From<host::Kind> for FileKind {
    fn from(kind: host::Kind) -> Self {
        match kind {
            host::Kind::File => Self::File,
            host::Kind::Dir => Self::Dir,
            host::Kind::Other => Self::Other,
        }
    }
}

struct File {
    path: String,
    stat: Stat,
}

impl ReadAt for File {
    fn stat(&self) -> Stat {
        self.stat
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes = host::read(&self.path, offset, buffer.len() as u32);
        bytes.map_err(io::Error::other)?.as_slice().read(buffer)
    }
}

struct Decompressed {
    path: String,
    offset: u64,
}

impl Read for Decompressed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes = host::read_decompressed(&self.path, self.offset, buffer.len() as u32);
        let count = bytes.map_err(io::Error::other)?.as_slice().read(buffer)?;
        self.offset += count as u64;
        Ok(count)
    }
}

struct Sqlite {
    path: String,
}

impl Database for Sqlite {
    fn query(&self, sql: &str, parameters: &[&str]) -> Result<Vec<Vec<serde_json::Value>>> {
        let parameters: Vec<String> = parameters.iter().map(|&text| text.into()).collect();
        let rows = host::query(&self.path, sql, &parameters).at(&self.path)?;
        serde_json::from_str(&rows).at(&self.path)
    }
}
