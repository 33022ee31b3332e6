//! The real OpenCode, and the Chat Completions API as it expects it.

use std::path::Path;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::install::platform;
use crate::rig::{BUSY_COMMAND, Process, RATES, Rig, TASK};
use crate::stand_in::{Reply, Request, StandIn};
use crate::unrecorded;

pub fn rig() -> Option<Rig> {
    let executable = format!("opencode-{}/bin/opencode", platform());
    let mut rig = Rig::new("opencode-ai", "opencode", &executable)?;
    for traffic in ["MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "SHARE"] {
        rig.set(&format!("OPENCODE_DISABLE_{traffic}"), "true");
    }
    // It installs a package for plugins at a first start, and custom tools wait for that.
    rig.set("npm_config_offline", "true");
    let installed = json!({"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}});
    rig.write_home(".config/opencode/package-lock.json", &installed.to_string());
    rig.write_home(".config/opencode/node_modules/.keep", "");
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

pub fn write(file: &Path) -> Reply {
    call("write", json!({"filePath": file, "content": RATES}))
}

pub fn command(command: &str) -> Reply {
    call("bash", json!({"command": command, "description": "A step"}))
}

pub fn start_task(rig: &Rig) -> Process {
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
fn an_install_offers_the_skills_and_the_tools() {
    let Some(mut rig) = rig() else { return };
    let stand_in = serve(&mut rig, |_| say("Done."));
    unrecorded::install_and_start(&rig, &stand_in, start_task, "unhalt_brief_run");
}
