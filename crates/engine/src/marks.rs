//! What unhalt remembers about runs, since it never writes to a harness's files.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use unhalt_core::{State, Summary, Verifier};

use crate::catalog::Found;
use crate::examine::Examined;
use crate::store::Store;
use crate::{Machine, Result};

const FILE: &str = "marks";
const KEPT: SignedDuration = SignedDuration::from_hours(2 * 365 * 24);

#[derive(Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Marks(BTreeMap<String, Mark>);

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Mark {
    marked_at: Timestamp,
    /// The run's `updated_at` when it was dismissed. The dismissal ends when that changes.
    dismissed: Option<Timestamp>,
    /// The same, for the run that took over its work.
    superseded: Option<(Timestamp, String)>,
    /// For a state file, the session that was last started for it.
    session: Option<String>,
    /// For a session whose first prompt is a brief, the objective of the run that it took over.
    objective: Option<String>,
    /// What `verify` found, with the run's `updated_at` at the time.
    verified: Option<(Timestamp, Verifier)>,
    /// The same, for the last request.
    last_request: Option<String>,
}

impl Marks {
    pub fn read(machine: &Machine) -> Result<Self> {
        Store::of_user(machine).read(FILE)
    }

    fn update(machine: &Machine, change: impl FnOnce(&mut Self)) -> Result<()> {
        Store::of_user(machine).update(FILE, |marks: &mut Self| {
            marks.0.retain(|_, mark| Timestamp::now().duration_since(mark.marked_at) < KEPT);
            change(marks);
        })
    }

    fn of(&mut self, id: &str) -> &mut Mark {
        let mark = self.0.entry(id.into()).or_default();
        mark.marked_at = Timestamp::now();
        mark
    }

    /// The result that `verify` recorded for a run that has not changed since.
    pub fn verified(&self, run: &Found) -> Option<Verifier> {
        let (then, verifier) = self.0.get(&run.id)?.verified.clone()?;
        (then == run.summary.updated_at).then_some(verifier)
    }

    pub fn inherited_request(&self, id: &str) -> Option<String> {
        self.0.get(id)?.last_request.clone()
    }

    /// Brings a summary up to date with its marks, and says whether it is dismissed.
    pub fn apply(&self, id: &str, run: &mut Summary) -> bool {
        let Some(mark) = self.0.get(id) else { return false };
        if let Some((_, successor)) =
            mark.superseded.as_ref().filter(|(then, _)| *then == run.updated_at)
        {
            run.ending = State::Superseded.into();
            run.superseded_by = Some(successor.clone());
        }
        run.session = run.session.take().or(mark.session.clone());
        run.objective = mark.objective.clone().or(run.objective.take());
        mark.dismissed == Some(run.updated_at)
    }
}

/// Hides runs until they change, or with `hidden` false shows them again.
pub fn dismiss(machine: &Machine, runs: &[Found], hidden: bool) -> Result<()> {
    Store::of_user(machine).update_undoably("dismiss", FILE, |marks: &mut Marks| {
        for run in runs {
            marks.of(&run.id).dismissed = hidden.then_some(run.summary.updated_at);
        }
    })
}

/// Records that the session `successor` was started from the brief of `run`.
pub fn hand_over(
    machine: &Machine,
    examined: &Examined,
    successor: &str,
    supersedes: bool,
) -> Result<()> {
    let run = &examined.found;
    Marks::update(machine, |marks| {
        let heir = marks.of(successor);
        heir.objective = run.summary.objective.clone();
        heir.last_request = examined.report.last_request.clone();
        let mark = marks.of(&run.id);
        mark.session = (!run.is_session()).then(|| successor.into());
        mark.superseded = supersedes.then(|| (run.summary.updated_at, successor.into()));
    })
}

/// Records a verifier's result for a run whose own files cannot take it.
pub fn record_verifier(machine: &Machine, run: &Found, verifier: Verifier) -> Result<()> {
    Marks::update(machine, |marks| {
        marks.of(&run.id).verified = Some((run.summary.updated_at, verifier))
    })
}
