//! Runs one command again and again from the same start, each time with another fault.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::files::{Node, Tree, tree};
use crate::support::{Ran, World, assert_has};

const KILLED: i32 = 137;

/// A command, with the machine as it was before and as the command should leave it.
pub struct Trial<'a> {
    world: &'a World,
    args: &'a [&'a str],
    old: Tree,
    new: Tree,
}

impl<'a> Trial<'a> {
    pub fn of(world: &'a World, args: &'a [&'a str]) -> Self {
        copy(&world.home, &world.home.with_extension("before"));
        let old = state(world);
        world.unhalt(args).ok();
        let new = state(world);

        Self { world, args, old, new }
    }

    pub fn with_fault(&self, fault: &str) -> Ran {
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

    /// Calls `check` with the name of each fault, and with how the command ended under it.
    pub fn after_every_fault(&self, check: impl Fn(&str, Ran)) {
        for step in 1.. {
            let (kill, fail) = (format!("kill:{step}"), format!("fail:{step}"));
            let killed = self.with_fault(&kill);
            if killed.status != Some(KILLED) {
                return assert!(step > 3, "{:?} does not write through the store", self.args);
            }
            check(&kill, killed);
            let failed = self.with_fault(&fail);
            if failed.status != Some(0) {
                assert_eq!(failed.status, Some(1), "{fail}: {}", failed.stderr);
                assert_has(&failed.stderr, &["Cannot write"]);
            }
            assert!(!has_leftovers(self.world), "{fail}");
            check(&fail, failed);
        }
    }

    /// Calls `recover` after each fault that left the job undone.
    pub fn at_every_step(&self, recover: impl Fn(&str, bool)) {
        assert_ne!(self.old, self.new, "{:?} changes nothing", self.args);
        self.after_every_fault(|fault, ran| {
            let has_changed = self.assert_intact(fault);
            if state(self.world) != self.new {
                assert_ne!(ran.status, Some(0), "{fault} went unreported");
                recover(fault, has_changed);
                self.world.unhalt(self.args).ok();
                assert_eq!(state(self.world), self.new, "{fault}");
                assert!(!has_leftovers(self.world), "{fault}");
            }
        });
    }
}

/// What a fault leaves half done is undone, and the command is run again.
pub fn survives_every_fault(world: &World, args: &[&str]) {
    let trial = Trial::of(world, args);
    trial.at_every_step(|fault, has_changed| {
        if has_changed {
            world.unhalt(&["undo"]).ok();
            assert_eq!(state(world), trial.old, "{fault}");
        }
    });
}

/// The files, the index, the snapshots and the marks, without the times in them.
pub fn state(world: &World) -> Tree {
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
        ("results", "+".repeat(marks.matches("\"verified\": [").count())),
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

pub fn is_temporary(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "tmp")
}

fn has_leftovers(world: &World) -> bool {
    tree(&world.project, &[".git"]).keys().any(|path| is_temporary(path))
}

fn copy(from: &Path, to: &Path) {
    Ran::of(Command::new("/bin/cp").env_clear().arg("-Rp").args([from, to])).ok();
}
