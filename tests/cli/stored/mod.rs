//! What an earlier release stored still opens, whole.
//!
//! Each folder here is a home as a release left it, and is never regenerated. `dot-` stands for a
//! leading dot, and `/home/dev` for the home.

use std::fs;
use std::path::Path;

use serde_json::json;

use crate::support::{World, assert_has};

fn home_of(release: &str) -> World {
    let world = World::new();
    let top = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/stored").join(release);
    let entries = walkdir::WalkDir::new(&top).into_iter().map(Result::unwrap);
    for file in entries.filter(|entry| entry.file_type().is_file()) {
        let name = file.path().strip_prefix(&top).unwrap().to_str().unwrap().replace("dot-", ".");
        let bytes = match String::from_utf8(fs::read(file.path()).unwrap()) {
            Ok(text) => text.replace("/home/dev", world.home.to_str().unwrap()).into_bytes(),
            Err(binary) => binary.into_bytes(),
        };
        world.write_old(world.home.join(name), bytes);
    }
    world
}

#[test]
fn a_snapshot_is_restored() {
    let world = home_of("format-1");
    world.unhalt(&["restore", "1", "--yes"]).ok();
    assert_eq!(world.read("rates.js"), "changed again\n");
    assert_eq!(world.git(&["show", ":rates.js"]), "staged");
}

#[test]
fn a_packet_is_read_and_changes_are_undone() {
    let world = home_of("format-1");
    let packet = &world.json(&["show", "packet"])["packet"];
    assert_eq!(packet["objective"], "Round to cents");
    assert_has(packet["next_safe_step"].as_str().unwrap(), &["Round the totals"]);

    let undone = [(); 2].map(|()| world.unhalt(&["undo"]).ok()).concat();
    assert_has(&undone, &["`save`", "`dismiss`"]);
    assert!(!world.project.join("resume-packet.yaml").exists());
    assert_has(&world.unhalt(&["status", "--all"]).ok(), &["Task 2"]);
}

#[test]
fn a_kept_copy_a_dismissal_and_a_hand_over_hold() {
    let world = home_of("format-1");
    assert_eq!(world.json(&["show", "11111111"])["objective"], "Task 1");
    assert!(!world.unhalt(&["status", "--all"]).ok().contains("Task 2"));
    let old = world.json(&["show", "33333333"]);
    let heir = world.json(&["show", old["superseded_by"].as_str().unwrap()]);
    assert_eq!(heir["objective"], "Task 3");
    assert_eq!(world.json(&["status", "--all"])["problems"], json!([]));
}

#[test]
fn an_installation_is_removed() {
    let world = home_of("format-1");
    world.unhalt(&["uninstall", "--yes"]).ok();
    assert_eq!(world.read("../.codex/config.toml"), "model = 'mine'\n");
}

#[cfg(feature = "plugins")]
#[test]
fn an_installed_plugin_runs() {
    let world = home_of("format-1");
    world.write_old("specs/001-rates/tasks.md", "- [x] T001 Read\n- [ ] T002 Round\n");
    let run = world.json(&["show", "first-api"]);
    assert_eq!(run["progress"], json!({"done": 1, "total": 2}));
    assert_has(run["next_step"].as_str().unwrap(), &["Round"]);
}
