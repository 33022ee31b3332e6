//! Keeps the store bounded.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};

use super::Store;
use super::batch::Batch;
use super::change::Change;
use super::packs::PACKS;
use super::records::Record;
use super::snapshot::Manifest;
use crate::Result;
use crate::disk::stat_of;

const MAX_AGE: SignedDuration = SignedDuration::from_hours(30 * 24);
/// Of snapshots and of changes, in each worktree.
const MAX_RECORDS: usize = 50;
const MAX_BYTES: u64 = 2 << 30;

/// A record, as far as retention cares.
struct Held {
    file: PathBuf,
    at: Timestamp,
    /// How many newer records of its kind its worktree has.
    newer: usize,
    /// It is the newest of its kind in a worktree that still exists.
    is_pinned: bool,
    /// `None` if it is unreadable, and so could need any pack.
    packs: Option<HashSet<u64>>,
}

impl Store {
    /// The work is safe by now, so a failure here fails no command: the next one tries again.
    pub(super) fn prune(&self) {
        let _ = self.prune_to(MAX_BYTES);
    }

    fn prune_to(&self, max_bytes: u64) -> Result<()> {
        let _lock = self.lock()?;
        let mut held = self.held::<Manifest>()?;
        held.extend(self.held::<Change>()?);
        held.sort_by_key(|record| (Reverse(record.is_pinned), Reverse(record.at)));

        let (mut needed, mut bytes, mut all_readable) = (HashSet::new(), 0, true);
        let mut expired = Batch::default();
        for record in held {
            let packs = record.packs.iter().flatten().filter(|pack| !needed.contains(*pack));
            let sizes = packs.filter_map(|pack| self.pack_path(*pack).metadata().ok());
            let more: u64 = sizes.map(|pack| pack.len()).sum();
            let is_recent =
                record.newer < MAX_RECORDS && self.now().duration_since(record.at) <= MAX_AGE;
            if record.is_pinned || is_recent && bytes + more <= max_bytes {
                bytes += more;
                all_readable &= record.packs.is_some();
                needed.extend(record.packs.into_iter().flatten());
            } else {
                expired.remove(&record.file);
            }
        }
        // The records go first, so that no crash leaves one without its content.
        expired.commit()?;
        let mut unused = Batch::default();
        for pack in self.numbers(PACKS, "")? {
            if all_readable && !needed.contains(&pack) {
                unused.remove(&self.pack_path(pack));
            }
        }
        unused.commit()
    }

    fn held<R: Record>(&self) -> Result<Vec<Held>> {
        let mut counts = HashMap::<PathBuf, usize>::new();
        let describe = |(number, record): (u64, Result<R>)| {
            let file = self.record_path::<R>(number);
            let Ok(record) = record else {
                let at = file.metadata().map(|file| stat_of(&file).modified).unwrap_or_default();
                return Held { file, at, newer: 0, is_pinned: false, packs: None };
            };
            let (at, worktree) = record.made();
            let count = counts.entry(worktree.to_owned()).or_default();
            let newer = std::mem::replace(count, *count + 1);
            let is_pinned = newer == 0 && self.absolute(worktree).is_dir();
            let packs = Some(record.versions().map(|version| version.blob.pack).collect());
            Held { file, at, newer, is_pinned, packs }
        };
        Ok(self.records()?.map(describe).collect())
    }
}

#[cfg(test)]
mod tests {
    use unhalt_core::{Edit, Environment};

    use super::*;
    use crate::Machine;

    #[test]
    fn the_oldest_records_go_when_the_store_is_too_large_but_never_the_newest() {
        let home = tempfile::tempdir().unwrap();
        let env = Environment { home: home.path().into(), ..Environment::default() };
        let mut machine = Machine::new(env, Vec::new()).unwrap();
        machine.cwd = home.path().into();
        let store = Store::of_user(&machine);
        for name in ["a", "b", "c"] {
            let edit = Edit::Write { path: name.into(), was: None, text: name.repeat(100) };
            store.apply("test", &[edit]).unwrap();
        }
        for (max_bytes, left) in [(300, &[3, 2, 1][..]), (250, &[3, 2]), (0, &[3])] {
            store.prune_to(max_bytes).unwrap();
            assert_eq!(store.numbers(Change::FOLDER, ".json").unwrap(), left);
            assert_eq!(store.numbers(PACKS, "").unwrap(), left);
        }
    }
}
