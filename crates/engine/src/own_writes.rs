//! Who was behind unhalt's own writes to state files.
//!
//! A fresh change to a file that names no process raises `owner_unknown`, since an agent may be at
//! work on it. That is a false alarm where no agent made the change, or where the asking one did.

use std::collections::BTreeMap;
use std::path::Path;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use unhalt_core::facts::Owner;
use unhalt_core::judge::RECENT;

use crate::catalog::Found;
use crate::project::real;
use crate::store::Store;
use crate::{Machine, Result};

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

/// Calls `write`, which may change the state file at `path`, and notes who that was for.
pub fn noting(
    machine: &Machine,
    path: &Path,
    purpose: Purpose,
    write: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let modified = || machine.source().stat(path).map(|stat| stat.modified);
    let is_old = |time| machine.now().duration_since(time) >= RECENT;
    let before = modified();
    let session = machine.calling_session().map(String::from);
    // A person's write must not cover up that an agent has just changed the file.
    let is_by_no_agent = purpose == Purpose::Preparation
        && machine.calling_harness().is_none()
        && before.is_none_or(|before| is_old(before) || is_explained(machine, path, before));
    write()?;
    let after = modified().filter(|after| Some(*after) != before);
    if let Some(modified) = after.filter(|_| session.is_some() || is_by_no_agent) {
        // The file is written, and without the record it only gets a needless review.
        let _ = Store::of_user(machine).update(FILE, |writes: &mut Writes| {
            writes.retain(|_, write| !is_old(write.modified));
            writes.insert(key(path), Write { modified, session });
        });
    }
    Ok(())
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
