//! Each writing command is killed, and then fails, at each of its write steps in turn.
//!
//! Afterwards every file is the old one or the new one, the store opens, and the work can go on.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;

use crate::ralph;
use crate::support::files::{Node, Tree, tree};
use crate::support::{Ran, World, assert_has};

/// A command, with the machine as it was before and as the command should leave it.
struct Trial<'a> {
    world: &'a World,
    args: &'a [&'a str],
    old: Tree,
    new: Tree,
}

impl<'a> Trial<'a> {
    fn of(world: &'a World, args: &'a [&'a str]) -> Self {
        copy(&world.home, &world.home.with_extension("before"));
        let old = state(world);
        world.unhalt(args).ok();
        let new = state(world);
        assert_ne!(old, new, "{args:?} changes nothing");
        Self { world, args, old, new }
    }

    fn with_fault(&self, fault: &str) -> Ran {
        fs::remove_dir_all(&self.world.home).unwrap();
        copy(&self.world.home.with_extension("before"), &self.world.home);
        Ran::of(self.world.command("unhalt").args(self.args).env("UNHALT_FAULT", fault))
    }

    /// Returns whether anything has changed.
    fn assert_intact(&self, fault: &str) -> bool {
        let now = state(self.world);
        for path in now.keys().chain(self.old.keys()).chain(self.new.keys()) {
            let file = now.get(path);
            let is_whole = file == self.old.get(path) || file == self.new.get(path);
            assert!(is_whole, "{fault}: {path:?} is {file:?}");
        }
        now != self.old
    }

    /// Calls `recover` after each fault that left the job undone.
    fn at_every_step(&self, recover: impl Fn(&str, bool)) {
        let check = |fault: &str| {
            let has_changed = self.assert_intact(fault);
            if state(self.world) != self.new {
                recover(fault, has_changed);
                self.world.unhalt(self.args).ok();
                assert_eq!(state(self.world), self.new, "{fault}");
                assert!(!has_leftovers(self.world), "{fault}");
            }
        };
        for step in 1.. {
            let (kill, fail) = (format!("kill:{step}"), format!("fail:{step}"));
            if self.with_fault(&kill).status != Some(137) {
                return assert!(step > 3, "{:?} does not write through the store", self.args);
            }
            check(&kill);
            let failed = self.with_fault(&fail);
            match failed.status {
                Some(0) => assert_eq!(state(self.world), self.new, "{fail} went unreported"),
                _ => assert_has(&failed.exits(1).stderr, &["Cannot write"]),
            }
            assert!(!has_leftovers(self.world), "{fail}");
            check(&fail);
        }
    }
}

/// What a fault leaves half done is undone, and the command is run again.
fn survives_every_fault(world: &World, args: &[&str]) {
    let trial = Trial::of(world, args);
    trial.at_every_step(|fault, has_changed| {
        if has_changed {
            world.unhalt(&["undo"]).ok();
            assert_eq!(state(world), trial.old, "{fault}");
        }
    });
}

/// The files, the index, the snapshots and the dismissals, without the times in them.
fn state(world: &World) -> Tree {
    let mut state = tree(&world.home, &[".git", ".cache", ".local"]);
    state.retain(|path, _| !is_temporary(path));
    let listed = world.unhalt(&["snapshots", "--json"]).exits(0);
    assert_eq!(listed.stderr, "", "the store is damaged");
    let asked = listed.stdout.matches("on request").count();
    let marks =
        fs::read_to_string(world.home.join(".local/state/unhalt/marks.json")).unwrap_or_default();
    let facts = [
        ("index", world.git(&["ls-files", "--stage"])),
        ("snapshots", "+".repeat(asked)),
        ("dismissals", "+".repeat(marks.matches("\"dismissed\": \"").count())),
    ];
    state.extend(facts.map(|(name, escaped)| (name.into(), Node::File { mode: 0, escaped })));
    let timeless = |text: &str| text.replace(|c: char| c.is_ascii_digit() || c == '.', "");
    let entry = |(path, node): (PathBuf, Node)| {
        let node = match node {
            Node::File { mode, escaped } => Node::File { mode, escaped: timeless(&escaped) },
            link => link,
        };
        (timeless(path.to_str().unwrap()).into(), node)
    };
    state.into_iter().map(entry).collect()
}

fn is_temporary(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "tmp")
}

fn has_leftovers(world: &World) -> bool {
    tree(&world.project, &[".git"]).keys().any(|path| is_temporary(path))
}

fn copy(from: &Path, to: &Path) {
    Ran::of(Command::new("/bin/cp").env_clear().arg("-Rp").args([from, to])).ok();
}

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

#[test]
fn no_harness_starts_before_the_work_is_kept() {
    let world = with_work();
    world.harness("claude");
    world.session('1').prompt("Add rates").save();
    let trial = Trial::of(&world, &["resume", "--yes"]);
    for step in 1.. {
        let failed = trial.with_fault(&format!("fail:{step}"));
        let is_kept = world.json(&["snapshots"])["snapshots"][0].is_object();
        assert!(is_kept || world.launches().is_empty(), "fail:{step}");
        if failed.status == Some(0) {
            return assert!(step > 3);
        }
    }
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
