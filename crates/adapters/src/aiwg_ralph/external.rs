//! What only the registries know of an external loop: its supervisor, and that it was aborted.

use std::path::Path;

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;
use unhalt_core::sign::RecordedPid;
use unhalt_core::{Activity, Checkout, Sign, Source};

use super::keys::{HISTORY, Key, LOOP_ID, STARTED, STATUS, TASK, UPDATED};
use super::state::{Loop, read_json};

pub const FOLDER: &str = ".aiwg/ralph-external";
pub const REGISTRY: &str = ".aiwg/ralph-external/registry.json";
pub const LAUNCHER_REGISTRY: &str = ".aiwg/ralph-external/launcher-registry.json";

/// A supervisor writes its first state well within this time of its launch.
const START_UP: SignedDuration = SignedDuration::from_secs(30);

/// The id inside a state file, which every copy of that state shares.
pub fn uuid(source: &dyn Source, path: &Path) -> Option<String> {
    LOOP_ID.text(&read_json(source, path).ok()?)
}

/// A loop's entries in the two registries; null where it has none.
pub struct Entries {
    registered: Value,
    launched: Value,
}

impl Entries {
    pub fn of(source: &dyn Source, state: &Loop) -> Self {
        let read = |name| read_json(source, &state.place.dir().join(name)).unwrap_or_default();
        let (registry, launcher) = (read(REGISTRY), read(LAUNCHER_REGISTRY));
        let mut registered = registry["active_loops"].as_array().into_iter().flatten();
        let registered = registered.find(|entry| entry["loop_id"] == *state.place.id);
        // The launcher has an id of its own for the loop, so the objective and the time must tell.
        let launched = launcher["loops"].as_object().into_iter().flat_map(|loops| loops.values());
        let launched = launched
            .filter(|entry| TASK.text(entry).as_ref() == Some(&state.task))
            .filter_map(|entry| {
                let gap = STARTED.time(entry)?.duration_until(STARTED.time(&state.fields)?).abs();
                (gap < START_UP).then_some((gap, entry))
            })
            .min_by_key(|(gap, _)| *gap);
        Self {
            registered: registered.cloned().unwrap_or_default(),
            launched: launched.map(|(_, entry)| entry.clone()).unwrap_or_default(),
        }
    }

    /// Its other statuses are stale, or say only that the process is gone.
    pub fn say_aborted(&self) -> bool {
        STATUS.value(&self.launched) == "aborted"
    }

    pub fn supervisor(&self) -> Vec<Sign> {
        let sign = |entry: &Value| {
            Some(Sign::Pid(RecordedPid {
                pid: Key(&["pid"]).number(entry)?.try_into().ok()?,
                recorded_at: latest_time(entry),
                command_has: Some("ralph-external/index.mjs".into()),
                activity: Activity::Busy,
                ..RecordedPid::default()
            }))
        };
        let signs: Vec<Sign> =
            [&self.launched, &self.registered].into_iter().filter_map(sign).collect();
        if signs.is_empty() { vec![Sign::Untold] } else { signs }
    }
}

/// A resume gives an entry a new pid and moves only its time of update.
fn latest_time(entry: &Value) -> Option<Timestamp> {
    STARTED.time(entry).max(UPDATED.time(entry))
}

/// The checkout after the last whole iteration.
pub fn checkout(state: &Loop) -> Checkout {
    let history = HISTORY.value(&state.fields).as_array();
    let git = history
        .and_then(|items| items.last())
        .map_or(&Value::Null, |item| &item["postSnapshot"]["git"]);
    let commit = Key(&["commit"]).text(git);
    // An iteration that was cut off may have made commits that no snapshot shows.
    let was_cut_off = state.history.last().is_none_or(|last| last.number < state.done);
    Checkout {
        branch: Key(&["branch"]).text(git).filter(|branch| branch != "HEAD"),
        commit: commit.filter(|_| !was_cut_off),
        watches_head: true,
        ..Checkout::default()
    }
}
