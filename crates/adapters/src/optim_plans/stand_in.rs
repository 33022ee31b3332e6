//! Read-only stand-ins for the controller's `status` and `previous-run`.
//!
//! Each gives the text for standard output, or the message for standard error.

use std::path::{Path, PathBuf};

use memchr::memmem;
use serde_json::json;
use unhalt_core::jsonl::Backward;
use unhalt_core::{Context, Problem, Source};

use super::controller::Controller;
use super::event::Event;
use super::files::{Files, LOG, git_dir_of};
use super::log::Log;
use super::{json, output};

/// `repo` is absolute, and is printed as it is spelt.
pub fn status(cx: &Context, repo: &Path) -> Result<String, String> {
    let (top, git_dir) = worktree_around(cx.source, repo)?;
    let files = Files { source: cx.source, git_dir: &git_dir };
    let (repo, pointer) = [repo, &top]
        .into_iter()
        .map(|folder| (folder, files.pointer_of(folder)))
        .find(|(_, pointer)| cx.source.exists(pointer))
        .ok_or("no active optim-plans run for this worktree")?;
    let id = files.pointed_at(&pointer).map_err(message)?;
    let run_dir = files.run_dir(&id);
    files.run_file(&run_dir).map_err(message)?;
    let log = Log::read(cx.source, &run_dir.join(LOG)).map_err(message)?;
    match log.fault {
        Some(fault) => Err(fault),
        None => Ok(json::pretty(output::status(&id, &log, &Controller::printed(cx.env, repo)))),
    }
}

pub fn previous_run(cx: &Context, repo: &Path) -> Result<String, String> {
    let (_, git_dir) = worktree_around(cx.source, repo)?;
    let files = Files { source: cx.source, git_dir: &git_dir };
    // The logs' tails put the runs in order, so only the winner is read whole.
    let ranked = |dir: PathBuf| {
        let closed_at = preserved_at(cx.source, &dir.join(LOG))?;
        let run_file = files.run_file(&dir).ok()?;
        Some(((closed_at, run_file["run_id"].as_str()?.to_owned()), dir, run_file))
    };
    let mut runs: Vec<_> = files.run_dirs().into_iter().filter_map(ranked).collect();
    runs.sort_by(|(one, ..), (other, ..)| other.cmp(one));
    let candidate = runs.iter().find_map(|(_, dir, run_file)| {
        output::candidate(run_file, &Log::read(cx.source, &dir.join(LOG)).ok()?)
    });
    Ok(json::pretty(json!({"candidate": candidate})))
}

/// When the run was closed with its work preserved, as the log spells that time.
fn preserved_at(source: &dyn Source, log: &Path) -> Option<String> {
    let file = source.open(log).ok()?;
    let closing = memmem::Finder::new("run_finished");
    let mut lines = Backward::new(&*file);
    while let Some(line) = lines.next_line().ok()? {
        let event = closing.find(line.bytes).and_then(|_| Event::of(line.parse()?));
        if let Some(event) = event.filter(Event::preserves_run) {
            return Some(event.time.as_str().unwrap_or_default().into());
        }
    }
    None
}

/// The top of the worktree that holds a folder, and its git common folder.
fn worktree_around(source: &dyn Source, folder: &Path) -> Result<(PathBuf, PathBuf), String> {
    if !source.exists(folder) {
        return Err(format!("{} does not exist; give --repo a worktree", folder.display()));
    }
    let real = source.real_path(folder);
    real.ancestors().find_map(|top| Some((top.to_owned(), git_dir_of(source, top)?))).ok_or_else(
        || format!("{} is in no git repository; give --repo a worktree", folder.display()),
    )
}

/// The controller's own messages name their file already.
fn message(problem: Problem) -> String {
    if problem.message.starts_with("Invalid JSON") { problem.message } else { problem.to_string() }
}
