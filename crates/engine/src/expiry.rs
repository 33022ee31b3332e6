//! Finds the interrupted runs that their harness is about to delete, without reading any of them.

use std::collections::HashMap;

use jiff::{SignedDuration, Timestamp};
use unhalt_core::State;

use crate::catalog::Found;
use crate::{Machine, kept};

/// A transcript that will be deleted within this time is worth a warning.
pub const EXPIRY_WARNING: SignedDuration = SignedDuration::from_hours(7 * 24);

/// Each with its time, soonest first. A run that is dismissed, or has a kept copy, is not at risk.
pub fn at_risk<'a, 'm>(
    machine: &Machine,
    runs: &[&'a Found<'m>],
) -> Vec<(Timestamp, &'a Found<'m>)> {
    let cx = machine.context();
    let mut retentions = HashMap::new();
    let expiry = |run: &'a Found<'m>| {
        let (format, summary) = (run.format, &run.summary);
        let retention = retentions.entry((&format.info.name, &summary.dir));
        let retention =
            (*retention.or_insert_with(|| format.adapter.retention(&cx, &summary.dir)))?;
        let if_soon = |changed: Timestamp| {
            changed
                .checked_add(retention)
                .ok()
                .filter(|at| cx.now.duration_until(*at) < EXPIRY_WARNING)
        };
        // A file is never older than its last record, so most need no look.
        if_soon(summary.updated_at)?;
        Some((if_soon(cx.source.stat(&summary.path)?.modified)?, run))
    };
    let is_wanted =
        |run: &&Found| run.state() == State::Interrupted && !(run.dismissed || run.kept);
    let mut expiring: Vec<_> = runs.iter().copied().filter(is_wanted).filter_map(expiry).collect();
    if !expiring.is_empty() {
        // The catalog has named an unreadable index as a problem.
        let copies = kept::Index::read(machine).unwrap_or_default();
        expiring.retain(|(_, run)| !copies.holds(run));
        expiring.sort_by_key(|(at, _)| *at);
    }
    expiring
}
