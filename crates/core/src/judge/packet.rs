//! Fills a run's packet from evidence. What no evidence gives stays empty.

use super::checks::{name_calls, name_uncertain};
use super::{Code, Verdict};
use crate::facts::{Facts, Owner, RepoFacts};
use crate::text::{count, excerpt, list};
use crate::{Outcome, Packet, Progress, Report, Run, Verifier};

const NAMED_FILES: usize = 12;

pub fn fill(run: &Run, report: &Report, facts: &Facts) -> Packet {
    let repo = facts.drift.repo.as_ref();
    let never_ran =
        name_calls(report.in_flight.iter().filter(|call| call.outcome == Outcome::NeverRan));
    let evidence = Packet {
        objective: report.listing.objective.clone(),
        repo_ref: repo.map(repo_ref),
        dirty_state: repo.and_then(dirty_state),
        scope: (!report.edited.is_empty()).then(|| list(&report.edited, NAMED_FILES)),
        skipped: (!never_ran.is_empty()).then(|| format!("never ran: {never_ran}")),
        last_action: None,
        verifier: report.verifier.as_ref().map(verifier),
        open_risks: open_risks(report),
        next_safe_step: None,
        exit_condition: Progress::of(&report.plan).map(|_| "every step of the plan is done".into()),
    };
    Packet {
        next_safe_step: next_safe_step(report, facts),
        ..run.detail.packet.clone().or(evidence)
    }
}

/// A packet's `repo_ref` for the checkout as it is.
pub fn repo_ref(repo: &RepoFacts) -> String {
    let branch = repo.branch.as_deref().unwrap_or("HEAD");
    match &repo.head {
        Some(head) => format!("{branch} @ {head}"),
        None => format!("{branch}, no commit yet"),
    }
}

/// A packet's `dirty_state` for the checkout as it is.
pub fn dirty_state(repo: &RepoFacts) -> Option<String> {
    repo.dirty.as_ref().map(|paths| match paths.len() {
        0 => "clean".into(),
        number => format!("{} uncommitted: {}", count(number, "file"), list(paths, NAMED_FILES)),
    })
}

fn verifier(verifier: &Verifier) -> String {
    let result = match verifier.passed {
        Some(true) => "passed",
        Some(false) => "failed",
        None if verifier.output.is_some() => "ran, exit status hidden",
        None => "no result",
    };
    let age = if verifier.outdated { ", before the last edits" } else { "" };
    format!("{} ({result}{age})", excerpt(&verifier.command, 400))
}

fn open_risks(report: &Report) -> Option<String> {
    let calls = name_uncertain(&report.in_flight);
    let children = report.cut_off_children().count();
    let verified = report.verifier.as_ref().is_some_and(|verifier| {
        (verifier.passed.is_some() || verifier.output.is_some()) && !verifier.outdated
    });
    let failed = report.verifier.as_ref().is_some_and(|verifier| verifier.passed == Some(false));
    let risks = [
        (!calls.is_empty()).then(|| format!("the outcome of {calls} is unknown")),
        (children > 0).then(|| format!("{} cut off", count(children, "sub-agent"))),
        failed.then(|| "the verifier failed".into()),
        (!verified && !report.edited.is_empty())
            .then(|| "no check of the last edits is recorded".into()),
    ];
    let risks: Vec<String> = risks.into_iter().flatten().collect();
    (!risks.is_empty()).then(|| risks.join("; "))
}

/// What the checks call for first, then the step that the file states or the plan has next.
fn next_safe_step(report: &Report, facts: &Facts) -> Option<String> {
    if report.verdict == Verdict::Nothing {
        return report.next_step.clone();
    }
    let mut steps: Vec<String> = Vec::new();
    let calls = name_uncertain(&report.in_flight);
    for check in &report.checks {
        let step = match check.code {
            Code::OwnerAlive => return Some("Leave it to the process that still owns it.".into()),
            Code::OutcomeUnknown => &format!(
                "Find out what {calls} did, from the files and the system; do not simply run it again."
            ),
            Code::DirMissing => "Find where the run's folder has gone.",
            Code::NeedsApproval => "Get the user's decision on what awaits approval.",
            Code::BudgetSpent => "Ask the user for a larger budget.",
            Code::LimitNotReset => "Wait for the limit to lift.",
            Code::GitOperation => "Settle the git operation that is under way.",
            Code::BranchChanged => "Confirm which branch the work belongs on.",
            Code::HeadMoved => "Read the commits made since the stop.",
            Code::EditsMissing => "Find out why the run's edits are gone.",
            Code::EditedSince => "Read the files that changed since the stop.",
            _ => continue,
        };
        if !steps.iter().any(|earlier| earlier == step) {
            steps.push(step.into());
        }
    }
    let children = report.cut_off_children().count();
    if children > 0 {
        steps.push(format!(
            "See what the {} left, and recover only what remains.",
            count(children, "cut-off sub-agent")
        ));
    }
    let request = report.last_request.as_ref().or(report.listing.objective.as_ref());
    let work = match (&report.next_step, request) {
        (Some(step), _) => step.clone(),
        (None, _) if facts.owner == Owner::Caller => "Go on with the last request.".into(),
        (None, Some(request)) => format!("Finish what remains of \"{}\"", excerpt(request, 200)),
        (None, None) => "Ask the user what remains to be done.".into(),
    };
    Some(if steps.is_empty() { work } else { format!("{} Then: {work}", steps.join(" ")) })
}
