//! `unhalt mcp`, driven by the official TypeScript client.

use std::fs;

use serde_json::{Value, json};

use crate::install::node_modules;
use crate::rig::Rig;

/// Makes the calls in one session, and gives the tools' names and each call's result. The client
/// holds every result against its tool's output schema.
fn session(rig: &Rig, calls: Value) -> Option<(Value, Vec<Value>)> {
    let modules = node_modules("@modelcontextprotocol/sdk")?;
    let client = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/real/mcp-client.cjs");
    let printed =
        rig.run("node", &[client, modules.to_str().unwrap(), &calls.to_string()]).succeeded();
    Some(serde_json::from_str(&printed).unwrap())
}

#[test]
fn the_tools_answer_as_the_commands_do() {
    let rig = Rig::without_harness();
    let state = json!({
        "active": true, "task": "Price the parcels", "completion": "make check passes",
        "maxIterations": 4, "currentIteration": 0, "iterations": [], "status": "running",
    });
    fs::create_dir_all(rig.project.join(".aiwg/ralph")).unwrap();
    fs::write(rig.project.join(".aiwg/ralph/current-loop.json"), state.to_string()).unwrap();
    let calls = json!([
        ["list_runs", {}],
        ["save_packet", {"objective": "Price the pallets", "next_safe_step": "Weigh one"}],
        ["record_iteration", {"action": "Add a table", "result": "2 fail", "learning": "Round last"}],
        ["list_runs", {}],
        ["show_run", {"id": "packet"}],
        ["brief_run", {"id": "aiwg-ralph"}],
        ["show_run", {"id": "nothing-like-it"}],
        ["save_packet", {"objective": "Elsewhere", "worktree": rig.home}],
    ]);
    let Some((tools, results)) = session(&rig, calls) else { return };
    assert_eq!(
        tools,
        json!(["brief_run", "list_runs", "record_iteration", "save_packet", "show_run"])
    );
    let [before, saved, recorded, after, shown, brief, unknown, outside] = &results[..] else {
        panic!("{results:?}")
    };
    let command = |args: &[&str]| serde_json::from_str::<Value>(&rig.unhalt(args)).unwrap();

    assert_eq!(before["structuredContent"]["runs"].as_array().unwrap().len(), 1);
    assert_eq!(saved["structuredContent"]["packet"]["next_safe_step"], "Weigh one");
    assert!(
        recorded["structuredContent"]["message"].as_str().unwrap().contains("iteration 1 of 4")
    );
    assert_eq!(after["structuredContent"], command(&["status", "--json"]));
    assert_eq!(
        shown["structuredContent"]["packet"],
        command(&["show", "packet", "--json"])["packet"]
    );
    assert!(brief["content"][0]["text"].as_str().unwrap().contains("Round last"));
    for refused in [unknown, outside] {
        assert_eq!(refused["isError"], true);
    }
    assert!(!rig.home.join("resume-packet.yaml").exists());
}
