//! Judging: a pure function of a run and the facts about its machine.

mod checks;
mod packet;

pub use checks::RECENT;
pub use packet::{dirty_state, repo_ref};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::facts::{Facts, Owner};
use crate::summary::run_id;
use crate::{Listing, Progress, Report, Run, State, Step, StepStatus, Summary, text, words};

/// The longest text in a report. A listing's objective is shorter, as a list holds many.
pub const REPORT_CHARS: usize = 8_000;
pub const OBJECTIVE_CHARS: usize = 4_000;

words! {
    Code {
        OwnerAlive = "owner_alive",
        DirMissing = "dir_missing",
        NeedsApproval = "needs_approval",
        BudgetSpent = "budget_spent",
        LimitNotReset = "limit_not_reset",
        OwnerUnknown = "owner_unknown",
        OutcomeUnknown = "outcome_unknown",
        GitOperation = "git_operation",
        BranchChanged = "branch_changed",
        HeadMoved = "head_moved",
        EditsMissing = "edits_missing",
        EditedSince = "edited_since",
        OrphanProcess = "orphan_process",
        OtherAgentActive = "other_agent_active",
        LoopWouldCapture = "loop_would_capture",
        Damaged = "damaged",
    }
}

impl Code {
    pub fn verdict(self) -> Verdict {
        match self {
            Self::OwnerAlive | Self::DirMissing | Self::NeedsApproval | Self::BudgetSpent => {
                Verdict::Blocked
            }
            Self::LimitNotReset => Verdict::Wait,
            _ => Verdict::Review,
        }
    }
}

words! {
    /// Whether resuming is safe. Best first.
    #[derive(Default)]
    Verdict {
        /// There is nothing to resume.
        #[default]
        Nothing = "nothing",
        Safe = "safe",
        Review = "review",
        Wait = "wait",
        Blocked = "blocked",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Check {
    pub code: Code,
    /// The evidence and the way out.
    pub message: String,
}

impl Check {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }
}

/// A run's state, given what is known of its owner.
pub fn state(summary: &Summary, owner: &Owner) -> State {
    let ending = &summary.ending;
    match owner {
        _ if matches!(ending.state, State::Aborted | State::Superseded) => ending.state,
        Owner::Alive(holder) if holder.activity == crate::Activity::Busy => State::Running,
        Owner::Alive(_) if ending.cause.is_some_and(|cause| cause.stalls()) => State::Stalled,
        Owner::Alive(_) | Owner::Caller => State::Running,
        Owner::Gone | Owner::Untold | Owner::Perhaps(_) => ending.state,
    }
}

/// The summary's own texts must be fit to show already; see [`Summary::make_fit_to_show`].
pub fn listing(harness: &str, summary: &Summary, owner: &Owner) -> Listing {
    let state = state(summary, owner);

    Listing {
        id: run_id(harness, &summary.native_id),
        harness: harness.into(),
        dir: summary.dir.to_string_lossy().into(),
        updated_at: summary.updated_at,
        state,
        cause: summary.ending.cause.filter(|_| state.is_stopped()),
        resumable: state.is_resumable(),
        resets_at: summary.ending.resets_at.filter(|_| state.is_stopped()),
        objective: summary.objective.clone(),
        progress: summary.progress,
        superseded_by: summary.superseded_by.clone(),
    }
}

/// Judges a run. Every text in the report is fit to show.
pub fn report(harness: &str, run: &Run, facts: &Facts) -> Report {
    let Run { summary, detail } = run;
    let mut listing = listing(harness, summary, &facts.owner);
    // A state file's summary has read all of it, so there a missing progress is meant.
    if facts.is_session {
        listing.progress = listing.progress.or(Progress::of(&detail.plan));
    }
    let next_in_plan = [StepStatus::Doing, StepStatus::Todo]
        .iter()
        .find_map(|status| detail.plan.iter().find(|step| step.status == *status));
    // A task list can lie anywhere in a transcript, so only the whole read finds this.
    if listing.state == State::Finished && next_in_plan.is_some() && facts.is_session {
        (listing.state, listing.resumable) = (State::Open, true);
    }

    let has_work = listing.state.has_work();
    let mut checks = checks::raise(run, &listing, facts);
    checks.retain(|check| has_work || check.code == Code::Damaged);
    let worst = checks.iter().map(|check| check.code.verdict()).max();

    let mut report = Report {
        listing,
        file: summary.path.to_string_lossy().into(),
        tracked: facts.drift.tracked,
        message: summary.ending.message.clone(),
        branch: detail.checkout.branch.clone(),
        last_request: detail.last_request.clone(),
        undelivered: detail.undelivered.clone(),
        last_reply: detail.last_reply.clone(),
        next_step: [detail.packet.next_safe_step.as_ref(), next_in_plan.map(|step| &step.step)]
            .into_iter()
            .find_map(|step| text::keep(step?)),
        verifier: detail.verifier.clone(),
        in_flight: detail.in_flight.clone(),
        edited: facts.drift.edits.iter().map(|edit| edit.path.clone()).collect(),
        edits: facts.drift.edits.clone(),
        plan: detail.plan.clone(),
        budget: detail.budget,
        children: detail.children.clone(),
        processes: facts.processes.clone(),
        notes: detail.notes.clone(),
        checks,
        verdict: if has_work { worst.unwrap_or(Verdict::Safe) } else { Verdict::Nothing },
        model: detail.model.clone(),
        permissions: detail.permissions.clone(),
        context_tokens: detail.context_tokens,
        expires_at: detail.expires_at,
        ..Report::default()
    };
    for child in &mut report.children {
        // A living session's sub-agents have no ending yet, which the files show as a kill.
        if matches!(facts.owner, Owner::Alive(_)) && child.cause == Some(crate::Cause::Killed) {
            (child.state, child.cause) = (State::Running, None);
        }
        for path in child.edited.iter_mut().chain(&mut child.worktree) {
            *path = path
                .strip_prefix(&summary.dir)
                .unwrap_or(path)
                .to_string_lossy()
                .into_owned()
                .into();
        }
    }
    report.packet = packet::fill(run, &report, facts);
    fit_to_show(report)
}

/// Goes through JSON so that no text can be forgotten, in today's fields or in later ones.
pub fn fit_to_show(mut report: Report) -> Report {
    // A plan can be long, and a step takes a kilobyte as a JSON value.
    let plan = std::mem::take(&mut report.plan).into_iter();
    let plan =
        plan.map(|Step { step, status }| Step { step: text::shown(&step, REPORT_CHARS), status });
    let mut value = serde_json::to_value(report).expect("a report's paths are UTF-8");
    text::show_all(&mut value, REPORT_CHARS);
    let report = serde_json::from_value(value).expect("cleaning keeps a report's shape");
    Report { plan: plan.collect(), ..report }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_without_words_is_no_next_step() {
        let mut run = Run::default();
        run.summary.ending = State::Open.into();
        run.detail.packet.next_safe_step = Some(String::new());
        run.detail.plan = vec![Step { step: " ".into(), status: StepStatus::Todo }];
        let Report { next_step, packet, .. } = report("notes", &run, &Facts::default());
        assert_eq!(next_step, None);
        assert_eq!(packet.next_safe_step.unwrap(), "Ask the user what remains to be done.");
    }
}
