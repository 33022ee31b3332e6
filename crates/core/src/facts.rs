//! The machine as it is now. The engine gathers these facts, and judging holds a run against them.

use std::path::PathBuf;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Activity, Lift, words};

#[derive(Clone, Debug, Default)]
pub struct Facts {
    pub now: Timestamp,
    /// The run is a harness's session, not a state file.
    pub is_session: bool,
    pub owner: Owner,
    pub dir_missing: bool,
    pub drift: Drift,
    /// The run's background commands, and whatever else of its processes survives.
    pub processes: Vec<Process>,
    /// The ids of other runs that are at work in the same worktree.
    pub other_agents: Vec<String>,
    /// A loop file that would take over a session started in the run's folder.
    pub capturing_loop: Option<PathBuf>,
    pub lift: Lift,
    /// The work is to go on in another harness, where this one's limit does not hold.
    pub changes_harness: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Owner {
    #[default]
    Gone,
    Alive(Holder),
    /// The session from which unhalt was called.
    Caller,
    /// The files cannot tell, and no process looks like it.
    Untold,
    /// The files cannot tell, and this process could be it.
    Perhaps(u32),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Holder {
    /// `None` where only a held lock shows it.
    pub pid: Option<u32>,
    pub terminal: Option<String>,
    pub activity: Activity,
    /// It is an `unhalt resume`, or the harness that one started.
    pub resumed: bool,
}

/// The worktree now, held against what a run recorded.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Drift {
    /// `None` outside git.
    pub repo: Option<RepoFacts>,
    /// One entry for each of the run's edits.
    pub edits: Vec<EditedFile>,
    /// One entry for each worktree of a cut-off sub-agent.
    pub worktrees: Vec<ChildWorktree>,
    /// Git tracks the run's own file, so a stranger may have written it.
    pub tracked: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct RepoFacts {
    /// `None` on a detached HEAD.
    pub branch: Option<String>,
    /// HEAD, abbreviated; `None` before the first commit.
    pub head: Option<String>,
    /// The repository has the branch that the run recorded.
    pub has_run_branch: bool,
    /// For a session that recorded no branch, the one that someone has left since it stopped.
    pub left_branch: Option<String>,
    /// Set if someone other than the run has moved HEAD.
    pub moved: Option<HeadMove>,
    /// Each operation under way, with its way out, as a sentence.
    pub operations: Vec<String>,
    /// Paths with uncommitted changes, relative to the worktree; `None` if git could not tell.
    pub dirty: Option<Vec<String>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct HeadMove {
    /// Where the run left HEAD, abbreviated, if that is known.
    pub from: Option<String>,
    /// The newest commit's subject.
    pub subject: Option<String>,
}

words! {
    EditState {
        /// The edit is in the file, uncommitted.
        Present = "present",
        Committed = "committed",
        /// The edit is neither in the file nor committed.
        Missing = "missing",
        /// Someone changed the file after the run stopped.
        Changed = "changed",
        /// The run recorded too little to tell.
        Unknown = "unknown",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct EditedFile {
    /// Relative to the run's folder, if it lies there.
    pub path: String,
    pub state: EditState,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ChildWorktree {
    /// The sub-agent's id.
    pub child: String,
    pub path: PathBuf,
    /// `None` if the worktree is gone.
    pub repo: Option<RepoFacts>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Process {
    pub command: String,
    pub alive: bool,
    /// It lives, and the process that started it does not.
    pub orphan: bool,
    pub pid: Option<u32>,
    /// The TCP ports on which it or a child of it listens.
    pub ports: Vec<u16>,
}

impl Process {
    /// `pid 4711, port 3000`; `None` once it has ended.
    pub fn pid_and_ports(&self) -> Option<String> {
        let ports: String = self.ports.iter().map(|port| format!(", port {port}")).collect();
        Some(format!("pid {}{ports}", self.pid?))
    }
}
