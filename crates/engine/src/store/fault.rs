//! Faults on demand, for the crash tests. A release build has none.
//!
//! `UNHALT_FAULT=kill:N` ends the process at its Nth write step, and with `fail:N` that step finds
//! the disk full.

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
    match fault.strip_suffix(&format!(":{step}")) {
        // As under SIGKILL, no destructor runs.
        Some("kill") => std::process::exit(137),
        Some("fail") => Err(ErrorKind::StorageFull.into()),
        _ => Ok(()),
    }
}
