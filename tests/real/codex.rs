//! The real Codex, the Responses API as it expects it, and handing work to and from Claude Code.

use std::fs;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::claude_code::{self, next_step};
use crate::rig::{BUSY_COMMAND, BUSY_FILE, Process, RATES, Rig, TASK};
use crate::stand_in::{Reply, Request, StandIn};

const PACKAGE: &str = "@openai/codex";
const EXECUTABLE: &str = "@openai/codex/bin/codex.js";

pub fn rig() -> Option<Rig> {
    Rig::new(PACKAGE, "codex", EXECUTABLE)
}

/// Serves the rig's Codex. `turn` answers each request, given its number. `settings` are top-level
/// keys for its configuration.
pub fn serve(
    rig: &mut Rig,
    settings: &str,
    mut turn: impl FnMut(usize) -> Reply + Send + 'static,
) -> StandIn {
    let mut numbers = 0..;
    let stand_in = StandIn::start(move |request: &Request| match &*request.path {
        "/v1/responses" => turn(numbers.next().unwrap()),
        _ => Reply::not_found(),
    });
    let config = format!(
        r#"{settings}
model_provider = "standin"
check_for_update_on_startup = false
analytics.enabled = false
features = {{ apps = false, plugins = false, remote_plugin = false, daemon_updates = false }}

[model_providers.standin]
name = "Stand-in"
base_url = "{}/v1"
wire_api = "responses"
env_key = "STAND_IN_KEY"
request_max_retries = 1
stream_max_retries = 1
"#,
        stand_in.url()
    );
    rig.write_home(".codex/config.toml", &config);
    rig.set("STAND_IN_KEY", "anything");
    stand_in
}

pub fn say(text: &str) -> Reply {
    let content = json!([{"type": "output_text", "text": text}]);
    respond(json!({"type": "message", "role": "assistant", "content": content}))
}

/// Calls a tool from a script, as the models of code mode do.
fn call(tool: &str, argument: Value) -> Reply {
    let id = format!("call_{}", Timestamp::now().as_nanosecond());
    let script = format!("text(await tools.{tool}({argument}));");
    respond(json!({"type": "custom_tool_call", "call_id": id, "name": "exec", "input": script}))
}

fn write_rates() -> Reply {
    call(
        "apply_patch",
        format!("*** Begin Patch\n*** Add File: rates.txt\n+{RATES}*** End Patch\n").into(),
    )
}

