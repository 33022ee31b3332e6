//! `unhalt plugin`.

use std::fs;

use serde_json::json;

use super::scripted::{Scripted, assert_costs_one_line, listing, world};
use crate::support::{NOW, World, assert_has};

const RECORD: &str = "../.config/unhalt/plugins/probe.toml";

fn installed_files(world: &World) -> Vec<std::path::PathBuf> {
    let entries = fs::read_dir(world.home.join(".config/unhalt/plugins")).into_iter().flatten();
    entries.map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn adding_shows_the_grants_and_asks_again_only_for_more() {
    let world = world();
    let asked = Scripted::new(&world).try_add(&[]).exits(4);
    assert_has(&asked.stdout, &["The plugin probe wants to:", "read  probe/*"]);
    assert_eq!(listing(&world).0, ["packet"]);

    Scripted::new(&world).add();
    let update = Scripted::new(&world).claims("objective", json!("Updated")).try_add(&[]);
    assert_has(&update.ok(), &["Updated the plugin probe"]);

    let more = Scripted::new(&world).declares("programs.probe = ['-c']").try_add(&[]).exits(4);
    assert_has(&more.stdout, &["now also wants to:", "start and end  probe", "pass to probe  -c"]);
    assert!(!more.stdout.contains("probe/*"));
    assert_eq!(world.json(&["show", "probe:one"])["objective"], "Updated");
    assert_eq!(installed_files(&world).len(), 2);
}

#[test]
fn a_plugin_is_listed_until_it_is_removed() {
    let world = world();
    Scripted::new(&world).add();
    let plugin = &world.json(&["plugin", "list"])["plugins"][3];
    assert_eq!((&plugin["name"], &plugin["bundled"]), (&json!("probe"), &json!(false)));
    assert_eq!(plugin["grants"], json!([{"action": "read", "target": "probe/*"}]));

    world.unhalt(&["plugin", "remove", "probe"]).ok();
    assert_eq!(installed_files(&world).len(), 0);
    assert!(!world.unhalt(&["plugin", "list"]).ok().contains("probe"));
    assert_has(&world.unhalt(&["plugin", "remove", "probe"]).exits(1).stderr, &["No plugin"]);
    assert_has(&world.unhalt(&["plugin", "remove", "gsd"]).exits(1).stderr, &["part of unhalt"]);
}

#[test]
fn a_removal_an_update_and_an_addition_are_undone_in_turn() {
    let world = world();
    Scripted::new(&world).add();
    Scripted::new(&world).claims("objective", json!("Updated")).add();
    world.unhalt(&["plugin", "remove", "probe"]).ok();
    for objective in ["Updated", "Probe the sandbox"] {
        world.unhalt(&["undo"]).ok();
        assert_eq!(world.json(&["show", "probe:one"])["objective"], objective);
    }
    assert_has(&world.unhalt(&["undo"]).ok(), &["`plugin add`"]);
    assert_eq!(installed_files(&world).len(), 0);
}

#[test]
fn its_runs_reach_the_hook_and_the_mcp_server() {
    let world = world();
    let killed = json!({"state": "interrupted", "cause": "killed"});
    Scripted::new(&world).claims("ending", killed).claims("updated_at", json!(NOW)).add();
    let payload = json!({"session_id": "new", "cwd": world.project, "source": "startup"});
    let told = world.unhalt_with_input(&["hook", "SessionStart"], payload.to_string()).ok();
    assert_has(&told, &["probe"]);

    let client = json!({"name": "test", "version": "1"});
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
    let call = json!({"name": "brief_run", "arguments": {"id": "probe:one"}});
    let messages = [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": call}),
    ];
    let input = messages.map(|message| format!("{message}\n")).concat();
    assert_has(&world.unhalt_with_input(&["mcp"], input).ok(), &["Probe the sandbox"]);
}

#[test]
fn another_adapters_name_or_another_api_is_refused_and_later_costs_one_line() {
    for (from, to, reason) in [
        ("name = 'probe'", "name = 'codex'", "the name `codex` belongs to another adapter"),
        ("name = 'probe'", "name = 'gsd'", "the name `gsd` belongs to another adapter"),
        ("api = 1", "api = 2", "upgrade unhalt"),
    ] {
        let world = world();
        let mut plugin = Scripted::new(&world);
        plugin.manifest = plugin.manifest.replace(from, to);
        assert_has(&plugin.try_add(&["--yes"]).exits(1).stderr, &[reason]);

        Scripted::new(&world).add();
        let [from, to] = [from, to].map(|line| line.replace('\'', "\""));
        world.write(RECORD, world.read(RECORD).replace(&from, &to));
        assert_costs_one_line(&world, reason);
        assert_has(&world.unhalt(&["plugin", "list"]).ok(), &[reason]);
        world.unhalt(&["plugin", "remove", "probe"]).ok();
    }
}

#[test]
fn a_package_that_cannot_work_is_not_installed() {
    let world = world();
    let mut newer = Scripted::new(&world);
    newer.version = "2.0.0";
    assert_has(&newer.try_add(&["--yes"]).exits(1).stderr, &["unhalt:plugin/adapter@1.0.0"]);
    let greedy = Scripted::new(&world).declares("programs.codex = []").try_add(&["--yes"]);
    assert_has(&greedy.exits(1).stderr, &["`codex` belongs to codex"]);

    let dir = Scripted::new(&world).write();
    let add = || world.unhalt(&["plugin", "add", dir.to_str().unwrap(), "--yes"]).exits(1).stderr;
    let component = world.write(dir.join("plugin.wasm"), "not WebAssembly");
    assert_has(&add(), &["is no WebAssembly component"]);
    fs::remove_file(component).unwrap();
    assert_has(&add(), &["build the plugin first"]);
    assert_eq!(installed_files(&world).len(), 0);
}

#[test]
fn a_changed_component_or_a_torn_record_costs_one_line() {
    let world = world();
    Scripted::new(&world).add();
    let other = Scripted::new(&world).claims("objective", json!("Swapped")).write();
    let mut files = installed_files(&world).into_iter();
    let component = files.find(|path| path.extension().unwrap() == "wasm").unwrap();
    fs::copy(other.join("plugin.wasm"), component).unwrap();
    assert_costs_one_line(&world, "has changed since it was added");
    world.write(RECORD, "blake3 = \"");
    assert_costs_one_line(&world, "unhalt plugin remove probe");
}

#[test]
fn a_project_cannot_bring_a_plugin_through_a_relative_folder() {
    let mut world = world();
    Scripted::new(&world).add();
    fs::rename(world.home.join(".config"), world.project.join("config")).unwrap();
    world.set("XDG_CONFIG_HOME", "config");
    assert_eq!(listing(&world).0, ["packet"]);
}

#[test]
fn testing_names_the_broken_rule() {
    let mut world = world();
    let samples = world.home.join("samples");
    world.project = samples.join("only/project");
    let test = |plugin: Scripted| {
        let dir = plugin.write();
        world.unhalt(&[
            "plugin",
            "test",
            dir.to_str().unwrap(),
            "--samples",
            samples.to_str().unwrap(),
        ])
    };
    assert_has(&test(Scripted::new(&world)).ok(), &["ok      only: 1 run"]);
    let unfinished = json!({"plan": [{"step": "More", "status": "todo"}]});
    let plugin = Scripted::new(&world).claims("ending", json!({"state": "finished"}));
    let ran = test(plugin.answers("inspect", unfinished)).exits(1);
    assert_has(&ran.stdout, &["FAILED  only", "summary agrees with detail", "has steps left"]);
}

/// `.ci/plugins` builds such a folder and follows the guide to its end.
#[test]
fn a_new_plugin_has_its_name_and_the_sdk_and_replaces_nothing() {
    let world = World::without_git();
    world.unhalt(&["plugin", "new", "my-agent"]).ok();
    assert_has(
        &world.read("my-agent/plugin.toml"),
        &["~/.my-agent/", "unhalt_plugin_my_agent.wasm"],
    );
    assert_has(&world.read("my-agent/sdk/plugin-sdk/src/lib.rs"), &["macro_rules! export"]);
    assert_has(&world.read("my-agent/sdk/core/src/adapter.rs"), &["trait Adapter"]);
    assert_has(&world.unhalt(&["plugin", "new", "my-agent"]).exits(1).stderr, &["already exists"]);
    world.unhalt(&["plugin", "new", "../up"]).exits(2);
    world.unhalt(&["plugin", "new", "codex"]).exits(1);
    assert_eq!(fs::read_dir(&world.project).unwrap().count(), 1);
    world.unhalt(&["undo"]).ok();
    assert_eq!(fs::read_dir(&world.project).unwrap().count(), 0);
}

#[test]
fn the_schema_has_every_type_that_the_interface_names() {
    let schema = World::without_git().json(&["plugin", "schema"]);
    let wit = unhalt_plugin_sdk::SDK_WIT.get_file("plugin.wit").unwrap().contents_utf8().unwrap();
    let (_, exports) = wit.split_once("interface adapter").unwrap();
    let quoted = exports.split('`').skip(1).step_by(2);
    let types: Vec<&str> = quoted.filter(|word| word.starts_with(char::is_uppercase)).collect();
    assert!(types.contains(&"Summary"));
    for name in types {
        assert!(schema["$defs"][name].is_object(), "{name}");
    }
}
