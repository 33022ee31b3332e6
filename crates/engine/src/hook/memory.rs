//! What hooks remember from one call to the next, so that nothing is said twice.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use unhalt_core::setup::HookCall;

use crate::catalog::Found;
use crate::store::Store;
use crate::{Machine, Result};

const DOCUMENT: &str = "hooks";
/// Longer than any break stays news.
const REMEMBERED: SignedDuration = SignedDuration::from_hours(60 * 24);
/// Longer than any hook runs.
const TELLING_REMEMBERED: SignedDuration = SignedDuration::from_mins(1);
/// A hook that is set up twice runs twice for one event: side by side, or this soon after itself.
const TWIN_DELAY: SignedDuration = SignedDuration::from_secs(2);

type Times = BTreeMap<String, Timestamp>;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Document {
    /// For each session that a new one was told of, its `updated_at` then.
    announced: Times,
    /// The sessions, by native id, in which something has failed since their last prompt.
    failed: Times,
    /// The launches whose own session has started.
    launches: Times,
    /// The events that a hook has just answered.
    told: Times,
}

/// The memory, as one call of a hook sees it.
pub struct Memory<'a> {
    machine: &'a Machine,
    call: &'a HookCall,
    called_at: Timestamp,
}

impl<'a> Memory<'a> {
    pub fn open(machine: &'a Machine, call: &'a HookCall) -> Self {
        Self { machine, call, called_at: machine.now() }
    }

    pub fn announced(&self) -> Result<Times> {
        Ok(self.read()?.announced)
    }

    /// Takes the word for this event, unless a twin of this hook has. `breaks` are what it will name.
    pub fn is_first_to_tell(&self, breaks: &[&Found]) -> bool {
        let told = self.update(|document| {
            let is_twins = |at: &Timestamp| self.called_at.duration_since(*at) < TWIN_DELAY;
            if document.told.get(&self.event()).is_some_and(is_twins) {
                return false;
            }
            document.told.insert(self.event(), self.machine.now());
            let sessions = breaks.iter().filter(|run| run.is_session());
            document.announced.extend(sessions.map(|run| (run.id.clone(), run.summary.updated_at)));
            true
        });
        // Without a store to write to, twice is better than never.
        told.unwrap_or(true)
    }

    /// Whether this is the start that a launch made, for which its brief has taken the word.
    pub fn is_first_start_of(&self, launch: &str) -> Result<bool> {
        self.update(|document| {
            let is_first = document.launches.insert(launch.into(), self.machine.now()).is_none();
            document.told.extend(is_first.then(|| (self.event(), self.machine.now())));
            is_first
        })
    }

    pub fn note_failure(&self) -> Result<()> {
        self.update(|document| {
            document.failed.insert(self.call.session.clone(), self.machine.now());
        })
    }

    /// Whether something has failed in this session since this was last asked.
    pub fn take_failure(&self) -> Result<bool> {
        let session = &self.call.session;
        Ok(self.read()?.failed.contains_key(session)
            && self.update(|document| document.failed.remove(session).is_some())?)
    }

    fn event(&self) -> String {
        format!("{:?} {}", self.call.moment, self.call.session)
    }

    fn read(&self) -> Result<Document> {
        Store::of_user(self.machine).read(DOCUMENT)
    }

    fn update<T: Default>(&self, change: impl FnOnce(&mut Document) -> T) -> Result<T> {
        let mut answer = T::default();
        Store::of_user(self.machine).update(DOCUMENT, |document: &mut Document| {
            let age = |at: &Timestamp| self.called_at.duration_since(*at).abs();
            for times in [&mut document.announced, &mut document.failed, &mut document.launches] {
                times.retain(|_, at| age(at) < REMEMBERED);
            }
            document.told.retain(|_, at| age(at) < TELLING_REMEMBERED);
            answer = change(document);
        })?;
        Ok(answer)
    }
}
