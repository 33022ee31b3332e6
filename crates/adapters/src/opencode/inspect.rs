//! A session's detail, from all its messages and those of its sub-agents.

use std::collections::BTreeMap;
use std::path::Path;

use unhalt_core::text::{count, keep};
use unhalt_core::{
    Access, Cause, Check, Child, Code, Context, Detail, Ending, Permissions, Problem, Result,
    State, Summary,
};

use super::call::{Status, ToolState};
use super::model::{Message, Part, Session, instant, written_text};
use super::store::{Selection, Store, databases};
use super::summary::Family;
use super::tools::{HARMLESS, SHELL, TASK};
use super::{Notes, PLAN_AGENT, edits, legacy};
use crate::session::ledger::{Effect, Ledger};

pub fn inspect(cx: &Context, run: &Summary) -> Result<Detail> {
    let notes = Notes::of(run);
    let path = if notes.legacy { legacy::root_of(&run.path) } else { &run.path };
    let store = Selection { legacy: notes.legacy, ..Selection::default() }.open(cx.source, path)?;
    let sessions = store.sessions(&notes.project, Some(&notes.directory))?;
    let gone = || Problem::new(&run.path, "the session has just been deleted");
    let session = sessions.iter().find(|session| session.id == run.native_id).ok_or_else(gone)?;
    let family = Family::new(cx.source, &*store, &sessions);

    let mut replay = Replay::of(&*store, session, path)?;
    replay.adopt_subagents(&family, session, path)?;
    let mut detail = replay.ledger.finish();
    detail.plan = store.plan(&session.id)?;
    // The agent is all that is recorded: other rules come from the configuration, or from `--auto`.
    detail.permissions = (notes.agent.as_deref() == Some(PLAN_AGENT))
        .then_some(Permissions { access: Access::ReadOnly, native: notes.agent });
    if notes.legacy && !databases(cx).is_empty() {
        let reason = "It lies in OpenCode's old files, which the release now in use does not read.";
        detail.cannot_continue = Some(reason.into());
    }
    detail.revive_with = Some("Call the `task` tool with the sub-agent's id as `task_id`.".into());
    Ok(detail)
}

#[derive(Default)]
struct Replay {
    ledger: Ledger,
    /// By the sub-agent's session id: the last call for it, and the sub-agent as that call saw it.
    tasks: BTreeMap<String, (String, Child)>,
}

impl Replay {
    fn of(store: &dyn Store, session: &Session, path: &Path) -> Result<Self> {
        let mut replay = Self::default();
        let mut unreadable = 0;
        for id in store.history(session)? {
            let (message, parts) = (store.message(&session.id, &id)?, store.parts(&id)?);
            unreadable += parts.iter().filter(|part| part.is_none()).count();
            unreadable += usize::from(message.is_none());
            let parts: Vec<Part> = parts.into_iter().flatten().collect();
            replay.take(&message.unwrap_or_default(), &parts, Path::new(&session.directory));
        }
        if unreadable > 0 {
            let message = format!(
                "Session {} has {} in {}. The rest was read; if OpenCode refuses it, `--fresh` \
                 starts from the brief instead.",
                session.id,
                count(unreadable, "unreadable record"),
                path.display()
            );
            replay.ledger.detail.checks.push(Check::new(Code::Damaged, message));
        }
        Ok(replay)
    }

    fn take(&mut self, message: &Message, parts: &[Part], dir: &Path) {
        let text = written_text(parts);
        if message.is_user() {
            if !text.is_empty() {
                self.ledger.prompt(&text);
            }
            return;
        }
        if message.is_summary() {
            return;
        }
        // The model has been told of the calls that were left open, and has answered.
        if message.finish.is_some() && message.error.is_none() || !text.is_empty() {
            self.ledger.settle();
            self.ledger.reply(&text);
        }
        let detail = &mut self.ledger.detail;
        if let (Some(provider), Some(model)) = (&message.provider_id, &message.model_id) {
            detail.model = Some(format!("{provider}/{model}"));
        }
        detail.context_tokens = message.tokens.total().or(detail.context_tokens);
        for part in parts {
            if let Some(state) = &part.state {
                self.call(part, state, dir);
            }
        }
    }

    fn call(&mut self, part: &Part, state: &ToolState, dir: &Path) {
        let (id, tool) = (&part.call_id, part.tool.as_str());
        let subagent = (tool == TASK).then(|| state.metadata().session_id).flatten();
        let effect = match tool {
            SHELL => Effect::Command,
            // A sub-agent's own calls are listed, so the call that waits for it adds no doubt.
            _ if HARMLESS.contains(&tool) || subagent.is_some() => Effect::Harmless,
            _ => Effect::Changes,
        };
        self.ledger.call(id, tool, &state.described_input(), effect);
        match state.status() {
            Status::Open => {}
            Status::Streaming => self.ledger.never_ran(id),
            Status::Rejected | Status::Forbidden => self.ledger.refused(id),
            Status::Failed => self.ledger.result(id, false, || state.error.clone()),
            Status::Completed => {
                let passed = effect != Effect::Command || state.metadata().exit == Some(0);
                self.ledger.result(id, passed, || state.output.clone());
                edits::of(tool, state, dir).into_iter().for_each(|edit| self.ledger.edit(edit));
            }
        }
        if let Some(subagent) = subagent {
            self.tasks.insert(subagent.clone(), (id.clone(), described(subagent, state)));
        }
    }

    fn adopt_subagents(&mut self, family: &Family, parent: &Session, path: &Path) -> Result<()> {
        let descendants = family.descendants(parent);
        let turn_start = family.turn_start(parent, &family.tail(parent)?)?;
        for session in descendants {
            let Self { ledger, tasks } = Self::of(family.store, session, path)?;
            self.tasks.extend(tasks);
            let (call, seen) = self.tasks.remove(&session.id).unwrap_or_default();
            let tail = family.tail(session)?;
            let child = Child {
                id: session.id.clone(),
                task: family.first_prompt(session, &family.store.history(session)?)?.or(seen.task),
                title: seen.title.or_else(|| keep(&session.title)),
                kind: seen.kind.or(tail.agent),
                state: tail.ending.state,
                cause: tail.ending.cause,
                transcript: true,
                updated_at: Some(instant(tail.updated)),
                ..seen
            };
            let mut work = ledger.finish();
            if self.ledger.open_call(&call).is_none() && tail.updated < turn_start {
                work.in_flight.clear();
            }
            self.ledger.adopt(child, Some(work));
        }
        for (_, child) in std::mem::take(&mut self.tasks).into_values() {
            self.ledger.adopt(child, None);
        }
        Ok(())
    }
}

/// A sub-agent as its caller saw it.
fn described(id: String, call: &ToolState) -> Child {
    let (input, background) = (call.input(), call.metadata().background);
    let Ending { state, cause, .. } = match call.status() {
        Status::Completed if background => State::Unknown.into(),
        Status::Completed => State::Finished.into(),
        Status::Failed => Ending::interrupted(Cause::Failed),
        _ => Ending::interrupted(Cause::Killed),
    };
    Child {
        id,
        task: input.prompt.as_deref().and_then(keep),
        title: input.description.as_deref().and_then(keep),
        kind: input.subagent_type,
        state,
        cause,
        background,
        last_reply: keep(&call.output).filter(|_| !background),
        ..Child::default()
    }
}
