//! unhalt inside the real Claude Code: as a plugin, and as `install` sets it up.

use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use serde_json::{Value, json};
use walkdir::WalkDir;

use crate::claude_code::{call, rig, say, serve_by_content, usage_limit};
use crate::rig::Rig;
use crate::stand_in::{Reply, StandIn, holds};

const BRIEF: &str = "# unhalt brief";
const SESSION: &str = "5e551011-0000-4000-8000-000000000001";
const REQUEST: &str = "Have three helpers price our shipping.";
const HELPERS: [&str; 3] = ["letters", "parcels", "pallets"];

/// Installs a copy of the plugin's files, since Claude Code would copy `target/` along.
fn install_plugin(rig: &Rig) {
    let (repository, copy) = (Path::new(env!("CARGO_MANIFEST_DIR")), rig.home.join("plugin"));
    let parts = [".claude-plugin", ".mcp.json", "hooks", "skills"];
    let entries = parts.iter().flat_map(|part| WalkDir::new(repository.join(part))).flatten();
    for file in entries.filter(|entry| entry.file_type().is_file()) {
        let target = copy.join(file.path().strip_prefix(repository).unwrap());
        fs::create_dir_all(target.parent().unwrap()).unwrap();
        fs::copy(file.path(), target).unwrap();
    }
    rig.run("claude", &["plugin", "marketplace", "add", copy.to_str().unwrap()]).succeeded();
    rig.run("claude", &["plugin", "install", "unhalt@unhalt"]).succeeded();
}

/// Answers every request with "Done.", and collects each one's messages.
fn listen(rig: &mut Rig) -> (StandIn, Arc<Mutex<Vec<Value>>>) {
    let heard = Arc::new(Mutex::new(Vec::new()));
    let log = heard.clone();
    let stand_in = serve_by_content(rig, move |request| {
        log.lock().unwrap().push(request.clone());
        say("Done.")
    });
    (stand_in, heard)
}

fn task(helper: &str) -> String {
    format!("Put the price of {helper} in {helper}.txt, then check it against the tariff.")
}

fn replies(request: &Value) -> usize {
    request["messages"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|message| message["role"] == "assistant")
        .count()
}

/// The helper whose conversation this is.
fn helper_of(request: &Value) -> Option<&'static str> {
    let is_main = holds(&request["messages"], REQUEST);
    HELPERS.into_iter().find(|helper| !is_main && holds(&request["messages"], &task(helper)))
}

/// The first helper finishes. The second writes its file and hits the limit; the third hits it at once.
fn until_the_limit(project: &Path, request: &Value) -> Reply {
    let write = |helper| {
        call("Write", json!({"file_path": project.join(format!("{helper}.txt")), "content": "7\n"}))
    };
    match (helper_of(request), replies(request)) {
        (Some(helper @ ("letters" | "parcels")), 0) => write(helper),
        (Some("letters"), _) => say("Letters are priced."),
        (None, started @ 0..3) => {
            let helper = HELPERS[started];
            call(
                "Agent",
                json!({"description": format!("Price {helper}"), "prompt": task(helper), "subagent_type": "general-purpose", "run_in_background": true}),
            )
        }
        (None, _) => say("Waiting for the helpers."),
        _ => usage_limit(Timestamp::from_second(Timestamp::now().as_second() + 2).unwrap()),
    }
}

/// Every text in `value` that holds a brief.
fn briefs(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => text.match_indices(BRIEF).map(|(start, _)| &text[start..]).collect(),
        Value::Array(items) => items.iter().flat_map(briefs).collect(),
        Value::Object(fields) => fields.values().flat_map(briefs).collect(),
        _ => Vec::new(),
    }
}

/// The entries under the brief's heading for cut-off sub-agents.
fn cut_off(brief: &str) -> Vec<&str> {
    let section = brief.split_once("## Cut-off sub-agents").map_or("", |(_, rest)| rest);
    section.split("\n## ").next().unwrap().split("\n- ").skip(1).collect()
}

#[test]
fn the_repository_is_a_valid_plugin_whose_skills_and_tools_are_offered() {
    let Some(mut rig) = rig() else { return };
    let repository = env!("CARGO_MANIFEST_DIR");
    for manifest in ["", "/.claude-plugin/plugin.json"] {
        rig.run("claude", &["plugin", "validate", "--strict", &format!("{repository}{manifest}")])
            .succeeded();
    }
    install_plugin(&rig);
    let plugins = rig.run("claude", &["plugin", "list", "--json"]).succeeded();
    assert!(
        plugins.contains("unhalt@unhalt") && plugins.contains(env!("CARGO_PKG_VERSION")),
        "{plugins}"
    );

    let (_stand_in, heard) = listen(&mut rig);
    rig.run("claude", &["--print", "Hello."]).succeeded();
    let request = heard.lock().unwrap().remove(0);
    for skill in fs::read_dir(Path::new(repository).join("skills")).unwrap() {
        let name = format!("unhalt:{}", skill.unwrap().file_name().display());
        assert!(holds(&request, &name), "{name} is not listed");
    }
    assert!(holds(&request, "mcp__plugin_unhalt_unhalt__brief_run"));
    assert!(
        !holds(&request, "unhalt: ") && !holds(&request, BRIEF) && !holds(&request, "SessionStart")
    );
}

