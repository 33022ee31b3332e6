//! A run as people and programs are told of it. These types are the `--json` output.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::facts::{EditedFile, Process};
use crate::{
    Budget, Call, Cause, Check, Child, Code, Note, Packet, Permissions, Progress, State, Step,
    Verdict, Verifier,
};

/// One run of a list. What is not known is `null`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Listing {
    /// `harness:native-id`.
    pub id: String,
    pub harness: String,
    /// Where the run worked.
    pub dir: String,
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub updated_at: Timestamp,
    pub state: State,
    pub cause: Option<Cause>,
    pub resumable: bool,
    /// When the limit that stopped it lifts.
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub resets_at: Option<Timestamp>,
    /// The first real prompt, or the file's stated task.
    pub objective: Option<String>,
    pub progress: Option<Progress>,
    /// The run in which its work went on.
    pub superseded_by: Option<String>,
}

/// One run in full, judged against the machine as it is now.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    #[serde(flatten)]
    pub listing: Listing,
    /// The run's transcript or state file.
    pub file: String,
    /// Git tracks that file, so a stranger may have written it.
    pub tracked: bool,
    /// The harness's own words for why it stopped.
    pub message: Option<String>,
    /// The branch that the run recorded.
    pub branch: Option<String>,
    pub last_request: Option<String>,
    /// Prompts that were typed but never reached the model.
    pub undelivered: Vec<String>,
    pub last_reply: Option<String>,
    pub packet: Packet,
    /// The step that the file states or the plan has next, whatever the checks call for first.
    pub next_step: Option<String>,
    /// The run's last test, lint or build command.
    pub verifier: Option<Verifier>,
    pub in_flight: Vec<Call>,
    /// The files that it and its children edited, relative to `dir`.
    pub edited: Vec<String>,
    /// What has become of each of those edits.
    pub edits: Vec<EditedFile>,
    pub plan: Vec<Step>,
    /// What a loop has spent, and may spend.
    pub budget: Option<Budget>,
    pub children: Vec<Child>,
    pub processes: Vec<Process>,
    pub notes: Vec<Note>,
    pub checks: Vec<Check>,
    pub verdict: Verdict,
    /// What `resume` would start.
    pub command: Option<Command>,
    pub model: Option<String>,
    pub permissions: Option<Permissions>,
    /// The size of the conversation that resuming it would load again.
    pub context_tokens: Option<u64>,
    /// When the harness's own clean-up will delete it.
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub expires_at: Option<Timestamp>,
    /// The ids of the sessions and state files that describe the same work.
    pub related: Vec<String>,
}

impl Report {
    pub fn raises(&self, code: Code) -> bool {
        self.checks.iter().any(|check| check.code == code)
    }

    pub fn cut_off_children(&self) -> impl Iterator<Item = &Child> {
        self.children.iter().filter(|child| child.is_cut_off())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Command {
    pub argv: Vec<String>,
    pub dir: String,
}
