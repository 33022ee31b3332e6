//! Every built-in adapter keeps the rules that `unhalt plugin test` holds plugins to.

use serde_json::{Value, json};
use unhalt_core::conformance::{PROJECT, Sample};
use unhalt_engine::disk::Disk;

use crate::support::World;
use crate::{opencode, optim_plans, ralph};

const TIME: &str = "2027-01-02T10:00:00Z";
const ID: &str = "019b7e3c-52a0-7f0d-8c36-5e2a7d41f9b8";

fn lines(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

fn codex(world: &World) {
    let record = |kind, payload| json!({"timestamp": TIME, "type": kind, "payload": payload});
    let command = json!({"cmd": "make check"}).to_string();
    let records = [
        record("session_meta", json!({"id": ID, "cwd": world.project, "cli_version": "0.118.0"})),
        record("event_msg", json!({"type": "task_started"})),
        record("event_msg", json!({"type": "user_message", "message": "Add gift wrap"})),
        record(
            "response_item",
            json!({"type": "function_call", "name": "exec_command", "call_id": "c", "arguments": command}),
        ),
    ];
    let file = format!("../.codex/sessions/2027/01/02/rollout-2027-01-02T10-00-00-{ID}.jsonl");
    world.write(file, lines(&records));
}

pub fn gemini_cli(world: &World) {
    let records = [
        json!({"sessionId": ID}),
        json!({"id": "1", "timestamp": TIME, "type": "user", "content": [{"text": "Add gift wrap"}]}),
        json!({"id": "2", "timestamp": TIME, "type": "info", "content": "Request cancelled."}),
    ];
    world.write("../.gemini/tmp/cart/.project_root", world.project.to_str().unwrap());
    world.write(
        "../.gemini/tmp/cart/chats/session-2027-01-02T10-00-019b7e3c.jsonl",
        lines(&records),
    );
}

fn write_samples(world: &World) {
    let session = world.session('1').prompt("Add gift wrap").bash("make check");
    session.result("2 fail", true, json!({})).bash("make fix").save();
    codex(world);
    gemini_cli(world);
    opencode::ask(&opencode::database(world, "opencode.db"), "ses_wrap", &world.project);
    optim_plans::write_active(world, optim_plans::approved("claude"));
    for (path, text) in [
        (".aiwg/ralph/current-loop.json", &*ralph::loop_with(json!({}))),
        (".claude/ralph-loop.local.md", "---\niteration: 2\nmax_iterations: 5\n---\n\nAdd wrap\n"),
        (
            ".claude-state.md",
            "## Original Prompt\nAdd wrap\n\n## Sequence\n1. Price it\n2. Tax it\n",
        ),
        ("resume-packet.yaml", "objective: Add wrap\nnext_safe_step: Price it\n"),
        ("HANDOFF.md", "# Add wrap\n\n## Next steps\n\n- [x] Price it\n- [ ] Tax it\n"),
    ] {
        world.write(path, text);
    }
}

#[test]
fn every_built_in_adapter_conforms() {
    let mut world = World::new();
    let project = world.home.join(PROJECT);
    std::fs::rename(std::mem::replace(&mut world.project, project), &world.project).unwrap();
    write_samples(&world);
    let disk = Disk::default();
    let sample = Sample::new(&disk, &world.home);
    let mut broken = Vec::new();
    for adapter in unhalt_adapters::built_in() {
        let failures = sample.check(&*adapter).failures;
        broken.extend(failures.into_iter().map(|failure| (adapter.info().name, failure)));
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
