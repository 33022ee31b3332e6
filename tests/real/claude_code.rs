//! The real Claude Code, and the Messages API as it expects it.

use std::fs;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::install::platform;
use crate::rig::{BUSY_COMMAND, BUSY_FILE, Process, RATES, Rig, TASK};
use crate::stand_in::{Reply, Request, StandIn};

pub fn rig() -> Option<Rig> {
    let package = "@anthropic-ai/claude-code";
    let mut rig = Rig::new(package, "claude", &format!("{package}-{}/claude", platform()))?;
    // A token of this shape passes for a subscription, which usage limits need.
    rig.set("CLAUDE_CODE_OAUTH_TOKEN", "sk-ant-oat01-stand-in");
    rig.set("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
    rig.set("CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL", "1");
    rig.set("DISABLE_AUTOUPDATER", "1");
    rig.set("CLAUDE_CODE_MAX_RETRIES", "1");
    rig.set("CLAUDE_CODE_TMPDIR", &rig.home.display().to_string());
    let settings = json!({"permissions": {"allow": [format!("Bash({BUSY_COMMAND})")]}});
    rig.write_home(".claude/settings.json", &settings.to_string());
    Some(rig)
}

/// Serves the rig's Claude Code. `turn` answers each request of the conversation, given its number.
pub fn serve(rig: &mut Rig, mut turn: impl FnMut(usize) -> Reply + Send + 'static) -> StandIn {
    let mut numbers = 0..;
    serve_by_content(rig, move |_| turn(numbers.next().unwrap()))
}

/// The same, for sub-agents' requests too, whose order is not known. `answer` gets each one's body.
pub fn serve_by_content(
    rig: &mut Rig,
    mut answer: impl FnMut(&Value) -> Reply + Send + 'static,
) -> StandIn {
    let stand_in = StandIn::start(move |request: &Request| {
        if request.path != "/v1/messages" {
            Reply::not_found()
        } else if request.body["tools"].as_array().is_none_or(Vec::is_empty) {
            say(r#"{"title": "A test"}"#)
        } else {
            answer(&request.body)
        }
    });
    rig.set("ANTHROPIC_BASE_URL", &stand_in.url());
    stand_in
}

pub fn say(text: &str) -> Reply {
    let delta = json!({"type": "text_delta", "text": text});
    message(json!({"type": "text", "text": ""}), delta, "end_turn")
}

pub fn call(tool: &str, input: Value) -> Reply {
    let block = json!({"type": "tool_use", "id": new_id("toolu"), "name": tool, "input": {}});
    message(
        block,
        json!({"type": "input_json_delta", "partial_json": input.to_string()}),
        "tool_use",
    )
}

fn message(block: Value, delta: Value, stop_reason: &str) -> Reply {
    let usage = json!({"input_tokens": 900, "output_tokens": 20});
    let start = json!({
        "id": new_id("msg"), "type": "message", "role": "assistant",
        "model": "claude-sonnet-5-6", "content": [], "usage": usage,
    });
    Reply::events([
        json!({"type": "message_start", "message": start}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage}),
        json!({"type": "message_stop"}),
    ])
}

fn new_id(prefix: &str) -> String {
    format!("{prefix}_{}", Timestamp::now().as_nanosecond())
}

pub fn usage_limit(until: Timestamp) -> Reply {
    let error = json!({"type": "error", "error": {"type": "rate_limit_error", "message": "Limit"}});
    let reset = until.as_second().to_string();
    let headers = [
        ("status", "rejected"),
        ("reset", &reset),
        ("representative-claim", "five_hour"),
        ("overage-status", "rejected"),
        ("overage-disabled-reason", "org_level_disabled"),
    ];
    headers.iter().fold(Reply::json(429, &error), |reply, (name, value)| {
        reply.header(&format!("anthropic-ratelimit-unified-{name}"), value)
    })
}

pub fn start_task(rig: &Rig) -> Process {
    rig.spawn("claude", &["--print", "--permission-mode", "acceptEdits", TASK])
}

/// Leaves a session that wrote a file and was killed in the command after it.
fn kill_in_a_command(rig: &mut Rig) -> StandIn {
    let rates = rig.project.join("rates.txt");
    let stand_in = serve(rig, move |turn| match turn {
        0 => call("Write", json!({"file_path": rates, "content": RATES})),
        1 => call("Bash", json!({"command": BUSY_COMMAND})),
        _ => say("The rates are written down."),
    });
    let mut claude = start_task(rig);
    claude.wait_until(|| {
        rig.project.join(BUSY_FILE).exists()
            && rig.home_has(".claude/projects", "File created successfully")
            && rig.home_has(".claude/projects", &format!(r#""command":"{BUSY_COMMAND}""#))
    });
    assert_eq!(rig.only_run()["state"], "running");
    claude.kill();
    stand_in
}

/// A line that only unhalt's brief can have brought to the model.
pub fn next_step(run: &Value) -> &str {
    run["packet"]["next_safe_step"].as_str().unwrap()
}

#[test]
fn a_killed_session_goes_on_from_the_brief() {
    let Some(mut rig) = rig() else { return };
    let stand_in = kill_in_a_command(&mut rig);

    let killed = rig.only_run();
    assert_eq!((&killed["state"], &killed["cause"]), (&json!("interrupted"), &json!("killed")));
    assert_eq!(killed["objective"], TASK);
    assert_eq!(killed["edited"], json!(["rates.txt"]));
    assert_eq!(killed["in_flight"][0]["input"], BUSY_COMMAND);
    assert_eq!(killed["in_flight"][0]["outcome"], "unknown");
    assert!(!stand_in.received(next_step(&killed)));

    rig.unhalt(&["resume", "--headless", "--yes"]);

    assert!(stand_in.received(next_step(&killed)));
    let finished = rig.only_run();
    assert_eq!((&finished["id"], &finished["state"]), (&killed["id"], &json!("finished")));
    assert_eq!(finished["last_request"], TASK);
    assert_eq!(finished["permissions"]["native"], "acceptEdits");
    assert_eq!(fs::read_to_string(rig.project.join("rates.txt")).unwrap(), RATES);
}

#[test]
fn a_fresh_session_supersedes_the_killed_one() {
    let Some(mut rig) = rig() else { return };
    let stand_in = kill_in_a_command(&mut rig);
    let killed = rig.only_run();

    rig.unhalt(&["resume", "--fresh", "--headless", "--yes"]);

    assert!(stand_in.received(next_step(&killed)));
    let new = rig.successor();
    assert_eq!(new["state"], "finished");
    assert_eq!(new["objective"], TASK);
}

#[test]
fn a_usage_limit_is_sat_out() {
    let Some(mut rig) = rig() else { return };
    let mut lifts = None;
    let _stand_in = serve(&mut rig, move |_| {
        let now = Timestamp::now();
        match *lifts.get_or_insert(now + SignedDuration::from_secs(6)) {
            lifts if now < lifts => usage_limit(lifts),
            _ => say("The rates are written down."),
        }
    });
    assert!(!start_task(&rig).wait().status.success());
    let stopped = rig.only_run();
    assert_eq!(stopped["cause"], "usage_limit");
    let resets_at: Timestamp = stopped["resets_at"].as_str().unwrap().parse().unwrap();

    rig.unhalt(&["resume", "--wait", "--headless"]);

    assert!(Timestamp::now() > resets_at);
    let finished = rig.only_run();
    assert_eq!((&finished["id"], &finished["state"]), (&stopped["id"], &json!("finished")));
}
