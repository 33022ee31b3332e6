//! Git LFS keeps a pointer in place of a file. Its filter is off, so the two are compared here.

use std::io::Read;
use std::path::Path;

use git2::{Oid, Repository};
use sha2::{Digest, Sha256};
use unhalt_core::text::hex;

use crate::platform;

const MAX_POINTER_BYTES: usize = 1024;

/// Whether `blob` is a pointer to exactly what `file` holds.
pub fn points_to(repo: &Repository, blob: Oid, file: &Path) -> bool {
    let compare = || {
        let (len, _) = repo.odb().ok()?.read_header(blob).ok()?;
        let blob = (len <= MAX_POINTER_BYTES).then(|| repo.find_blob(blob).ok())??;
        let pointer = str::from_utf8(blob.content()).ok()?.strip_prefix("version https://")?;
        let field = |key: &str| pointer.lines().find_map(|line| line.strip_prefix(key));
        let same_size = field("size ")?.parse() == Ok(file.metadata().ok()?.len());
        Some(same_size && field("oid sha256:")? == sha256(file)?)
    };
    compare().unwrap_or(false)
}

fn sha256(path: &Path) -> Option<String> {
    let mut file = platform::open_without_blocking(path).ok()?;
    let (mut hasher, mut buffer) = (Sha256::new(), vec![0; 1 << 16]);
    while let count @ 1.. = file.read(&mut buffer).ok()? {
        hasher.update(&buffer[..count]);
    }
    Some(hex(&hasher.finalize()))
}
