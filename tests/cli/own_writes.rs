//! Right after unhalt has written a state file, `owner_unknown` is raised only for another agent.

use serde_json::json;

use crate::ralph;
use crate::support::{World, checks};

const STATE: &str = ".claude-state.md";
const START: [&str; 6] = ["state", "save", "--prompt", "Move the rates", "--step", "edit"];

fn is_in_doubt(world: &World, id: &str) -> bool {
    checks(&world.json(&["show", id])).contains(&"owner_unknown")
}

fn enter_session(world: &mut World, id: &str) {
    world.set("CLAUDECODE", "1");
    world.set("CLAUDE_CODE_SESSION_ID", id);
}

#[test]
fn a_file_that_a_person_converted_has_no_owner_until_it_changes() {
    for (format, file) in [("claude-state", STATE), ("aiwg-ralph", ralph::FILE)] {
        let world = World::new();
        world.unhalt(&["save", "--objective", "Move the rates"]).ok();
        world.unhalt(&["convert", "packet", "--to", format, "-o", "."]).ok();
        assert!(!is_in_doubt(&world, "packet") && !is_in_doubt(&world, format), "{format}");
        world.write(file, world.read(file) + "\n");
        assert!(is_in_doubt(&world, format), "{format}");
    }
}

#[test]
fn a_copy_of_a_run_in_doubt_is_in_doubt() {
    let world = World::new();
    world.unhalt(&START).ok();
    world.unhalt(&["convert", "claude-state", "--to", "aiwg-ralph", "-o", "."]).ok();
    assert!(is_in_doubt(&world, "aiwg-ralph"));
}

#[test]
fn a_session_is_warned_of_the_saves_of_others_only() {
    let record = ["ralph", "record", "--action", "Tax the wrap", "--result", "1 fails"];
    for (command, id) in [(START, "claude-state"), (record, "aiwg-ralph")] {
        let mut world = ralph::world_with(json!({}));
        enter_session(&mut world, "one");
        world.unhalt(&command).ok();
        assert!(!is_in_doubt(&world, id), "{id}");
        enter_session(&mut world, "other");
        assert!(is_in_doubt(&world, id), "{id}");
    }
}

#[test]
fn an_answer_neither_raises_a_doubt_nor_lifts_one() {
    for is_asked_lately in [true, false] {
        let world = World::new();
        world.unhalt(&[&START[..], &["--ask", "Drop the old table?"]].concat()).ok();
        if !is_asked_lately {
            world.write_old(STATE, world.read(STATE));
        }
        world.unhalt(&["state", "save", "--answer", "no"]).ok();
        assert_eq!(is_in_doubt(&world, "claude-state"), is_asked_lately);
    }
}

#[test]
fn it_holds_outside_git() {
    let mut world = World::without_git();
    enter_session(&mut world, "one");
    world.unhalt(&START).ok();
    assert!(!is_in_doubt(&world, "claude-state"));
}

#[test]
fn putting_a_file_back_neither_raises_a_doubt_nor_lifts_one() {
    for is_changed_lately in [true, false] {
        let world = ralph::world_with(json!({}));
        let first = world.read(ralph::FILE);
        world.unhalt(&["snapshot"]).ok();
        let write = if is_changed_lately { World::write } else { World::write_old };
        write(&world, ralph::FILE, first + "\n");
        for command in [&["restore", "--yes"][..], &["undo"]] {
            world.unhalt(command).ok();
            assert_eq!(is_in_doubt(&world, "aiwg-ralph"), is_changed_lately, "{command:?}");
        }
    }
}

#[test]
fn a_cleared_state_comes_back_without_a_doubt() {
    let world = World::new();
    world.unhalt(&START).ok();
    world.write_old(STATE, world.read(STATE));
    world.unhalt(&["state", "clear", "--yes"]).ok();
    world.unhalt(&["undo"]).ok();
    assert!(!is_in_doubt(&world, "claude-state"));
}
