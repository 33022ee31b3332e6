//! `plugin add`, `remove` and `new`.

use serde_json::json;

use super::trial::{Trial, survives_every_fault};
use crate::plugins::scripted::Scripted;
use crate::support::World;

fn add(world: &World, plugin: Scripted) {
    survives_every_fault(world, &["plugin", "add", plugin.write().to_str().unwrap(), "--yes"]);
}

#[test]
fn first_add() {
    let world = World::new();
    add(&world, Scripted::new(&world));
}

#[test]
fn update() {
    let world = World::new();
    Scripted::new(&world).add();
    add(&world, Scripted::new(&world).claims("objective", json!("Updated")));
}

#[test]
fn remove() {
    let world = World::new();
    Scripted::new(&world).add();
    survives_every_fault(&world, &["plugin", "remove", "probe"]);
}

#[test]
fn new() {
    let world = World::new();
    Trial::of(&world, &["plugin", "new", "pi"]).at_every_step(|fault, _| {
        if world.project.join("pi").exists() {
            world.unhalt(&["undo"]).ok();
            assert!(!world.project.join("pi").exists(), "{fault}");
        }
    });
}
