//! The processes that Claude Code has registered as the owners of sessions.

use std::collections::HashMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;
use unhalt_core::sign::RecordedPid;
use unhalt_core::{Activity, Sign, Source, Summary, Timestamp};

use super::{PROGRAM, SESSION_VARIABLE};
use crate::session::{harness, owner};

/// Earlier versions are not known to register their processes.
const REGISTERS_SINCE: [u32; 3] = [2, 1, 100];

/// A file in `sessions/`. An orderly end removes it; a kill leaves it behind.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Registration {
    pid: u32,
    pub session_id: String,
    started_at: Option<i64>,
    updated_at: Option<i64>,
    #[serde(default)]
    proc_start: Value,
    pid_domain: Option<String>,
    status: Option<String>,
    waiting_for: Option<String>,
}

impl Registration {
    fn sign(&self) -> Sign {
        // What the start and the domain mean on other systems is not known.
        let elsewhere = self.pid_domain.as_ref().is_some_and(|name| !name.starts_with("linux:"));
        let ticks = self.proc_start.as_u64().or_else(|| self.proc_start.as_str()?.parse().ok());
        Sign::Pid(RecordedPid {
            pid: self.pid,
            start_ticks: ticks.filter(|_| !elsewhere),
            recorded_at: self.started_at.and_then(|time| Timestamp::from_millisecond(time).ok()),
            domain: self.pid_domain.clone().filter(|_| !elsewhere),
            command_has: None,
            program: None,
            activity: match self.status.as_deref() {
                Some("busy") => Activity::Busy,
                Some("idle" | "waiting" | "shell") => Activity::Idle,
                _ => Activity::Unknown,
            },
        })
    }

    /// When it put up the permission prompt that it last showed.
    pub fn asking_since(&self) -> Option<Timestamp> {
        let asking = self.waiting_for.as_deref() == Some("permission prompt");
        Timestamp::from_millisecond(self.updated_at.filter(|_| asking)?).ok()
    }
}

pub fn registered(source: &dyn Source, config: &Path) -> Vec<Registration> {
    let files = source.list(&config.join("sessions"));
    let files = files.iter().filter(|file| file.name().ends_with(".json"));
    files.filter_map(|file| source.json(&file.path).ok()).collect()
}

/// The signs that have to do for a session of a version that registers no process.
pub fn unregistered(session_id: &str, version: &str) -> Vec<Sign> {
    if harness::is_at_least(version, &REGISTERS_SINCE) {
        return Vec::new();
    }
    owner::by_command_line(PROGRAM, session_id, &["--fork-session"])
}

/// Gives each run the signs of its owner and of the processes that it started.
pub fn attach(source: &dyn Source, config: &Path, runs: &mut [Summary]) {
    let mut signs: HashMap<String, Vec<Sign>> = HashMap::new();
    for registration in registered(source, config) {
        let sign = registration.sign();
        signs.entry(registration.session_id).or_default().push(sign);
    }
    for run in runs {
        if let Some(signs) = signs.remove(&run.native_id) {
            run.owner = signs;
        }
        let value = run.native_id.clone();
        run.offspring = vec![Sign::Variable { name: SESSION_VARIABLE.into(), value }];
    }
}
