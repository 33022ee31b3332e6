//! Decides how a session, or a sub-agent's, ended. Records count as they were written: a rewind
//! drops messages from the conversation, but not from what happened.

use serde::{Deserialize, Serialize};
use unhalt_core::text::{keep, shown};
use unhalt_core::{Cause, Ending, Result, Source, State, Timestamp};

use super::call::Status;
use super::record::{Event, Record};
use super::tools::{COMPLETE_TASK, INVOKE_AGENT, SHELL};
use super::transcript::{Head, Transcript};
use crate::session::limits;

#[derive(Default)]
pub struct Tail {
    pub ending: Ending,
    pub updated_at: Option<Timestamp>,
    pub during: Option<String>,
    pub in_subagent: bool,
    /// When each command that has not ended was called.
    pub commands: Vec<Timestamp>,
    pub unanswered: Option<Unanswered>,
}

/// The last thing sent to the model, where no reply and no error follows it.
#[derive(Serialize, Deserialize)]
pub enum Unanswered {
    /// Its first words.
    Prompt(String),
    /// The id of the last call.
    Results(String),
}

/// What follows the last prompt or reply.
#[derive(Default)]
struct Aftermath {
    error: Option<Ending>,
    cancelled: bool,
    rewound: bool,
    silence: bool,
    results: Option<String>,
    silence_after_results: bool,
}

pub fn read(source: &dyn Source, transcript: &Transcript, head: &Head) -> Result<Tail> {
    let mut after = Aftermath::default();
    let mut updated_at = None;
    let decide = |record: &Record| {
        updated_at = updated_at.max(record.time());
        match record.event() {
            Event::Prompt(text) => return Some(after.ending_at_prompt(&text)),
            Event::Reply(text) => return Some(after.ending_at_reply(record, &text)),
            Event::Results(last_call) => {
                after.silence_after_results |= after.silence;
                after.results.get_or_insert(last_call);
            }
            Event::Error(text) if after.error.is_none() => {
                after.error =
                    recorded_error(source, &text, record.time().unwrap_or(transcript.modified));
            }
            Event::UserCommand => after = Aftermath::default(),
            Event::Silence => after.silence = true,
            Event::Cancelled => after.cancelled = true,
            Event::Rewind => after.rewound = true,
            Event::Error(_) | Event::Other => {}
        }
        None
    };
    let tail = transcript.backward(head, u64::MAX, |_| true, decide)?;
    Ok(Tail { updated_at, ..tail.unwrap_or_else(|| stopped(Cause::Killed)) })
}

impl Aftermath {
    fn stated(&mut self) -> Option<Tail> {
        let by_user = self.cancelled.then(|| Ending::interrupted(Cause::User));
        self.error.take().or(by_user).map(Tail::from)
    }

    fn ending_at_prompt(&mut self, prompt: &str) -> Tail {
        self.stated().unwrap_or_else(|| {
            // A headless run takes its prompt back when the request fails, and says no more.
            let cause = if self.rewound { Cause::Unknown } else { Cause::Killed };
            Tail { unanswered: Some(Unanswered::Prompt(first_words(prompt))), ..stopped(cause) }
        })
    }

    fn ending_at_reply(&mut self, reply: &Record, text: &str) -> Tail {
        let calls = &reply.tool_calls;
        let with = |status| calls.iter().filter(move |call| call.status() == status);
        let cut_off = with(Status::Open).chain(with(Status::Cancelled)).last();
        let all_denied = !calls.is_empty() && with(Status::Denied).count() == calls.len();

        let tail = if let Some(tail) = self.stated() {
            tail
        } else if all_denied || with(Status::Cancelled).next().is_some() {
            stopped(Cause::User)
        } else if cut_off.is_some() {
            stopped(Cause::Killed)
        } else if self.silence_after_results
            || with(Status::Succeeded).any(|call| call.name == COMPLETE_TASK)
            || calls.is_empty() && self.results.is_none() && !text.is_empty()
        {
            Ending::from(State::Finished).into()
        } else {
            let last_call = self.results.take().or(calls.last().map(|call| call.id.clone()));
            Tail { unanswered: last_call.map(Unanswered::Results), ..stopped(Cause::Killed) }
        };
        Tail {
            during: cut_off.and_then(|call| keep(&call.input())),
            in_subagent: cut_off.is_some_and(|call| call.name == INVOKE_AGENT),
            commands: with(Status::Open)
                .filter(|call| call.name == SHELL)
                .filter_map(|call| call.timestamp)
                .collect(),
            ..tail
        }
    }
}

impl From<Ending> for Tail {
    fn from(ending: Ending) -> Self {
        Self { ending, ..Self::default() }
    }
}

fn stopped(cause: Cause) -> Tail {
    Ending::interrupted(cause).into()
}

/// They are cached, so they hold no secret.
fn first_words(prompt: &str) -> String {
    shown(prompt, 200).trim_end_matches('…').into()
}

/// The screen's other errors, such as a mistyped slash command, stop no work.
fn recorded_error(source: &dyn Source, text: &str, at: Timestamp) -> Option<Ending> {
    let ending = api_error(source, text, at);
    (text.starts_with("[API Error") || ending.cause.is_some_and(Cause::is_limit)).then_some(ending)
}

pub fn api_error(source: &dyn Source, text: &str, at: Timestamp) -> Ending {
    let compact: String = text.chars().filter(|c| !matches!(c, ' ' | '\\')).collect();
    let cause = match limits::cause(text) {
        _ if compact.contains("\"code\":5") => Cause::ApiError,
        // Google words a quota that lifts by itself as a matter of "plan and billing".
        Some(Cause::Billing) if text.contains("quota") => Cause::UsageLimit,
        cause => cause.unwrap_or(Cause::ApiError),
    };
    limits::ending_with(source, cause, text, at)
}
