use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use jiff::Timestamp;

use super::{Lock, Process, Table};
use crate::platform::inode_and_change_time;

/// Linux reports times in these units on every architecture that Rust supports.
const TICKS_PER_SECOND: u64 = 100;

/// The kernel's own pid namespace, from which every process is visible.
const FIRST_NAMESPACE: &str = "pid:[4026531836]";

static BOOT_SECOND: LazyLock<i64> = LazyLock::new(|| {
    let stat = fs::read_to_string("/proc/stat").unwrap_or_default();
    stat.lines().find_map(|line| line.strip_prefix("btime ")?.parse().ok()).unwrap_or_default()
});

pub struct Procfs;

fn namespace() -> PathBuf {
    fs::read_link("/proc/self/ns/pid").unwrap_or_default()
}

fn pids() -> impl Iterator<Item = u32> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

/// These files claim to be empty, so `fs::read` would take them in many small steps.
fn read(pid: u32, file: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(8 << 10);
    // A process that has ended, or is another user's, shows nothing.
    let _ = File::open(format!("/proc/{pid}/{file}"))
        .and_then(|file| file.take(u64::MAX).read_to_end(&mut bytes));
    bytes
}

fn arguments(pid: u32) -> Vec<String> {
    String::from_utf8_lossy(&read(pid, "cmdline"))
        .split_terminator('\0')
        .map(String::from)
        .collect()
}

/// Each open file, and whether it may be written: a descriptor's link has the descriptor's mode.
fn open_files(pid: u32) -> Option<impl Iterator<Item = (PathBuf, bool)>> {
    let links = fs::read_dir(format!("/proc/{pid}/fd")).ok()?.flatten();
    Some(links.filter_map(|link| {
        Some((fs::read_link(link.path()).ok()?, !link.metadata().ok()?.permissions().readonly()))
    }))
}

/// The fields of `stat` after the program's name, which may hold anything. The first is field 3.
fn stat(pid: u32) -> Option<Vec<String>> {
    let bytes = read(pid, "stat");
    Some(
        String::from_utf8_lossy(&bytes)
            .rsplit_once(") ")?
            .1
            .split(' ')
            .take(20)
            .map(String::from)
            .collect(),
    )
}

impl Table for Procfs {
    fn all(&self) -> Vec<Process> {
        pids().filter_map(|pid| self.process(pid)).collect()
    }

    fn process(&self, pid: u32) -> Option<Process> {
        let fields = stat(pid).filter(|fields| !matches!(&*fields[0], "Z" | "X"))?;
        let ticks: u64 = fields.get(19)?.parse().ok()?;
        Some(Process {
            pid,
            parent: fields[1].parse().ok()?,
            group: fields[2].parse().ok()?,
            started_at: Timestamp::from_second(*BOOT_SECOND + (ticks / TICKS_PER_SECOND) as i64)
                .ok()?,
            start_ticks: Some(ticks),
            argv: arguments(pid),
        })
    }

    fn command_lines(&self) -> Vec<(u32, Vec<String>)> {
        pids().map(|pid| (pid, arguments(pid))).collect()
    }

    fn variable(&self, name: &str) -> Vec<(u32, String)> {
        let start = format!("{name}=");
        let value = |pid| {
            let environment = read(pid, "environ");
            let value = environment
                .split(|byte| *byte == 0)
                .find_map(|entry| entry.strip_prefix(start.as_bytes()))?;
            Some((pid, String::from_utf8_lossy(value).into()))
        };
        pids().filter_map(value).collect()
    }

    fn cwd(&self, pid: u32) -> Option<PathBuf> {
        fs::read_link(format!("/proc/{pid}/cwd")).ok()
    }

    fn terminal(&self, pid: u32) -> Option<String> {
        let device: u32 = stat(pid)?.get(4)?.parse().ok().filter(|device| *device != 0)?;
        let (major, minor) = ((device >> 8) & 0xfff, (device & 0xff) | ((device >> 12) & 0xfff00));
        Some(if major == 136 { format!("/dev/pts/{minor}") } else { format!("/dev/tty{minor}") })
    }

    fn written_files(&self, pid: u32) -> Option<Vec<PathBuf>> {
        Some(open_files(pid)?.filter_map(|(file, writable)| writable.then_some(file)).collect())
    }

    fn is_domain(&self, domain: &str) -> bool {
        let machine = fs::read_to_string("/etc/machine-id").unwrap_or_default();

        domain == format!("linux:{}:{}", machine.trim(), namespace().display())
    }

    /// Probing with a lock of our own could make the harness's one try fail, so this looks first.
    fn lock(&self, file: &Path) -> Lock {
        let Ok(metadata) = fs::metadata(file) else { return Lock::Free };
        let inode = format!(":{}", inode_and_change_time(&metadata).0);
        let locks = fs::read_to_string("/proc/locks").unwrap_or_default();
        let holder =
            locks.lines().find_map(|line| match line.split_whitespace().collect::<Vec<_>>()[..] {
                // Overlay file systems report another device here than in `stat`, so the holder's
                // open files confirm the match instead.
                [_, _, _, "WRITE", pid, place, ..] if place.ends_with(&inode) => {
                    Some(pid.parse().ok().filter(|pid| *pid > 0))
                        .filter(|pid| pid.is_none_or(|pid| may_hold(pid, file)))
                }
                _ => None,
            });
        match holder {
            Some(pid) => Lock::Held(pid),
            None if namespace() == Path::new(FIRST_NAMESPACE) => Lock::Free,
            // In a sandbox or a container, holders outside it are not listed.
            None => super::try_lock(file),
        }
    }
}

fn may_hold(pid: u32, file: &Path) -> bool {
    let file = crate::project::real(file);
    open_files(pid).is_none_or(|mut files| files.any(|(open, _)| open == file))
}
