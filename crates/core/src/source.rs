//! An adapter's only view of the machine.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The largest file that is read whole. Transcripts are streamed and have no limit.
pub const MAX_FILE_BYTES: u64 = 256 << 20;
/// The largest file that is read as text. Parsing one can take forty times its size.
pub const MAX_TEXT_BYTES: u64 = 16 << 20;

pub type Result<T, E = Problem> = std::result::Result<T, E>;

/// A file that cannot be used. The message gives the cause and, where there is one, the way out.
#[derive(
    Clone,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    thiserror::Error,
)]
#[error("{path}: {message}")]
pub struct Problem {
    pub path: String,
    pub message: String,
}

impl Problem {
    pub fn new(path: impl AsRef<Path>, message: impl ToString) -> Self {
        Self { path: path.as_ref().display().to_string(), message: message.to_string() }
    }

    pub fn too_large(path: impl AsRef<Path>, limit_bytes: u64) -> Self {
        Self::new(path, format!("larger than {} MiB; shorten or move it", limit_bytes >> 20))
    }
}

/// Names the file in an error.
pub trait At<T> {
    fn at(self, path: impl AsRef<Path>) -> Result<T>;
}

impl<T, E: std::fmt::Display> At<T> for std::result::Result<T, E> {
    fn at(self, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|error| Problem::new(path, error))
    }
}

/// What a path leads to, with symbolic links followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FileKind {
    File,
    Dir,
    /// A pipe, a device or a dangling link.
    Other,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub path: PathBuf,
    pub kind: FileKind,
}

impl Entry {
    /// The last part of the path; empty if that is not UTF-8.
    pub fn name(&self) -> &str {
        self.path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stat {
    pub kind: FileKind,
    pub len: u64,
    pub modified: Timestamp,
}

/// An open file. Its length is fixed when it is opened, so a growing file reads as it was then.
pub trait ReadAt: Send + Sync {
    fn stat(&self) -> Stat;

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize>;
}

/// Reads an open file in order, between two offsets.
pub struct Span<'a> {
    pub file: &'a dyn ReadAt,
    pub range: std::ops::Range<u64>,
}

impl<'a> Span<'a> {
    pub fn whole(file: &'a dyn ReadAt) -> Self {
        Self { file, range: 0..file.stat().len }
    }
}

impl Read for Span<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left = self.range.end.saturating_sub(self.range.start);
        let wanted = left.min(buffer.len() as u64) as usize;
        if wanted == 0 {
            return Ok(0);
        }
        let count = self.file.read_at(self.range.start, &mut buffer[..wanted])?;
        self.range.start += count as u64;
        Ok(count)
    }
}

/// One consistent, read-only view of an SQLite database.
pub trait Database {
    /// Each row's columns, as JSON nulls, numbers and strings.
    fn query(&self, sql: &str, parameters: &[&str]) -> Result<Vec<Vec<serde_json::Value>>>;

    /// Prepares for a stranger's SQL: from now on a query fails unless it only reads this
    /// database, ends by `deadline` and finds at most `max_bytes`.
    fn confine(&mut self, _deadline: std::time::Instant, _max_bytes: usize) -> Result<()> {
        Err(Problem::new("", "this database cannot be confined"))
    }
}

pub trait Source: Sync {
    /// A folder's entries, in no order. A missing folder has none. So has an unreadable one, which
    /// the source reports by itself.
    fn list(&self, dir: &Path) -> Vec<Entry>;

    /// `None` if nothing is there.
    fn stat(&self, path: &Path) -> Option<Stat>;

    /// Opens a regular file; anything else is refused at once.
    fn open(&self, path: &Path) -> Result<Box<dyn ReadAt + '_>>;

    /// The path with its links resolved; the path itself if nothing is there.
    fn real_path(&self, path: &Path) -> PathBuf {
        path.to_owned()
    }

    /// The content of a Zstandard file.
    fn decompress(&self, path: &Path) -> Result<Box<dyn Read + '_>> {
        Err(Problem::new(path, "compressed files cannot be read here"))
    }

    fn database(&self, path: &Path) -> Result<Box<dyn Database + '_>> {
        Err(Problem::new(path, "databases cannot be read here"))
    }

    /// The time zone of that name, or with `None` the machine's own.
    fn zone(&self, name: Option<&str>) -> Option<TimeZone> {
        name.is_none().then_some(TimeZone::UTC)
    }

    /// Tells the user of a problem that a call goes on in spite of.
    fn report(&self, _problem: Problem) {}
}

impl dyn Source + '_ {
    pub fn exists(&self, path: &Path) -> bool {
        self.stat(path).is_some()
    }

    pub fn bytes(&self, path: &Path) -> Result<Vec<u8>> {
        self.bytes_up_to(path, MAX_FILE_BYTES)
    }

    fn bytes_up_to(&self, path: &Path, limit: u64) -> Result<Vec<u8>> {
        let file = self.open(path)?;
        let len = file.stat().len;
        if len > limit {
            return Err(Problem::too_large(path, limit));
        }
        let mut bytes = Vec::with_capacity(len as usize);
        Span::whole(&*file).read_to_end(&mut bytes).at(path)?;
        Ok(bytes)
    }

    /// A file's text for reading: with no byte order mark, and with LF line ends.
    pub fn text(&self, path: &Path) -> Result<String> {
        self.text_up_to(path, MAX_TEXT_BYTES)
    }

    pub(crate) fn text_up_to(&self, path: &Path, limit: u64) -> Result<String> {
        Ok(crate::text::normalize(&String::from_utf8_lossy(&self.bytes_up_to(path, limit)?)))
    }

    /// A file's text for editing, byte for byte; `None` if there is no such file.
    pub fn exact_text(&self, path: &Path) -> Result<Option<String>> {
        if !self.exists(path) {
            return Ok(None);
        }
        String::from_utf8(self.bytes_up_to(path, MAX_TEXT_BYTES)?)
            .map(Some)
            .map_err(|_| Problem::new(path, "not UTF-8 text; save it as UTF-8"))
    }

    pub fn json<T: serde::de::DeserializeOwned>(&self, path: &Path) -> Result<T> {
        crate::jsonl::parse_document(&self.bytes(path)?).map_err(|error| {
            Problem::new(path, format!("unreadable JSON ({error}); repair or remove it"))
        })
    }
}
