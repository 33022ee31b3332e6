//! Every command's writes go through the store, and `undo` reverts them.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Stdio;

use crate::support::files::{Node, set_mode, tree};
use crate::support::{World, assert_has};

const PACKET: &str = "resume-packet.yaml";

fn save(world: &World, objective: &str) {
    world.unhalt(&["save", "--objective", objective]).ok();
}

#[test]
fn undo_goes_back_one_change_at_a_time() {
    let world = World::new();
    save(&world, "First");
    set_mode(&world.project.join(PACKET), 0o640);
    let first = tree(&world.project, &[".git"]);
    save(&world, "Second");
    let second = tree(&world.project, &[".git"]);
    assert!(matches!(second[std::path::Path::new(PACKET)], Node::File { mode: 0o640, .. }));

    assert_has(&world.unhalt(&["undo"]).ok(), &["Undid `save`", "replace  resume-packet.yaml"]);
    assert_eq!(tree(&world.project, &[".git"]), first);
    world.unhalt(&["undo"]).ok();
    assert!(!world.project.join(PACKET).exists());
    assert_has(&world.unhalt(&["undo"]).exits(1).stderr, &["nothing to undo"]);
}

#[test]
fn undo_never_overwrites_later_work() {
    let world = World::new();
    world.write(PACKET, "objective: First\n");
    save(&world, "Second");
    world.write(PACKET, "objective: By hand\n");
    assert_has(&world.unhalt(&["undo"]).exits(1).stderr, &["has changed since `save`", "aside"]);
    assert_eq!(world.read(PACKET), "objective: By hand\n");

    fs::rename(world.project.join(PACKET), world.project.join("aside")).unwrap();
    world.unhalt(&["undo"]).ok();
    assert_eq!(world.read(PACKET), "objective: First\n");
}

#[test]
fn undo_reverts_only_what_was_done_from_this_worktree() {
    let world = World::new();
    world.git(&["worktree", "add", "-q", "../other"]);
    world.session('1').prompt("Add rates").save();
    world.session('2').in_dir(world.home.join("other")).prompt("Add wrap").save();
    let listed = || world.unhalt(&["status", "--everything"]).ok();
    world.unhalt(&["dismiss", "11111111"]).ok();
    world.unhalt(&["-C", "../other", "dismiss", "22222222"]).ok();
    world.unhalt(&["-C", "../other", "save", "--objective", "Theirs"]).ok();
    assert!(!listed().contains("11111111"));

    assert_has(&world.unhalt(&["undo"]).ok(), &["Undid `dismiss`"]);
    assert!(listed().contains("11111111") && !listed().contains("22222222"));
    world.unhalt(&["undo"]).exits(1);
    assert_has(&world.unhalt(&["-C", "../other", "undo"]).ok(), &["Undid `save`"]);
}

#[test]
fn a_link_within_the_project_stays_a_link() {
    let world = World::new();
    world.write("notes/packet", "objective: First\n");
    symlink("notes/packet", world.project.join(PACKET)).unwrap();
    save(&world, "Second");
    assert!(world.project.join(PACKET).is_symlink());
    assert_has(&world.read("notes/packet"), &["Second"]);
}

#[test]
fn no_link_leads_a_write_outside_or_into_git() {
    for target in ["../new", "../.gitconfig", ".git/hooks/pre-commit", "none/../../new", PACKET] {
        let world = World::new();
        symlink(target, world.project.join(PACKET)).unwrap();
        let before = tree(&world.home, &["unhalt"]);
        world.unhalt(&["save", "--objective", "Escape"]).exits(1);
        assert_eq!(tree(&world.home, &["unhalt"]), before, "{target}");
    }
}

#[test]
fn a_record_that_came_with_the_project_cannot_write_outside_it() {
    let world = World::new();
    world.write(PACKET, "objective: First\n");
    save(&world, "Second");
    symlink("..", world.project.join("up")).unwrap();
    let record = world.read(".git/unhalt/changes/1.json");
    for path in ["../new", "up/new", ".git/new", ".git/unhalt/../new"] {
        world.write(".git/unhalt/changes/1.json", record.replace(PACKET, path));
        world.unhalt(&["undo"]).exits(1);
        assert!(!world.project.join(path).exists(), "{path}");
    }
}

/// Starts all the commands before it waits for any.
fn at_once(world: &World, commands: impl Iterator<Item = Vec<String>>) {
    let start = |args| world.command("unhalt").args(args).stdout(Stdio::null()).spawn().unwrap();
    for mut child in commands.map(start).collect::<Vec<_>>() {
        assert!(child.wait().unwrap().success());
    }
}

#[test]
fn writers_at_once_lose_no_update() {
    let world = World::new();
    let fields = ["objective", "scope", "skipped", "last-action", "open-risks", "exit-condition"];
    let digits = ['1', '2', '3', '4', '5', '6'];
    world
        .unhalt(&[
            "state", "save", "--prompt", "Count", "--step", "a", "--step", "b", "--step", "c",
        ])
        .ok();
    let saves = fields.map(|field| format!("save --{field} said-{field}"));
    let steps = [1, 2, 3].map(|step| format!("state save --done {step}"));
    let dismissals =
        digits.map(|digit| format!("dismiss {}", world.session(digit).prompt("Work").save().id()));
    let lines = saves.iter().chain(&steps).chain(&dismissals);
    at_once(&world, lines.map(|line| line.split(' ').map(String::from).collect()));

    fields.iter().for_each(|field| assert_has(&world.read(PACKET), &[&format!("said-{field}")]));
    assert!(world.json(&["state", "show"])["next_step"].is_null());
    assert!(!world.unhalt(&["status", "--everything"]).ok().contains("claude-code"));
}

#[test]
fn snapshots_at_once_are_one_snapshot() {
    let world = World::new();
    world.write("a", "work");
    at_once(&world, std::iter::repeat_n(vec!["snapshot".into()], 8));
    assert_eq!(world.json(&["snapshots"])["snapshots"].as_array().unwrap().len(), 1);
}
