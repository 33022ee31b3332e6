//! The sub-agents that have files beside a session's transcript, and how each of them ended.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use memchr::memmem;
use serde::Deserialize;
use unhalt_core::jsonl::Backward;
use unhalt_core::source::At;
use unhalt_core::{Cause, Ending, Entry, FileKind, ReadAt, Result, Source, State, Timestamp};

use super::ends::{Head, Tail, Whose};
use super::notice::{Notice, Status};
use super::record::Record;
use super::workflows::{self, Workflow};

/// Claude Code's own side requests, which some versions record like sub-agents.
const SIDE_REQUESTS: [&str; 3] = ["acompact-", "aprompt_suggestion-", "aside_question-"];

pub struct Agent {
    pub id: String,
    /// Where its transcript is, or was.
    pub path: PathBuf,
    pub ending: Ending,
    /// `None` if its transcript is gone or empty.
    pub updated_at: Option<Timestamp>,
    /// It was cut off in the background, where its parent's turn could end without it.
    pub left_behind: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Meta {
    pub agent_type: Option<String>,
    pub description: Option<String>,
    pub model: Option<String>,
    pub tool_use_id: Option<String>,
    pub request_shape: Option<String>,
    pub worktree_path: Option<PathBuf>,
    pub worktree_branch: Option<String>,
}

impl Meta {
    pub fn is_background(&self) -> bool {
        self.request_shape.as_deref() == Some("background")
    }
}

impl Agent {
    /// Judged by its own transcript, since one that was cut off can be reported as completed.
    pub fn read(source: &dyn Source, id: &str, path: PathBuf) -> Self {
        let read =
            |file: Box<dyn ReadAt + '_>| Tail::read(source, &*file, Whose::SubAgent).at(&path);
        let tail = source.open(&path).and_then(read).unwrap_or_else(|problem| {
            if source.exists(&path) {
                source.report(problem);
            }
            None
        });
        let updated_at = tail.as_ref().map(|tail| tail.updated_at);
        let ending = tail.map_or(Ending::interrupted(Cause::Killed), |tail| tail.ending);
        Self { id: id.into(), path, ending, updated_at, left_behind: false }
    }

    pub fn in_folder(source: &dyn Source, folder: &Path, id: &str) -> Self {
        Self::read(source, id, folder.join(format!("agent-{id}.jsonl")))
    }

    pub fn is_cut_off(&self) -> bool {
        self.ending.state == State::Interrupted
    }

    pub fn meta(&self, source: &dyn Source) -> Meta {
        source.json(&self.path.with_extension("meta.json")).unwrap_or_default()
    }

    pub fn head(&self, source: &dyn Source) -> Head {
        let file = source.open(&self.path).ok();
        file.and_then(|file| Head::read(&*file, Whose::SubAgent).ok()).unwrap_or_default()
    }

    /// Adds what its parent last heard of it, where that says more than its own transcript.
    pub fn hear(&mut self, source: &dyn Source, notice: &Notice) {
        let says_more = match notice.status {
            Status::Dismissed => self.is_cut_off(),
            Status::Failed => self.ending.cause == Some(Cause::Killed),
            _ => self.updated_at.is_none(),
        };
        if says_more {
            self.ending = notice.ending(source);
        }
    }
}

/// The id in the name of a sub-agent's transcript or meta file.
pub fn id_in(name: &str) -> Option<&str> {
    let rest = name.strip_prefix("agent-")?;
    let id = rest.strip_suffix(".jsonl").or(rest.strip_suffix(".meta.json"))?;
    (!SIDE_REQUESTS.iter().any(|start| id.starts_with(start))).then_some(id)
}

pub fn ids_in(entries: &[Entry]) -> BTreeSet<&str> {
    entries.iter().filter_map(|entry| id_in(entry.name())).collect()
}

/// The sub-agents that a session started itself, and its workflows.
pub struct Survey {
    pub agents: Vec<Agent>,
    pub workflows: Vec<Workflow>,
}

impl Survey {
    /// `session` is the session's transcript.
    pub fn read(source: &dyn Source, session: &Path) -> Result<Self> {
        let folder = session.with_extension("").join("subagents");
        let entries = source.list(&folder);
        let mut agents: Vec<Agent> =
            ids_in(&entries).into_iter().map(|id| Agent::in_folder(source, &folder, id)).collect();
        if agents.iter().any(Agent::is_cut_off) {
            hear_parent(source, session, &mut agents)?;
        }
        let parent = entries.iter().find(|entry| entry.name() == workflows::FOLDER);
        let mut folders = parent.map(|parent| source.list(&parent.path)).unwrap_or_default();
        folders.retain(|folder| folder.kind == FileKind::Dir);
        folders.sort_by(|a, b| a.path.cmp(&b.path));
        let workflows = folders.iter().map(|folder| Workflow::read(source, session, folder));
        Ok(Self { agents, workflows: workflows.collect::<Result<_>>()? })
    }

