//! The summaries of the sessions that are read together.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use unhalt_core::launch::is_plain_id;
use unhalt_core::summary::run_id;
use unhalt_core::text::keep;
use unhalt_core::{Cause, Progress, Result, Source, State, Summary};

use super::ending::{self, Tail};
use super::model::{Session, instant, written_text};
use super::store::{Selection, Store};
use super::{MARKER, NAME, Notes, PROGRAM, legacy};
use crate::session::children::deciding;
use crate::session::{brief, owner, plan};

/// Sessions among which all their forks and sub-agents are, since those share a folder.
pub struct Family<'a> {
    pub source: &'a dyn Source,
    pub store: &'a dyn Store,
    children: HashMap<&'a str, Vec<&'a Session>>,
    forks: Vec<&'a Session>,
}

pub fn summarize(source: &dyn Source, path: &Path, selection: &Selection) -> Result<Vec<Summary>> {
    let store = selection.open(source, path)?;
    let sessions = store.sessions(&selection.project, selection.directory.as_deref())?;
    let family = Family::new(source, &*store, &sessions);
    let wanted = |session: &&Session| {
        session.parent_id.is_none()
            && session.id.contains(&selection.id)
            && is_plain_id(&session.id)
    };
    let file_of = |session: &Session| match selection.legacy {
        true => legacy::session_path(path, &selection.project, &session.id),
        false => path.into(),
    };
    let summaries = sessions.iter().filter(wanted);
    summaries
        .filter_map(|session| family.summary(session, file_of(session), selection).transpose())
        .collect()
}

impl<'a> Family<'a> {
    pub fn new(source: &'a dyn Source, store: &'a dyn Store, sessions: &'a [Session]) -> Self {
        let mut children: HashMap<_, Vec<_>> = HashMap::new();
        for session in sessions {
            if let Some(parent) = &session.parent_id {
                children.entry(parent.as_str()).or_default().push(session);
            }
        }
        let forks = sessions.iter().filter(|session| is_fork(session)).collect();
        Self { source, store, children, forks }
    }

    /// A session's sub-agents and theirs, oldest first.
    pub fn descendants(&self, session: &Session) -> Vec<&'a Session> {
        let children = |id: &str| self.children.get(id).cloned().unwrap_or_default();
        let mut found = children(&session.id);
        let mut next = 0;
        while let Some(parent) = found.get(next) {
            found.extend(children(&parent.id));
            next += 1;
        }
        found.sort_by_key(|session| session.time.created);
        found
    }

    pub fn tail(&self, session: &Session) -> Result<Tail> {
        ending::read(self.source, self.store, session, &self.store.history(session)?)
    }

    /// When the turn began with which `tail` ends.
    pub fn turn_start(&self, session: &Session, tail: &Tail) -> Result<i64> {
        let Some(id) = tail.turn.as_deref().filter(|id| is_plain_id(id)) else { return Ok(0) };
        Ok(self.store.message(&session.id, id)?.map_or(0, |message| message.time.created))
    }

    fn summary(
        &self,
        session: &Session,
        path: PathBuf,
        selection: &Selection,
    ) -> Result<Option<Summary>> {
        let history = self.store.history(session)?;
        let Some(objective) = self.first_prompt(session, &history)? else { return Ok(None) };
        let mut tail = ending::read(self.source, self.store, session, &history)?;
        if is_fork(session) && tail.last_message < session.time.created {
            // Nothing has happened in it yet, so the work is still its origin's.
            return Ok(None);
        }
        let children = self.cut_off_children(session, &mut tail)?;
        let steps = self.store.plan(&session.id)?;
        let mut ending = plan::open_if_left(tail.ending, &steps);
        let mut superseded_by = None;
        if ending.state.is_resumable() {
            superseded_by = self.successor(history.len(), tail.last_message)?;
            if superseded_by.is_some() {
                ending = State::Superseded.into();
            } else if session.time.archived.is_some() {
                ending = State::Aborted.into();
            }
        }
        let waits = tail.awaits_reply && ending.state == State::Interrupted;
        let notes = Notes {
            project: selection.project.clone(),
            directory: session.directory.clone(),
            legacy: selection.legacy,
            version: session.version.clone(),
            agent: tail.agent,
            has_grants: session.has_grants(),
            waiting_since: waits.then(|| instant(tail.last_message)),
        };
        Ok(Some(Summary {
            native_id: session.id.clone(),
            path,
            dir: session.directory.clone().into(),
            updated_at: instant(tail.updated),
            ending,
            objective: Some(objective),
            progress: Progress::of(&steps),
            during: tail.during,
            children,
            superseded_by,
            owner: owner::by_command_line(PROGRAM, &session.id, &["--fork", "export", "delete"]),
            offspring: owner::strays(PROGRAM, MARKER, session.directory.as_ref(), &tail.commands),
            private: serde_json::json!(notes),
            ..Summary::default()
        }))
    }

    /// The title is a model's, so it stands in only for a prompt that cannot be read.
    pub fn first_prompt(&self, session: &Session, history: &[String]) -> Result<Option<String>> {
        for id in history {
            match self.store.message(&session.id, id)? {
                Some(message) if !message.is_user() && message.finish.is_none() => {}
                Some(message) if message.is_user() => {
                    if let Some(prompt) =
                        brief::objective(&written_text(&self.store.readable_parts(id)?))
                    {
                        return Ok(Some(prompt));
                    }
                }
                _ => return Ok(keep(&session.title)),
            }
        }
        Ok(None)
    }

    /// Counts the last turn's sub-agents, if some were cut off. One that worked in the background
    /// leaves its parent looking finished.
    fn cut_off_children(&self, session: &Session, tail: &mut Tail) -> Result<Option<Progress>> {
        let children = self.descendants(session);
        if children.is_empty() {
            return Ok(None);
        }
        let turn_start = self.turn_start(session, tail)?;
        let (own_end, mut left_behind) = (tail.updated, Vec::new());
        let (mut done, mut total) = (0, 0);
        for child in children.iter().filter(|child| child.time.latest() >= turn_start) {
            let child = self.tail(child)?;
            tail.updated = tail.updated.max(child.updated);
            tail.commands.extend(child.commands);
            done += u64::from(child.ending.state == State::Finished);
            total += 1;
            // The parent has heard of an error that came before its own end.
            let cause = child.ending.cause;
            if cause == Some(Cause::Killed)
                || cause.is_some_and(Cause::stalls) && child.updated > own_end
            {
                left_behind.push(child.ending);
            }
        }
        if tail.ending.state == State::Finished
            && let Some(ending) = deciding(left_behind.iter())
        {
            tail.ending = ending;
        }
        Ok((done < total).then_some(Progress { done, total: Some(total) }))
    }

    /// The fork that copied all of a session's messages and went on. A fork does not name its
    /// origin, but its copies keep their times.
    fn successor(&self, messages: usize, last_created: i64) -> Result<Option<String>> {
        for fork in self.forks.iter().filter(|fork| fork.time.created > last_created) {
            let history = self.store.history(fork)?;
            let Some([last_copy, next, ..]) = history.get(messages - 1..) else { continue };
            let created = |id| -> Result<_> {
                Ok(self.store.message(&fork.id, id)?.map(|message| message.time.created))
            };
            if created(last_copy)? == Some(last_created)
                && created(next)? >= Some(fork.time.created)
            {
                return Ok(Some(run_id(NAME, &fork.id)));
            }
        }
        Ok(None)
    }
}

fn is_fork(session: &Session) -> bool {
    session.parent_id.is_none() && session.title.contains(" (fork #")
}
