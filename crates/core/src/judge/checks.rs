//! The checks: each names its evidence and the way out.

use jiff::SignedDuration;

use super::{Check, Code};
use crate::facts::{EditState, Facts, Holder, Owner, RepoFacts};
use crate::text::{count, excerpt, list, minute, span};
use crate::{Call, Listing, Run, State};

/// A run whose owner cannot be probed counts as possibly alive for this long after its last change.
pub const RECENT: SignedDuration = SignedDuration::from_mins(5);

/// Worst first.
pub fn raise(run: &Run, listing: &Listing, facts: &Facts) -> Vec<Check> {
    let mut checks = run.detail.checks.clone();
    checks.extend(owner(listing, facts));
    checks.extend(budget(run, facts));
    checks.extend(limit(listing, facts));
    // While a run is at work, its calls and its checkout are its own business.
    if listing.state != State::Running || facts.owner == Owner::Caller {
        checks.extend(unknown_outcomes(run));
        checks.extend(surroundings(listing, facts));
        checks.extend(checkout(run, facts));
        checks.extend(edits(facts));
    }
    checks.sort_by_key(|check| check.code);
    checks
}

fn owner(listing: &Listing, facts: &Facts) -> Option<Check> {
    match &facts.owner {
        Owner::Alive(holder) => Some(Check::new(Code::OwnerAlive, living_owner(listing, holder))),
        Owner::Perhaps(pid) => Some(Check::new(
            Code::OwnerUnknown,
            format!(
                "Process {pid} of {} works in this folder and could be its owner. Make sure that \
                 the run is not open there.",
                listing.harness
            ),
        )),
        Owner::Untold if facts.now.duration_since(listing.updated_at) < RECENT => Some(Check::new(
            Code::OwnerUnknown,
            format!(
                "It changed {} ago, and nothing here shows whether its owner lives. Make sure \
                 that no agent is still at work on it.",
                span(listing.updated_at, facts.now)
            ),
        )),
        _ => None,
    }
}

fn living_owner(listing: &Listing, holder: &Holder) -> String {
    let process = holder.pid.map_or("another process".into(), |pid| format!("process {pid}"));
    let terminal = holder.terminal.as_ref().map_or(String::new(), |name| format!(" on {name}"));
    if listing.state == State::Stalled {
        format!(
            "It sits stalled in {process}{terminal}. Type `continue` in that session once the \
             cause is gone, or resume it here with `--take-over`."
        )
    } else if holder.resumed {
        format!(
            "It has been resumed already, in {process}{terminal}. Go on there, or wait for its end."
        )
    } else {
        format!("It is still open in {process}{terminal}. Go on there, or quit it first.")
    }
}

fn budget(run: &Run, facts: &Facts) -> Vec<Check> {
    let Some(budget) = run.detail.budget else { return Vec::new() };
    let limit = facts.lift.max_iterations.or(budget.max_iterations);
    let iterations = limit.filter(|limit| budget.iterations >= *limit).map(|limit| {
        let (used, more) = (budget.iterations, budget.suggested_limit());
        format!(
            "It has used {used} of {limit} iterations. Allow more with `--max-iterations {more}`."
        )
    });
    let time = (budget.timed_out && facts.lift.timeout_minutes.is_none())
        .then(|| "Its time ran out. Give it a new clock with `--timeout MINUTES`.".to_owned());
    iterations
        .into_iter()
        .chain(time)
        .map(|message| Check::new(Code::BudgetSpent, message))
        .collect()
}

fn limit(listing: &Listing, facts: &Facts) -> Option<Check> {
    let resets_at = listing.resets_at.filter(|at| *at > facts.now && !facts.changes_harness)?;
    let message = format!(
        "The limit lifts in {}, at {}. Resume it with `--wait` to sit that out, or with \
         `--in HARNESS` to go on elsewhere now.",
        span(facts.now, resets_at),
        minute(resets_at)
    );
    Some(Check::new(Code::LimitNotReset, message))
}

/// Empty if no call is uncertain.
pub fn name_uncertain(calls: &[Call]) -> String {
    name_calls(calls.iter().filter(|call| call.is_uncertain()))
}

pub fn name_calls<'a>(calls: impl Iterator<Item = &'a Call>) -> String {
    list(calls.map(|call| format!("{} `{}`", call.tool, excerpt(&call.input, 120))), 3)
}

fn unknown_outcomes(run: &Run) -> Option<Check> {
    let calls = name_uncertain(&run.detail.in_flight);
    let message = format!(
        "Cut off during {calls}, which may have run fully, partly or not at all. Find out what \
         happened before anything is repeated."
    );
    (!calls.is_empty()).then(|| Check::new(Code::OutcomeUnknown, message))
}

