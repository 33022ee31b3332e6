//! Who was behind unhalt's own writes to state files.
//!
//! A fresh change to a file that names no process raises `owner_unknown`, since an agent may be at
//! work on it. That is a false alarm where no agent made the change, or where the asking one did.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use unhalt_core::facts::Owner;
use unhalt_core::judge::RECENT;

use crate::catalog::{Found, unmarked};
use crate::project::real;
use crate::store::Store;
use crate::{Machine, Project, Result};

const FILE: &str = "own-writes";

/// What a write shows of its caller.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// It records work. Whoever does that may be an agent, also one that unhalt does not know.
    Work,
    /// It makes the file ready for whoever goes on.
    Preparation,
}

#[derive(Serialize, Deserialize)]
struct Write {
    /// The file's time after it. Any later change ends what this record says.
    modified: Timestamp,
    /// The native id of the session that made it; `None` if no agent did.
    session: Option<String>,
}

/// By the files' real paths.
type Writes = BTreeMap<String, Write>;
/// When each file last changed.
type Times = BTreeMap<PathBuf, Timestamp>;

/// Calls `write`, which may change the state file at `path`, and notes who that was for.
pub fn noting(
    machine: &Machine,
    path: &Path,
    purpose: Purpose,
    write: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let times = || {
        let modified = machine.source().stat(path).map(|stat| stat.modified);
        Times::from_iter(modified.map(|modified| (path.to_owned(), modified)))
    };
    noting_changes(machine, times, purpose, write)
}

/// Calls `put_back`, which may bring back any of the project's state files, and notes the same.
pub fn noting_any<T>(
    machine: &Machine,
    project: &Project,
    put_back: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let times = || {
        let formats = machine.formats.iter().filter(|format| !format.is_harness());
        let runs = formats.flat_map(|format| unmarked(machine, project, &format.info.name));
        runs.map(|run| (run.path, run.updated_at)).collect()
    };
    noting_changes(machine, times, Purpose::Preparation, put_back)
}

fn noting_changes<T>(
    machine: &Machine,
    times: impl Fn() -> Times,
    purpose: Purpose,
    write: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let is_old = |time| machine.now().duration_since(time) >= RECENT;
    let before = times();
    let result = write()?;
    let session = machine.calling_session().map(String::from);
    // A person's write must not cover up that an agent has just changed the file.
    let is_by_no_agent = |path: &PathBuf| {
        purpose == Purpose::Preparation
            && machine.calling_harness().is_none()
            && before.get(path).is_none_or(|&at| is_old(at) || is_explained(machine, path, at))
    };
    for (path, modified) in times() {
        if before.get(&path) != Some(&modified) && (session.is_some() || is_by_no_agent(&path)) {
            // The file is written, and without the record it only gets a needless review.
            let _ = Store::of_user(machine).update(FILE, |writes: &mut Writes| {
                writes.retain(|_, write| !is_old(write.modified));
                writes.insert(key(&path), Write { modified, session: session.clone() });
            });
        }
    }
    Ok(result)
}

/// The run's owner, which is known to be gone if its last change shows no other agent at work.
pub(crate) fn owner(machine: &Machine, Found { summary, owner, .. }: &Found) -> Owner {
    match owner {
        Owner::Untold if is_explained(machine, &summary.path, summary.updated_at) => Owner::Gone,
        owner => owner.clone(),
    }
}

fn is_explained(machine: &Machine, path: &Path, modified: Timestamp) -> bool {
    let writes: Writes = Store::of_user(machine).read(FILE).unwrap_or_default();
    writes.get(&key(path)).is_some_and(|write| {
        write.modified == modified
            && (write.session.is_none() || write.session.as_deref() == machine.calling_session())
    })
}

fn key(path: &Path) -> String {
    real(path).to_string_lossy().into()
}
