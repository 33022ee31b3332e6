//! What a run's sub-agents mean for the run as a whole.

use unhalt_core::{Cause, Ending};

/// The ending that a finished run takes on from its cut-off sub-agents: the one that lifts last.
pub fn deciding<'a>(cut_off: impl Iterator<Item = &'a Ending>) -> Option<Ending> {
    cut_off
        .max_by_key(|ending| (ending.resets_at, ending.cause.is_some_and(Cause::stalls)))
        .cloned()
}
