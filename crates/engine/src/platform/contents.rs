//! Modes, links and names: what keeping a file byte for byte needs from the system.

use std::fs::{File, Metadata, OpenOptions};
use std::io;
#[cfg(unix)]
use std::os::unix::ffi::OsStrExt;
#[cfg(unix)]
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

/// A file's permission bits; `None` on a system that has none.
pub fn mode_of(metadata: &Metadata) -> Option<u32> {
    #[cfg(unix)]
    return Some(metadata.permissions().mode() & 0o777);
    #[cfg(windows)]
    return None;
}

/// Makes a file that must not exist yet: with exactly `mode`, or with `None` as any new file.
pub fn create_new(path: &Path, mode: Option<u32>) -> io::Result<File> {
    let mut options = OpenOptions::new();
    options.write(true).create_new(true);
    #[cfg(unix)]
    if let Some(mode) = mode {
        let file = options.mode(0o600).open(path)?;
        // FAT and some network drives have no modes to set.
        let _ = file.set_permissions(PermissionsExt::from_mode(mode & 0o777));
        return Ok(file);
    }
    options.open(path)
}

pub fn create_link(target: &Path, path: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, path);
    #[cfg(windows)]
    return std::os::windows::fs::symlink_file(target, path);
}

/// A path as git prints it, or as a link holds it.
pub fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    #[cfg(unix)]
    return std::ffi::OsStr::from_bytes(bytes).into();
    #[cfg(windows)]
    return String::from_utf8_lossy(bytes).into_owned().into();
}

/// A path as git reads it.
pub fn path_to_bytes(path: &Path) -> Vec<u8> {
    #[cfg(unix)]
    return path.as_os_str().as_bytes().to_vec();
    #[cfg(windows)]
    return path.to_string_lossy().replace('\\', "/").into_bytes();
}
