//! Decides how a session, or a sub-agent's, ended. Only its last message counts: a resume does not
//! repair earlier ones.

use jiff::SignedDuration;
use unhalt_core::text::keep;
use unhalt_core::{Cause, Ending, Result, Source, State, Timestamp};

use super::call::Status;
use super::model::{Error, Message, Part, Session, instant};
use super::store::Store;
use super::tools::SHELL;
use crate::session::limits;

/// How many of the last messages may be read for the name of the agent.
const AGENT_REACH: usize = 8;

#[derive(Default)]
pub struct Tail {
    pub ending: Ending,
    /// In milliseconds, like the times below.
    pub updated: i64,
    /// When the last message was made.
    pub last_message: i64,
    /// The user message to which the last message belongs.
    pub turn: Option<String>,
    pub agent: Option<String>,
    pub during: Option<String>,
    /// When each command that has not ended was called.
    pub commands: Vec<Timestamp>,
    /// The last request had neither failed nor begun to be answered.
    pub awaits_reply: bool,
}

pub fn read(
    source: &dyn Source,
    store: &dyn Store,
    session: &Session,
    history: &[String],
) -> Result<Tail> {
    let mut tail = Tail {
        ending: Ending::interrupted(Cause::Killed),
        updated: session.time.latest(),
        ..Tail::default()
    };
    let (mut aside, mut compacted) = (None, false);
    for id in history.iter().rev() {
        // Only a kill leaves a message half-written.
        let Some(message) = store.message(&session.id, id)? else { break };
        let parts = store.readable_parts(id)?;
        let calls = || parts.iter().filter_map(|part| part.state.as_ref());
        let times = calls().map(|call| call.time).chain([message.time]);
        tail.updated = times.map(|time| time.latest()).fold(tail.updated, i64::max);
        tail.last_message = tail.last_message.max(message.time.created);
        if aside.as_ref() == Some(id) {
            continue;
        }
        if is_aside(&message, &parts) {
            compacted |= message.is_summary();
            aside = message.parent_id;
            continue;
        }
        tail.ending = decide(source, &message, &parts);
        if compacted && tail.ending.cause == Some(Cause::ContextFull) {
            tail.ending = Ending::interrupted(Cause::Unknown);
        }
        let cut_off = calls().rfind(|call| call.status() == Status::Open);
        tail.during = cut_off.and_then(|call| keep(&call.described_input()));
        let commands =
            parts.iter().filter(|part| part.tool == SHELL).filter_map(|part| part.state.as_ref());
        let unended =
            commands.filter(|call| call.status() == Status::Open && call.time.completed.is_none());
        tail.commands = unended.map(|call| instant(call.time.created)).collect();
        tail.awaits_reply = !message.is_user()
            && message.time.completed.is_none()
            && message.error.is_none()
            && parts.is_empty();
        tail.agent = working_agent(&message);
        tail.turn = message.parent_id.or(Some(id.clone()));
        break;
    }
    // A compaction or a half-written message names none.
    for id in history.iter().rev().take(AGENT_REACH) {
        if tail.agent.is_none() {
            tail.agent = store.message(&session.id, id)?.as_ref().and_then(working_agent);
        }
    }
    Ok(tail)
}

fn working_agent(message: &Message) -> Option<String> {
    message.agent.clone().filter(|agent| agent != "compaction")
}

/// A compaction or a command that the user ran with `!`, which ended well. Neither ends a turn.
fn is_aside(message: &Message, parts: &[Part]) -> bool {
    let is_command = message.finish.is_none() && matches!(parts, [only] if only.tool == SHELL);
    message.time.completed.is_some()
        && message.error.is_none()
        && (message.is_summary() || is_command)
}

fn decide(source: &dyn Source, message: &Message, parts: &[Part]) -> Ending {
    if let Some(error) = &message.error {
        return failure(source, error, instant(message.time.latest()));
    }
    let mut calls = parts.iter().filter_map(|part| part.state.as_ref());
    Ending::interrupted(match message.finish.as_deref() {
        _ if message.time.completed.is_none() => Cause::Killed,
        _ if calls.any(|call| call.status() == Status::Rejected) => Cause::User,
        Some("stop") => return State::Finished.into(),
        Some("tool-calls") | None => Cause::Killed,
        Some(_) => Cause::Unknown,
    })
}

fn failure(source: &dyn Source, error: &Error, at: Timestamp) -> Ending {
    let data = &error.data;
    let body = data.response_body.as_deref().unwrap_or_default();
    let worded = || limits::cause(&format!("{} {body}", data.message));
    let cause = match (error.name.as_str(), data.status_code) {
        ("MessageAbortedError", _) => return Ending::interrupted(Cause::User),
        ("ContextOverflowError", _) => Cause::ContextFull,
        ("ProviderAuthError", _) => Cause::Auth,
        ("APIError", Some(429)) if body.contains("UsageLimitError") => Cause::UsageLimit,
        ("APIError", Some(429)) => match worded() {
            Some(Cause::UsageLimit) => Cause::UsageLimit,
            Some(Cause::Billing) if data.message.contains("quota") => Cause::UsageLimit,
            Some(Cause::Billing) => Cause::Billing,
            _ => Cause::RateLimit,
        },
        ("APIError", Some(500..)) => Cause::ApiError,
        ("APIError", status) => status
            .and_then(limits::cause_of_status)
            .or_else(|| limits::cause(&data.message))
            .unwrap_or(Cause::ApiError),
        _ => Cause::Unknown,
    };
    let message = if data.message.is_empty() { &error.name } else { &data.message };
    let mut ending = limits::ending_with(source, cause, message, at);
    if cause.is_limit() {
        ending.resets_at = retry_after(&data.response_headers, at).or(ending.resets_at);
    }
    ending
}

/// The headers give milliseconds, seconds or a date.
fn retry_after(headers: &serde_json::Value, at: Timestamp) -> Option<Timestamp> {
    let after = |name: &str, unit: f64| {
        let count: f64 = headers[name].as_str()?.trim().parse().ok()?;
        at.checked_add(SignedDuration::try_from_secs_f64(count * unit).ok()?).ok()
    };
    let date = || {
        let parser = jiff::fmt::rfc2822::DateTimeParser::new();
        parser.parse_timestamp(headers["retry-after"].as_str()?).ok()
    };
    after("retry-after-ms", 0.001).or_else(|| after("retry-after", 1.0)).or_else(date)
}
