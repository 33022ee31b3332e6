//! Nothing is resumed twice: a launch holds an OS lock, and records who owns the run.
//!
//! The lock settles a race and ends with its process. The record shows the owner to readers, who
//! never touch the lock, and covers a harness that outlives unhalt.

use std::collections::HashSet;
use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use unhalt_core::facts::{Holder, Owner};
use unhalt_core::sign::RecordedPid;
use unhalt_core::source::At;
use unhalt_core::{Activity, Problem, Sign};

use crate::processes::Processes;
use crate::store::Store;
use crate::{Error, Machine, Result};

const DIR: &str = "owners";
/// Marks a harness from its first instant, until its pid is on record.
pub const LAUNCH_VARIABLE: &str = "UNHALT_LAUNCH";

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
        let names = machine.source().list(&dir).iter().map(|entry| entry.name().into()).collect();
        Self { dir, names }
    }

    pub fn owner(&self, id: &str, processes: &Processes) -> Option<Owner> {
        let name = (!self.names.is_empty())
            .then(|| record_name(id))
            .filter(|name| self.names.contains(name))?;
        recorded_owner(&self.dir.join(name), processes)
    }
}

/// This process's hold on one run.
pub struct Claim {
    /// Opened close-on-exec, so no child inherits the lock.
    _lock: File,
    record: PathBuf,
    processes: Processes,
}

impl Claim {
    /// `launch` is the value that the harness will get in [`LAUNCH_VARIABLE`].
    pub fn take(machine: &Machine, id: &str, launch: &str) -> Result<Self> {
        let record = Store::of_user(machine).open_dir(DIR)?.join(record_name(id));
        let path = record.with_extension("lock");
        let lock = File::options().create(true).append(true).open(&path).at(&path)?;
        let patience = Instant::now() + Duration::from_secs(2);
        loop {
            let locked = match lock.try_lock() {
                Err(TryLockError::Error(error)) => return Err(Problem::new(&path, error).into()),
                result => result.is_ok(),
            };
            let processes = Processes::new(&machine.env);
            match recorded_owner(&record, &processes) {
                None if locked => {
                    let claim = Self { _lock: lock, record, processes };
                    claim.write(
                        Sign::Variable { name: LAUNCH_VARIABLE.into(), value: launch.into() },
                        Activity::Busy,
                    )?;
                    return Ok(claim);
                }
                // The winner of a race has yet to write its record, or the last owner to let go.
                None if Instant::now() < patience => std::thread::sleep(Duration::from_millis(10)),
                owner => return Err(taken(id, owner)),
            }
        }
    }

    pub fn record_harness(&self, pid: u32, activity: Activity) -> Result<()> {
        let harness = self.processes.record(pid);
        harness.map_or(Ok(()), |harness| {
            self.write(Sign::Pid(RecordedPid { activity, ..harness }), activity)
        })
    }

    /// Not synced: no process outlives a power cut.
    fn write(&self, harness: Sign, activity: Activity) -> Result<()> {
        let own = self
            .processes
            .record(std::process::id())
            .map(|own| Sign::Pid(RecordedPid { activity, ..own }));
        let signs: Vec<Sign> = [harness].into_iter().chain(own).collect();
        let mut file =
            tempfile::NamedTempFile::new_in(self.record.with_file_name("")).at(&self.record)?;
        file.write_all(&serde_json::to_vec(&signs).at(&self.record)?).at(&self.record)?;
        file.persist(&self.record).at(&self.record)?;
        Ok(())
    }
}

impl Drop for Claim {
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
