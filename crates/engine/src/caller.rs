//! The calling session's view of its own run.
//!
//! Work that is under way has no ending yet, which the files show as a kill. It was really cut off
//! only if it went quiet before the session's present process started.

use unhalt_core::{Call, Cause, Ending, Run, State};

use crate::Machine;
use crate::processes::Processes;

/// Takes out of the run whatever only seems cut off because it is still going on.
pub fn set_apart_live_work(machine: &Machine, Run { summary, detail }: &mut Run) {
    // The call that is asking has no result yet. When a hook asks, there is no such call.
    if !machine.in_hook {
        let names_unhalt =
            |call: &Call| call.tool.contains("unhalt") || call.input.contains("unhalt ");
        detail.in_flight.retain(|call| !names_unhalt(call));
    }

    let Some(started) = Processes::new(&machine.env).own_start(&summary.owner) else { return };
    for child in &mut detail.children {
        let is_recent = child.updated_at.map_or(child.transcript, |at| at >= started);
        if child.cause == Some(Cause::Killed) && is_recent {
            (child.state, child.cause) = (State::Running, None);
            detail.in_flight.retain(|call| call.child.as_ref() != Some(&child.id));
        }
    }
    let is_in_turn = detail.turn_began_at.unwrap_or(summary.updated_at) >= started;
    if summary.ending.cause == Some(Cause::Killed) && is_in_turn {
        summary.ending = detail.earlier_stop.map_or(State::Open.into(), Ending::interrupted);
    }
}
