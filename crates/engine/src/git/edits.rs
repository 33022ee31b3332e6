//! What has become of one edit.
//!
//! Content proves that an edit is there. A file that differs raises an alarm only if it was also
//! written after the run stopped: before that, a formatter or a shell command was the run's own.

use std::collections::HashSet;
use std::io::Read;
use std::path::Path;

use git2::Oid;
use jiff::Timestamp;
use unhalt_core::FileEdit;
use unhalt_core::facts::EditState;
use unhalt_core::text::normalize;

use super::head;
use super::survey::Visited;
use crate::disk::stat_of;
use crate::platform;

/// A larger file is not compared.
const MAX_BYTES: u64 = 8 << 20;

pub fn state(
    edit: &FileEdit,
    path: &Path,
    stopped: Option<Timestamp>,
    visited: Option<&Visited>,
) -> EditState {
    if path.metadata().is_ok_and(|file| !file.is_file() || file.len() > MAX_BYTES) {
        return EditState::Unknown;
    }
    let text = read(path);
    if text.is_none() && path.exists() {
        return EditState::Unknown;
    }
    // A file that is gone leaves its time on the folder that held it.
    let written = path.ancestors().find_map(|part| part.metadata().ok());
    let is_as_left = written.zip(stopped).is_some_and(|(file, at)| stat_of(&file).modified <= at);
    let tracked = visited.and_then(|visited| InGit::new(visited, path, text.as_deref()));
    let is_committed = tracked.as_ref().is_some_and(|file| file.is_clean);
    let kept = if is_committed { EditState::Committed } else { EditState::Present };
    // A clean file that is not there lies outside a sparse checkout.
    let text = text.or_else(|| tracked.as_ref().filter(|file| file.is_clean)?.text_in_head());

    // A file that is still there was not removed after all.
    let has_text = edit.whole.is_some() || edit.fragment.is_some();
    let edit = &FileEdit { deleted: edit.deleted && !(has_text && text.is_some()), ..edit.clone() };

    match holds(edit, text.as_deref()) {
        Some(true)
            if !is_as_left
                && tracked.as_ref().is_some_and(|file| file.has_more(edit, text.as_deref())) =>
        {
            EditState::Changed
        }
        Some(true) => kept,
        _ if is_as_left && (edit.deleted || text.is_none()) => EditState::Unknown,
        None if is_as_left && is_committed => EditState::Unknown,
        _ if is_as_left => kept,
        _ => match &tracked {
            Some(file) => file.state_after_a_change(edit, text.as_deref()),
            None => lost_or_changed(edit, text.as_deref(), ""),
        },
    }
}

/// Whether a text, or with `None` no file, is what the edit left; `None` if too little is recorded.
fn holds(edit: &FileEdit, text: Option<&str>) -> Option<bool> {
    let Some(text) = text.filter(|_| !edit.deleted) else {
        return Some(edit.deleted == text.is_none());
    };
    match (&edit.whole, &edit.fragment) {
        (Some(whole), _) => Some(normalize(whole).trim() == text.trim()),
        (None, Some(fragment)) => Some(squeezed(text).contains(&squeezed(fragment))),
        (None, None) => None,
    }
}

/// Tells an edit that was built upon from one that was thrown away, by the lines that it added.
fn lost_or_changed(edit: &FileEdit, text: Option<&str>, before: &str) -> EditState {
    let Some(text) = text.filter(|_| !edit.deleted) else { return EditState::Missing };
    let Some(written) = edit.fragment.as_ref().or(edit.whole.as_ref()) else {
        return EditState::Unknown;
    };
    let (old, now) = (telling_lines(before), telling_lines(text));
    let survives = telling_lines(written).difference(&old).any(|line| now.contains(line));
    if survives { EditState::Changed } else { EditState::Missing }
}

