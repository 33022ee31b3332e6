//! Numbered JSON files, each written once: the snapshots and the changes.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;
use unhalt_core::source::At;

use super::batch::write_private;
use super::change::Change;
use super::packs::{Blob, Version};
use super::snapshot::Manifest;
use super::{Store, read_if_there};
use crate::{Error, Result};

pub trait Record: Serialize + DeserializeOwned {
    const FOLDER: &str;

    /// When, and in which worktree.
    fn made(&self) -> (Timestamp, &Path);

    /// All the content that it needs.
    fn versions(&self) -> impl Iterator<Item = &Version>;
}

impl Store {
    /// The numbers that name a folder's files, highest first. A folder that cannot be listed must
    /// not pass for an empty one: its records' content would be pruned.
    pub(super) fn numbers(&self, folder: &str, suffix: &str) -> Result<Vec<u64>> {
        let folder = self.dir.join(folder);
        let entries: io::Result<Vec<_>> = match fs::read_dir(&folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
            listing => listing.and_then(Iterator::collect),
        };
        let mut numbers: Vec<u64> = entries
            .at(&folder)?
            .iter()
            .filter_map(|entry| entry.file_name().to_str()?.strip_suffix(suffix)?.parse().ok())
            .collect();
        numbers.sort_unstable_by(|a, b| b.cmp(a));
        Ok(numbers)
    }

    /// Newest first, each read only when it is asked for.
    pub(super) fn records<R: Record>(&self) -> Result<impl Iterator<Item = (u64, Result<R>)>> {
        let numbers = self.numbers(R::FOLDER, ".json")?.into_iter();
        Ok(numbers.filter_map(|number| Some((number, self.record(number).transpose()?))))
    }

    pub(super) fn record<R: Record>(&self, number: u64) -> Result<Option<R>> {
        read_json(self.record_path::<R>(number))
    }

    pub(super) fn add_record<R: Record>(&self, record: &R) -> Result<u64> {
        self.open_dir(R::FOLDER)?;
        let last = self.numbers(R::FOLDER, ".json")?.first().copied();
        let number = last.map_or(1, |last| last.saturating_add(1));
        let path = self.record_path::<R>(number);
        write_private(&path, &serde_json::to_vec(record).at(&path)?)?;
        Ok(number)
    }

    pub(super) fn record_path<R: Record>(&self, number: u64) -> PathBuf {
        self.dir.join(R::FOLDER).join(format!("{number}.json"))
    }

    /// Every blob that a readable record names, those of the newest snapshot first.
    pub(super) fn blobs(&self) -> Result<Vec<Blob>> {
        Ok([self.blobs_of::<Manifest>()?, self.blobs_of::<Change>()?].concat())
    }

    fn blobs_of<R: Record>(&self) -> Result<Vec<Blob>> {
        let mut blobs = Vec::new();
        for record in self.records::<R>()?.filter_map(|(_, record)| record.ok()) {
            blobs.extend(record.versions().map(|version| version.blob.clone()));
        }
        Ok(blobs)
    }
}

pub fn read_json<T: DeserializeOwned>(path: PathBuf) -> Result<Option<T>> {
    let parsed = read_if_there(&path)?.map(|bytes| serde_json::from_slice(&bytes));
    parsed.transpose().map_err(|error| {
        Error::failed(format!("The store's file {} is damaged: {error}.", path.display()))
            .hint("Remove that file; the rest of the store stays.")
    })
}

/// A path in JSON: a string, unless it is not Unicode.
pub mod any_path {
    use std::ffi::OsString;
    use std::path::{Path, PathBuf};

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Written {
        Text(String),
        Raw(OsString),
    }

    pub fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
        match path.to_str() {
            Some(text) => text.serialize(serializer),
            None => path.as_os_str().serialize(serializer),
        }
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
        Ok(match Written::deserialize(deserializer)? {
            Written::Text(text) => text.into(),
            Written::Raw(raw) => raw.into(),
        })
    }
}
