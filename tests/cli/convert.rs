//! `convert`, between all the formats that are written.

use serde_json::{Value, json};

use crate::support::{World, assert_has};

const OBJECTIVE: &str = "Move the \"rates\": all\n---\n## Sequence\niteration: 3\n# of them";

/// Files as people leave them, each with its format.
const FILES: [(&str, &str, &str); 5] = [
    (
        "packet",
        "resume-packet.yaml",
        "\u{feff}# mine\r\nobjective: Tax\r\nscope: [a]\r\nverifier: make (failed: 2)",
    ),
    ("handoff", "HANDOFF.md", "# Tax\n\n* [ ] Load   the rates\n\n\n"),
    (
        "claude-state",
        ".claude-state.md",
        "## Original Prompt\nTax\n## Sequence\n1) edit\n## Progress\n",
    ),
    ("claude-state", ".claude-state.md", "task: Tax\nstatus: paused\n"),
    (
        "ralph-loop",
        ".claude/ralph-loop.local.md",
        "---\niteration: 2\nmax_iterations: 0\nx: y\n---\nTax",
    ),
];

fn with_packet() -> World {
    let world = World::new();
    world
        .unhalt(&[
            "save",
            "--objective",
            OBJECTIVE,
            "--next-safe-step",
            "Load: them",
            "--skipped",
            "refunds",
        ])
        .ok();
    world
}

fn report_of(world: &World, text: &str) -> Value {
    serde_json::from_str(&world.unhalt_with_input(&["convert", "-", "--to", "json"], text).ok())
        .unwrap()
}

#[test]
fn a_file_converted_to_its_own_format_keeps_every_byte() {
    for (format, name, text) in FILES {
        let world = World::new();
        world.write(name, text);
        for source in [name, format] {
            let ran = world.unhalt(&["convert", source, "--to", format]);
            assert_eq!((&*ran.stdout, &*ran.stderr), (text, ""), "{source}");
        }
    }
    let (format, _, text) = FILES[0];
    assert_eq!(World::new().unhalt_with_input(&["convert", "-", "--to", format], text).ok(), text);
}

#[test]
fn every_format_is_recognised_by_its_text_and_keeps_the_objective() {
    let world = with_packet();
    for format in ["packet", "claude-state", "aiwg-ralph", "ralph-loop", "handoff"] {
        let report = report_of(&world, &world.unhalt(&["convert", "--to", format]).ok());
        assert_eq!((&report["harness"], &report["objective"]), (&json!(format), &json!(OBJECTIVE)));
    }
    let json = world.unhalt(&["convert", "--to", "json"]).ok();
    assert_eq!(report_of(&world, &json), serde_json::from_str::<Value>(&json).unwrap());
    assert_eq!(report_of(&world, &json)["packet"], world.json(&["show"])["packet"]);
    let status = world.unhalt(&["convert", "--to", "optim-plans"]).ok();
    assert_eq!(report_of(&world, &status)["harness"], "optim-plans");
}

#[test]
fn the_next_step_stands_in_for_a_plan_and_what_is_lost_is_named() {
    let world = with_packet();
    let ran = world.unhalt(&["convert", "packet", "--to", "claude-state"]);
    assert_eq!(ran.stderr, "claude-state cannot hold: repo_ref, dirty_state, skipped.\n");
    assert_eq!(
        report_of(&world, &ran.stdout)["plan"],
        json!([{"step": "Load: them", "status": "todo"}])
    );
    assert_eq!(world.unhalt(&["convert", "packet", "--to", "handoff"]).stderr, "");
}

#[test]
fn no_file_is_replaced_unasked() {
    let world = with_packet();
    let outside = world.home.join("sent.md");
    for (output, file) in [(".", world.project.join("HANDOFF.md")), ("../sent.md", outside)] {
        let args = ["convert", "packet", "--to", "handoff", "-o", output];
        world.write(&file, "mine");
        assert_has(&world.unhalt(&args).exits(4).stderr, &["exists", "--yes"]);
        assert_eq!(world.read(&file), "mine");
        world.unhalt(&[&args[..], &["--yes"]].concat()).ok();
        assert_has(&world.read(&file), &["Load: them"]);
        world.unhalt(&["undo"]).ok();
        assert_eq!(world.read(&file), "mine");
    }
}

#[test]
fn a_link_in_the_project_leads_no_write_outside() {
    let world = with_packet();
    let outside = world.home.join("elsewhere");
    std::fs::create_dir(&outside).unwrap();
    std::os::unix::fs::symlink(&outside, world.project.join(".claude")).unwrap();
    world.unhalt(&["convert", "packet", "--to", "ralph-loop", "-o", "."]).exits(1);
    assert_eq!(outside.read_dir().unwrap().count(), 0);
}

#[test]
fn secrets_and_control_characters_never_come_out() {
    let world = World::new();
    let text = format!("objective: use ghp_{} \x1b[2Jnow\n", "a1B2".repeat(9));
    for format in ["packet", "handoff", "json"] {
        assert_has(
            &world.unhalt_with_input(&["convert", "-", "--to", format], &text).ok(),
            &["use [redacted] now"],
        );
    }
}

#[test]
fn bad_input_is_named() {
    let world = with_packet();
    world.write("empty.txt", "");
    assert_has(
        &world.unhalt(&["convert", "empty.txt", "--to", "packet"]).exits(1).stderr,
        &["empty.txt is empty"],
    );
    assert_has(
        &world.unhalt(&["convert", "a/b.md", "--to", "packet"]).exits(1).stderr,
        &["a/b.md"],
    );
    assert_has(
        &world.unhalt_with_input(&["convert", "-", "--to", "packet"], "{\"a\": 1}").exits(1).stderr,
        &["no format"],
    );
    assert_has(&world.unhalt(&["convert", "--to", "codex"]).exits(2).stderr, &["handoff", "json"]);
}
