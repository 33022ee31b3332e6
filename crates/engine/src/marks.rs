//! What unhalt remembers about runs, since it never writes to a harness's files.

use std::borrow::Cow;
use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use unhalt_core::{Access, Detail, Note, Permissions, State, Summary, Verifier};

use crate::catalog::Found;
use crate::examine::Examined;
use crate::resume::Successor;
use crate::store::Store;
use crate::{Machine, Result};

const FILE: &str = "marks";
const KEPT: SignedDuration = SignedDuration::from_hours(2 * 365 * 24);

#[derive(Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Marks {
    by_id: BTreeMap<String, Mark>,
    /// The runs whose successor no launch has seen, with that successor.
    #[serde(skip)]
    awaiting: Vec<(String, Successor)>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Mark {
    marked_at: Timestamp,
    /// The run's `updated_at` when it was dismissed. The dismissal ends when that changes.
    dismissed: Option<Timestamp>,
    /// The same, for the run that took over its work.
    superseded: Option<(Timestamp, String)>,
    /// The same, for a session that has been launched to do so and has not been seen yet.
    handing_over: Option<(Timestamp, Successor)>,
    /// What `verify` found, with the run's `updated_at` at the time.
    verified: Option<(Timestamp, Verifier)>,
    /// What a launch last allowed this session, for a harness that does not record it.
    granted: Option<Access>,
    /// For a state file, the session that last took it up.
    session: Option<String>,
    /// For a session whose first prompt is a brief, the run that it took over.
    predecessor: Option<String>,
    /// That run's objective and last request, which a pointer to the brief does not hold.
    objective: Option<String>,
    last_request: Option<String>,
}

impl Marks {
    pub fn read(machine: &Machine) -> Result<Self> {
        let mut marks: Self = Store::of_user(machine).read(FILE)?;
        let awaiting =
            |(id, mark): (&String, &Mark)| Some((id.clone(), mark.handing_over.clone()?.1));
        marks.awaiting = marks.by_id.iter().filter_map(awaiting).collect();
        Ok(marks)
    }

    fn update(machine: &Machine, change: impl FnOnce(&mut Self)) -> Result<()> {
        Store::of_user(machine).update(FILE, |marks: &mut Self| {
            marks.by_id.retain(|_, mark| Timestamp::now().duration_since(mark.marked_at) < KEPT);
            change(marks);
        })
    }

    fn of(&mut self, id: &str) -> &mut Mark {
        let mark = self.by_id.entry(id.into()).or_default();
        mark.marked_at = Timestamp::now();
        mark
    }

    /// A run's mark. If unhalt was killed before it saw a new session, this makes up for that.
    fn get(&self, id: &str, run: &Summary) -> Option<Cow<'_, Mark>> {
        let mark = self.by_id.get(id);
        let awaited = self.awaiting.iter().find(|(_, successor)| successor.is(id, run));
        match awaited.filter(|_| self.predecessor(id).is_none()) {
            None => mark.map(Cow::Borrowed),
            Some((predecessor, successor)) => Some(Cow::Owned(Mark {
                predecessor: Some(predecessor.clone()),
                objective: successor.objective.clone(),
                last_request: successor.last_request.clone(),
                granted: mark.and_then(|mark| mark.granted).or(successor.granted),
                ..mark.cloned().unwrap_or_default()
            })),
        }
    }

    /// Adds to a run's detail what its marks know.
    pub fn complete(&self, run: &Found, detail: &mut Detail) {
        let Some(mark) = self.get(&run.id, &run.summary) else { return };
        if let Some(verifier) = current(&mark.verified, &run.summary) {
            (detail.verifier, detail.packet.verifier) = (Some(verifier.clone()), None);
        }
        // A bypass is for its launch alone.
        let granted = mark.granted.filter(|access| *access < Access::Bypass);
        let granted = granted.map(|access| Permissions { access, native: None });
        detail.permissions = detail.permissions.take().or(granted);
        detail.last_request = detail.last_request.take().or(mark.last_request.clone());
        if let Some(earlier) = &mark.predecessor {
            let text = format!(
                "This session took over from {earlier}. `unhalt brief {earlier}` tells what was \
                 done before it, which must not be redone either."
            );
            detail.notes.insert(0, Note::new("Earlier work", text));
        }
    }

    fn predecessor(&self, id: &str) -> Option<&str> {
        self.by_id.get(id)?.predecessor.as_deref()
    }

    /// Brings a summary up to date with its marks, and says whether it is dismissed.
    pub fn apply(&self, machine: &Machine, id: &str, run: &mut Summary) -> bool {
        let Some(mark) = self.get(id, run) else { return false };
        let launched = || current(&mark.handing_over, run)?.find(machine);
        if let Some(successor) = current(&mark.superseded, run).cloned().or_else(launched) {
            run.ending = State::Superseded.into();
            run.superseded_by = Some(successor);
        }
        run.session = run.session.take().or(mark.session.clone());
        run.objective = mark.objective.clone().or(run.objective.take());
        mark.dismissed == Some(run.updated_at)
    }
}

