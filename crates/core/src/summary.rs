//! The cheap view of a run: enough for one line of a list.

use std::path::PathBuf;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::judge::OBJECTIVE_CHARS;
use crate::{Sign, text, words};

words! {
    #[derive(Default)]
    State {
        /// Its owner process is alive, working or waiting for its user.
        Running = "running",
        /// Its owner is alive, but a limit or an error stopped the work.
        Stalled = "stalled",
        /// Its owner is gone, and the work stopped before its end.
        Interrupted = "interrupted",
        /// Work is left, with no sign that anything broke.
        Open = "open",
        Finished = "finished",
        /// Ended on purpose, for good.
        Aborted = "aborted",
        /// Its work went on in another run.
        Superseded = "superseded",
        /// The files cannot tell.
        #[default]
        Unknown = "unknown",
    }
}

impl State {
    pub fn is_resumable(self) -> bool {
        matches!(self, Self::Interrupted | Self::Open)
    }

    pub fn is_over(self) -> bool {
        matches!(self, Self::Finished | Self::Aborted | Self::Superseded)
    }

    /// Something stopped its work, so it has a cause.
    pub fn is_stopped(self) -> bool {
        matches!(self, Self::Interrupted | Self::Stalled)
    }

    /// It can be resumed, if need be by taking it over.
    pub fn can_go_on(self) -> bool {
        self.is_resumable() || self == Self::Stalled
    }

    pub fn has_work(self) -> bool {
        !self.is_over() && self != Self::Unknown
    }
}

words! {
    Cause {
        /// Ended with no word of why.
        Killed = "killed",
        User = "user",
        UsageLimit = "usage_limit",
        RateLimit = "rate_limit",
        ApiError = "api_error",
        ContextFull = "context_full",
        Auth = "auth",
        Billing = "billing",
        /// A limit that the user set.
        Budget = "budget",
        /// The run's own step failed.
        Failed = "failed",
        Unknown = "unknown",
    }
}

impl Cause {
    /// A few words for a person.
    pub fn phrase(self) -> &'static str {
        match self {
            Self::Killed => "killed",
            Self::User => "stopped by the user",
            Self::UsageLimit => "usage limit",
            Self::RateLimit => "rate limit",
            Self::ApiError => "API error",
            Self::ContextFull => "context full",
            Self::Auth => "login needed",
            Self::Billing => "out of credit",
            Self::Budget => "budget spent",
            Self::Failed => "a step failed",
            Self::Unknown => "cause unknown",
        }
    }

    /// A limit of the provider's, which lifts by itself.
    pub fn is_limit(self) -> bool {
        matches!(self, Self::UsageLimit | Self::RateLimit)
    }

    /// Whether an owner that lives on after this is stuck, rather than at work or at rest.
    pub fn stalls(self) -> bool {
        self.is_limit()
            || matches!(self, Self::ApiError | Self::ContextFull | Self::Auth | Self::Billing)
    }
}

/// What the files say of a run's end, supposing that no owner is alive.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Ending {
    /// Never `running` or `stalled`: those follow from the signs of life.
    pub state: State,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub resets_at: Option<Timestamp>,
    /// The harness's or the file's own words for it, such as an error's text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

impl Ending {
    pub fn interrupted(cause: Cause) -> Self {
        Self { cause: Some(cause), ..State::Interrupted.into() }
    }
}

impl From<State> for Ending {
    fn from(state: State) -> Self {
        Self { state, ..Self::default() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Progress {
    pub done: u64,
    /// `None` if unlimited.
    pub total: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Summary {
    /// Stable, and unique among this adapter's runs on the machine.
    pub native_id: String,
    /// The run's main file.
    pub path: PathBuf,
    /// Where the run worked.
    pub dir: PathBuf,
    /// Its last record's time, else its file's.
    #[schemars(with = "String")]
    pub updated_at: Timestamp,
    pub ending: Ending,
    pub objective: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub progress: Option<Progress>,
    /// The command or tool that was cut off, where the tail shows one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub during: Option<String>,
    /// How many of its sub-agents finished, where some were cut off.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub children: Option<Progress>,
    /// The whole id of the run in which the work went on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub superseded_by: Option<String>,
    /// For a run that is over, where it left work for a person to look at.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preserved: Option<String>,
    /// For a state file, the whole id of the session that it names.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    /// Any of these shows its owner. With none, the owner is known to be gone.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub owner: Vec<Sign>,
    /// Any of these shows a process that it started.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub offspring: Vec<Sign>,
    /// This file would take over any session that starts in `dir`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub captures_sessions: bool,
    /// The run fails if a file that it did not make appears in its repository's worktrees.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub refuses_stray_files: bool,
    /// No session may keep this file up to date, so one that is started from it supersedes it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_read_only: bool,
    /// The adapter's own notes, handed back to `link` and `inspect`. Never shown.
    #[serde(skip_serializing_if = "serde_json::Value::is_null")]
    pub private: serde_json::Value,
}

impl Summary {
    /// Cleans each text that a list may print; see [`text::shown`].
    pub fn make_fit_to_show(&mut self) {
        let Self { objective, during, ending, preserved, .. } = self;
        for text in [objective, during, &mut ending.message, preserved].into_iter().flatten() {
            *text = text::shown(text, OBJECTIVE_CHARS);
        }
    }

    /// `2 of 3 sub-agents cut off`; `None` if none was.
    pub fn cut_off_children_phrase(&self) -> Option<String> {
        let Progress { done, total } = self.children?;
        let total = total.filter(|total| *total > done)?;
        Some(format!("{} of {} cut off", total - done, text::count(total as usize, "sub-agent")))
    }
}

/// A run's whole id.
pub fn run_id(harness: &str, native_id: &str) -> String {
    format!("{harness}:{native_id}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_sub_agents_that_did_not_finish_are_cut_off() {
        let phrase = |done, total| {
            let children = Some(Progress { done, total });
            Summary { children, ..Summary::default() }.cut_off_children_phrase()
        };
        assert_eq!(phrase(1, Some(3)).as_deref(), Some("2 of 3 sub-agents cut off"));
        assert_eq!([phrase(3, Some(3)), phrase(4, Some(3)), phrase(1, None)], [None, None, None]);
    }
}
