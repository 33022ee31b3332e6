//! Starting and ending processes.

use std::io;
use std::process::{Command, Stdio};

#[derive(Clone, Copy)]
pub enum Signal {
    /// Asks it to end. Windows has no such request, so there it is killed.
    Terminate,
    Kill,
}

#[cfg(unix)]
pub fn signal(pid: u32, signal: Signal) {
    use rustix::process;
    let signal = match signal {
        Signal::Terminate => process::Signal::TERM,
        Signal::Kill => process::Signal::KILL,
    };
    if let Some(pid) = i32::try_from(pid).ok().and_then(process::Pid::from_raw) {
        // Callers watch for the process to go, which also covers a refusal.
        let _ = process::kill_process(pid, signal);
    }
}

#[cfg(windows)]
pub fn signal(pid: u32, _: Signal) {
    super::portable::look_up(pid, sysinfo::ProcessRefreshKind::nothing(), |process| {
        Some(process.kill())
    });
}

/// Starts a program that neither this process's end nor its terminal's takes along.
pub fn spawn_detached(command: &mut Command) -> io::Result<()> {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    #[cfg(windows)]
    {
        const NEW_GROUP_WITHOUT_WINDOW: u32 = 0x0800_0200;
        std::os::windows::process::CommandExt::creation_flags(command, NEW_GROUP_WITHOUT_WINDOW);
    }
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(drop)
}

/// The number that a shell would report for this end.
pub fn exit_code(status: std::process::ExitStatus) -> u8 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return 128 + signal as u8;
    }
    status.code().and_then(|code| code.try_into().ok()).unwrap_or(1)
}
