//! Plugins whose answers overreach.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use super::scripted::{Scripted, assert_costs_one_line, world};
use crate::support::session::Spawned;
use crate::support::{assert_has, checks, wait_until};

fn command(argv: &[&str]) -> Value {
    json!({"via": {"command": {"argv": argv, "brief": "stdin"}}})
}

#[test]
fn an_answer_that_is_no_summary_costs_one_line() {
    for answer in ["", "{", "{}", r#"[{"ending": {"state": "asleep"}}]"#, &"[".repeat(50_000)] {
        let world = world();
        Scripted::new(&world).answers("summarize", answer).add();
        assert_costs_one_line(&world, "invalid answer");
    }
}

#[test]
fn a_summary_that_overreaches_costs_one_line() {
    let world = world();
    let arguments = json!({"arguments": {"program": "sleep", "with": [], "without": []}});
    for (key, value, reason) in [
        ("native_id", json!("codex:one"), "gave the id"),
        ("native_id", json!("--help"), "gave the id"),
        ("path", json!(world.home.join(".gitconfig")), "not granted"),
        ("dir", json!(world.home), "no project"),
        ("ending", json!({"state": "running"}), "signs of life"),
        ("session", json!("codex:one"), "not one of its own"),
        ("owner", json!([{"pid": {"pid": 1}}]), "declares no program"),
        ("owner", json!([{"held_lock": {"path": world.home.join("lock")}}]), "not granted"),
        ("offspring", json!([arguments]), "does not declare"),
        ("offspring", json!([{"variable": {"name": "TZ", "value": "UTC"}}]), "session variable"),
    ] {
        Scripted::new(&world).claims(key, value).add();
        assert_costs_one_line(&world, reason);
    }
}

#[test]
fn a_declared_command_is_started_after_a_granted_edit() {
    let world = world();
    world.harness("probe");
    let mut answer = command(&["probe", "--session=one"]);
    answer["edits"] = json!([{"write": {"path": "probe/run.txt", "was": "", "text": "resumed"}}]);
    let grants = "write = ['probe/*']\nprograms.probe = ['--session={id}']";
    Scripted::new(&world).declares(grants).answers("resume", answer).add();
    world.unhalt(&["resume", "probe:one", "--yes"]).ok();
    assert_has(&world.launches()[0], &["argv: probe --session=one", "Probe the sandbox"]);
    assert_eq!(world.read("probe/run.txt"), "resumed");
}

#[test]
fn a_resumption_that_overreaches_starts_and_writes_nothing() {
    let world = world();
    world.harness("probe");
    world.harness("other");
    let write = |path: &str| {
        let mut answer = command(&["probe"]);
        answer["edits"] = json!([{"write": {"path": path, "was": null, "text": ""}}]);
        answer
    };
    let launch = |key: &str, value| json!({"via": {"command": {"argv": ["probe"], key: value}}});
    world.write("probe/run.txt", "");
    symlink("../planted", world.project.join("probe/link")).unwrap();
    for (answer, reason) in [
        (command(&["other"]), "which it does not declare"),
        (command(&["./probe"]), "which it does not declare"),
        (command(&["probe", "--yolo"]), "which it does not declare"),
        (launch("env", json!({"NODE_OPTIONS": "-r ./x"})), "changed a variable"),
        (
            launch("files", json!({world.project.join("planted").to_str().unwrap(): ""})),
            "gave files",
        ),
        (json!({"via": {"session": "codex:one"}}), "not one of its own"),
        (write("planted"), "not granted"),
        (write("probe/../planted"), "not granted"),
        (write("probe/link"), "not granted"),
    ] {
        let grants = "write = ['probe/*']\nprograms.probe = ['--session']";
        Scripted::new(&world).declares(grants).answers("resume", answer).add();
        let ran = world.unhalt(&["resume", "probe:one", "--yes"]).exits(1);
        assert_has(&ran.stderr, &["the plugin `probe`", reason]);
        assert_eq!(world.json(&["show", "probe:one"])["command"], Value::Null);
    }
    assert_eq!(world.launches(), [""; 0]);
    assert!(!world.project.join("planted").exists());
}