#[test]
fn installed_skills_run_their_inline_commands_unasked() {
    let Some(mut rig) = rig() else { return };
    rig.unhalt(&["install", "--yes"]);
    rig.unhalt(&["state", "save", "--prompt", "Price the pallets", "--step", "edit pallets.txt"]);
    let (_stand_in, heard) = listen(&mut rig);

    for (skill, output) in
        [("/recover-state", "step 1 (edit pallets.txt)"), ("/recover-work", BRIEF)]
    {
        rig.run("claude", &["--print", "--permission-mode", "default", skill]).succeeded();
        let request = heard.lock().unwrap().pop().unwrap();
        assert!(holds(&request, "mcp__unhalt__brief_run"));
        assert!(
            holds(&request, "`.claude-state.md` holds earlier work") && holds(&request, output),
            "{skill}"
        );
    }
}

#[test]
fn a_resumed_session_is_told_of_its_two_dead_sub_agents_and_revives_one() {
    let Some(mut rig) = rig() else { return };
    // With both set up, it must still be briefed only once.
    rig.unhalt(&["install", "--yes"]);
    install_plugin(&rig);
    let (lifted, heard) = (Arc::new(AtomicBool::new(false)), Arc::new(Mutex::new(Vec::new())));
    let (is_lifted, log, project) = (lifted.clone(), heard.clone(), rig.project.clone());
    let _stand_in = serve_by_content(&mut rig, move |request| {
        if !is_lifted.load(Ordering::SeqCst) {
            return until_the_limit(&project, request);
        }
        if helper_of(request).is_some() {
            return say("The price agrees with the tariff.");
        }
        let mut log = log.lock().unwrap();
        log.push(request.clone());
        let entries = briefs(request).first().map_or(Vec::new(), |brief| cut_off(brief));
        let id = entries
            .iter()
            .find(|entry| entry.contains("parcels"))
            .and_then(|entry| entry.split(' ').next());
        match log.len() {
            1 => call("ToolSearch", json!({"query": "select:SendMessage", "max_results": 1})),
            2 => call("SendMessage", json!({"to": id, "summary": "Go on", "message": "Go on."})),
            _ => say("One is back at work."),
        }
    });
    let claude = |session: &str, prompt| {
        rig.run(
            "claude",
            &["--print", "--permission-mode", "acceptEdits", session, SESSION, prompt],
        )
    };
    claude("--session-id", REQUEST);
    let stopped = rig.only_run();
    assert_eq!(stopped["cause"], "usage_limit");

    lifted.store(true, Ordering::SeqCst);
    claude("--resume", "Go on.").succeeded();

    let request = heard.lock().unwrap().remove(0);
    let [brief] = briefs(&request["messages"])[..] else {
        panic!("one brief was expected: {}", request["messages"])
    };
    assert!(brief.contains("It was cut off: usage limit"), "{brief}");
    assert!(brief.contains(r#""Price letters" is finished"#), "{brief}");
    let [parcels, pallets] = cut_off(brief)[..] else { panic!("two were cut off: {brief}") };
    assert!(
        parcels.contains(&task("parcels")) && parcels.contains("edited so far: parcels.txt"),
        "{brief}"
    );
    assert!(
        pallets.contains(&task("pallets")) && pallets.contains("edited so far: nothing"),
        "{brief}"
    );

    let run = rig.only_run();
    let states: Vec<&Value> =
        run["children"].as_array().unwrap().iter().map(|child| &child["state"]).collect();
    assert_eq!(states, ["finished", "finished", "interrupted"]);

    // The hooks at its end have kept it.
    fs::remove_dir_all(rig.home.join(".claude/projects")).unwrap();
    let kept = rig.only_run();
    assert_eq!((&kept["id"], &kept["resumable"]), (&stopped["id"], &json!(true)));
}

#[test]
fn a_session_that_unhalt_resumes_gets_one_brief() {
    let Some(mut rig) = rig() else { return };
    rig.unhalt(&["install", "--yes"]);
    let limit = serve_by_content(&mut rig, |_| usage_limit(Timestamp::now()));
    rig.run("claude", &["--print", "--permission-mode", "acceptEdits", REQUEST]);
    drop(limit);
    let (_stand_in, heard) = listen(&mut rig);
    rig.unhalt(&["resume", "--headless", "--wait"]);
    assert_eq!(briefs(&heard.lock().unwrap()[0]["messages"]).len(), 1);
}
