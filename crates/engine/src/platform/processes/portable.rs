use std::ffi::OsString;
use std::path::PathBuf;

use jiff::Timestamp;
use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use super::{Process, Table};

#[derive(Default)]
pub struct Portable;

fn refreshed(which: ProcessesToUpdate, what: ProcessRefreshKind) -> Option<System> {
    let mut system = System::new().ok()?;
    system.refresh_processes_specifics(which, true, what.without_tasks());
    Some(system)
}

pub(super) fn look_up<T>(
    pid: u32,
    what: ProcessRefreshKind,
    read: impl FnOnce(&sysinfo::Process) -> T,
) -> Option<T> {
    let pid = Pid::from_u32(pid);
    let system = refreshed(ProcessesToUpdate::Some(&[pid]), what)?;
    system
        .process(pid)
        .filter(|process| !matches!(process.status(), ProcessStatus::Zombie | ProcessStatus::Dead))
        .map(read)
}

fn strings(words: &[OsString]) -> Vec<String> {
    words.iter().map(|word| word.to_string_lossy().into_owned()).collect()
}

impl Table for Portable {
    fn pids(&self) -> Vec<u32> {
        let system = refreshed(ProcessesToUpdate::All, ProcessRefreshKind::nothing());
        system.iter().flat_map(|system| system.processes().keys()).map(|pid| pid.as_u32()).collect()
    }

    fn process(&self, pid: u32) -> Option<Process> {
        look_up(pid, ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always), |process| {
            Process {
                pid,
                parent: process.parent().map_or(0, Pid::as_u32),
                group: process.session_id().map_or(pid, Pid::as_u32),
                started_at: Timestamp::from_second(process.start_time() as i64).unwrap_or_default(),
                start_ticks: None,
                argv: strings(process.cmd()),
            }
        })
    }

    fn environment(&self, pid: u32) -> Vec<String> {
        let what = ProcessRefreshKind::nothing().with_environ(UpdateKind::Always);
        look_up(pid, what, |process| strings(process.environ())).unwrap_or_default()
    }

    fn cwd(&self, pid: u32) -> Option<PathBuf> {
        look_up(pid, ProcessRefreshKind::nothing().with_cwd(UpdateKind::Always), |process| {
            process.cwd().map(PathBuf::from)
        })?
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
