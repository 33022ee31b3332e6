//! Holds what a run recorded against each worktree in which it worked.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use unhalt_core::facts::{ChildWorktree, Drift, EditState, EditedFile, RepoFacts};
use unhalt_core::{Call, Checkout, FileEdit, Run};

use super::worktree::Worktree;
use super::{edits, head, is_tracked, slashed, top_of};
use crate::project::{real_part, top_above};

/// Clocks of files and of records differ a little.
const CLOCK_SLACK: SignedDuration = SignedDuration::from_secs(2);

/// How long a command that was cut off may have gone on changing files.
const COMMAND_SLACK: SignedDuration = SignedDuration::from_secs(30);

/// The folder in which a run will go on. Its `git status` runs while the run is being read.
pub struct Site<'a> {
    dir: &'a Path,
    worktree: Option<Worktree>,
}

impl<'a> Site<'a> {
    pub fn open(dir: &'a Path) -> Self {
        Self { dir, worktree: top_of(dir).and_then(|top| Worktree::open(&top)) }
    }
}

/// Holds what a run recorded against the site.
pub fn drift(run: &Run, Site { dir, mut worktree }: Site) -> Drift {
    let survey = Survey::new(run, dir);
    let edited: Vec<PathBuf> = run.detail.edits.iter().map(|edit| survey.map(&edit.path)).collect();
    let cut_off = run.detail.children.iter().filter(|child| !child.state.is_over());
    let children: Vec<_> =
        cut_off.filter_map(|child| Some((child, survey.map(child.worktree.as_ref()?)))).collect();

    // Opening a worktree starts its `git status`, which runs while the rest is worked out.
    let mut tops: Vec<PathBuf> = survey.top.iter().cloned().collect();
    tops.extend(children.iter().map(|(_, top)| top.clone()));
    tops.extend(
        edited
            .iter()
            .filter(|path| survey.owns(path))
            .filter_map(|path| Some(top_above(path)?.to_owned())),
    );
    let mut worktrees = BTreeMap::new();
    for top in tops {
        worktrees.entry(top).or_insert_with_key(|top| {
            let opened = worktree.take_if(|opened| opened.top == *top);
            opened.or_else(|| Worktree::open(top)).map(|worktree| survey.visit(worktree))
        });
    }
    let at = |top: &Path| worktrees.get(top).and_then(Option::as_ref);

    let edits = run.detail.edits.iter().zip(&edited).map(|(edit, path)| EditedFile {
        path: survey.name(path),
        state: survey.state(edit, path, top_above(path).and_then(at)),
    });
    Drift {
        tracked: survey.is_own_file_tracked(),
        edits: edits.collect(),
        repo: survey.top.as_deref().and_then(at).map(Visited::facts),
        worktrees: children
            .into_iter()
            .map(|(child, path)| ChildWorktree {
                child: child.id.clone(),
                repo: at(&path).map(Visited::facts),
                path,
            })
            .collect(),
    }
}

/// A run, and the place where it is to go on.
pub struct Survey<'a> {
    pub run: &'a Run,
    /// The folder where it worked.
    from: PathBuf,
    /// The folder where it goes on, and the top of the worktree there.
    to: PathBuf,
    top: Option<PathBuf>,
    /// Whatever changed after this was not the run's doing. `None` in another checkout, whose
    /// times say nothing of the run.
    pub stopped: Option<Timestamp>,
}

/// A worktree in which the run worked.
pub struct Visited {
    pub worktree: Worktree,
    pub checkout: Checkout,
    pub left: head::Left,
}

impl Visited {
    fn facts(&self) -> RepoFacts {
        let branch = self.checkout.branch.as_deref();
        RepoFacts {
            has_run_branch: branch.and_then(|name| self.worktree.tip_of(name)).is_some(),
            left_branch: self.left.branch.clone(),
            moved: self.left.moved.clone(),
            ..self.worktree.facts()
        }
    }
}

