//! The compiled cache, and the summaries cached of a plugin.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::PathBuf;

use serde_json::json;

use super::scripted::{Scripted, listing, world};
use crate::support::{World, wait_until};

fn dir(world: &World) -> PathBuf {
    world.home.join(".cache/unhalt/plugins")
}

fn only_entry(world: &World) -> PathBuf {
    let mut entries: Vec<_> = fs::read_dir(dir(world)).unwrap().map(Result::unwrap).collect();
    assert_eq!(entries.len(), 1);
    entries.remove(0).path()
}

#[track_caller]
fn assert_works(world: &World) {
    assert_eq!(listing(world), (vec!["packet".into(), "probe".into()], Vec::new()));
}

#[test]
fn nothing_is_compiled_without_a_marker() {
    let world = world();
    Scripted::new(&world).runs("discover", "(unreachable)").add();
    fs::remove_dir_all(dir(&world)).unwrap();
    fs::remove_dir_all(world.project.join("probe")).unwrap();
    world.write("specs/login/notes.md", "No task list.");
    assert_eq!(listing(&world), (vec!["packet".into()], Vec::new()));
    assert!(!dir(&world).exists());
}

#[test]
fn an_entry_is_private_and_reused_until_an_update() {
    let world = world();
    Scripted::new(&world).add();
    let entry = only_entry(&world);
    let (held, inode) = (fs::File::open(&entry).unwrap(), fs::metadata(&entry).unwrap().ino());
    assert_eq!(held.metadata().unwrap().mode() & 0o777, 0o600);
    assert_eq!(fs::metadata(dir(&world)).unwrap().mode() & 0o777, 0o700);
    assert_works(&world);
    assert_eq!(fs::metadata(&entry).unwrap().ino(), inode);

    Scripted::new(&world).claims("objective", json!("Updated")).add();
    assert_ne!(only_entry(&world), entry);
}

#[test]
fn a_damaged_or_foreign_entry_is_compiled_again() {
    let world = world();
    Scripted::new(&world).runs("discover", "(unreachable)").add();
    let foreign = fs::read(only_entry(&world)).unwrap();
    Scripted::new(&world).add();
    let entry = only_entry(&world);
    let whole = fs::read(&entry).unwrap();
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 1;
    for content in [&[][..], &whole[..whole.len() / 2], &flipped, &foreign] {
        fs::write(&entry, content).unwrap();
        assert_works(&world);
        assert!(fs::read(&entry).unwrap() != content, "the entry was kept");
    }
}

#[test]
fn an_entry_that_others_could_write_is_not_used() {
    let world = world();
    Scripted::new(&world).add();
    let entry = only_entry(&world);
    fs::set_permissions(&entry, Permissions::from_mode(0o666)).unwrap();
    assert_works(&world);
    assert_eq!(fs::metadata(&entry).unwrap().mode() & 0o777, 0o600);

    fs::remove_file(&entry).unwrap();
    fs::set_permissions(dir(&world), Permissions::from_mode(0o777)).unwrap();
    assert_works(&world);
    assert!(!entry.exists());
}

#[test]
fn an_update_drops_the_summaries_of_the_old_version() {
    let world = world();
    let path = world.write(world.home.join(".probe/session"), "");
    let add = |objective: &str| {
        let mut plugin = Scripted::new(&world).answers("discover", json!([{"path": path}]));
        plugin.manifest = plugin.manifest.replace("['probe", "['~/.probe") + "kind = 'harness'";
        plugin.claims("path", json!(path)).claims("objective", json!(objective)).add();
    };
    let objective =
        || world.json(&["status", "--harness", "probe"])["runs"][0]["objective"].clone();
    add("Old");
    wait_until(|| {
        objective() == "Old" && world.home.join(".cache/unhalt/summaries/probe").exists()
    });
    add("New");
    assert_eq!(objective(), "New");
}
