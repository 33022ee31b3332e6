//! What a loop's status word means, however it is spelt.

use serde_json::Value;
use unhalt_core::{Cause, Ending, State, StepStatus};

use super::keys::{ACTIVE, COMPLETED, LAST_RESULT, STATUS, same_name};
use crate::state_file::spelling::words;

const SUCCEEDED: &[&str] =
    &["success", "completed", "complete", "succeeded", "successful", "finished", "done"];
const ABORTED: &[&str] = &["aborted", "cancelled", "canceled"];
const UNDER_WAY: &[&str] =
    &["running", "in_progress", "verifying", "completing", "recovering", "crashed"];
/// What may stand before a status word, as in `ALL_TASKS_COMPLETE`.
const SUBJECTS: &[&str] = &["all", "loop", "ralph", "task", "tasks", "phases", "fully", "user"];
const PARTS: &[&str] = &["phase", "step", "iteration", "pending", "awaiting"];

fn among(word: &str, names: &[&str]) -> bool {
    names.iter().any(|name| same_name(word, name))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// At work, or cut off while it was.
    UnderWay,
    Paused,
    AtLimit,
    TimedOut,
    Failed,
    Succeeded,
    Aborted,
    Unknown,
}

impl Phase {
    pub fn of(fields: &Value) -> Self {
        let status = STATUS.text(fields).unwrap_or_default();
        // While the loop calls itself active, `completed_phase_1` speaks of a part of it.
        let is_partial = ACTIVE.is_true(fields) && words(&status).any(|word| among(word, PARTS));
        let named = Self::named(&status).filter(|phase| !is_partial || *phase != Self::Succeeded);
        named.unwrap_or_else(|| {
            let result = LAST_RESULT.text(fields).unwrap_or_default();
            if COMPLETED.is_true(fields) {
                Self::Succeeded
            } else if ACTIVE.is_true(fields) {
                Self::UnderWay
            } else if result.to_ascii_lowercase().starts_with("success") {
                Self::Succeeded
            } else {
                Self::Unknown
            }
        })
    }

    /// A remark may follow a closing word: `COMPLETED_WITH_NOTES`, `✅ Success (3 of 3)`.
    fn named(status: &str) -> Option<Self> {
        let words: Vec<&str> = words(status).skip_while(|word| among(word, SUBJECTS)).collect();
        let (whole, first) = (words.concat(), words.first()?);
        Some(match () {
            () if among(first, SUCCEEDED) => Self::Succeeded,
            () if among(first, ABORTED) => Self::Aborted,
            () if among(&whole, UNDER_WAY) => Self::UnderWay,
            () if among(&whole, &["paused", "interrupted"]) => Self::Paused,
            () if among(
                &whole,
                &["max_iterations", "max_iterations_reached", "limit_reached", "budget_exhausted"],
            ) =>
            {
                Self::AtLimit
            }
            () if among(&whole, &["timeout", "timed_out"]) => Self::TimedOut,
            () if among(&whole, &["failed"]) => Self::Failed,
            () => return None,
        })
    }

    /// The word that aiwg's scripts compare with.
    pub fn word(self) -> &'static str {
        match self {
            Self::UnderWay => "running",
            Self::Paused => "paused",
            Self::AtLimit => "max_iterations",
            Self::TimedOut => "timeout",
            Self::Failed => "failed",
            Self::Succeeded => "success",
            Self::Aborted => "aborted",
            Self::Unknown => "unknown",
        }
    }

    pub fn ending(self) -> Ending {
        match self {
            Self::UnderWay => Ending::interrupted(Cause::Killed),
            Self::Paused => Ending::interrupted(Cause::User),
            Self::AtLimit | Self::TimedOut => Ending::interrupted(Cause::Budget),
            Self::Failed => Ending::interrupted(Cause::Failed),
            Self::Succeeded => State::Finished.into(),
            Self::Aborted => State::Aborted.into(),
            Self::Unknown => State::Unknown.into(),
        }
    }

    /// One of the loop's own steps has the same words for its status.
    pub fn of_step(status: &str) -> StepStatus {
        match Self::named(status) {
            Some(Self::Succeeded) => StepStatus::Done,
            Some(Self::UnderWay) => StepStatus::Doing,
            _ => StepStatus::Todo,
        }
    }
}