impl<'a> Survey<'a> {
    fn new(run: &'a Run, dir: &Path) -> Self {
        let (from, mut to) = (real_part(&run.summary.dir), real_part(dir));
        let top = top_of(&to);
        // Another folder of the same worktree holds the same files.
        let same_checkout = from == to || from.is_dir() && top.is_some() && top_of(&from) == top;
        if same_checkout {
            to.clone_from(&from);
        }
        let in_command = run.detail.in_flight.iter().any(Call::is_uncertain);
        let slack = if in_command { COMMAND_SLACK } else { CLOCK_SLACK };
        let stopped = run.summary.updated_at.checked_add(slack).ok().filter(|_| same_checkout);
        Self { run, from, to, top, stopped }
    }

    /// Where a path that the run recorded lies now.
    pub fn map(&self, recorded: &Path) -> PathBuf {
        let path = self.from.join(recorded);
        let path = path
            .strip_prefix(&self.run.summary.dir)
            .map_or(path.clone(), |inner| self.from.join(inner));
        let moved = path.strip_prefix(&self.from).map_or(path.clone(), |inner| self.to.join(inner));
        real_part(&moved)
    }

    /// Whether the path is part of the work, and not a scratch file somewhere else.
    fn owns(&self, path: &Path) -> bool {
        let children = self.run.detail.children.iter().filter_map(|child| child.worktree.as_ref());
        let mut others = children.chain(&self.run.detail.worktrees);
        path.starts_with(self.top.as_ref().unwrap_or(&self.to))
            || others.any(|top| path.starts_with(self.map(top)))
    }

    /// Only its folder is mapped, since the file may be a tracked link that leads anywhere.
    fn is_own_file_tracked(&self) -> bool {
        let file = &self.run.summary.path;
        file.parent().zip(file.file_name()).is_some_and(|(folder, name)| {
            let folder = self.map(folder);
            self.owns(&folder) && is_tracked(&folder.join(name))
        })
    }

    fn name(&self, path: &Path) -> String {
        let in_worktree = self.top.as_ref().is_some_and(|top| path.starts_with(top));
        let mut bases =
            self.to.ancestors().enumerate().take_while(|(up, _)| *up == 0 || in_worktree);
        let relative = bases.find_map(|(up, base)| {
            Some(Path::new(&"../".repeat(up)).join(path.strip_prefix(base).ok()?))
        });
        slashed(relative.as_deref().unwrap_or(path))
    }

    fn visit(&self, worktree: Worktree) -> Visited {
        let top = &*worktree.top;
        let recorded = &self.run.detail.checkout;
        let checkout = if Some(top) == self.top.as_deref() {
            recorded.clone()
        } else {
            let mut children = self.run.detail.children.iter();
            let child = children
                .find(|child| child.worktree.as_ref().is_some_and(|at| self.map(at) == top));
            let branch = child.and_then(|child| child.branch.clone());
            Checkout { branch, commit: None, start_commit: None, ..recorded.clone() }
        };
        let left = head::left(&worktree, &checkout, self);
        Visited { worktree, checkout, left }
    }

    fn state(&self, edit: &FileEdit, path: &Path, visited: Option<&Visited>) -> EditState {
        // A sub-agent's worktree is removed once its work is merged. The check of those that were
        // cut off is made for the whole worktree.
        let tops = self.run.detail.children.iter().filter_map(|child| child.worktree.as_ref());
        if tops.map(|top| self.map(top)).any(|top| path.starts_with(&top) && !top.exists()) {
            return EditState::Unknown;
        }
        let state = edits::state(edit, path, self.stopped, visited);
        let is_proven = edit.whole.is_some()
            || edit.fragment.is_some()
            || self.run.detail.checkout.watches_head;
        let alarms = matches!(state, EditState::Missing | EditState::Changed);
        if alarms && !(is_proven && self.owns(path)) { EditState::Unknown } else { state }
    }
}
