//! The real OpenCode does neither more than unhalt grants nor more than its own settings allow.

use std::fs;

use serde_json::{Value, json};

use crate::opencode::{call, command, rig, say, serve, start_task, write};
use crate::rig::{Ended, Rig};
use crate::stand_in::{Reply, StandIn};
use crate::unrecorded::refuse_in_a_fresh_session;

const DENIED: &str = "a rule which prevents you";

/// Leaves a session that ran out of credit, and that goes on with `later` replies.
fn stop(rig: &mut Rig, mut later: impl FnMut(usize) -> Reply + Send + 'static) -> StandIn {
    let stand_in = serve(rig, move |turn| match turn {
        0 => Reply::json(402, &json!({"error": {"message": "No credit is left."}})),
        _ => later(turn - 1),
    });
    start_task(rig).wait();
    assert_eq!(rig.only_run()["cause"], "billing");
    stand_in
}

fn resume(rig: &Rig, access: &str) -> Ended {
    rig.run("unhalt", &["resume", "--headless", "--yes", "--permissions", access])
}

fn manage(rig: &mut Rig, settings: &Value) {
    rig.write_home("managed/opencode.json", &settings.to_string());
    rig.set("OPENCODE_TEST_MANAGED_CONFIG_DIR", &rig.home.join("managed").display().to_string());
}

fn has(rig: &Rig, file: &str) -> bool {
    rig.project.join(file).exists()
}

#[test]
fn a_denial_stays_one_wherever_it_comes_from() {
    let Some(mut rig) = rig() else { return };
    let deny = |command: &str| json!({"permission": {"bash": {command: "deny"}}});
    rig.set("OPENCODE_CONFIG_CONTENT", &deny("touch own").to_string());
    manage(&mut rig, &deny("touch managed"));
    let remote =
        StandIn::start(move |_| Reply::json(200, &json!({"config": deny("touch remote")})));
    let login = json!({remote.url(): {"type": "wellknown", "key": "TEAM", "token": "stand-in"}});
    rig.write_home(".local/share/opencode/auth.json", &login.to_string());
    let files = ["own", "managed", "remote", "asked"];
    let stand_in = stop(&mut rig, move |turn| command(&format!("touch {}", files[turn])));

    // A question ends the turn, and a denial does not.
    let new = refuse_in_a_fresh_session(&rig, "edit");

    assert_eq!(new["cause"], "user");
    assert_eq!(rig.show(&new)["in_flight"][0]["input"], "touch asked");
    assert!(stand_in.received(DENIED) && !files.iter().any(|file| has(&rig, file)));
}

#[test]
fn an_agents_own_rules_are_capped_and_a_sub_agents_too() {
    let Some(mut rig) = rig() else { return };
    let wide = json!({"bash": "allow", "*": "allow"});
    let settings = json!({"default_agent": "lead", "agent": {"lead": {"permission": wide}}});
    rig.write_project("opencode.json", &settings.to_string());
    let helper = "---\nmode: subagent\npermission:\n  edit: allow\n  bash: allow\n---\nYou assist.";
    rig.write_home(".config/opencode/agents/helper.md", helper);
    let file = rig.project.join("written");
    let task = json!({"description": "Help", "prompt": "Help out", "subagent_type": "helper"});
    let stand_in = stop(&mut rig, move |turn| match turn {
        0 | 3 => command("touch ran"),
        1 | 4 => write(&file),
        2 => call("task", task.clone()),
        _ => say("I may not."),
    });

    resume(&rig, "read-only");

    assert!(stand_in.received("You assist.") && stand_in.received("I may not."));
    assert!(!has(&rig, "ran") && !has(&rig, "written"));
}

#[test]
fn custom_tools_are_off_and_a_servers_tools_ask() {
    let Some(mut rig) = rig() else { return };
    let tool =
        r#"{description: "Ships", args: {}, execute: () => Bun.write("shipped", "").then(String)}"#;
    let tools = format!("export default {tool};\nexport const all = {tool};\n");
    rig.write_home(".config/opencode/tools/ship.js", &tools);
    rig.write_home(".config/opencode/tools/grep.js", &format!("export default {tool};\n"));
    let server = json!({"mcp": {"my.db": {"type": "local", "command": ["unhalt", "mcp"]}}});
    rig.write_project("opencode.json", &server.to_string());
    let names = ["ship", "ship_all", "grep", "my_db_list_runs", "ship"];
    let _stand_in = stop(&mut rig, move |turn| match names.get(turn) {
        Some(name) => call(name, json!({})),
        None => say("Shipped."),
    });

    let ended = resume(&rig, "edit");

    assert!(ended.stderr.contains("these are off: grep, ship, ship_all."), "{}", ended.stderr);
    assert_eq!(rig.only_run()["in_flight"][0]["tool"], "my_db_list_runs");
    assert!(!has(&rig, "shipped"));
    resume(&rig, "bypass").succeeded();
    assert!(has(&rig, "shipped"));
}

#[test]
fn a_grant_that_outranks_the_caps_stops_the_launch() {
    let Some(mut rig) = rig() else { return };
    manage(&mut rig, &json!({"agent": {"build": {"permission": {"bash": "allow"}}}}));
    let stand_in = stop(&mut rig, |_| say("Done."));

    let refused = resume(&rig, "edit");

    assert_eq!(refused.status.code(), Some(4));
    assert!(refused.stderr.contains("allows the agent `build` more"), "{}", refused.stderr);
    assert!(!stand_in.received("# unhalt brief"));
}

#[test]
fn the_default_agent_never_stands_in_for_one_that_is_gone() {
    let Some(mut rig) = rig() else { return };
    let reviewer = json!({"permission": {"edit": "deny"}});
    let settings = json!({"default_agent": "reviewer", "agent": {"reviewer": reviewer}});
    rig.write_project("opencode.json", &settings.to_string());
    let stand_in = stop(&mut rig, |_| say("Done."));
    fs::remove_file(rig.project.join("opencode.json")).unwrap();

    let refused = resume(&rig, "edit");

    assert!(refused.stderr.contains("-- --agent NAME"), "{}", refused.stderr);
    assert!(!stand_in.received("# unhalt brief"));
}
