//! Signs of life for a harness that records no process and holds no lock.

use std::path::Path;

use jiff::SignedDuration;
use unhalt_core::{Context, Sign, Timestamp};

/// The id is on the command line only after a resume, so any process in the folder is a suspect.
/// `not_owning` are the words of commands that name a session without working in it.
pub fn by_command_line(program: &str, session_id: &str, not_owning: &[&str]) -> Vec<Sign> {
    let without = not_owning.iter().map(|word| word.to_string()).collect();
    vec![
        Sign::Arguments { program: program.into(), with: vec![session_id.into()], without },
        Sign::Candidate { program: program.into() },
    ]
}

/// A session that has not changed since then is not at work, whether or not it is open.
pub fn active_since(cx: &Context) -> Timestamp {
    cx.now.checked_sub(SignedDuration::from_hours(24)).unwrap_or(Timestamp::MIN)
}

/// The commands that were cut off carry no session id, only the harness's `variable`.
pub fn strays(program: &str, variable: &str, dir: &Path, starts: &[Timestamp]) -> Vec<Sign> {
    let stray = |started: &Timestamp| Sign::Stray {
        program: program.into(),
        variable: variable.into(),
        dir: dir.into(),
        started: *started,
    };
    starts.iter().map(stray).collect()
}
