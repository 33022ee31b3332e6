//! Getting many changes safely onto the disk in little time.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Mutex;

/// How many files to give to [`sync_together`] at most. macOS allows 256 open files.
pub const SYNCED_TOGETHER: usize = 128;

const MAX_THREADS: usize = 32;
const ITEMS_A_THREAD: usize = 4;

/// Overlaps steps that wait for the disk: a sync, but also a rename or a removal, which frees
/// blocks. An error is returned once no step is under way any more.
pub fn at_once<T: Send, E: Send>(
    items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator + Send>,
    step: impl Fn(T) -> Result<(), E> + Sync,
) -> Result<(), E> {
    let items = items.into_iter();
    let threads = items.len().div_ceil(ITEMS_A_THREAD).min(MAX_THREADS);
    let queue = Mutex::new(items);
    let next = || queue.lock().expect("no panic while it is held").next();
    let work = || std::iter::from_fn(next).try_for_each(&step);
    std::thread::scope(|scope| {
        let start = |_| std::thread::Builder::new().spawn_scoped(scope, work).ok();
        let helpers: Vec<_> = (1..threads).filter_map(start).collect();
        helpers
            .into_iter()
            .fold(work(), |done, helper| done.and(helper.join().expect("a step never panics")))
    })
}

/// Puts files safely on the disk. Asked all at once, a file system commits them together.
pub fn sync_together(files: &[File]) -> io::Result<()> {
    let Some((last, others)) = files.split_last() else { return Ok(()) };
    at_once(others, flush)?;
    last.sync_all()
}

/// On macOS this only hands the data to the drive, where the next `sync_all` of any file makes it
/// safe. That call is far slower.
fn flush(file: &File) -> io::Result<()> {
    #[cfg(unix)]
    return Ok(rustix::fs::fsync(file)?);
    #[cfg(windows)]
    return file.sync_all();
}

/// Makes the names in these folders last. Windows has no call for it.
pub fn sync_folders(folders: &[&Path]) -> io::Result<()> {
    if cfg!(windows) {
        return Ok(());
    }
    folders.chunks(SYNCED_TOGETHER).try_for_each(|folders| {
        sync_together(&folders.iter().map(File::open).collect::<io::Result<Vec<_>>>()?)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_step_is_taken_once_and_no_failure_is_lost() {
        for failing in [0, 77, 199] {
            let taken = Mutex::new(Vec::new());
            let done = at_once(0..200, |item| {
                taken.lock().unwrap().push(item);
                if item == failing { Err(item) } else { Ok(()) }
            });
            let mut taken = taken.into_inner().unwrap();
            taken.sort_unstable();
            assert_eq!((done, taken), (Err(failing), (0..200).collect()));
        }
    }
}
