//! What a record says of a session's end, if it is the last one that says anything.

use unhalt_core::{Cause, Ending, Source, State, Timestamp};

use super::record::Record;
use super::speaker::Input;
use crate::session::limits;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stop {
    Answered,
    Error,
    User,
    MaxTurns,
    /// The turn should have gone on.
    Cut,
}

impl Stop {
    /// `None` for a record that leaves the question to those before it.
    pub fn of(record: &Record) -> Option<Self> {
        match record.kind.word() {
            "assistant" if record.is_from_model() => Some(Self::of_reply(record)),
            "assistant" => Self::of_stand_in(record),
            "user" if !record.is_meta.is_true() => match Input::of(record) {
                // An answer in a given schema is a call, after which the model is not asked again.
                Input::Results if record.tool_ends_turn.is_true() => Some(Self::Answered),
                Input::Prompt(_) | Input::Wake | Input::Results => Some(Self::Cut),
                Input::Interruption => Some(Self::User),
                Input::Aside => None,
            },
            "attachment" => {
                (record.attachment.kind.word() == "max_turns_reached").then_some(Self::MaxTurns)
            }
            _ => None,
        }
    }

    fn of_reply(record: &Record) -> Self {
        let has = |kind| record.blocks(kind).next().is_some();
        match record.message.stop_reason.word() {
            _ if record.is_aborted_mid_stream.is_true() => Self::User,
            _ if has("tool_use") => Self::Cut,
            "end_turn" | "stop_sequence" => Self::Answered,
            // Older versions record a reply before they know why it ended.
            "" if has("text") => Self::Answered,
            _ => Self::Cut,
        }
    }

    /// For a message that Claude Code wrote in the model's name.
    fn of_stand_in(record: &Record) -> Option<Self> {
        let text = record.message.content.text();
        if text.starts_with("No response requested") {
            None
        } else if text.starts_with("API Error: Request was aborted") {
            Some(Self::User)
        } else {
            (record.is_api_error_message.is_true() || text.starts_with("API Error"))
                .then_some(Self::Error)
        }
    }

    pub fn cause(self, record: &Record) -> Option<Cause> {
        match self {
            Self::Answered => None,
            Self::Error => Some(error_cause(record, &record.message.content.text())),
            Self::User => Some(Cause::User),
            Self::MaxTurns => Some(Cause::Budget),
            Self::Cut => Some(Cause::Killed),
        }
    }

    /// `at` is when the record was written.
    pub fn ending(self, source: &dyn Source, record: &Record, at: Timestamp) -> Ending {
        match self {
            Self::Answered => State::Finished.into(),
            Self::Error => error_ending(source, record, at),
            Self::User => Ending::interrupted(Cause::User),
            Self::MaxTurns => budget_ending("--max-turns"),
            Self::Cut => Ending::interrupted(Cause::Killed),
        }
    }
}

pub fn budget_ending(option: &str) -> Ending {
    let message = Some(format!("It reached the limit that {option} set."));
    Ending { message, ..Ending::interrupted(Cause::Budget) }
}

fn error_ending(source: &dyn Source, record: &Record, at: Timestamp) -> Ending {
    let text = record.message.content.text();
    let cause = error_cause(record, &text);
    let mut ending = limits::ending_with(source, cause, &text, at);
    if cause == Cause::UsageLimit {
        let (quota, params) = (record.quota_limits.value(), record.api_error_params.value());
        let seconds = quota["resetsAt"].as_i64().or(params["rate_limit_info"]["resetsAt"].as_i64());
        let stated = seconds.and_then(|seconds| Timestamp::from_second(seconds).ok());
        ending.resets_at = stated.or(ending.resets_at);
    }
    ending
}

fn error_cause(record: &Record, text: &str) -> Cause {
    let lower = text.to_lowercase();
    let names_reset =
        (lower.contains("limit reached") || lower.contains("hit your")) && lower.contains("reset");
    match (record.error.word(), record.api_error.word()) {
        (_, "usage_limit_reached") => Cause::UsageLimit,
        (_, "prompt_too_long") => Cause::ContextFull,
        _ if names_reset || record.quota_limits.value()["status"] == "rejected" => {
            Cause::UsageLimit
        }
        ("rate_limit", _) if text.starts_with("API Error") => Cause::RateLimit,
        ("rate_limit", _) => limits::cause(text)
            .filter(|cause| matches!(cause, Cause::UsageLimit | Cause::Billing))
            .unwrap_or(Cause::RateLimit),
        ("server_error", _) => Cause::ApiError,
        ("authentication_failed", _) => Cause::Auth,
        ("billing_error", _) => Cause::Billing,
        _ => limits::cause(text)
            .or_else(|| status(record, text).and_then(limits::cause_of_status))
            .unwrap_or(Cause::ApiError),
    }
}

fn status(record: &Record, text: &str) -> Option<u64> {
    let in_text = || text.strip_prefix("API Error: ")?.get(..3)?.parse().ok();
    record.api_error_status.parse().or_else(in_text)
}

/// Whether an error objects to the conversation itself, which every later request would repeat.
pub fn refuses_conversation(record: &Record) -> bool {
    let text = record.message.content.text();
    error_cause(record, &text) == Cause::ApiError
        && match status(record, &text) {
            Some(status) => matches!(status, 400 | 413),
            None => record.error.word() == "invalid_request",
        }
}
