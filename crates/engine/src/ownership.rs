//! Nothing is resumed twice: a launch holds an OS lock, and records who owns the run.
//!
//! The lock settles a race and ends with its process. The record shows the owner to readers, who
//! never touch the lock, and covers a harness that outlives unhalt.

use std::collections::{BTreeSet, HashSet};
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use unhalt_core::facts::{Holder, Owner};
use unhalt_core::sign::RecordedPid;
use unhalt_core::{Activity, Problem, Sign};

use crate::processes::Processes;
use crate::store::{Store, attempt};
use crate::{Error, Machine, Result, platform};

const DIR: &str = "owners";
/// Marks a harness from its first instant, until its pid is on record.
pub const LAUNCH_VARIABLE: &str = "UNHALT_LAUNCH";
/// For the winner of a race to write its record, or for the last owner to let go.
const PATIENCE: Duration = Duration::from_secs(2);

fn record_name(id: &str) -> String {
    format!("{}.json", &blake3::hash(id.as_bytes()).to_hex()[..24])
}

fn recorded_owner(record: &Path, processes: &Processes) -> Option<Owner> {
    let mut signs: Vec<Sign> = serde_json::from_slice(&fs::read(record).ok()?).ok()?;
    if signs.iter().any(|sign| matches!(sign, Sign::Pid(own) if own.pid == std::process::id())) {
        signs.clear();
    }
    match processes.owner(&signs, record) {
        Owner::Alive(holder) => Some(Owner::Alive(Holder { resumed: true, ..holder })),
        Owner::Caller => Some(Owner::Caller),
        _ => None,
    }
}

/// The runs that some `resume` has claimed.
pub struct Claims {
    dir: PathBuf,
    names: HashSet<String>,
}

impl Claims {
    pub fn read(machine: &Machine) -> Self {
        let dir = Store::of_user(machine).dir().join(DIR);
        let entries = machine.source().list(&dir);
        let names = entries.iter().map(|entry| entry.name()).filter(|name| name.ends_with(".json"));
        Self { names: names.map(String::from).collect(), dir }
    }

    pub fn owner(&self, id: &str, processes: &Processes) -> Option<Owner> {
        let name = (!self.names.is_empty())
            .then(|| record_name(id))
            .filter(|name| self.names.contains(name))?;
        recorded_owner(&self.dir.join(name), processes)
    }
}

/// This process's hold on one piece of work: a run, and the others that describe it too.
pub struct Claim<'m> {
    machine: &'m Machine,
    holds: Vec<Hold>,
    /// What shows the harness.
    harness: Sign,
    activity: Activity,
}

struct Hold {
    /// Opened close-on-exec, so no child inherits the lock.
    _lock: File,
    record: PathBuf,
}

impl<'m> Claim<'m> {
    /// `launch` is the value that the harness will get in [`LAUNCH_VARIABLE`]. The ids are taken
    /// in order, so of two claims that overlap, one succeeds.
    pub fn take(machine: &'m Machine, ids: BTreeSet<&String>, launch: &str) -> Result<Self> {
        let harness = Sign::Variable { name: LAUNCH_VARIABLE.into(), value: launch.into() };
        let mut claim = Self { machine, holds: Vec::new(), harness, activity: Activity::Busy };
        ids.into_iter().try_for_each(|id| claim.extend_to(id))?;
        Ok(claim)
    }

    pub fn extend_to(&mut self, id: &str) -> Result<()> {
        let record = Store::of_user(self.machine).open_dir(DIR)?.join(record_name(id));
        let path = record.with_extension("lock");
        let lock = attempt(&path, || File::options().create(true).append(true).open(&path))?;
        let deadline = Instant::now() + PATIENCE;
        loop {
            let locked = match lock.try_lock() {
                Err(TryLockError::Error(error)) => return Err(Problem::new(&path, error).into()),
                result => result.is_ok(),
            };
            match recorded_owner(&record, &Processes::new(&self.machine.env)) {
                None if locked => break,
                None if Instant::now() < deadline => std::thread::sleep(Duration::from_millis(10)),
                owner => return Err(taken(id, owner)),
            }
        }
        self.write(&record)?;
        self.holds.push(Hold { _lock: lock, record });
        Ok(())
    }

    /// From now on its variable shows nothing: what the harness starts inherits that.
    pub fn record_harness(&mut self, pid: u32, activity: Activity) -> Result<()> {
        let Some(harness) = Processes::new(&self.machine.env).record(pid) else { return Ok(()) };
        (self.harness, self.activity) = (Sign::Pid(RecordedPid { activity, ..harness }), activity);
        self.holds.iter().try_for_each(|hold| self.write(&hold.record))
    }

    /// Not synced: no process outlives a power cut.
    fn write(&self, record: &Path) -> Result<()> {
        let own = Processes::new(&self.machine.env).record(std::process::id());
        let own = own.map(|own| Sign::Pid(RecordedPid { activity: self.activity, ..own }));
        let signs: Vec<Sign> = [self.harness.clone()].into_iter().chain(own).collect();
        attempt(record, || platform::replace_private_file(record, &serde_json::to_vec(&signs)?))
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        // A record that stays names only dead processes, and so claims nothing.
        let _ = fs::remove_file(&self.record);
    }
}

fn taken(id: &str, owner: Option<Owner>) -> Error {
    let holder = match owner {
        Some(Owner::Alive(Holder { pid: Some(pid), .. })) => format!("process {pid}"),
        Some(Owner::Caller) => "the session that this command runs in".into(),
        _ => "another `unhalt resume`".into(),
    };
    Error::needs_person(format!("{id} has been resumed already, in {holder}."))
        .hint("Go on there, or wait for its end.")
}
