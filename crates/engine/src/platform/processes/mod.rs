//! The process table: `/proc` on Linux, and `sysinfo` everywhere else.

mod control;
mod portable;
mod procfs;

use std::fs::TryLockError;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

pub use control::{Signal, exit_code, signal, spawn_detached};
use portable::Portable;
use procfs::Procfs;

/// A living process. A zombie is none.
#[derive(Clone, Debug, PartialEq)]
pub struct Process {
    pub pid: u32,
    pub parent: u32,
    /// Its process group, or else its session: what the commands of one pipeline share.
    pub group: u32,
    pub started_at: Timestamp,
    pub start_ticks: Option<u64>,
    pub argv: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lock {
    Free,
    /// With the holder's pid, where the system tells it.
    Held(Option<u32>),
}

/// Each question reads no more of the table than it must: a desktop has hundreds of processes.
pub trait Table {
    fn all(&self) -> Vec<Process>;

    fn process(&self, pid: u32) -> Option<Process>;

    /// Each process's arguments.
    fn command_lines(&self) -> Vec<(u32, Vec<String>)>;

    /// The processes that have this variable, with its value. Another user's show none.
    fn variable(&self, name: &str) -> Vec<(u32, String)>;

    fn cwd(&self, pid: u32) -> Option<PathBuf>;

    /// The name of its controlling terminal.
    fn terminal(&self, _pid: u32) -> Option<String> {
        None
    }

    /// The real paths of the files that it has open for writing; `None` if the system does not tell.
    fn written_files(&self, _pid: u32) -> Option<Vec<PathBuf>> {
        None
    }

    /// Whether pids recorded in that domain are this table's.
    fn is_domain(&self, domain: &str) -> bool {
        !domain.starts_with("linux:") || cfg!(target_os = "linux")
    }

    fn lock(&self, file: &Path) -> Lock {
        try_lock(file)
    }
}

fn try_lock(file: &Path) -> Lock {
    match super::open_without_blocking(file).map(|file| file.try_lock_shared()) {
        Ok(Err(TryLockError::WouldBlock)) => Lock::Held(None),
        _ => Lock::Free,
    }
}

/// `portable` picks the table that other systems use, so that it can be tested on Linux.
pub fn table(portable: bool) -> Box<dyn Table> {
    if cfg!(target_os = "linux") && !portable { Box::new(Procfs) } else { Box::new(Portable) }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {

    use std::process::Command;

    use super::*;

    #[test]
    fn both_tables_see_a_process_until_it_is_a_zombie() {
        let dir = tempfile::tempdir().unwrap();
        let mut child = Command::new("/bin/sleep")
            .arg("60")
            .env_clear()
            .env("TABLE_MARK", "1")
            .current_dir(&dir)
            .spawn()
            .unwrap();
        let pid = child.id();
        while Procfs.variable("TABLE_MARK").is_empty() {
            std::thread::yield_now();
        }
        for table in [table(false), table(true)] {
            let process = table.process(pid).unwrap();
            assert_eq!(process.argv, ["/bin/sleep", "60"]);
            assert_eq!(process.parent, std::process::id());
            assert!(Timestamp::now().duration_since(process.started_at).as_secs().abs() < 30);
            assert_eq!(table.variable("TABLE_MARK"), [(pid, "1".into())]);
            assert_eq!(table.cwd(pid), dir.path().canonicalize().ok());
            assert!(table.all().contains(&process));
            assert!(table.command_lines().contains(&(pid, process.argv)));
        }
        signal(pid, Signal::Kill);
        while Procfs.process(pid).is_some() {
            std::thread::yield_now();
        }
        assert_eq!(table(true).process(pid), None);
        assert_eq!(exit_code(child.wait().unwrap()), 137);
    }

    #[test]
    fn both_tables_tell_a_held_lock_from_a_left_file() {
        let file = tempfile::NamedTempFile::new().unwrap();
        assert_eq!(
            [table(false).lock(file.path()), table(true).lock(file.path())],
            [Lock::Free; 2]
        );
        file.as_file().lock().unwrap();
        assert_eq!(table(false).lock(file.path()), Lock::Held(Some(std::process::id())));
        assert_eq!(table(true).lock(file.path()), Lock::Held(None));
    }
}
