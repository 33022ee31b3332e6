//! What a resume writes: a snapshot, the run's own changed files, and private files for the harness.

use std::collections::HashSet;
use std::io::Write;
use std::path::Path;

use jiff::{SignedDuration, Timestamp};
use tempfile::NamedTempFile;
use unhalt_core::{Delivery, Launch};

use super::{Attendant, Event, Plan};
use crate::examine::Examined;
use crate::store::{Store, attempt};
use crate::{Machine, Project, Result};

pub const BRIEFS_DIR: &str = "briefs";
/// A brief is read within minutes, so an older one was left by an unhalt that was killed.
const BRIEF_RETENTION: SignedDuration = SignedDuration::from_hours(24);

pub fn apply_edits(machine: &Machine, examined: &Examined, plan: &Plan) -> Result<()> {
    if !plan.edits.is_empty() {
        Store::of(machine, &Project::around(&examined.dir)).apply("resume", &plan.edits)?;
    }
    Ok(())
}

pub fn keep_uncommitted_work(
    machine: &Machine,
    examined: &Examined,
    attendant: &dyn Attendant,
) -> Result<()> {
    let detail = &examined.run.detail;
    let project = Project::around(&examined.dir);
    let others = detail
        .worktrees
        .iter()
        .chain(detail.children.iter().filter_map(|child| child.worktree.as_ref()));
    // A path from a file counts only if git knows it as a worktree of this repository.
    let others = others
        .map(|dir| crate::project::real(&examined.dir.join(dir)))
        .filter(|dir| dir.is_dir() && project.worktrees.contains(dir));
    let mut seen = HashSet::new();
    for worktree in
        [project.root.clone()].into_iter().chain(others).filter(|dir| seen.insert(dir.clone()))
    {
        let reason = format!("before resuming {}", examined.found.id);
        let keep = || Store::of(machine, &project).snapshot(&worktree, &reason);
        if let Some(snapshot) = attendant.waits_for("Keeping the uncommitted work", keep)? {
            attendant.tell(Event::Notice(&format!("Kept the uncommitted work: {snapshot}")));
        }
    }
    Ok(())
}

/// The files that a launch names. They go when they are dropped.
pub fn write_private(
    machine: &Machine,
    launch: &Launch,
    brief_file: &Path,
    brief: &str,
) -> Result<Vec<NamedTempFile>> {
    remove_older(machine, brief_file.with_file_name(""), BRIEF_RETENTION);
    let has_brief = matches!(launch.brief, Delivery::File | Delivery::Typed(_));
    let files = launch.files.iter().map(|(path, text)| (path.as_path(), text.as_str()));
    let files = files.chain(has_brief.then_some((brief_file, brief)));
    files.map(|(path, text)| private_file(machine, path, text)).collect()
}

fn private_file(machine: &Machine, path: &Path, text: &str) -> Result<NamedTempFile> {
    let dir = Store::of_user(machine).open_dir(BRIEFS_DIR)?;
    let name = path.file_name().unwrap_or_default();
    let mut file =
        attempt(path, || tempfile::Builder::new().prefix(name).rand_bytes(0).tempfile_in(dir))?;
    attempt(path, || file.write_all(text.as_bytes()))?;
    Ok(file)
}

/// Removes a folder's old files. One that stays is tried again next time.
pub fn remove_older(machine: &Machine, dir: impl AsRef<Path>, age: SignedDuration) {
    let source = machine.source();
    for entry in source.list(dir.as_ref()) {
        let modified = source.stat(&entry.path).map(|file| file.modified);
        if modified.is_some_and(|at| Timestamp::now().duration_since(at) > age) {
            let _ = std::fs::remove_file(entry.path);
        }
    }
}
