//! The calling session's view of its own run.
//!
//! Work that is under way has no ending yet, which the files show as a kill. It was really cut off
//! only if it went quiet before the session's present process started.

use std::ffi::OsString;
use std::path::Path;

use unhalt_core::{Call, Cause, Detail, Ending, Run, State, Timestamp};

use crate::Machine;
use crate::processes::Processes;

const PROGRAM: &str = "unhalt";

/// Takes out of the run whatever only seems cut off because it is still going on.
pub fn set_apart_live_work(machine: &Machine, Run { summary, detail }: &mut Run) {
    let started = Processes::new(&machine.env).own_start(&summary.owner);
    if let Some(started) = started {
        set_apart_live_children(detail, started);
    }
    let earlier = std::mem::take(&mut detail.earlier_calls);
    let may_be_live = |call: &Call| call.child.is_none() || started.is_none();
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let asking = (detail.in_flight.iter()).position(|call| {
        may_be_live(call) && !earlier.contains(call) && is_asking(call, &arguments)
    });
    let turn_began = detail.turn_began_at.unwrap_or(summary.updated_at);
    let is_in_turn = started.map_or(asking.is_some(), |started| turn_began >= started);
    if !is_in_turn || summary.ending.cause != Some(Cause::Killed) {
        return;
    }

    if let Some(index) = asking {
        detail.in_flight.remove(index);
    }
    // By asking, the turn under way has not yet dealt with what the turn before left.
    detail.in_flight.retain(|call| !earlier.contains(call));
    detail.in_flight.splice(..0, earlier);
    if started.is_some() {
        summary.ending = detail.earlier_stop.map_or(State::Open.into(), Ending::interrupted);
    }
}

fn set_apart_live_children(detail: &mut Detail, started: Timestamp) {
    for child in &mut detail.children {
        let is_recent = child.updated_at.map_or(child.transcript, |at| at >= started);
        if child.cause == Some(Cause::Killed) && is_recent {
            (child.state, child.cause) = (State::Running, None);
            detail.in_flight.retain(|call| call.child.as_ref() != Some(&child.id));
        }
    }
}

/// Whether an unhalt with these arguments could be the one that answers a call.
fn is_asking(call: &Call, arguments: &[OsString]) -> bool {
    let parts_words = |c: char| c.is_whitespace() || "\"'`;&|()".contains(c);
    let words: Vec<&str> = call.input.split(parts_words).filter(|word| !word.is_empty()).collect();
    if arguments.iter().any(|argument| argument == "mcp") {
        // A tool's name holds its server's. Inside a script, that name leads the input.
        let is_own_tool = |name: &&str| name.split('_').rev().skip(1).any(|part| part == PROGRAM);
        return [&*call.tool].iter().chain(words.first()).any(is_own_tool);
    }
    words.windows(2).any(|pair| {
        Path::new(pair[0]).file_stem().is_some_and(|program| program == PROGRAM)
            && arguments.first().is_some_and(|first| first == pair[1])
    })
}

#[cfg(test)]
mod tests {
    use unhalt_core::Outcome;

    use super::*;

    #[test]
    fn a_call_is_asking_only_if_it_reaches_this_very_command() {
        for (command, tool, input, expected) in [
            ("brief", "Bash", r#"out="$("/opt/my tools/unhalt.exe" brief)""#, true),
            ("brief", "Bash", "unhalt snapshot && npm publish", false),
            ("brief", "mcp__unhalt__save_packet", "{}", false),
            ("mcp", "mcp__plugin_unhalt_unhalt__brief_run", "{}", true),
            ("mcp", "exec", "mcp__unhalt__brief_run {}", true),
            ("mcp", "Bash", "unhalt brief && npm publish", false),
            ("mcp", "Write", "/src/unhalt_notes.md", false),
            ("hook", "Bash", "unhalt brief", false),
        ] {
            let (tool, input, outcome) = (tool.into(), input.into(), Outcome::Unknown);
            let call = Call { tool, input, outcome, harmless: false, child: None };
            assert_eq!(is_asking(&call, &[command.into()]), expected, "{command}: {call:?}");
        }
    }
}
