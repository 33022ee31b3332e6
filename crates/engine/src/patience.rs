//! Waiting for something that gives no signal, such as another process's end.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

const POLL: Duration = Duration::from_millis(10);

/// Whether the condition came to hold within `patience`.
pub fn wait_until(patience: Duration, mut holds: impl FnMut() -> bool) -> bool {
    let deadline = Instant::now() + patience;
    while !holds() {
        if Instant::now() > deadline {
            return false;
        }
        std::thread::sleep(POLL);
    }
    true
}

pub struct Answer {
    /// `None` if the program had to be ended.
    pub status: Option<ExitStatus>,
    pub stdout: String,
    pub stderr: String,
}

/// Runs a program that should only print something, and ends it once `patience` has run out.
pub fn ask(command: &mut Command, patience: Duration) -> io::Result<Answer> {
    // A JavaScript program may end before it has written all of a long text to a pipe.
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    command.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    let mut child = command.spawn()?;
    let has_ended = wait_until(patience, || !matches!(child.try_wait(), Ok(None)));
    if !has_ended {
        child.kill()?;
    }
    let status = has_ended.then_some(child.wait()?);
    Ok(Answer { status, stdout: text_in(stdout)?, stderr: text_in(stderr)? })
}

fn text_in(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into())
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_program_that_hangs_is_ended() {
        let mut command = Command::new("/bin/sh");
        command.env_clear().args(["-c", "exec /bin/sleep 600"]);
        assert_eq!(ask(&mut command, POLL).unwrap().status, None);
    }
}
