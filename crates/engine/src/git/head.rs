//! Where a run left HEAD, and whether someone else has moved it since.

use std::path::Path;

use git2::{Commit, Oid};
use jiff::Timestamp;
use unhalt_core::Checkout;
use unhalt_core::facts::HeadMove;

use super::survey::Survey;
use super::worktree::{Worktree, short};

/// How far back history is searched.
const MAX_COMMITS: usize = 1_000;

pub struct Left {
    /// HEAD when the run stopped, as well as that is known.
    pub commit: Option<Oid>,
    /// The branch that it stopped on, where only the reflog knows it.
    pub branch: Option<String>,
    pub moved: Option<HeadMove>,
}

pub fn left(worktree: &Worktree, checkout: &Checkout, survey: &Survey) -> Left {
    let head = worktree.head.and_then(|id| worktree.repo.find_commit(id).ok());
    let recorded = checkout.commit.as_deref().filter(|hash| !hash.is_empty());
    let commit = match recorded {
        Some(hash) => worktree.commit(hash).map(|commit| commit.id()),
        None if checkout.watches_head => inferred(worktree, checkout, survey.stopped),
        None => worktree.head,
    };
    let is_elsewhere = commit != worktree.head || recorded.is_some() && commit.is_none();
    let is_own = |head: &Commit| {
        checkout.own_commits.last().is_some_and(|hash| is_named(head.id(), hash))
            || is_made_by_a_cut_off_call(head, commit, survey)
            || only_adds_the_note(worktree, head, commit, survey)
    };
    let unrecorded = checkout.watches_head && checkout.branch.is_none();
    let branch = survey.stopped.filter(|_| unrecorded).and_then(|at| branch_at(worktree, at));
    if !is_elsewhere || head.as_ref().is_some_and(is_own) {
        return Left { commit: worktree.head, branch, moved: None };
    }
    let from = commit.map(short).or(recorded.map(|hash| hash.chars().take(12).collect()));
    Left {
        commit,
        branch,
        moved: Some(HeadMove { from, subject: head.as_ref().and_then(subject) }),
    }
}

/// Whether one of the run's own commits changed the file.
pub fn committed_by_run(worktree: &Worktree, checkout: &Checkout, path: &Path) -> bool {
    checkout.own_commits.iter().filter_map(|hash| worktree.commit(hash)).any(|commit| {
        worktree.file_in(Some(commit.id()), path)
            != worktree.file_in(commit.parent_id(0).ok(), path)
    })
}

/// A session records no HEAD at its end, but the reflog knows where HEAD was at that time.
fn inferred(worktree: &Worktree, checkout: &Checkout, stopped: Option<Timestamp>) -> Option<Oid> {
    let Some(stopped) = stopped else {
        let last_known = checkout.own_commits.last().or(checkout.start_commit.as_ref());
        return last_known.map_or(worktree.head, |hash| Some(worktree.commit(hash)?.id()));
    };
    from_reflog(worktree, stopped).or_else(|| {
        let head = worktree.head.and_then(|id| worktree.repo.find_commit(id).ok());
        let history = std::iter::successors(head, |commit| commit.parent(0).ok());
        let is_old = |commit: &Commit| commit.time().seconds() <= stopped.as_second();
        history.take(MAX_COMMITS).find(is_old).map(|commit| commit.id())
    })
}

fn from_reflog(worktree: &Worktree, stopped: Timestamp) -> Option<Oid> {
    match moves_since(worktree, stopped)?.last() {
        Some(first) => Some(first.from).filter(|id| !id.is_zero()),
        None => worktree.head,
    }
}

/// An entry of HEAD's reflog.
struct Move {
    from: Oid,
    message: String,
}

/// Newest first; `None` if there is no reflog.
fn moves_since(worktree: &Worktree, stopped: Timestamp) -> Option<Vec<Move>> {
    // libgit2 would make a log that is missing.
    let log = worktree.repo.path().join("logs/HEAD").metadata().ok()?;
    // One that has not been written since need not be parsed, however long it is.
    if crate::disk::stat_of(&log).modified <= stopped {
        return Some(Vec::new());
    }
    let reflog = worktree.repo.reflog("HEAD").ok().filter(|reflog| !reflog.is_empty())?;
    let later =
        reflog.iter().take_while(|entry| entry.committer().when().seconds() > stopped.as_second());
    let moves = later.map(|entry| Move {
        from: entry.id_old(),
        message: String::from_utf8_lossy(entry.message_bytes().unwrap_or_default()).into(),
    });
    Some(moves.collect())
}

/// The branch that the first switch after that time left.
fn branch_at(worktree: &Worktree, stopped: Timestamp) -> Option<String> {
    let left = |step: &Move| {
        let (branch, _) =
            step.message.strip_prefix("checkout: moving from ")?.split_once(" to ")?;
        Some(branch.to_owned())
    };
    let branch = moves_since(worktree, stopped)?.iter().rev().find_map(left)?;
    worktree.tip_of(&branch).map(|_| branch)
}

/// A `git commit` goes through even if its session is stopped while it runs.
fn is_made_by_a_cut_off_call(head: &Commit, left: Option<Oid>, survey: &Survey) -> bool {
    let Some(subject) = subject(head).filter(|_| head.parent_id(0).ok() == left) else {
        return false;
    };
    let mut inputs = survey.run.detail.in_flight.iter().map(|call| &call.input);
    inputs.any(|input| input.split_once("commit").is_some_and(|(_, rest)| rest.contains(&subject)))
}

/// A note cannot name the commit that holds it.
fn only_adds_the_note(
    worktree: &Worktree,
    head: &Commit,
    left: Option<Oid>,
    survey: &Survey,
) -> bool {
    let note = survey.map(&survey.run.summary.path);
    let compare = || {
        let note = note.strip_prefix(&worktree.top).ok()?;
        let before = worktree.repo.find_commit(left?).ok()?.tree().ok()?;
        let diff =
            worktree.repo.diff_tree_to_tree(Some(&before), Some(&head.tree().ok()?), None).ok()?;
        Some(diff.deltas().map(|delta| delta.new_file().path()).eq([Some(note)]))
    };
    compare().unwrap_or(false)
}

fn is_named(id: Oid, hash: &str) -> bool {
    !hash.is_empty() && id.to_string().starts_with(hash)
}

fn subject(commit: &Commit) -> Option<String> {
    let subject = commit.summary_bytes().filter(|bytes| !bytes.is_empty())?;
    Some(String::from_utf8_lossy(subject).into_owned())
}