fn surroundings(listing: &Listing, facts: &Facts) -> Vec<Check> {
    let mut checks = Vec::new();
    if facts.dir_missing {
        let message = format!(
            "Its folder {} is gone. Bring it back, or resume it elsewhere with `-C DIR`.",
            listing.dir
        );
        checks.push(Check::new(Code::DirMissing, message));
    }
    let orphans = facts.processes.iter().filter(|process| process.orphan).map(|process| {
        let place = process.pid_and_ports().unwrap_or_default();
        format!("`{}` ({place})", excerpt(&process.command, 80))
    });
    let orphans = list(orphans, 5);
    if !orphans.is_empty() {
        let message = format!(
            "Still running without it: {orphans}. `unhalt reap {}` ends what it left behind.",
            listing.id
        );
        checks.push(Check::new(Code::OrphanProcess, message));
    }
    if !facts.other_agents.is_empty() {
        let message = format!(
            "Another agent is at work in this worktree: {}. Let it finish, or stop it first.",
            list(&facts.other_agents, 3)
        );
        checks.push(Check::new(Code::OtherAgentActive, message));
    }
    if let Some(file) = &facts.capturing_loop {
        let message = format!(
            "{} names no session, so its loop would take over any session in this folder. \
             Remove the file, or resume that loop, which binds it to one session.",
            file.display()
        );
        checks.push(Check::new(Code::LoopWouldCapture, message));
    }
    checks
}

fn checkout(run: &Run, facts: &Facts) -> Vec<Check> {
    let mut checks = Vec::new();
    if let Some(repo) = &facts.drift.repo {
        let recorded = &run.detail.checkout;
        let branch =
            recorded.branch.as_deref().filter(|_| repo.has_run_branch || !recorded.creates_branch);
        checks.extend(worktree("", branch.or(repo.left_branch.as_deref()), repo));
    }
    for child in &facts.drift.worktrees {
        let (id, path) = (&child.child, child.path.display());
        let recorded = run.detail.children.iter().find(|recorded| recorded.id == *id);
        match &child.repo {
            Some(repo) => {
                let branch = recorded.and_then(|recorded| recorded.branch.as_deref());
                let place = format!("In {path}, the worktree of sub-agent {id}: ");
                checks.extend(worktree(&place, branch, repo));
            }
            None if recorded.is_some_and(|recorded| !recorded.edited.is_empty()) => {
                let message = format!(
                    "The worktree {path} of sub-agent {id} is gone. Look for its work on its \
                     branch, else redo it."
                );
                checks.push(Check::new(Code::EditsMissing, message));
            }
            None => {}
        }
    }
    checks
}

fn worktree(place: &str, branch: Option<&str>, repo: &RepoFacts) -> Vec<Check> {
    let operations =
        repo.operations.iter().map(|operation| (Code::GitOperation, operation.clone()));
    let switched = branch.filter(|branch| repo.branch.as_deref() != Some(branch)).map(|branch| {
        let now = repo.branch.as_ref().map_or("a detached HEAD".into(), |name| format!("`{name}`"));
        let message = format!(
            "It worked on the branch `{branch}`, but {now} is checked out. Switch back, or go on \
             here on purpose."
        );
        (Code::BranchChanged, message)
    });
    let moved = repo.moved.as_ref().map(|moved| {
        let from = moved.from.as_ref().map_or(String::new(), |commit| format!(" from {commit}"));
        let to = repo.head.as_deref().unwrap_or("no commit");
        let subject = moved.subject.as_ref().map_or(String::new(), |text| format!(" (\"{}\")", excerpt(text, 60)));
        let message = format!(
            "HEAD has moved{from} to {to}{subject} since it stopped. Read `git log` for what is new."
        );
        (Code::HeadMoved, message)
    });
    let found = operations.chain(switched).chain(moved);
    found.map(|(code, message)| Check::new(code, format!("{place}{message}"))).collect()
}

fn edits(facts: &Facts) -> Vec<Check> {
    let files = |state| {
        let paths: Vec<_> = facts
            .drift
            .edits
            .iter()
            .filter(|edit| edit.state == state)
            .map(|edit| &edit.path)
            .collect();
        (!paths.is_empty()).then(|| format!("{} ({})", count(paths.len(), "file"), list(paths, 5)))
    };
    let missing = files(EditState::Missing).map(|files| {
        let message = format!(
            "Its edits to {files} are neither there nor committed. Look in `git stash list` and \
             `unhalt snapshots`, or have them redone."
        );
        Check::new(Code::EditsMissing, message)
    });
    let changed = files(EditState::Changed).map(|files| {
        let message = format!(
            "Someone has changed {files} since it stopped. Read what is there now before \
             editing further."
        );
        Check::new(Code::EditedSince, message)
    });
    missing.into_iter().chain(changed).collect()
}
