//! Signs of life: an adapter names them, and the engine holds them against the process table.

use std::path::PathBuf;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::words;

words! {
    #[derive(Default)]
    Activity {
        Busy = "busy",
        /// Waiting for its user, or for a limit to lift.
        Idle = "idle",
        #[default]
        Unknown = "unknown",
    }
}

/// A `program` matches a process whose executable, or the script that it interprets, has that file name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Sign {
    Pid(RecordedPid),
    /// Whoever holds a lock on this file.
    HeldLock {
        path: PathBuf,
    },
    /// A process of `program` that has this file open for writing.
    OpenFile {
        program: String,
        path: PathBuf,
    },
    /// A process of `program` with all the words of `with` among its arguments and none of `without`.
    /// `--flag=word` counts as two words, and an absolute path matches any spelling of itself.
    Arguments {
        program: String,
        with: Vec<String>,
        without: Vec<String>,
    },
    /// A process with this in its environment.
    Variable {
        name: String,
        value: String,
    },
    /// A command that has lost its harness: it has `variable` set, works in or below `dir`, started
    /// within seconds of `started`, and has no process of `program` above it.
    Stray {
        program: String,
        variable: String,
        dir: PathBuf,
        #[schemars(with = "String")]
        started: Timestamp,
    },
    /// No proof: a process of `program` that works in the run's folder could be the one.
    Candidate {
        program: String,
    },
    /// The format has no way to show whether anyone is at work on it.
    Untold,
}

/// A process id from a file, with what tells that process from a later one of the same id.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RecordedPid {
    pub pid: u32,
    /// Its start in clock ticks since boot: field 22 of Linux's `/proc/PID/stat`.
    pub start_ticks: Option<u64>,
    /// When the id was recorded. A process that started later is another one.
    #[schemars(with = "Option<String>")]
    pub recorded_at: Option<Timestamp>,
    /// The process table that the id belongs to, as `linux:MACHINE-ID:pid:[NAMESPACE]`.
    pub domain: Option<String>,
    /// Text that its command line must hold.
    pub command_has: Option<String>,
    /// The program that it must be a process of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub program: Option<String>,
    pub activity: Activity,
}
