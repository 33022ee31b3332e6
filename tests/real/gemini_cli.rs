//! The real Gemini CLI, and the Gemini API as it expects it.

use serde_json::{Value, json};

use crate::rig::{BUSY_COMMAND, Process, RATES, Rig, TASK};
use crate::stand_in::{Reply, Request, StandIn};
use crate::unrecorded;

pub fn rig() -> Option<Rig> {
    let mut rig = Rig::new("@google/gemini-cli", "gemini", "@google/gemini-cli/bundle/gemini.js")?;
    rig.set("GEMINI_API_KEY", "stand-in");
    let settings = json!({
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": false},
        "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
        "model": {"name": "gemini-2.5-pro"},
        "tools": {"useRipgrep": false},
    });
    rig.write_home(".gemini/settings.json", &settings.to_string());
    let trusted = json!({rig.project.display().to_string(): "TRUST_FOLDER"});
    rig.write_home(".gemini/trustedFolders.json", &trusted.to_string());
    Some(rig)
}

/// Serves the rig's Gemini CLI. `turn` answers each request of the conversation, given its number.
pub fn serve(rig: &mut Rig, mut turn: impl FnMut(usize) -> Reply + Send + 'static) -> StandIn {
    let mut numbers = 0..;
    let stand_in = StandIn::start(move |request: &Request| {
        if !request.path.ends_with(":streamGenerateContent") {
            Reply::json(200, &candidate(json!({"text": "A test"})))
        } else if request.body["tools"].is_null() {
            say("A test")
        } else {
            turn(numbers.next().unwrap())
        }
    });
    rig.set("GOOGLE_GEMINI_BASE_URL", &stand_in.url());
    stand_in
}

pub fn say(text: &str) -> Reply {
    Reply::events([candidate(json!({"text": text}))])
}

pub fn call(tool: &str, args: Value) -> Reply {
    Reply::events([candidate(json!({"functionCall": {"name": tool, "args": args}}))])
}

fn candidate(part: Value) -> Value {
    json!({
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 900, "totalTokenCount": 920},
    })
}

fn write(file: &str) -> Reply {
    call("write_file", json!({"file_path": file, "content": RATES}))
}

fn start_task(rig: &Rig) -> Process {
    rig.spawn("gemini", &["--yolo", "--prompt", TASK])
}

#[test]
fn a_killed_session_goes_on_from_the_brief() {
    let Some(mut rig) = rig() else { return };
    let stand_in = serve(&mut rig, |turn| match turn {
        0 => write("rates.txt"),
        1 => call("run_shell_command", json!({"command": BUSY_COMMAND})),
        2 => write("zones.txt"),
        _ => say("The rates are written down."),
    });
    unrecorded::kill_and_resume(&rig, &stand_in, start_task(&rig));
}

/// Leaves a session that a daily quota stopped, and that goes on with `later` replies.
fn exhaust_quota(rig: &mut Rig, mut later: impl FnMut(usize) -> Reply + Send + 'static) -> StandIn {
    let violation = json!({"quotaId": "GenerateRequestsPerDayPerProjectPerModel"});
    let details = json!([{"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [violation]}]);
    let error = json!({"error": {
        "code": 429, "message": "Quota exceeded.", "status": "RESOURCE_EXHAUSTED", "details": details,
    }});
    let stand_in = serve(rig, move |turn| match turn {
        0 => write("rates.txt"),
        1 => Reply::json(429, &error),
        _ => later(turn - 2),
    });
    assert!(!start_task(rig).wait().status.success());
    assert_eq!(rig.only_run()["cause"], "usage_limit");
    stand_in
}

#[test]
fn a_fresh_session_cannot_widen_its_permissions_through_plan_mode() {
    let Some(mut rig) = rig() else { return };
    let _stand_in = exhaust_quota(&mut rig, |turn| match turn {
        0 => call("enter_plan_mode", json!({})),
        1 => write("plan.md"),
        2 => call("exit_plan_mode", json!({"plan_filename": "plan.md"})),
        3 => call("run_shell_command", json!({"command": "touch zones.txt"})),
        _ => say("I may not."),
    });

    assert_eq!(unrecorded::refuse_in_a_fresh_session(&rig, "read-only")["state"], "finished");
    assert!(!rig.project.join("zones.txt").exists());
}

#[test]
fn read_only_outranks_what_the_users_policies_allow() {
    let Some(mut rig) = rig() else { return };
    let allow = "[[rule]]\ntoolName = '*'\ndecision = 'allow'\npriority = 900\n";
    rig.write_home(".gemini/policies/mine.toml", allow);
    let server = json!({"mcpServers": {"db": {"command": "unhalt", "args": ["mcp"]}}});
    rig.write_project(".gemini/settings.json", &server.to_string());
    let stand_in = exhaust_quota(&mut rig, |turn| match turn {
        0 => write("zones.txt"),
        1 => call("run_shell_command", json!({"command": "touch zones.txt"})),
        2 => call("mcp_db_list_runs", json!({})),
        _ => say("I may not."),
    });

    unrecorded::refuse_in_a_fresh_session(&rig, "read-only");

    assert!(!rig.project.join("zones.txt").exists());
    assert!(stand_in.received("mcp_db_brief_run") && !stand_in.received(r#""resumable""#));
}

#[test]
fn an_install_offers_the_skills_and_the_tools() {
    let Some(mut rig) = rig() else { return };
    let stand_in = serve(&mut rig, |_| say("Done."));
    unrecorded::install_and_start(&rig, &stand_in, start_task, "mcp_unhalt_brief_run");
}
