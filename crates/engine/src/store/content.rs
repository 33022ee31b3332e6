//! What a path holds.

use std::fs::{self, Metadata};
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::io::{self, Read};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::git::index::{Indexes, Slot};
use crate::git::status::Entry;
use crate::{Result, platform};

/// A larger file is not kept, and so is never replaced.
pub const MAX_FILE_BYTES: u64 = 100 << 20;

const GIT_FILE: u32 = 0o100_000;
const GIT_LINK: u32 = 0o120_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// With its permission bits, or with `None` those of any new file.
    File(Option<u32>),
    /// A symbolic link, whose bytes are its target.
    Link,
}

impl Kind {
    pub const PRIVATE: Self = Self::File(Some(0o600));

    pub fn git_mode(self) -> u32 {
        match self {
            Self::File(mode) => GIT_FILE | mode.unwrap_or(0o644),
            Self::Link => GIT_LINK,
        }
    }
}

#[derive(Debug)]
pub struct Content {
    pub kind: Kind,
    pub bytes: Vec<u8>,
}

impl Content {
    /// `None` unless a file or a link is there. A link is not followed.
    pub fn read(path: &Path) -> io::Result<Option<Self>> {
        let Some(metadata) = file_or_link(path)? else { return Ok(None) };
        if metadata.is_symlink() {
            let bytes = platform::path_to_bytes(&fs::read_link(path)?);
            return Ok(Some(Self { kind: Kind::Link, bytes }));
        }
        if metadata.len() > MAX_FILE_BYTES {
            let limit = MAX_FILE_BYTES >> 20;
            return Err(io::Error::other(format!(
                "over {limit} MiB, too large to keep; move it aside"
            )));
        }
        let mut bytes = Vec::new();
        platform::open_without_blocking(path)?.read_to_end(&mut bytes)?;
        Ok(Some(Self { kind: Kind::File(platform::mode_of(&metadata)), bytes }))
    }

    pub fn staged(indexes: &mut Indexes, path: &Path, entry: Entry) -> Result<Self> {
        let kind =
            if entry.mode == GIT_LINK { Kind::Link } else { Kind::File(Some(entry.mode & 0o777)) };
        Ok(Self { kind, bytes: indexes.bytes_of(path, entry)? })
    }

    /// What git's index has for a path; the outer `None` if that must not be changed.
    pub fn in_index(indexes: &mut Indexes, path: &Path) -> Result<Option<Option<Self>>> {
        Ok(match indexes.slot(path)? {
            Slot::Untouchable => None,
            Slot::Empty => Some(None),
            Slot::File(entry) => Some(Some(Self::staged(indexes, path, entry)?)),
        })
    }
}

/// As for git, nothing lies behind a link. The store's paths are real ones to begin with.
pub fn file_or_link(path: &Path) -> io::Result<Option<Metadata>> {
    if path.ancestors().skip(1).any(Path::is_symlink) {
        return Ok(None);
    }
    match path.symlink_metadata() {
        Ok(metadata) => Ok((metadata.is_file() || metadata.is_symlink()).then_some(metadata)),
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(None),
        Err(error) => Err(error),
    }
}