/// A file in a worktree, whether or not git tracks it.
struct InGit<'a> {
    visited: &'a Visited,
    path: &'a Path,
    /// HEAD has it, as it is now; or has not, and it is gone.
    is_clean: bool,
}

impl<'a> InGit<'a> {
    fn new(visited: &'a Visited, path: &'a Path, text: Option<&str>) -> Option<Self> {
        let worktree = &visited.worktree;
        let path = path.strip_prefix(&worktree.top).ok()?;
        let mut file = Self { visited, path, is_clean: false };
        let in_head = worktree.file_in(worktree.head, path).is_some();
        file.is_clean = match worktree.dirty() {
            Some(dirty) => !dirty.contains_key(path) && (in_head || text.is_none()),
            None => file.text_in_head().as_deref() == text,
        };
        Some(file)
    }

    fn state_after_a_change(&self, edit: &FileEdit, text: Option<&str>) -> EditState {
        let Visited { worktree, checkout, left } = self.visited;
        let is_in = |commit| holds(edit, self.text_in(commit).as_deref()) == Some(true);
        let object_in = |commit| worktree.file_in(commit, self.path);
        let as_before = self.is_clean && object_in(worktree.head) == object_in(left.commit);
        let run_branch = checkout.branch.as_deref().and_then(|name| worktree.tip_of(name));
        let by_run = || head::committed_by_run(worktree, checkout, self.path);
        if self.is_clean && run_branch.is_some() && run_branch != worktree.head && is_in(run_branch)
        {
            EditState::Committed
        } else if as_before {
            if by_run() { EditState::Committed } else { EditState::Missing }
        } else if text.is_some() && holds(edit, text).is_none() {
            EditState::Unknown
        } else if !self.is_clean && (text.is_some() || is_in(worktree.head)) {
            EditState::Changed
        } else {
            let first = checkout.own_commits.first().and_then(|hash| worktree.commit(hash));
            let start = first.map_or(left.commit, |commit| commit.parent_id(0).ok());
            lost_or_changed(edit, text, &self.text_in(start).unwrap_or_default())
        }
    }

    /// Whether the file holds more than the run's changes make of the text that it started from.
    fn has_more(&self, edit: &FileEdit, text: Option<&str>) -> bool {
        let Some(text) = text.filter(|_| !edit.replacements.is_empty()) else {
            return false;
        };
        let Visited { worktree, checkout, left } = self.visited;
        let start = checkout.start_commit.as_ref().and_then(|hash| worktree.commit(hash));
        let at_stop = self.text_in(left.commit);
        let bases = [self.text_in(start.map(|commit| commit.id())), at_stop.clone()];
        let replays: Vec<String> =
            bases.iter().flatten().filter_map(|base| edit.replay(base)).collect();
        !replays.is_empty()
            && replays.iter().chain(&at_stop).all(|own| squeezed(own) != squeezed(text))
    }

    fn text_in_head(&self) -> Option<String> {
        self.text_in(self.visited.worktree.head)
    }

    fn text_in(&self, commit: Option<Oid>) -> Option<String> {
        let worktree = &self.visited.worktree;
        let blob = worktree.repo.find_blob(worktree.file_in(commit, self.path)?).ok()?;
        Some(normalize(&String::from_utf8_lossy(blob.content())))
    }
}

fn read(path: &Path) -> Option<String> {
    let mut bytes = Vec::new();
    platform::open_without_blocking(path).ok()?.take(MAX_BYTES).read_to_end(&mut bytes).ok()?;
    Some(normalize(&String::from_utf8_lossy(&bytes)))
}

/// Without white space, which formatters and forgiving edit tools change.
fn squeezed(text: &str) -> String {
    text.trim_start_matches('\u{feff}').split_whitespace().collect()
}

/// A lone bracket could come from anywhere.
fn telling_lines(text: &str) -> HashSet<String> {
    text.lines().filter(|line| line.contains(char::is_alphanumeric)).map(squeezed).collect()
}
