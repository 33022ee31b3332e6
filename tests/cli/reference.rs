//! What is generated from the commands' definitions: schemas, completions and man pages.

use serde_json::Value;

use crate::support::session::TASK;
use crate::support::{World, assert_has};

#[test]
fn a_schema_requires_exactly_the_keys_that_its_command_prints() {
    let world = World::new();
    world.session('1').prompt(TASK).save();
    let schemas = world.json(&["schema"]);
    for command in ["status", "show", "brief", "keep", "snapshots", "save", "doctor", "install"] {
        let output = world.json(&[command, "--yes"]);
        let mut printed: Vec<&str> =
            output.as_object().unwrap().keys().map(String::as_str).collect();
        let mut required: Vec<&str> = schemas[command]["required"]
            .as_array()
            .unwrap()
            .iter()
            .flat_map(Value::as_str)
            .collect();
        printed.sort();
        required.sort();
        assert_eq!(printed, required, "{command}");
    }
    assert_eq!(world.json(&["schema", "packet"])["properties"].as_object().unwrap().len(), 10);
    assert_has(&world.unhalt(&["schema", "nothing"]).exits(2).stderr, &["status"]);
}

#[test]
fn every_command_has_a_man_page_and_if_it_prints_data_a_schema() {
    let world = World::new();
    world.unhalt(&["man", "pages"]).ok();
    let schemas = world.json(&["schema"]);
    let help = world.unhalt(&["--help"]).ok();
    let listed = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    let commands = listed
        .filter_map(|line| line[2..].split(' ').next())
        .filter(|name| !["", "help"].contains(name));
    let without_data = ["hook", "mcp", "completions", "schema", "demo"];
    for command in commands {
        assert_has(&world.read(format!("pages/unhalt-{command}.1")), &["SYNOPSIS"]);
        let has_schema = schemas.as_object().unwrap().keys().any(|name| name.starts_with(command));
        assert!(has_schema || without_data.contains(&command), "{command} has no schema");
    }
}

#[test]
fn completions_know_the_options() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert_has(&World::without_git().unhalt(&["completions", shell]).ok(), &["take-over"]);
    }
}

#[test]
fn the_packets_schema_is_the_published_one() {
    let published: serde_json::Value =
        serde_json::from_str(include_str!("../../docs/packet.schema.json")).unwrap();
    assert_eq!(World::without_git().json(&["schema", "packet"]), published);
}
