//! The real OpenCode, and the Chat Completions API as it expects it.

use std::path::Path;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::install::platform;
use crate::rig::{BUSY_COMMAND, Process, Rig};
use crate::stand_in::{Reply, Request, StandIn};
use crate::unrecorded::{self, RATES, TASK};

pub fn rig() -> Option<Rig> {
    let executable = format!("opencode-{}/bin/opencode", platform());
    let mut rig = Rig::new("opencode-ai", "opencode", &executable)?;
    for traffic in ["MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "SHARE"] {
        rig.set(&format!("OPENCODE_DISABLE_{traffic}"), "true");
    }
    // It installs a package for plugins at every first start.
    rig.set("npm_config_offline", "true");
    Some(rig)
}

/// Serves the rig's OpenCode. `turn` answers each request of the conversation, given its number.
pub fn serve(rig: &mut Rig, mut turn: impl FnMut(usize) -> Reply + Send + 'static) -> StandIn {
    let mut numbers = 0..;
    let stand_in = StandIn::start(move |request: &Request| {
        if request.body["tools"].is_null() { say("A test") } else { turn(numbers.next().unwrap()) }
    });
    let provider = json!({
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": format!("{}/v1", stand_in.url()), "apiKey": "stand-in"},
        "models": {"coder": {"limit": {"context": 100_000, "output": 8_000}}},
    });
    let settings = json!({
        "model": "local/coder", "enabled_providers": ["local"], "provider": {"local": provider},
    });
    rig.write_home(".config/opencode/opencode.json", &settings.to_string());
    stand_in
}

pub fn say(text: &str) -> Reply {
    completion(json!({"content": text}), "stop")
}

pub fn call(tool: &str, arguments: Value) -> Reply {
    let id = format!("call_{}", Timestamp::now().as_nanosecond());
    let function = json!({"name": tool, "arguments": arguments.to_string()});
    let call = json!({"index": 0, "id": id, "type": "function", "function": function});
    completion(json!({"tool_calls": [call]}), "tool_calls")
}

fn completion(delta: Value, finish_reason: &str) -> Reply {
    let usage = json!({"prompt_tokens": 900, "completion_tokens": 20});
    Reply::events([
        json!({"choices": [{"index": 0, "delta": delta}]}),
        json!({"choices": [{"index": 0, "delta": {}, "finish_reason": finish_reason}], "usage": usage}),
    ])
}

fn write(file: &Path) -> Reply {
    call("write", json!({"filePath": file, "content": RATES}))
}

fn command(command: &str) -> Reply {
    call("bash", json!({"command": command, "description": "A step"}))
}

fn start_task(rig: &Rig) -> Process {
    // It would put quotation marks around one argument with spaces.
    rig.spawn("opencode", &["run"].into_iter().chain(TASK.split(' ')).collect::<Vec<_>>())
}

#[test]
fn a_killed_session_goes_on_from_the_brief() {
    let Some(mut rig) = rig() else { return };
    let project = rig.project.clone();
    let stand_in = serve(&mut rig, move |turn| match turn {
        0 => write(&project.join("rates.txt")),
        1 => command(BUSY_COMMAND),
        2 => write(&project.join("zones.txt")),
        _ => say("The rates are written down."),
    });
    unrecorded::kill_and_resume(&rig, &stand_in, start_task(&rig));
}

#[test]
fn a_fresh_session_may_do_neither_more_than_asked_nor_more_than_configured() {
    let Some(mut rig) = rig() else { return };
    let rules = json!({"permission": {"bash": {"touch a": "deny"}, "*": {"touch b": "allow"}}});
    rig.set("OPENCODE_CONFIG_CONTENT", &rules.to_string());
    let stand_in = serve(&mut rig, |turn| match turn {
        0 => Reply::json(402, &json!({"error": {"message": "No credit is left."}})),
        1 => command("touch a"),
        _ => command("touch b"),
    });
    start_task(&rig).wait();
    assert_eq!(rig.only_run()["cause"], "billing");

    let resume = ["resume", "--fresh", "--headless", "--yes", "--permissions", "edit"];
    let ended = rig.run("unhalt", &resume);

    assert!(stand_in.received("a rule which prevents you"));
    assert!(!rig.project.join("a").exists() && !rig.project.join("b").exists());
    assert!(ended.stderr.contains("needs you"), "{}", ended.stderr);
    let [new, old] = &rig.runs()[..] else { panic!("two runs were expected") };
    assert_eq!((&new["id"], &new["cause"]), (&old["superseded_by"], &json!("user")));
    assert_eq!(new["objective"], TASK);
}

#[test]
fn an_install_offers_the_skills_and_the_tools() {
    let Some(mut rig) = rig() else { return };
    let stand_in = serve(&mut rig, |_| say("Done."));
    rig.unhalt(&["install", "--yes"]);
    start_task(&rig).wait().succeeded();
    assert!(stand_in.received("recover-work") && stand_in.received("unhalt_brief_run"));
}
