//! What a path holds.

use std::fs::{self, Metadata};
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::io::{self, Read};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::platform;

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
        let mut bytes = Vec::new();
        platform::open_without_blocking(path)?.read_to_end(&mut bytes)?;
        Ok(Some(Self { kind: Kind::File(platform::mode_of(&metadata)), bytes }))
    }
}

pub fn file_or_link(path: &Path) -> io::Result<Option<Metadata>> {
    match path.symlink_metadata() {
        Ok(metadata) => Ok((metadata.is_file() || metadata.is_symlink()).then_some(metadata)),
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(None),
        Err(error) => Err(error),
    }
}