    /// All but those that a workflow's journal has as done.
    pub fn judged(&self) -> impl Iterator<Item = &Agent> {
        self.agents.iter().chain(self.workflows.iter().flat_map(|workflow| &workflow.others))
    }

    pub fn count(&self) -> usize {
        self.judged().count() + self.workflows.iter().map(|flow| flow.done.len()).sum::<usize>()
    }

    pub fn into_agents(self, source: &dyn Source) -> Vec<Agent> {
        let of_workflows = self.workflows.into_iter().flat_map(|flow| flow.into_agents(source));
        self.agents.into_iter().chain(of_workflows).collect()
    }
}

/// Settles what became of the sub-agents that were cut off, by what their session knows.
fn hear_parent(source: &dyn Source, session: &Path, agents: &mut [Agent]) -> Result<()> {
    let metas: Vec<Meta> = agents.iter().map(|agent| agent.meta(source)).collect();
    let cut_off = agents.iter().filter(|agent| agent.is_cut_off());
    let notices = last_notices(source, session, cut_off.map(|agent| agent.id.as_str()).collect())?;
    for (agent, meta) in agents.iter_mut().zip(&metas) {
        let notice = notices.get(&agent.id);
        if let Some(notice) = notice {
            agent.hear(source, notice);
        }
        // A call that waits for its sub-agent gets a result, never a notice.
        agent.left_behind = (meta.is_background() || notice.is_some()) && agent.is_cut_off();
    }
    mark_replaced(source, agents, &metas);
    Ok(())
}

/// Reads the session backwards until it has the last word on each of these sub-agents.
fn last_notices(
    source: &dyn Source,
    session: &Path,
    mut wanted: Vec<&str>,
) -> Result<BTreeMap<String, Notice>> {
    let file = source.open(session)?;
    let mut lines = Backward::new(&*file);
    let mut found = BTreeMap::new();
    while !wanted.is_empty()
        && let Some(line) = lines.next_line().at(session)?
    {
        if wanted.iter().any(|id| memmem::find(line.bytes, id.as_bytes()).is_some())
            && let Some(record) = line.parse::<Record>()
        {
            for notice in Notice::ends(&record).into_iter().chain(Notice::launch(&record)) {
                wanted.retain(|id| *id != notice.id);
                found.entry(notice.id.clone()).or_insert(notice);
            }
        }
    }
    Ok(found)
}

/// A task that was given out anew, and then finished, is no longer cut off.
fn mark_replaced(source: &dyn Source, agents: &mut [Agent], metas: &[Meta]) {
    let mut finished: BTreeMap<&str, Option<Timestamp>> = BTreeMap::new();
    for (agent, meta) in agents.iter().zip(metas) {
        if let (State::Finished, Some(title)) = (agent.ending.state, &meta.description) {
            let started = finished.entry(title).or_default();
            *started = agent.head(source).prompted_at.max(*started);
        }
    }
    for (agent, meta) in agents.iter_mut().zip(metas).filter(|(agent, _)| agent.is_cut_off()) {
        let restarted = meta.description.as_deref().and_then(|title| *finished.get(title)?);
        if restarted.zip(agent.updated_at).is_some_and(|(again, stopped)| again > stopped) {
            (agent.ending, agent.left_behind) = (State::Superseded.into(), false);
        }
    }
}
