//! Any run as a single loop, in the shape that aiwg's script writes and needs.

use std::path::PathBuf;

use serde_json::{Value, json};
use unhalt_core::text::shown;
use unhalt_core::{Cause, Context, Report, State, Step, StepStatus, Written};

use super::NAME;
use super::keys::COPIED_FROM;
use super::phase::Phase;
use super::place::{ITERATIONS_FOLDER, Layout, Place, SINGLE_FILE};
use super::run::{CRITERIA_NOTE, HISTORY_NOTE, RESULT_NOTE};
use super::state::{Iteration, Loop};
use crate::state_file::carry::{self, Part};
use crate::state_file::script_time;

/// The script has no word for "unlimited", so a run without a limit gets this many more.
const FURTHER_ITERATIONS: u64 = 10;
const TIMEOUT_MINUTES: u64 = 60;

const HELD: [Part; 8] = [
    Part::Field("objective"),
    Part::Field("exit_condition"),
    Part::Plan,
    Part::Doing,
    Part::Iterations,
    Part::Edited,
    Part::Notes,
    Part::Ending,
];

pub fn write(cx: &Context, run: &Report) -> Written {
    let own = own_loop(cx, run);
    let progress =
        if run.listing.harness == NAME { run.listing.progress } else { carry::iterations(run) };
    let done = progress.map_or(0, |progress| progress.done);
    let limit = progress.and_then(|progress| progress.total);
    // The session that has taken over a loop may copy it, and then the work is not over.
    let is_taken_over = run.listing.state == State::Superseded;
    let phase = own
        .as_ref()
        .map(|own| own.phase)
        .filter(|phase| is_taken_over || *phase == Phase::TimedOut);
    let phase = phase.unwrap_or_else(|| phase_of(run));
    let mut state = json!({
        "active": phase == Phase::UnderWay,
        "task": run.packet.objective.as_deref().or(carry::next_step(run)).unwrap_or("Go on with the work"),
        "completion": run.packet.exit_condition.as_deref().unwrap_or("the task is done"),
        "maxIterations": limit.unwrap_or(done.saturating_add(FURTHER_ITERATIONS)),
        "timeoutMinutes": own.as_ref().and_then(|own| own.timeout_minutes).unwrap_or(TIMEOUT_MINUTES),
        "currentIteration": done,
        "startTime": script_time(cx.now),
        "startTimestamp": cx.now.as_millisecond(),
        "autoCommit": false,
        "iterations": own.iter().flat_map(|own| &own.history).map(item).collect::<Vec<_>>(),
        "status": phase.word(),
        "lastResult": carry::note(run, RESULT_NOTE),
        "learnings": learnings(run, own.as_ref()),
    });
    let plan = if run.listing.harness == NAME { run.plan.clone() } else { carry::plan(run) };
    if !plan.is_empty() {
        state["phases"] = plan.iter().map(step).collect();
    }
    if !run.edited.is_empty() {
        state["filesModified"] = run.edited.clone().into();
    }
    let is_left =
        |place: &&Place| place.layout() == Layout::External && run.listing.state != State::Running;
    if let Some(place) = own.as_ref().map(|own| &own.place).filter(is_left) {
        state[COPIED_FROM.0[0]] = place.id.clone().into();
    }
    let mut lost = carry::lost(run, &HELD);
    if progress.is_some() && limit.is_none() {
        lost.push("that it has no limit of iterations".into());
    }
    if run.listing.cause.is_some_and(|cause| phase.ending().cause != Some(cause)) {
        lost.push("why it stopped".into());
    }
    let folders = vec![ITERATIONS_FOLDER.into()];
    Written { path: SINGLE_FILE.into(), text: format!("{state:#}\n"), folders, lost }
}

/// The loop that a report is of, which has more than the report shows.
fn own_loop(cx: &Context, run: &Report) -> Option<Loop> {
    let id = run.listing.id.strip_prefix(NAME)?.strip_prefix(':')?;
    let path = Some(PathBuf::from(&run.file)).filter(|path| path.is_absolute())?;
    Loop::read(cx.source, &Place { id: id.into(), path }).ok()?
}

fn phase_of(run: &Report) -> Phase {
    match (run.listing.state, run.listing.cause) {
        (State::Finished | State::Superseded, _) => Phase::Succeeded,
        (State::Aborted, _) => Phase::Aborted,
        (State::Unknown, _) => Phase::Unknown,
        (_, Some(Cause::User)) => Phase::Paused,
        (_, Some(Cause::Budget)) => Phase::AtLimit,
        (_, Some(Cause::Failed)) => Phase::Failed,
        _ => Phase::UnderWay,
    }
}

/// The script's closing report needs a text `action` in every item.
fn item(iteration: &Iteration) -> Value {
    let text = |text: &Option<String>| shown(text.as_deref().unwrap_or_default(), usize::MAX);
    json!({
        "number": iteration.number,
        "action": text(&iteration.action),
        "result": text(&iteration.result),
        "verified": iteration.verified,
        "learnings": text(&iteration.learning),
    })
}

fn learnings(run: &Report, own: Option<&Loop>) -> String {
    if let Some(own) = own {
        return shown(&own.learnings.join("\n"), usize::MAX);
    }
    let notes = carry::notes(run).filter_map(|note| match &*note.title {
        CRITERIA_NOTE | RESULT_NOTE => None,
        HISTORY_NOTE => Some(note.text.clone()),
        title => Some(format!("{title}: {}", note.text)),
    });
    notes.collect::<Vec<_>>().join("\n")
}

fn step(step: &Step) -> Value {
    let status = match step.status {
        StepStatus::Done => "completed",
        StepStatus::Doing => "in_progress",
        StepStatus::Todo => "pending",
    };
    json!({"name": step.step, "status": status})
}
