//! What a long-lived `unhalt mcp` must notice. An official client drives it in `tests/real/`.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::World;
use crate::support::session::{Spawned, TASK};

#[test]
fn it_follows_its_harness_into_another_session_and_ends_with_it() {
    let mut world = World::new();
    let [first, second] =
        ['1', '2'].map(|digit| world.session(digit).prompt(TASK).save().native_id);
    world.set("CLAUDECODE", "1");
    world.set("CLAUDE_CODE_SESSION_ID", &first);
    let mut server = Spawned::of(
        world.command("unhalt").arg("mcp").stdin(Stdio::piped()).stdout(Stdio::piped()),
    );
    let mut input = server.0.stdin.take().unwrap();
    let mut lines = BufReader::new(server.0.stdout.take().unwrap()).lines();
    let mut ask = move |method: &str, params: Value| {
        writeln!(
            input,
            "{}",
            json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        )
        .unwrap();
        serde_json::from_str::<Value>(&lines.next().unwrap().unwrap()).unwrap()["result"].take()
    };
    let client = json!({"name": "test", "version": "1"});
    ask(
        "initialize",
        json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}),
    );
    let own_run = json!({"name": "show_run", "arguments": {}});
    assert_eq!(
        ask("tools/call", own_run.clone())["structuredContent"]["id"],
        format!("claude-code:{first}")
    );

    let registration = json!({"pid": std::process::id(), "sessionId": second});
    world.write(world.home.join(".claude/sessions/1.json"), registration.to_string());
    assert_eq!(
        ask("tools/call", own_run)["structuredContent"]["id"],
        format!("claude-code:{second}")
    );

    drop(ask);
    assert_eq!(server.exit_code(), Some(0));
}
