//! Joins the summaries of rollouts into runs: rewinds, sub-agents and forks.

use std::collections::HashMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use unhalt_core::summary::run_id;
use unhalt_core::{Cause, Context, Ending, Progress, Sign, State, Summary, Timestamp};

use super::{NAME, SESSION_VARIABLE, THREAD_VARIABLE, files};
use crate::session::children::deciding;

/// What a summary carries for `link` and `inspect`.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Private {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
    /// The time and the ordinal of its last work.
    pub last_work: Option<(Timestamp, Option<u64>)>,
    pub turn_began: Option<Timestamp>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub permanent_failure: bool,
    /// Its sub-agents, and theirs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub descendants: Vec<Descendant>,
}

/// Where a fork left the thread that it was made from.
#[derive(Serialize, Deserialize)]
pub struct Origin {
    pub thread: String,
    pub at: Timestamp,
    /// The first ordinal that it did not take along; `None` for a legacy fork, which copies all.
    pub ordinal: Option<u64>,
}

#[derive(Serialize, Deserialize)]
pub struct Descendant {
    pub id: String,
    pub path: PathBuf,
    pub ending: Ending,
    pub updated_at: Timestamp,
    /// The run has moved on since this one stopped, so whatever it left undone is dealt with.
    pub dealt_with: bool,
}

impl Private {
    pub fn of(run: &Summary) -> Self {
        Self::deserialize(&run.private).unwrap_or_default()
    }

    pub fn to_value(&self) -> serde_json::Value {
        serde_json::to_value(self).unwrap_or_default()
    }
}

struct Thread {
    run: Summary,
    private: Private,
}

pub fn link(cx: &Context, runs: &mut Vec<Summary>) {
    keep_newest_files(runs);
    let threads = runs.drain(..).map(|run| Thread { private: Private::of(&run), run });
    let (sub_agents, mut mains): (Vec<_>, Vec<_>) =
        threads.partition(|thread| thread.private.parent.is_some());
    let mut children: HashMap<String, Vec<Thread>> = HashMap::new();
    for child in sub_agents {
        children.entry(child.private.parent.clone().unwrap_or_default()).or_default().push(child);
    }
    for main in &mut mains {
        adopt(main, &mut children);
    }
    supersede_origins(&mut mains);

    let home = files::home(cx);
    let locked = files::locked_threads(cx.source, &home);
    runs.extend(mains.into_iter().map(|Thread { mut run, .. }| {
        let id = &run.native_id;
        let lock =
            locked.contains(id).then(|| Sign::HeldLock { path: files::lock_file(&home, id) });
        run.owner.extend(lock);
        run.offspring = [THREAD_VARIABLE, SESSION_VARIABLE]
            .map(|name| Sign::Variable { name: name.into(), value: id.clone() })
            .into();
        run
    }));
}

/// Each rewind starts a new file for the same thread. Afterwards, threads are in order of age.
fn keep_newest_files(runs: &mut Vec<Summary>) {
    fn file_id(run: &Summary) -> Option<(bool, &str)> {
        files::Name::of(&run.path).map(|name| (name.file != name.thread, name.file))
    }
    runs.sort_by(|a, b| a.native_id.cmp(&b.native_id).then_with(|| file_id(b).cmp(&file_id(a))));
    runs.dedup_by(|older, newest| older.native_id == newest.native_id);
}

/// Moves a thread's sub-agents, and theirs, into it.
fn adopt(main: &mut Thread, children: &mut HashMap<String, Vec<Thread>>) {
    let Some(mut family) = children.remove(&main.run.native_id) else { return };
    let mut next = 0;
    while let Some(member) = family.get(next) {
        family.extend(children.remove(&member.run.native_id).unwrap_or_default());
        next += 1;
    }
    let descendants: Vec<Descendant> = family
        .into_iter()
        .map(|Thread { run: child, .. }| {
            main.run.updated_at = main.run.updated_at.max(child.updated_at);
            let dealt_with = has_moved_on(main, &child);
            Descendant {
                id: child.native_id,
                path: child.path,
                ending: child.ending,
                updated_at: child.updated_at,
                dealt_with,
            }
        })
        .collect();
    let cut_off = descendants.iter().filter(|child| !child.dealt_with).map(|child| &child.ending);
    if let Some(ending) = deciding(cut_off.filter(|ending| ending.state == State::Interrupted)) {
        let done = descendants.iter().filter(|child| child.ending.state == State::Finished).count();
        main.run.children =
            Some(Progress { done: done as u64, total: Some(descendants.len() as u64) });
        if main.run.ending.state == State::Finished {
            main.run.ending = ending;
        }
    }
    main.private.descendants = descendants;
    main.run.private = main.private.to_value();
}

/// Whether the thread finished a turn that began after the child stopped, or stopped it itself.
fn has_moved_on(main: &Thread, child: &Summary) -> bool {
    let since = match child.ending.cause {
        Some(Cause::User) => main.private.last_work.map(|(at, _)| at),
        _ => main.private.turn_began,
    };
    main.run.ending.state == State::Finished && since.is_some_and(|since| child.updated_at < since)
}

/// A fork takes over its origin's work, unless the origin has gone on past the fork.
fn supersede_origins(threads: &mut [Thread]) {
    for fork in 0..threads.len() {
        let Some(origin) = threads[fork].private.origin.take() else { continue };
        let successor = run_id(NAME, &threads[fork].run.native_id);
        let Ok(found) = threads.binary_search_by(|thread| thread.run.native_id.cmp(&origin.thread))
        else {
            continue;
        };
        let Thread { run, private } = &mut threads[found];
        let went_on = private.last_work.is_some_and(|(at, ordinal)| {
            at > origin.at || ordinal.zip(origin.ordinal).is_some_and(|(last, left)| last >= left)
        });
        if !went_on && found != fork {
            (run.ending, run.superseded_by) = (State::Superseded.into(), Some(successor));
        }
    }
}
