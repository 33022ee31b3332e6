//! Each writing command is killed, and then fails, at each of its write steps in turn.
//!
//! Afterwards every file is the old one or the new one, the store opens, and the work can go on.

#[cfg(feature = "plugins")]
mod plugins;
mod sessions;
mod trial;

use std::fs;

use serde_json::json;

use self::trial::{Trial, is_temporary, state, survives_every_fault};
use crate::ralph;
use crate::support::files::tree;
use crate::support::{Ran, World, assert_has};

/// Staged and unstaged work, a new folder and a deletion.
fn with_work() -> World {
    let world = World::new();
    world.write("new/file", "staged");
    world.git(&["add", "new"]);
    world.write("new/file", "changed again");
    fs::remove_file(world.project.join("README.md")).unwrap();
    world
}

fn with_lost_work() -> World {
    let world = with_work();
    world.unhalt(&["snapshot"]).ok();
    world.git(&["reset", "-q", "--hard"]);
    world.write("README.md", "later work");
    world
}

#[test]
fn snapshot() {
    survives_every_fault(&with_work(), &["snapshot"]);
}

#[test]
fn no_snapshot_outlives_its_content() {
    let mut world = with_lost_work();
    world.unhalt(&["snapshot", "-m", "old"]).ok();
    world.set("UNHALT_NOW", "2027-03-01T00:00:00Z");
    world.write("newest", "work");
    let trial = Trial::of(&world, &["snapshot", "-m", "new"]);
    assert_eq!(world.json(&["snapshots"])["snapshots"].as_array().unwrap().len(), 1);
    for step in 1.. {
        let killed = trial.with_fault(&format!("kill:{step}"));
        let listed = world.json(&["snapshots"]);
        let oldest = listed["snapshots"].as_array().unwrap().last().unwrap();
        world.unhalt(&["restore", &oldest["id"].to_string(), "--yes"]).ok();
        if killed.status == Some(0) {
            break;
        }
    }
}

#[test]
fn restore() {
    survives_every_fault(&with_lost_work(), &["restore", "1", "--yes"]);
}

#[test]
fn undo() {
    let world = with_lost_work();
    world.unhalt(&["restore", "--yes"]).ok();
    Trial::of(&world, &["undo"]).at_every_step(|_, _| ());
}

#[test]
fn save() {
    let world = World::new();
    world.write("resume-packet.yaml", "# Mine\nobjective: First\n");
    survives_every_fault(&world, &["save", "--objective", "Second"]);
}

#[test]
fn verify() {
    let world = World::new();
    world.write_old("resume-packet.yaml", "objective: First\nverifier: sh -c true\n");
    survives_every_fault(&world, &["verify", "--yes"]);
}

#[test]
fn verify_of_a_session() {
    let world = World::new();
    world.program("cargo", "");
    world.session('1').prompt("Add rates").bash("cargo test").result("ok", false, json!({})).save();
    survives_every_fault(&world, &["verify", "11111111", "--yes"]);
}

#[test]
fn convert() {
    let world = World::new();
    world.session('1').prompt("Add rates").save();
    survives_every_fault(
        &world,
        &["convert", "11111111", "--to", "handoff", "-o", "notes/next.md"],
    );
}

#[test]
fn state_save() {
    survives_every_fault(
        &World::new(),
        &["state", "save", "--prompt", "Add rates", "--step", "edit"],
    );
}

#[test]
fn state_clear() {
    let world = World::new();
    world.write(".claude-state.md", "# Where I was\n");
    survives_every_fault(&world, &["state", "clear", "--yes"]);
}

#[test]
fn ralph_resume() {
    let world = ralph::world_with(json!({"status": "paused", "active": false}));
    survives_every_fault(&world, &["ralph", "resume", "--yes"]);
}

#[test]
fn ralph_record() {
    let record = ["ralph", "record", "--action", "Tax the wrap", "--result", "1 fails"];
    survives_every_fault(&ralph::world_with(json!({})), &record);
}

#[test]
fn ralph_finish() {
    survives_every_fault(
        &ralph::world_with(json!({})),
        &["ralph", "finish", "--outcome", "failed"],
    );
}

#[test]
fn ralph_abort() {
    survives_every_fault(&ralph::world_with(json!({})), &["ralph", "abort"]);
}

fn with_a_harness() -> World {
    let world = World::new();
    world.write(world.home.join(".codex/config.toml"), "model = 'mine'\n");
    world
}

#[test]
fn install() {
    survives_every_fault(&with_a_harness(), &["install", "--yes"]);
}

#[test]
fn uninstall() {
    let world = with_a_harness();
    world.unhalt(&["install", "--yes"]).ok();
    survives_every_fault(&world, &["uninstall", "--yes"]);
}

#[test]
fn dismiss() {
    let world = World::new();
    world.session('1').prompt("Add rates").save();
    survives_every_fault(&world, &["dismiss", "11111111"]);
}

/// A limit on the size of files makes the system itself cut a write short, as a full disk does.
#[test]
fn a_write_that_runs_out_of_space_changes_nothing() {
    let world = World::new();
    world.write("large", "x".repeat(100_000));
    let without_space = |command: &str| {
        let before = state(&world);
        let script = format!("trap '' XFSZ; ulimit -f 20; exec unhalt {command}");
        let refusal = Ran::of(world.command("sh").args(["-c", &script])).exits(1).stderr;
        assert_has(&refusal, &["Cannot write", "Free some space"]);
        assert_eq!(state(&world), before);
        assert!(!tree(&world.project, &[]).keys().any(|path| is_temporary(path)));
    };
    without_space("snapshot");
    world.unhalt(&["snapshot"]).ok();
    world.write("large", "cut");
    without_space("restore 1 --yes");
    world.unhalt(&["restore", "1", "--yes"]).ok();
    assert_eq!(world.read("large").len(), 100_000);
}
