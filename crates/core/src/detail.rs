//! What only a whole read of a run shows.

use std::path::PathBuf;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Cause, Check, Packet, Permissions, Progress, State, Summary, words};

/// A run at both depths.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Run {
    pub summary: Summary,
    pub detail: Detail,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Detail {
    /// The last real prompt.
    pub last_request: Option<String>,
    /// Prompts that were typed but never reached the model.
    pub undelivered: Vec<String>,
    /// The model's last words to its user.
    pub last_reply: Option<String>,
    /// The packet's fields that the files give. Judging fills the others from evidence.
    pub packet: Packet,
    pub verifier: Option<Verifier>,
    /// When its last turn began. A session that asks about itself may be in that turn.
    #[schemars(with = "Option<String>")]
    pub turn_began_at: Option<Timestamp>,
    /// What cut off the turn before that one.
    pub earlier_stop: Option<Cause>,
    /// The calls that were in flight when its last turn began, unless that turn ended normally.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub earlier_calls: Vec<Call>,
    /// Calls with no real result that no later turn has dealt with, its children's too.
    pub in_flight: Vec<Call>,
    /// One entry for each file that it or a child edited.
    pub edits: Vec<FileEdit>,
    pub plan: Vec<Step>,
    pub children: Vec<Child>,
    /// Background commands that had not ended.
    pub background: Vec<Background>,
    pub checkout: Checkout,
    /// Other worktrees that hold its work, which a launch snapshots too. Children's are implied.
    pub worktrees: Vec<PathBuf>,
    /// Checks that only the format can raise: `needs_approval` and `damaged`.
    pub checks: Vec<Check>,
    pub budget: Option<Budget>,
    /// Whatever else the next agent needs, most important first.
    pub notes: Vec<Note>,
    pub model: Option<String>,
    pub permissions: Option<Permissions>,
    /// The size of the conversation that resuming it would load again.
    pub context_tokens: Option<u64>,
    /// Why its own session cannot go on, where a full context is not the reason.
    pub cannot_continue: Option<String>,
    /// How the resumed session revives a sub-agent whose transcript survives, as a sentence.
    pub revive_with: Option<String>,
    /// How many calls of its last turn were refused for want of permission.
    pub refused_calls: u64,
    /// When the harness's own clean-up will delete it.
    #[schemars(with = "Option<String>")]
    pub expires_at: Option<Timestamp>,
}

words! {
    Outcome {
        Unknown = "unknown",
        /// The files prove that it did not start.
        NeverRan = "never_ran",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Call {
    pub tool: String,
    /// The command, the path or else the arguments, as text.
    pub input: String,
    pub outcome: Outcome,
    /// The tool is known to change nothing by itself.
    #[serde(default)]
    pub harmless: bool,
    /// The sub-agent that made the call.
    #[serde(default)]
    pub child: Option<String>,
}

impl Call {
    /// It may have changed something, and nobody knows whether it did.
    pub fn is_uncertain(&self) -> bool {
        self.outcome == Outcome::Unknown && !self.harmless
    }
}

/// The run's last test, lint or build command.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Verifier {
    pub command: String,
    /// `None` if it never ended, or if a pipe or a later command hid its exit status.
    pub passed: Option<bool>,
    /// The end of what it printed.
    #[serde(default)]
    pub output: Option<String>,
    /// The run edited files after it.
    #[serde(default)]
    pub outdated: bool,
}

/// A file that a run edited, with what the run recorded of the result.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct FileEdit {
    /// Absolute, or relative to the run's folder.
    pub path: PathBuf,
    /// The file's whole text after the last edit.
    pub whole: Option<String>,
    /// Text that the last edit put in.
    pub fragment: Option<String>,
    /// The run removed the file; if a text is recorded too, it may have, by a shell command.
    pub deleted: bool,
    /// Where `whole` is not known: every change that the run made to the file, in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub replacements: Vec<Replacement>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Replacement {
    pub old: String,
    pub new: String,
}

impl FileEdit {
    /// What its replacements make of a text; `None` unless each fits in exactly one place.
    pub fn replay(&self, before: &str) -> Option<String> {
        self.replacements.first()?;
        self.replacements.iter().try_fold(before.to_owned(), |text, Replacement { old, new }| {
            let fits = !old.is_empty() && text.matches(old).take(2).count() == 1;
            fits.then(|| text.replacen(old, new, 1))
        })
    }
}

words! {
    StepStatus {
        Done = "done",
        Doing = "doing",
        Todo = "todo",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Step {
    pub step: String,
    pub status: StepStatus,
}

impl Step {
    pub fn is_done(&self) -> bool {
        self.status == StepStatus::Done
    }
}

impl Progress {
    /// `None` for a plan with no steps.
    pub fn of(plan: &[Step]) -> Option<Self> {
        let done = plan.iter().filter(|step| step.is_done()).count();
        (!plan.is_empty()).then_some(Self { done: done as u64, total: Some(plan.len() as u64) })
    }
}

/// A sub-agent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Child {
    pub id: String,
    /// The prompt that it was given.
    pub task: Option<String>,
    /// A few words that name the task.
    pub title: Option<String>,
    /// Its agent type.
    pub kind: Option<String>,
    pub model: Option<String>,
    pub state: State,
    pub cause: Option<Cause>,
    /// Its last record's time.
    #[schemars(with = "Option<String>")]
    pub updated_at: Option<Timestamp>,
    /// Whether its transcript survives.
    pub transcript: bool,
    pub background: bool,
    /// Its own worktree, and the branch there.
    pub worktree: Option<PathBuf>,
    pub branch: Option<String>,
    pub edited: Vec<PathBuf>,
    pub last_action: Option<String>,
    /// Its result if it finished, else its last words.
    pub last_reply: Option<String>,
}

impl Child {
    pub fn is_cut_off(&self) -> bool {
        self.state == State::Interrupted
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Background {
    pub command: String,
    /// The file that takes its output, which ties a process to it.
    pub output: Option<PathBuf>,
    /// Its process, where the harness recorded one.
    pub process: Option<crate::sign::RecordedPid>,
}

/// Where the run left the checkout, as far as it recorded that.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Checkout {
    pub branch: Option<String>,
    /// The run makes `branch` when it needs it, so a repository without it has not drifted.
    pub creates_branch: bool,
    /// HEAD when it stopped, whole or abbreviated.
    pub commit: Option<String>,
    /// HEAD when it started.
    pub start_commit: Option<String>,
    /// Commits that it made itself, whole or abbreviated.
    pub own_commits: Vec<String>,
    /// Whoever moved HEAD after its last record was someone else. False for a plan or a note,
    /// which commits are expected to follow.
    pub watches_head: bool,
}

/// What a loop may still spend.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Budget {
    pub iterations: u64,
    pub max_iterations: Option<u64>,
    pub timed_out: bool,
}

impl Budget {
    /// The limit of iterations to suggest once they are spent.
    pub fn suggested_limit(self) -> u64 {
        self.iterations.saturating_add(10)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Note {
    pub title: String,
    pub text: String,
}

impl Note {
    pub fn new(title: impl Into<String>, text: impl Into<String>) -> Self {
        Self { title: title.into(), text: text.into() }
    }
}
