use std::path::PathBuf;

use jiff::Timestamp;
use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use super::{Process, Table};

pub struct Portable;

/// Reads `what` of the living processes among `which`.
fn read<T>(
    which: ProcessesToUpdate,
    what: ProcessRefreshKind,
    read: impl Fn(&sysinfo::Process) -> Option<T>,
) -> Vec<T> {
    let Ok(mut system) = System::new() else { return Vec::new() };
    system.refresh_processes_specifics(which, true, what.without_tasks());
    let lives = |process: &&sysinfo::Process| {
        !matches!(process.status(), ProcessStatus::Zombie | ProcessStatus::Dead)
    };
    system.processes().values().filter(lives).filter_map(read).collect()
}

pub(super) fn look_up<T>(
    pid: u32,
    what: ProcessRefreshKind,
    then: impl Fn(&sysinfo::Process) -> Option<T>,
) -> Option<T> {
    read(ProcessesToUpdate::Some(&[Pid::from_u32(pid)]), what, then).pop()
}

fn with_arguments() -> ProcessRefreshKind {
    ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always)
}

fn describe(process: &sysinfo::Process) -> Option<Process> {
    Some(Process {
        pid: process.pid().as_u32(),
        parent: process.parent().map_or(0, Pid::as_u32),
        group: process.session_id().unwrap_or(process.pid()).as_u32(),
        started_at: Timestamp::from_second(process.start_time() as i64).ok()?,
        start_ticks: None,
        argv: process.cmd().iter().map(|word| word.to_string_lossy().into()).collect(),
    })
}

impl Table for Portable {
    fn all(&self) -> Vec<Process> {
        read(ProcessesToUpdate::All, with_arguments(), describe)
    }

    fn process(&self, pid: u32) -> Option<Process> {
        look_up(pid, with_arguments(), describe)
    }

    fn command_lines(&self) -> Vec<(u32, Vec<String>)> {
        self.all().into_iter().map(|process| (process.pid, process.argv)).collect()
    }

    fn variable(&self, name: &str) -> Vec<(u32, String)> {
        let what = ProcessRefreshKind::nothing().with_environ(UpdateKind::Always);
        read(ProcessesToUpdate::All, what, |process| {
            let value = process
                .environ()
                .iter()
                .find_map(|entry| entry.to_str()?.strip_prefix(name)?.strip_prefix('='))?;
            Some((process.pid().as_u32(), value.into()))
        })
    }

    fn cwd(&self, pid: u32) -> Option<PathBuf> {
        let what = ProcessRefreshKind::nothing().with_cwd(UpdateKind::Always);
        look_up(pid, what, |process| process.cwd().map(PathBuf::from))
    }

    /// No library gives this on macOS, and `ps` has it on every Unix.
    #[cfg(unix)]
    fn terminal(&self, pid: u32) -> Option<String> {
        let output = std::process::Command::new("/bin/ps")
            .args(["-o", "tty=", "-p", &pid.to_string()])
            .output()
            .ok()?;
        let name = String::from_utf8_lossy(&output.stdout).trim().to_owned();
        (!name.is_empty() && !name.starts_with('?')).then(|| format!("/dev/{name}"))
    }
}
