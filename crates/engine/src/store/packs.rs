//! Kept content. Small files share a pack, so that a thousand of them cost one sync.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Store;
use super::batch::Batch;
use super::content::{Content, Kind};
use crate::{Error, Result};

pub const PACKS: &str = "packs";

/// A pack stays as long as anything in it is needed, so it is kept small. A larger file gets its own.
const PACK_BYTES: usize = 2 << 20;

/// Where some bytes are kept.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Blob {
    /// Their BLAKE3 hash.
    pub hash: String,
    pub pack: u64,
    pub offset: u64,
    pub len: u64,
}

/// A file or a link as it once was.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Version {
    pub kind: Kind,
    pub blob: Blob,
}

impl Version {
    /// Whether that is the same text or target, whatever its permissions.
    pub fn holds(&self, content: &Content) -> bool {
        (self.kind == Kind::Link) == (content.kind == Kind::Link)
            && self.blob.hash == hash(&content.bytes)
    }
}

/// Adds content to the store, unless the store has it.
pub struct Packer<'a> {
    store: &'a Store,
    dir: PathBuf,
    /// Each blob by its hash, and whether it is known to be intact.
    known: HashMap<String, (Blob, bool)>,
    number: u64,
    filling: Vec<u8>,
    batch: Batch,
}

impl Packer<'_> {
    pub fn keep(&mut self, content: &Content) -> Result<Version> {
        let (hash, bytes) = (hash(&content.bytes), &content.bytes);
        if let Some((blob, intact)) = self.known.get_mut(&hash) {
            *intact = *intact || self.store.unpack(blob).is_ok();
            if *intact {
                return Ok(Version { kind: content.kind, blob: blob.clone() });
            }
        }
        if self.filling.len() + bytes.len() > PACK_BYTES {
            self.seal()?;
        }
        let (offset, len) = (self.filling.len() as u64, bytes.len() as u64);
        let blob = Blob { hash: hash.clone(), pack: self.number, offset, len };
        self.filling.extend_from_slice(bytes);
        self.known.insert(hash, (blob.clone(), true));
        Ok(Version { kind: content.kind, blob })
    }

    pub fn keep_any(&mut self, content: Option<&Content>) -> Result<Option<Version>> {
        content.map(|content| self.keep(content)).transpose()
    }

    /// After this, everything that was kept is safely on the disk.
    pub fn finish(mut self) -> Result<()> {
        self.seal()?;
        self.batch.commit()
    }

    fn seal(&mut self) -> Result<()> {
        if !self.filling.is_empty() {
            let path = self.dir.join(self.number.to_string());
            self.batch.put(&path, Kind::PRIVATE, &std::mem::take(&mut self.filling))?;
            self.number += 1;
        }
        Ok(())
    }
}

impl Store {
    pub(super) fn packer(&self) -> Result<Packer<'_>> {
        let blobs = self.blobs()?;
        // A lost pack's number is not given to another.
        let numbers =
            self.numbers(PACKS, "")?.into_iter().chain(blobs.iter().map(|blob| blob.pack));
        Ok(Packer {
            store: self,
            dir: self.open_dir(PACKS)?,
            number: numbers.max().map_or(1, |last| last.saturating_add(1)),
            known: blobs.into_iter().rev().map(|blob| (blob.hash.clone(), (blob, false))).collect(),
            filling: Vec::new(),
            batch: Batch::default(),
        })
    }

    pub(super) fn unpack(&self, blob: &Blob) -> Result<Vec<u8>> {
        let path = self.pack_path(blob.pack);
        let read = || {
            let mut bytes = Vec::new();
            if blob.len > 0 {
                let mut file = File::open(&path)?;
                file.seek(SeekFrom::Start(blob.offset))?;
                file.take(blob.len).read_to_end(&mut bytes)?;
            }
            let intact = hash(&bytes) == blob.hash;
            intact.then_some(bytes).ok_or(io::Error::other("its content has been altered"))
        };
        read().map_err(|error| {
            Error::failed(format!("The store's file {} is damaged: {error}.", path.display()))
                .hint("Nothing was changed. `unhalt snapshots` may list another copy of the work.")
        })
    }

    pub(super) fn pack_path(&self, number: u64) -> PathBuf {
        self.dir.join(PACKS).join(number.to_string())
    }
}

fn hash(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex().to_string()
}
