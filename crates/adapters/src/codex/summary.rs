//! The summary of one rollout, before it is joined with its relatives.

use std::path::Path;

use unhalt_core::{Cause, Ending, Result, Sign, Source, State, Summary};

use super::family::{Origin, Private};
use super::history::{History, Role};
use super::{NAME, ending, files};

/// `None` for a file in which nobody has asked for anything.
pub fn summarize(source: &dyn Source, path: &Path) -> Result<Option<Summary>> {
    let history = History::open(source, path)?;
    let head = &history.own.head;
    if head.role == Role::Internal || head.dir.is_none() && !head.is_bare {
        return Ok(None);
    }
    let tail = ending::read(source, &history)?;
    let parent = match &head.role {
        Role::SubAgent { parent, .. } => Some(parent.clone()),
        _ => None,
    };
    let objective = history.objective();
    let ending = match tail.ending {
        _ if parent.is_none() && files::is_archived(path) => Ending {
            message: Some(format!("Archived. `codex unarchive {}` brings it back.", head.thread)),
            ..State::Aborted.into()
        },
        Some(ending) => ending,
        None if parent.is_some() || objective.is_some() => Ending::interrupted(Cause::Killed),
        // A rewind to before the first prompt must still hide the file that it replaces.
        None if files::Name::of(path).is_some_and(|name| name.file != name.thread) => {
            State::Aborted.into()
        }
        None => return Ok(None),
    };
    let origin = head.forked_from.clone().zip(head.created).filter(|_| parent.is_none());
    // After a rewind, the fork's own first file is the one that leaves the origin.
    let first_own = history.newest_first().rfind(|part| part.head.thread == head.thread);
    let ordinal = first_own.and_then(|part| Some(part.head.base.as_ref()?.end_ordinal_exclusive));
    let private = Private {
        parent,
        origin: origin.map(|(thread, at)| Origin { thread, at, ordinal }),
        last_work: tail.last_work,
        turn_began: tail.turn_began,
        permanent_failure: tail.permanent,
        descendants: Vec::new(),
    };
    // Releases before the paginated ones take no lock.
    let unlocked = tail.last_work.is_none_or(|(_, ordinal)| ordinal.is_none());
    let writer = unlocked.then(|| Sign::OpenFile { program: NAME.into(), path: path.to_owned() });
    // A fork may work in another folder than the turns that it inherited.
    let worked_here = tail.last_work.is_some_and(|(at, _)| Some(at) >= head.created);
    Ok(Some(Summary {
        native_id: head.thread.clone(),
        path: path.to_owned(),
        dir: tail.dir.filter(|_| worked_here).or(head.dir.clone()).unwrap_or_default(),
        updated_at: tail.updated_at.unwrap_or(history.own.rollout.modified()),
        ending,
        objective,
        during: tail.during,
        owner: writer.into_iter().collect(),
        private: private.to_value(),
        ..Summary::default()
    }))
}
