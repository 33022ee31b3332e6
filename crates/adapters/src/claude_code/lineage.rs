//! Finds the sessions whose work went on in another one: in a fork, or with an approved plan.

use std::collections::HashMap;
use std::path::Path;

use jiff::SignedDuration;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use unhalt_core::jsonl::Backward;
use unhalt_core::summary::run_id;
use unhalt_core::{Source, State, Summary, Timestamp};

use super::NAME;
use super::ends::{Head, Tail};
use super::record::Record;

/// How far the times of records that follow one another can be out of order.
pub const SLACK: SignedDuration = SignedDuration::from_mins(1);

/// What a summary keeps so that its kin can be found.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Lineage<'a> {
    root: &'a str,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    compacted: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    from_plan: Option<(&'a str, Timestamp)>,
    /// Only unfinished work needs a successor.
    #[serde(skip_serializing_if = "Option::is_none")]
    stop: Option<LastRecord<'a>>,
}

#[derive(Serialize, Deserialize)]
struct LastRecord<'a> {
    uuid: &'a str,
    at: Timestamp,
    copied: bool,
    offered_plan: Option<&'a str>,
}

impl Lineage<'_> {
    pub fn note(head: &Head, tail: &Tail, state: State) -> Value {
        let lineage = Lineage {
            root: &head.root,
            compacted: head.starts_compacted,
            from_plan: head.from_plan.as_deref().zip(head.prompted_at),
            stop: (state != State::Finished).then(|| LastRecord {
                uuid: &tail.last,
                at: tail.stopped_at,
                copied: tail.copied,
                offered_plan: tail.offered_plan.as_deref(),
            }),
        };
        serde_json::to_value(lineage).unwrap_or_default()
    }
}

struct Session<'a> {
    run: &'a Summary,
    lineage: Lineage<'a>,
}

/// A session's file can be copied to another project's folder. The copy used last is the run.
pub fn drop_twins(runs: &mut Vec<Summary>) {
    runs.sort_unstable_by(|a, b| {
        (&a.native_id, b.updated_at, &a.path).cmp(&(&b.native_id, a.updated_at, &b.path))
    });
    runs.dedup_by(|older, newer| older.native_id == newer.native_id);
}

pub fn mark_superseded(source: &dyn Source, runs: &mut [Summary]) {
    let sessions: Vec<Session> = runs
        .iter()
        .map(|run| Session { run, lineage: Lineage::deserialize(&run.private).unwrap_or_default() })
        .collect();
    let mut by_root: HashMap<&str, Vec<&Session>> = HashMap::new();
    // These begin with something else than their forerunner's first message.
    let mut rootless = Vec::new();
    for session in &sessions {
        by_root.entry(session.lineage.root).or_default().push(session);
        if session.lineage.compacted || session.lineage.from_plan.is_some() {
            rootless.push(session);
        }
    }

    // A plan's name is handed on from session to session, and the next one is the successor.
    rootless.sort_by_key(|session| session.lineage.from_plan);

    let successor = |old: &Session| {
        let stop = old.lineage.stop.as_ref()?;
        let kin = by_root[old.lineage.root].iter().chain(&rootless);
        kin.filter(|new| new.run.native_id != old.run.native_id)
            .filter(|new| new.run.updated_at.duration_since(stop.at) > -SLACK)
            .filter(|new| new.run.path.parent() == old.run.path.parent())
            .find(|new| new.continues(source, old, stop))
            .map(|new| run_id(NAME, &new.run.native_id))
    };
    let successors: Vec<Option<String>> = sessions.iter().map(successor).collect();
    for (run, successor) in runs.iter_mut().zip(successors).filter(|(_, id)| id.is_some()) {
        (run.ending, run.superseded_by) = (State::Superseded.into(), successor);
    }
}

impl Session<'_> {
    fn continues(&self, source: &dyn Source, old: &Session, stop: &LastRecord) -> bool {
        let lineage = &self.lineage;
        if let Some((plan, started)) = lineage.from_plan
            && !plan.is_empty()
            && stop.offered_plan == Some(plan)
            && started.duration_since(stop.at) > -SignedDuration::from_secs(1)
        {
            return true;
        }
        if stop.uuid.is_empty() || lineage.root != old.lineage.root && !lineage.compacted {
            return false;
        }
        match &lineage.stop {
            // Neither went on after the fork, and one run is enough.
            Some(own) if own.uuid == stop.uuid => {
                let newer = (self.run.updated_at, &self.run.native_id)
                    > (old.run.updated_at, &old.run.native_id);
                own.copied && (!stop.copied || newer)
            }
            _ => holds(source, &self.run.path, stop).unwrap_or(false),
        }
    }
}

/// Whether a transcript has a copy of that record. Copies keep their times, which bounds the search.
fn holds(source: &dyn Source, path: &Path, wanted: &LastRecord) -> Option<bool> {
    let file = source.open(path).ok()?;
    let mut lines = Backward::new(&*file);
    loop {
        let line = lines.next_line().ok()??;
        let Some(record) = Record::skim(&line) else { continue };
        if record.uuid.word() == wanted.uuid {
            return Some(true);
        }
        let earlier = |time: Timestamp| wanted.at.duration_since(time) > SLACK;
        if record.is("assistant") && record.timestamp.time().is_some_and(earlier) {
            return Some(false);
        }
    }
}