/// What was noted of a run that has not changed since.
fn current<'a, T>(noted: &'a Option<(Timestamp, T)>, run: &Summary) -> Option<&'a T> {
    noted.as_ref().filter(|(then, _)| *then == run.updated_at).map(|(_, value)| value)
}

/// Hides runs until they change, or with `hidden` false shows them again.
pub fn dismiss(machine: &Machine, runs: &[Found], hidden: bool) -> Result<()> {
    Store::of_user(machine).update_undoably("dismiss", FILE, |marks: &mut Marks| {
        for run in runs {
            marks.of(&run.id).dismissed = hidden.then_some(run.summary.updated_at);
        }
    })
}

/// Records the session that is about to supersede the run, or with `None` that none came.
pub fn await_successor(machine: &Machine, run: &Found, session: Option<&Successor>) -> Result<()> {
    Marks::update(machine, |marks| {
        marks.of(&run.id).handing_over =
            session.map(|session| (run.summary.updated_at, session.clone()));
    })
}

/// Records that the session `successor` was started from the brief of a run.
pub fn hand_over(machine: &Machine, examined: &Examined, successor: &str) -> Result<()> {
    let Examined { found: run, companions, report, .. } = examined;
    Marks::update(machine, |marks| {
        let heir = marks.of(successor);
        heir.predecessor = Some(run.id.clone());
        heir.objective = run.summary.objective.clone();
        heir.last_request = report.last_request.clone();
        let was_awaited = marks.of(&run.id).handing_over.take().is_some();
        for other in companions.iter().chain([run]) {
            // A session that was begun for a state file has no other work than that file's.
            let is_earlier_try = marks.predecessor(&other.id) == Some(&run.id);
            let mark = marks.of(&other.id);
            if !other.is_session() {
                mark.session = Some(successor.into());
            }
            if is_earlier_try && other.state().is_resumable() || was_awaited && other.id == run.id {
                mark.superseded = Some((other.summary.updated_at, successor.into()));
            }
        }
    })
}

/// Records what a launch allows a session, or with `None` that this is not known.
pub fn grant(machine: &Machine, session: &str, access: Option<Access>) -> Result<()> {
    Marks::update(machine, |marks| marks.of(session).granted = access)
}

/// Records that a session goes on with a state file, and so owns it for as long as it lives.
pub fn take_up(machine: &Machine, file: &Found, session: String) -> Result<()> {
    Marks::update(machine, |marks| marks.of(&file.id).session = Some(session))
}

/// Records a verifier's result for a run whose own files cannot take it.
pub fn record_verifier(machine: &Machine, run: &Found, verifier: Verifier) -> Result<()> {
    Store::of_user(machine).update_undoably("verify", FILE, |marks: &mut Marks| {
        marks.of(&run.id).verified = Some((run.summary.updated_at, verifier))
    })
}
