//! Workflows: scripts that run sub-agents of their own, in the background.
//!
//! Each has a folder with its agents' transcripts and a journal of their results. Only an end that
//! Claude Code lives to see, good or bad, leaves a record under the session's `workflows/`.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use jiff::SignedDuration;
use memchr::memmem;
use serde::Deserialize;
use unhalt_core::jsonl::{Backward, Field, Forward};
use unhalt_core::source::{At, Span};
use unhalt_core::{Cause, Entry, Note, Result, Source, State, Timestamp};

use super::agents::{self, Agent};
use super::notice::Notice;
use super::record::Record;
use super::stop::Stop;
use super::tools::Report;

/// The name of both folders: the one among the sub-agents, and the one beside them.
pub const FOLDER: &str = "workflows";
/// How much later than the record of the end the journal may be written to.
const LAST_WRITE: SignedDuration = SignedDuration::from_secs(2);

pub struct Workflow {
    id: String,
    folder: PathBuf,
    /// The agents whose results are in the journal. There can be hundreds, so a list reads none.
    pub done: Vec<String>,
    pub others: Vec<Agent>,
    /// It has not ended, and the session has not been told so and gone on.
    pub awaited: bool,
}

impl Workflow {
    /// `folder` is one of those in `subagents/workflows/`.
    pub fn read(source: &dyn Source, session: &Path, folder: &Entry) -> Result<Self> {
        let id = folder.name();
        let journal = Journal::read(source, &folder.path.join("journal.jsonl")).unwrap_or_default();
        // A workflow that is resumed keeps its id, and the record of its earlier end.
        let end = source.stat(&session.with_extension("").join(FOLDER).join(format!("{id}.json")));
        let ended =
            end.is_some_and(|end| journal.modified.duration_since(end.modified) < LAST_WRITE);
        let awaited = !ended && !has_moved_on(source, session, id)?;

        let entries = source.list(&folder.path);
        let (done, others): (Vec<_>, Vec<_>) =
            agents::ids_in(&entries).into_iter().partition(|id| journal.done.contains(*id));
        let judge = |id: &str| {
            let mut agent = Agent::in_folder(source, &folder.path, id);
            let cause = agent.ending.cause;
            if agent.is_cut_off() && journal.was_redone(id) {
                agent.ending = State::Superseded.into();
            } else if ended && matches!(cause, Some(Cause::User | Cause::Killed)) {
                agent.ending = State::Aborted.into();
            }
            // A script goes on without the result of an agent that a limit stopped.
            agent.left_behind =
                agent.is_cut_off() && (awaited || cause.is_some_and(Cause::is_limit));
            agent
        };
        Ok(Self {
            id: id.into(),
            folder: folder.path.clone(),
            done: done.into_iter().map(String::from).collect(),
            others: others.into_iter().map(judge).collect(),
            awaited,
        })
    }

    pub fn into_agents(self, source: &dyn Source) -> Vec<Agent> {
        let finished = |id: &String| Agent {
            ending: State::Finished.into(),
            ..Agent::in_folder(source, &self.folder, id)
        };
        self.done.iter().map(finished).chain(self.others).collect()
    }

    /// How to go on with it, if it has work left.
    pub fn note(&self, source: &dyn Source, session: &Path) -> Option<Note> {
        if !self.awaited && !self.others.iter().any(|agent| agent.left_behind) {
            return None;
        }
        let scripts = source.list(&session.with_extension("").join(FOLDER).join("scripts"));
        let own = scripts.iter().find(|script| script.name().ends_with(&format!("{}.js", self.id)));
        let script = own.map_or("its script".into(), |script| script.path.to_string_lossy());
        let text = format!(
            "Unless it is still running, the session that started it resumes it by calling Workflow \
             with `resumeFromRunId` {}, `scriptPath` {script} and the same `args`. That takes up \
             its cut-off agents, and reuses the results of the finished ones.",
            self.id
        );
        Some(Note::new("A workflow has work left", text))
    }
}

#[derive(Default)]
struct Journal {
    modified: Timestamp,
    /// The step that each agent was started for.
    steps: HashMap<String, String>,
    done: HashSet<String>,
    done_steps: HashSet<String>,
}

impl Journal {
    fn read(source: &dyn Source, path: &Path) -> Result<Self> {
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        struct Event<'a> {
            #[serde(borrow, rename = "type")]
            kind: Field<'a>,
            key: Field<'a>,
            agent_id: Field<'a>,
        }
        let file = source.open(path)?;
        let mut journal = Self { modified: file.stat().modified, ..Self::default() };
        let mut lines = Forward::new(Span::whole(&*file));
        while let Some(line) = lines.next_line().at(path)? {
            let event: Event = line.parse().unwrap_or_default();
            let (agent, step) = (event.agent_id.word().into(), event.key.word().into());
            if event.kind.word() == "result" {
                journal.done.insert(agent);
                journal.done_steps.insert(step);
            } else {
                journal.steps.entry(agent).or_insert(step);
            }
        }
        Ok(journal)
    }

    fn was_redone(&self, agent: &str) -> bool {
        self.steps.get(agent).is_some_and(|step| self.done_steps.contains(step))
    }
}

/// Whether the session's last word of a workflow is a notification, and a turn has ended since.
fn has_moved_on(source: &dyn Source, session: &Path, id: &str) -> Result<bool> {
    let file = source.open(session)?;
    let mut lines = Backward::new(&*file);
    let mut answered = false;
    while let Some(line) = lines.next_line().at(session)? {
        let has = |text: &str| memmem::find(line.bytes, text.as_bytes()).is_some();
        let names_it = has(id);
        if (names_it || !answered && has("end_turn"))
            && let Some(record) = line.parse::<Record>()
        {
            if names_it && !Notice::ends(&record).is_empty() {
                return Ok(answered);
            } else if Report::of(&record).run_id.word() == id {
                break;
            }
            answered |= Stop::of(&record) == Some(Stop::Answered);
        }
    }
    Ok(false)
}

/// A workflow's agent gets its task indented, below a line that says where it comes from.
pub fn unframed(task: String) -> String {
    if !task.starts_with("[Workflow harness") {
        return task;
    }
    let lines = task.lines().skip(1).map(|line| line.strip_prefix("  ").unwrap_or(line));
    lines.collect::<Vec<_>>().join("\n")
}
