//! Faults on demand, for the crash tests. A release build has none.
//!
//! `UNHALT_FAULT=kill:N` ends the process at its Nth write step and `fail:N` fails that step.
//! With `full:N`, the disk is full from that step on.

use std::io::{self, ErrorKind};
use std::sync::atomic::{AtomicU64, Ordering};

static STEPS: AtomicU64 = AtomicU64::new(0);

/// Comes before each step that changes the disk.
pub fn step() -> io::Result<()> {
    if !cfg!(debug_assertions) {
        return Ok(());
    }
    let Ok(fault) = std::env::var("UNHALT_FAULT") else { return Ok(()) };
    let step = STEPS.fetch_add(1, Ordering::Relaxed) + 1;
    match fault.split_once(':').and_then(|(how, at)| Some((how, at.parse::<u64>().ok()?))) {
        // As under SIGKILL, no destructor runs.
        Some(("kill", at)) if step == at => std::process::exit(137),
        Some(("fail", at)) if step == at => Err(io::Error::other("input/output error")),
        Some(("full", at)) if step >= at => Err(ErrorKind::StorageFull.into()),
        _ => Ok(()),
    }
}
