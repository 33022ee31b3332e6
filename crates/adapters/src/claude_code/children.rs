//! Joins the calls that started sub-agents with what those sub-agents left.

use std::path::Path;

use unhalt_core::{Cause, Check, Child, Code, Detail, Ending, Source, State};

use super::agents::{self, Agent, Meta};
use super::conversation::{Conversation, Spawn};
use super::ends::Whose;
use super::notice::Status;
use super::stop::Stop;
use super::transcript::Transcript;
use super::{folders, inspect, workflows};

/// Adds every sub-agent of the session at `path` to its ledger. `filed` are those in its folder.
pub fn adopt_all(source: &dyn Source, path: &Path, filed: Vec<Agent>, session: &mut Transcript) {
    let parent = &mut session.conversation;
    let mut files: Vec<Filed> = filed.into_iter().map(|agent| Filed::new(source, agent)).collect();
    let mut inline = std::mem::take(&mut session.inline_agents);
    let mut older_files = None;

    for spawn in std::mem::take(&mut parent.spawns) {
        let answers = |filed: &Filed| filed.answers(&spawn);
        let filed = take_first(&mut files, answers).or_else(|| {
            take_first(older_files.get_or_insert_with(|| beside(source, path)), answers)
        });
        match filed {
            Some(filed) => filed.adopt(source, parent, Some(spawn)),
            None => {
                let own = take_first(&mut inline, |own| own.first_prompt == spawn.child.task);
                adopt_unfiled(source, parent, spawn, own);
            }
        }
    }
    // Those that workflows or other sub-agents started, and those whose call never reached the file.
    files.into_iter().for_each(|filed| filed.adopt(source, parent, None));
}

fn take_first<T>(items: &mut Vec<T>, wanted: impl Fn(&T) -> bool) -> Option<T> {
    Some(items.remove(items.iter().position(wanted)?))
}

/// A sub-agent with files of its own.
struct Filed {
    agent: Agent,
    meta: Meta,
    task: Option<String>,
    session_id: String,
}

impl Filed {
    fn new(source: &dyn Source, agent: Agent) -> Self {
        let head = agent.head(source);
        let task = head.prompt.map(workflows::unframed);
        Self { meta: agent.meta(source), agent, task, session_id: head.session_id }
    }

    fn answers(&self, spawn: &Spawn) -> bool {
        match &self.meta.tool_use_id {
            _ if !spawn.child.id.is_empty() => self.agent.id == spawn.child.id,
            Some(call_id) => *call_id == spawn.call_id,
            None => self.task.is_some() && self.task == spawn.child.task,
        }
    }

    fn adopt(self, source: &dyn Source, parent: &mut Conversation, spawn: Option<Spawn>) {
        let Self { mut agent, meta, task, .. } = self;
        let transcript = agent.updated_at.is_some();
        if let Some(outcome) = spawn.as_ref().and_then(|spawn| spawn.outcome.as_ref())
            && !agent.left_behind
        {
            agent.hear(source, outcome);
        }
        let awaited = match &spawn {
            Some(spawn) => parent.ledger.open_call(&spawn.call_id).is_some(),
            None => agent.updated_at > parent.dealt_with,
        };
        let told = spawn.map(|spawn| spawn.child).unwrap_or_default();
        let child = Child {
            id: agent.id,
            task: told.task.or(task),
            background: told.background || meta.is_background(),
            title: told.title.or(meta.description),
            kind: meta.agent_type.or(told.kind),
            model: told.model.or(meta.model),
            updated_at: agent.updated_at,
            transcript,
            worktree: meta.worktree_path,
            branch: meta.worktree_branch,
            ..Child::default()
        };
        let work =
            transcript.then(|| match Transcript::read(source, &agent.path, Whose::SubAgent) {
                Ok(own) => work_of(source, own.conversation, parent),
                Err(problem) => {
                    let checks = vec![Check::new(Code::Damaged, problem.to_string())];
                    Detail { checks, ..Detail::default() }
                }
            });
        adopt(parent, child, &agent.ending, work, awaited || agent.left_behind);
    }
}

/// Version 2.0 keeps its sub-agents' transcripts beside those of all the project's sessions.
fn beside(source: &dyn Source, session: &Path) -> Vec<Filed> {
    let entries = source.list(session.parent().unwrap_or(session));
    let filed = entries.iter().filter_map(|entry| {
        let agent = Agent::read(source, agents::id_in(entry.name())?, entry.path.clone());
        Some(Filed::new(source, agent))
    });
    filed.filter(|filed| filed.session_id == folders::session_id(session)).collect()
}

/// A sub-agent whose records lie in the session's own file, or nowhere.
fn adopt_unfiled(
    source: &dyn Source,
    parent: &mut Conversation,
    spawn: Spawn,
    own: Option<Conversation>,
) {
    let Spawn { call_id, mut child, outcome } = spawn;
    let notice = parent.notices.get(&child.id).cloned().or(outcome);
    let ending = match (&notice, own.as_ref().and_then(|own| own.stop)) {
        (Some(notice), _) => notice.ending(source),
        (None, Some(Stop::Answered)) => State::Finished.into(),
        (None, _) if parent.stop == Some(Stop::User) => Ending::interrupted(Cause::User),
        (None, _) => Ending::interrupted(Cause::Killed),
    };
    // The call itself was at fault, as with an unknown agent type, so no sub-agent started.
    if ending.cause == Some(Cause::Failed) && child.id.is_empty() && own.is_none() {
        return;
    }
    let result = notice.filter(|notice| notice.status == Status::Completed);
    child.last_reply = result.and_then(|notice| notice.text);
    child.transcript = own.is_some();
    let awaited = parent.ledger.open_call(&call_id).is_some();
    if child.id.is_empty() {
        child.id = call_id;
    }
    let work = own.map(|own| work_of(source, own, parent));
    adopt(parent, child, &ending, work, awaited);
}

/// The end of a sub-agent's background command can be told to the session instead.
fn work_of(source: &dyn Source, mut own: Conversation, parent: &Conversation) -> Detail {
    own.shells.retain(|shell| !parent.notices.contains_key(&shell.id));
    inspect::finish(source, own)
}

/// `awaited` says that no later turn of the parent has dealt with the sub-agent's end.
fn adopt(
    parent: &mut Conversation,
    child: Child,
    ending: &Ending,
    mut work: Option<Detail>,
    awaited: bool,
) {
    if let Some(work) = work.as_mut().filter(|_| !awaited || ending.state != State::Interrupted) {
        work.in_flight.clear();
    }
    parent.ledger.adopt(Child { state: ending.state, cause: ending.cause, ..child }, work);
}
