//! Runs as text for people.

pub mod detail;
pub mod files;
pub mod list;

use std::path::Path;

use console::Style;
use jiff::Timestamp;
use unhalt_core::facts::Owner;
use unhalt_core::{Cause, Progress, State, text};
use unhalt_engine::catalog::{Found, ShortIds};

use crate::app::App;

/// A path as people type it: with `~` for the home folder.
pub fn path(app: &App, path: impl AsRef<Path>) -> String {
    let path = path.as_ref();
    let short = path
        .strip_prefix(&app.machine.env.home)
        .map_or(path.into(), |rest| Path::new("~").join(rest));
    text::path_line(short)
}

fn progress(progress: Option<Progress>) -> String {
    match progress {
        Some(Progress { done, total: Some(total) }) => format!("{done}/{total}"),
        Some(Progress { done, total: None }) => done.to_string(),
        None => String::new(),
    }
}

/// Why a run is where it is, in a few words.
pub fn why(run: &Found, state: State, now: Timestamp) -> String {
    let ending = &run.summary.ending;
    let cause = match (ending.cause, ending.resets_at) {
        (Some(Cause::User), _) => "stopped by you".into(),
        (Some(cause), Some(at)) if at > now => {
            format!("{}, lifts in {}", cause.phrase(), text::span(now, at))
        }
        (Some(cause), Some(_)) => format!("{}, has reset", cause.phrase()),
        (cause, _) => cause.unwrap_or(Cause::Unknown).phrase().into(),
    };
    match state {
        State::Interrupted if matches!(run.owner, Owner::Perhaps(_)) => {
            "killed, or still running".into()
        }
        State::Interrupted | State::Stalled => cause,
        State::Running if !run.is_at_work() && run.owner != Owner::Caller => "running, idle".into(),
        State::Open => "work left".into(),
        State::Unknown => "unclear".into(),
        other => other.to_string(),
    }
}

fn state_style(run: &Found, state: State) -> Style {
    match (state, run.summary.ending.cause) {
        (State::Running, _) => Style::new().green(),
        (State::Interrupted, Some(Cause::User)) | (State::Open, _) => Style::new(),
        (State::Interrupted | State::Stalled, Some(cause))
            if cause.is_limit() || cause == Cause::Budget =>
        {
            Style::new().yellow()
        }
        (State::Interrupted | State::Stalled, _) => Style::new().red(),
        _ => Style::new().dim(),
    }
}

/// A run's short id as one word for a shell, since it can come from a file's name.
fn typed_id(ids: &ShortIds, run: &Found) -> String {
    command_line(&[ids.of(run)])
}

/// The command that gets a run going, and where a limit is in the way, the other choice.
fn next_command(app: &App, run: &Found, state: State, id: &str) -> String {
    let is_limited = run.summary.ending.resets_at.is_some_and(|at| at > app.machine.now());
    let take_over = if state == State::Stalled { " --take-over" } else { "" };
    if !state.can_go_on() {
        return crate::terminal::next(&format!("unhalt show {id}"));
    }
    let command = |more: &str| format!("unhalt resume {id}{take_over}{more}");
    if !is_limited {
        return crate::terminal::next(&command(""));
    }
    let others =
        app.machine.installed_harnesses().filter(|other| other.info.name != run.format.info.name);
    let choices: String = others
        .map(|other| format!("\n  or, now: {}", command(&format!(" --in {}", other.info.name))))
        .collect();
    crate::terminal::next(&command(" --wait")) + &choices
}

/// `12k tokens`.
pub fn tokens(count: u64) -> String {
    format!("{}k tokens", count.div_ceil(1_000))
}

/// A command as it could be pasted into a shell.
pub fn command_line(argv: &[String]) -> String {
    shlex::try_join(argv.iter().map(String::as_str)).unwrap_or_else(|_| argv.join(" "))
}