fn respond(item: Value) -> Reply {
    let usage = json!({"input_tokens": 900, "output_tokens": 20, "total_tokens": 920});
    Reply::events([
        json!({"type": "response.created", "response": {"id": "response"}}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": "response", "usage": usage}}),
    ])
}

pub fn usage_limit(until: Timestamp) -> Reply {
    let error = json!({"error": {"type": "usage_limit_reached", "resets_at": until.as_second()}});
    Reply::json(429, &error)
        .header("x-codex-primary-used-percent", "100")
        .header("x-codex-primary-window-minutes", "300")
        .header("x-codex-primary-reset-at", &until.as_second().to_string())
}

fn in_two_hours() -> Timestamp {
    Timestamp::from_second((Timestamp::now() + SignedDuration::from_hours(2)).as_second()).unwrap()
}

fn start_task(rig: &Rig, sandbox: &str) -> Process {
    rig.spawn("codex", &["exec", "--sandbox", sandbox, TASK])
}

fn rig_with_claude_code() -> Option<Rig> {
    claude_code::rig().filter(|rig| rig.add(PACKAGE, "codex", EXECUTABLE).is_some())
}

/// Checks that the stopped run's work was finished in `harness`, and gives the new run's detail.
fn successor(rig: &Rig, harness: &str) -> Value {
    let new = rig.successor();
    assert_eq!((&new["harness"], &new["state"]), (&json!(harness), &json!("finished")));
    rig.show(&new)
}

#[test]
fn a_killed_thread_goes_on_from_the_brief_with_no_bypass() {
    let Some(mut rig) = rig() else { return };
    let stand_in = serve(&mut rig, "", |turn| match turn {
        0 => write_rates(),
        1 => call("exec_command", json!({"cmd": BUSY_COMMAND, "yield_time_ms": 30_000})),
        _ => say("The rates are written down."),
    });
    let mut codex = start_task(&rig, "danger-full-access");
    codex.wait_until(|| {
        rig.project.join(BUSY_FILE).exists() && rig.home_has(".codex/sessions", BUSY_COMMAND)
    });
    assert_eq!(rig.only_run()["state"], "running");
    codex.kill();

    let killed = rig.only_run();
    assert_eq!((&killed["state"], &killed["cause"]), (&json!("interrupted"), &json!("killed")));
    assert_eq!(killed["objective"], TASK);
    assert_eq!(killed["edited"], json!(["rates.txt"]));
    assert_eq!(killed["in_flight"][0]["input"], BUSY_COMMAND);
    assert_eq!(killed["permissions"]["access"], "bypass");
    assert!(!stand_in.received(next_step(&killed)));

    rig.unhalt(&["resume", "--headless", "--yes"]);

    assert!(stand_in.received(next_step(&killed)));
    let finished = rig.only_run();
    assert_eq!((&finished["id"], &finished["state"]), (&killed["id"], &json!("finished")));
    assert_eq!(finished["permissions"]["native"], "workspace-write on-request");
}

#[test]
fn codex_finishes_what_a_limit_stopped_in_claude_code() {
    let Some(mut rig) = rig_with_claude_code() else { return };
    let _limited = claude_code::serve(&mut rig, |_| claude_code::usage_limit(in_two_hours()));
    let stand_in = serve(&mut rig, "", |turn| match turn {
        0 => write_rates(),
        _ => say("The rates are written down."),
    });
    assert!(!claude_code::start_task(&rig).wait().status.success());
    let stopped = rig.only_run();
    assert_eq!((&stopped["cause"], &stopped["verdict"]), (&json!("usage_limit"), &json!("wait")));

    rig.unhalt(&["resume", "--in", "codex", "--headless"]);

    assert!(stand_in.received(stopped["objective"].as_str().unwrap()));
    assert!(stand_in.received(stopped["file"].as_str().unwrap()));
    assert_eq!(successor(&rig, "codex")["permissions"]["native"], "workspace-write on-request");
    assert_eq!(fs::read_to_string(rig.project.join("rates.txt")).unwrap(), RATES);
}

#[test]
fn claude_code_finishes_what_a_limit_stopped_in_codex() {
    let Some(mut rig) = rig_with_claude_code() else { return };
    let lifts = in_two_hours();
    let _limited = serve(&mut rig, "", move |_| usage_limit(lifts));
    let rates = rig.project.join("rates.txt");
    let stand_in = claude_code::serve(&mut rig, move |turn| match turn {
        0 => claude_code::call("Write", json!({"file_path": rates, "content": RATES})),
        _ => claude_code::say("The rates are written down."),
    });
    assert!(!start_task(&rig, "workspace-write").wait().status.success());
    let stopped = rig.only_run();
    assert_eq!((&stopped["cause"], &stopped["resets_at"]), (&json!("usage_limit"), &json!(lifts)));

    rig.unhalt(&["resume", "--in", "claude-code", "--headless"]);

    assert!(stand_in.received(TASK));
    assert_eq!(successor(&rig, "claude-code")["permissions"]["native"], "acceptEdits");
    assert_eq!(fs::read_to_string(rig.project.join("rates.txt")).unwrap(), RATES);
}

#[test]
fn an_installed_codex_has_the_skills_the_server_and_the_start_hook() {
    let Some(mut rig) = rig() else { return };
    let stand_in = serve(&mut rig, "", |turn| match turn {
        0 => usage_limit(Timestamp::now()),
        _ => say("The rates are written down."),
    });
    rig.unhalt(&["install", "--yes"]);
    assert!(rig.run("codex", &["mcp", "list"]).succeeded().contains("unhalt"));
    start_task(&rig, "read-only").wait();
    assert!(stand_in.received("recover-work"));

    let stopped = rig.only_run();
    let (_, id) = stopped["id"].as_str().unwrap().split_once(':').unwrap();
    let resume = || {
        rig.run("codex", &["exec", "--dangerously-bypass-hook-trust", "resume", id, "Go on."])
            .succeeded()
    };
    resume();
    assert!(stand_in.received("It was cut off: usage limit"));
    resume();
    assert!(!stand_in.received("It was cut off: killed") && !stand_in.received("Nothing of it"));
}
