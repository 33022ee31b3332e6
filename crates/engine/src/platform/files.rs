use std::fs::{File, Metadata, OpenOptions};
use std::io::{self, Write};
#[cfg(unix)]
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt};
#[cfg(windows)]
use std::os::windows::fs::FileExt;
use std::path::Path;

/// Opening a named pipe would otherwise wait for a writer.
pub fn open_without_blocking(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    options.custom_flags(rustix::fs::OFlags::NONBLOCK.bits() as i32);
    options.read(true).open(path)
}

pub fn read_at(file: &File, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
    #[cfg(unix)]
    return file.read_at(buffer, offset);
    #[cfg(windows)]
    return file.seek_read(buffer, offset);
}

/// Makes a folder and its parents, open to this user alone.
pub fn create_private_dir(dir: &Path) -> io::Result<()> {
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    builder.mode(0o700);
    builder.recursive(true).create(dir)
}

/// Whether a file or folder belongs to this user and is closed to all others. On Windows, the
/// user's own folders are taken to be.
pub fn is_private(metadata: &Metadata) -> bool {
    #[cfg(unix)]
    return metadata.uid() == rustix::process::geteuid().as_raw() && metadata.mode() & 0o077 == 0;
    #[cfg(windows)]
    return true;
}

/// The inode, and the time of the last change to it in nanoseconds, which no program can set back.
pub fn inode_and_change_time(metadata: &Metadata) -> (u64, i64) {
    #[cfg(unix)]
    return (metadata.ino(), metadata.ctime() * 1_000_000_000 + metadata.ctime_nsec());
    #[cfg(windows)]
    return (0, crate::disk::stat_of(metadata).modified.as_nanosecond() as i64);
}

/// Puts a file that is open to this user alone in place of any other, whole. It is not synced, so
/// it is only for what a power cut may take.
pub fn replace_private_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(path.with_file_name(""))?;
    file.write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}