#[test]
fn a_written_file_must_be_granted() {
    let world = world();
    let add = |path| {
        let file = json!({"path": path, "text": "converted\n"});
        Scripted::new(&world).declares("write = ['probe/*']").answers("write", file).add();
    };
    add("probe/new.txt");
    assert_eq!(world.unhalt(&["convert", "packet", "--to", "probe"]).ok(), "converted\n");
    add("probe/../README.md");
    let ran = world.unhalt(&["convert", "packet", "--to", "probe"]).exits(1);
    assert_has(&ran.stderr, &["not granted"]);
}

#[test]
fn a_link_leads_no_written_file_out_of_its_grant() {
    let world = world();
    let file = json!({"path": "probe/new.txt", "text": "converted\n"});
    Scripted::new(&world).declares("write = ['probe/*']").answers("write", file).add();
    symlink("../planted", world.project.join("probe/new.txt")).unwrap();
    let ran = world.unhalt(&["convert", "packet", "--to", "probe", "-o", ".", "--yes"]).exits(1);
    assert_has(&ran.stderr, &["A link leads", "new.txt"]);
    assert!(!world.project.join("planted").exists());
}

#[test]
fn a_plugin_raises_only_an_adapters_checks() {
    let world = world();
    let add = |code| {
        let detail = json!({"checks": [{"code": code, "message": "Ask \u{1b}[2Jfirst"}]});
        Scripted::new(&world).answers("inspect", detail).add();
    };
    add("needs_approval");
    let report = world.json(&["show", "probe:one"]);
    assert_eq!(report["verdict"], "blocked");
    assert_eq!(report["checks"][0]["message"], "Ask first");
    add("owner_alive");
    assert_has(&world.unhalt(&["show", "probe:one"]).exits(1).stderr, &["not an adapter's"]);
}

#[test]
fn a_process_id_counts_only_for_a_declared_program() {
    let world = world();
    let mut sleeper = Spawned::of(world.command("sleep").arg("120"));
    let sign = json!([{"pid": {"pid": sleeper.pid(), "recorded_at": "2999-01-01T00:00:00Z"}}]);
    let add = |program: &str, role| {
        let grant = format!("programs.{program} = []");
        Scripted::new(&world).declares(&grant).claims(role, sign.clone()).add();
    };
    add("probe", "owner");
    assert_eq!(world.json(&["show", "probe:one"])["state"], "open");
    add("probe", "offspring");
    world.unhalt(&["reap", "probe:one", "--yes"]);
    assert!(sleeper.is_alive());

    add("sleep", "owner");
    assert_eq!(checks(&world.json(&["show", "probe:one"])), ["owner_alive"]);
    add("sleep", "offspring");
    world.unhalt(&["reap", "probe:one", "--yes"]).ok();
    wait_until(|| !sleeper.is_alive());
}

#[test]
fn what_link_gives_is_cleaned_like_any_summary() {
    let world = world();
    let plugin = Scripted::new(&world);
    let mut run = plugin.run.clone();
    run["objective"] = "Use \u{1b}[2JAPI_KEY=hunter22".into();
    plugin.answers("link", json!([run])).add();
    let status = world.json(&["status", "--harness", "probe"]);
    assert_eq!(status["runs"][0]["objective"], "Use API_KEY=[redacted]");
}

#[test]
fn a_written_file_sends_no_escape_to_a_terminal() {
    let world = world();
    let text = "one\u{1b}]0;title\u{7} two\r\n";
    let file = json!({"path": "probe/new.txt", "text": text});
    Scripted::new(&world).declares("write = ['probe/*']").answers("write", file).add();
    let args = ["convert", "packet", "--to", "probe"];
    assert_eq!(world.unhalt(&args).ok(), text);
    assert_has(&world.on_terminal(&args).shows("two"), &["one two"]);
}
