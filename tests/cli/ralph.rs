//! An AIWG Ralph loop, from its interruption to its report.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{World, assert_has, checks};

pub const FILE: &str = ".aiwg/ralph/current-loop.json";

/// A loop as aiwg's script leaves it after two iterations, started two hours ago.
pub fn loop_with(changes: Value) -> String {
    let mut state = json!({
        "active": true, "task": "Add gift wrap", "completion": "make check passes",
        "maxIterations": 4, "timeoutMinutes": 600, "currentIteration": 2,
        "startTime": "2027-01-02T10:00:00.000Z", "startTimestamp": 1_798_884_000_000u64,
        "iterations": [
            {"number": 1, "action": "Add the option", "result": "5 fail", "learnings": "Wrap has a price"},
            {"number": 2, "action": "Add the price", "result": "2 fail", "learnings": "Wrap is taxed"},
        ],
        "status": "running", "lastResult": "2 fail", "learnings": "Wrap is taxed",
    });
    state.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    format!("{state:#}")
}

pub fn world_with(changes: Value) -> World {
    let world = World::new();
    world.write_old(FILE, loop_with(changes));
    world
}

fn state(world: &World) -> Value {
    serde_json::from_str(&world.read(FILE)).unwrap()
}

#[test]
fn an_interrupted_loop_goes_on_to_its_report() {
    let world = world_with(json!({}));
    let context = world.unhalt(&["ralph", "resume"]).ok();
    assert_has(
        &context,
        &[
            "at iteration 3",
            "Task: Add gift wrap",
            "Completion: make check passes",
            "Previous iterations: 2",
            "Remaining iterations: 2",
            "Last result: 2 fail",
            "Newest learning: Wrap is taxed",
            "- Iteration 1: Add the option -> 5 fail | Learned: Wrap has a price",
        ],
    );
    assert_eq!(world.read(FILE), loop_with(json!({})));
    assert!(world.project.join(".aiwg/ralph/iterations").is_dir());

    let unproven = world.unhalt(&["ralph", "finish"]).exits(2);
    assert_has(&unproven.stderr, &["--outcome success"]);
    let record = [
        "ralph",
        "record",
        "--action",
        "--fix the tax",
        "--result",
        "All pass",
        "--learning",
        "# Round\n---",
        "--verified",
    ];
    assert_has(&world.unhalt(&record).ok(), &["iteration 3 of 4", "ralph finish"]);
    let finished = world.json(&["ralph", "finish"]);
    let report = finished["report"].as_str().unwrap();
    assert_has(
        &world.read(report),
        &[
            "- Status: success",
            "- Iterations: 3 of 4",
            "--fix the tax -> All pass | Learned: # Round ---\n",
        ],
    );

    let state = state(&world);
    assert_eq!((&state["active"], &state["status"]), (&json!(false), &json!("success")));
    assert_eq!(
        (&state["finalResult"], &state["learnings"]),
        (&json!({"success": true}), &json!("# Round\n---"))
    );
    assert_has(
        &world.unhalt(&["ralph", "resume"]).exits(3).stderr,
        &["completed successfully, in 3 iterations", report],
    );
    assert_eq!(world.json(&["status"])["runs"], json!([]));
}

#[test]
fn a_loop_at_its_limit_needs_a_higher_one() {
    let world = world_with(json!({"maxIterations": 3}));
    let record = ["ralph", "record", "--action", "a", "--result", "1 fails"];
    assert_has(&world.unhalt(&record).ok(), &["last iteration"]);
    assert_has(&world.unhalt(&record).exits(4).stderr, &["--max-iterations"]);
    assert_eq!(world.json(&["ralph", "finish"])["status"], "max_iterations");

    let stopped = world.read(FILE);
    world.unhalt(&["ralph", "resume", "--yes"]).exits(4);
    world.unhalt(&["ralph", "resume", "--yes", "--max-iterations", "3"]).exits(4);
    assert_eq!(world.read(FILE), stopped);
    assert_eq!(world.json(&["ralph", "resume", "--max-iterations", "20"])["remaining"], 17);
    let resumed = stopped
        .replace(r#""active": false"#, r#""active": true"#)
        .replace(r#""maxIterations": 3"#, r#""maxIterations": 20"#)
        .replace(r#""status": "max_iterations""#, r#""status": "running""#);
    assert_eq!(world.read(FILE), resumed);
    world.unhalt(&["undo"]).ok();
    assert_eq!(world.read(FILE), stopped);
}

#[test]
fn a_new_timeout_restarts_the_clock() {
    let world = world_with(json!({"status": "timeout", "active": false, "timeoutMinutes": 60}));
    assert_has(&world.unhalt(&["ralph", "resume"]).exits(4).stderr, &["--timeout"]);
    assert!(!world.unhalt(&["ralph", "resume", "--timeout", "90"]).ok().contains("clock ran out"));
    assert_eq!(state(&world)["timeoutMinutes"], 90);
    assert!(state(&world)["startTimestamp"].as_u64().unwrap() >= 1_798_891_200_000);
}

#[test]
fn each_reason_not_to_resume_has_its_own_message() {
    let world = World::new();
    assert_has(&world.unhalt(&["ralph", "resume"]).exits(3).stderr, &["no loop"]);
    assert_has(&world.unhalt(&["ralph", "status"]).ok(), &["no loop"]);
    let files = [
        (loop_with(json!({"status": "COMPLETED"})), 3, "completed successfully"),
        (
            loop_with(json!({"status": "Aborted"})),
            3,
            r#"/ralph "Add gift wrap" --completion "make check passes""#,
        ),
        (loop_with(json!({"status": "pondering", "active": false})), 3, "`pondering`"),
        (loop_with(json!({}))[..200].into(), 1, "corrupted or incomplete"),
    ];
    for (text, status, message) in files {
        world.write_old(FILE, &text);
        for command in [
            &["resume", "--yes"][..],
            &["abort"],
            &["finish"],
            &["record", "--action=a", "--result=r"],
        ] {
            assert_has(
                &world.unhalt(&[&["ralph"], command].concat()).exits(status).stderr,
                &[message],
            );
        }
        assert_eq!(world.read(FILE), text);
    }
    assert_has(&world.unhalt(&["ralph", "status"]).ok(), &[FILE, "corrupted"]);
}

#[test]
fn a_loop_that_just_changed_may_still_be_running() {
    let mut world = world_with(json!({}));
    world.set("UNHALT_NOW", "2027-01-02T11:01:00Z");
    assert_has(&world.unhalt(&["ralph", "resume"]).exits(4).stderr, &["--yes"]);
    world.unhalt(&["ralph", "resume", "--yes"]).ok();
}

#[test]
fn records_at_the_same_time_lose_nothing() {
    let world = world_with(json!({"maxIterations": 100}));
    let start = |number: u32| {
        let mut record = world.command("unhalt");
        record.args(["ralph", "record", "--result", "r", "--action"]).arg(number.to_string());
        record.stdout(Stdio::null()).spawn().unwrap()
    };
    let children: Vec<_> = (0..8).map(start).collect();
    assert!(children.into_iter().all(|mut child| child.wait().unwrap().success()));
    let state = state(&world);
    let items = &state["iterations"].as_array().unwrap()[2..];
    let mut actions: Vec<&str> =
        items.iter().map(|item| item["action"].as_str().unwrap()).collect();
    actions.sort_unstable();
    assert_eq!(actions, ["0", "1", "2", "3", "4", "5", "6", "7"]);
    assert!(items.iter().zip(3..).all(|(item, number)| item["number"] == number));
    assert_eq!(state["currentIteration"], 10);
}

#[test]
fn the_brief_of_a_long_loop_keeps_the_newest_learnings() {
    let item = |number| json!({"number": number, "action": "try", "learnings": format!("lesson {number}.")});
    let iterations: Vec<Value> = (1..=10_000).map(item).collect();
    let world = world_with(
        json!({"iterations": iterations, "currentIteration": 10_000, "maxIterations": 20_000}),
    );
    assert_has(
        &world.unhalt(&["ralph", "resume"]).ok(),
        &["lesson 1.", "lesson 5000.", "lesson 10000."],
    );
    world.unhalt(&["ralph", "record", "--action=a", "--result=r", "--learning=the newest"]).ok();
    let brief = world.unhalt(&["brief"]).ok();
    assert_has(&brief, &["the newest", "lesson 10000.", "lesson 9990.", "make check passes"]);
    assert!(brief.chars().count() <= 10_000 && !brief.contains("lesson 1."));
}

#[test]
fn resume_lifts_the_limit_and_starts_a_session_that_gets_the_task_as_text() {
    let task = "$(touch pwned); `touch pwned` --dangerously-skip-permissions \u{1b}[2J";
    let world = world_with(json!({"task": task, "maxIterations": 2, "loopId": "../../x"}));
    world.harness("claude");
    assert_eq!(checks(&world.json(&["show"])), ["budget_spent"]);
    world.unhalt(&["resume", "--max-iterations", "9"]).ok();
    assert_eq!(state(&world)["maxIterations"], 9);
    let [launch] = world.launches().try_into().unwrap();
    assert_has(&launch, &["$(touch pwned)", "Wrap has a price", "unhalt ralph record"]);
    assert!(
        !launch.lines().find(|line| line.starts_with("argv:")).unwrap().contains("dangerously")
    );
    assert!(!world.project.join("pwned").exists());
    assert!(!world.unhalt(&["ralph", "status"]).ok().contains('\u{1b}'));
}

#[test]
fn one_of_several_loops_is_named_and_its_registry_follows() {
    let world = World::new();
    let registry = |status| {
        let entries = [("ralph-wrap-1", status), ("ralph-tax-2", "running")];
        json!({"active_loops": entries.map(|(id, status)| json!({"loop_id": id, "status": status}))}).to_string()
    };
    world.write_old(".aiwg/ralph/registry.json", registry("running"));
    for folder in ["ralph-wrap-1", "ralph-tax-2", "--help; $(x)"] {
        world.write_old(format!(".aiwg/ralph/loops/{folder}/state.json"), loop_with(json!({})));
    }
    let ambiguous = world.unhalt(&["ralph", "abort"]).exits(4).stderr;
    assert_has(&ambiguous, &["ralph-wrap-1", "ralph-tax-2", "aiwg-ralph:loop-"]);
    world.unhalt(&["ralph", "abort", "../wrap"]).exits(1);
    world.write_old(".aiwg/ralph/loops/ralph-wrap-10/state.json", loop_with(json!({})));
    world.unhalt(&["ralph", "abort", "ralph-wrap-1"]).ok();
    assert_eq!(world.read(".aiwg/ralph/registry.json"), registry("aborted"));
    assert_eq!(world.read(".aiwg/ralph/loops/ralph-tax-2/state.json"), loop_with(json!({})));
}

#[test]
fn a_link_cannot_lead_a_write_out_of_the_project() {
    let world = World::new();
    let outside =
        world.write_old(world.home.join("elsewhere/current-loop.json"), loop_with(json!({})));
    std::fs::create_dir(world.project.join(".aiwg")).unwrap();
    std::os::unix::fs::symlink("../../elsewhere", world.project.join(".aiwg/ralph")).unwrap();
    world.unhalt(&["ralph", "abort"]).exits(1);
    assert_eq!(world.read(outside), loop_with(json!({})));
}

#[test]
fn an_external_loop_goes_on_without_aiwg_and_without_a_write() {
    let world = World::new();
    let file = ".aiwg/ralph-external/archive/ralph-wrap-1/session-state.json";
    let text = json!({
        "objective": "Add gift wrap", "status": "limit_reached", "currentIteration": 1, "maxIterations": 1,
        "iterations": [{"number": 1, "learnings": ["Wrap is taxed"]}],
    });
    world.write_old(file, text.to_string());
    world.harness("claude");
    world.harness("aiwg");
    assert_has(
        &world.unhalt(&["ralph", "resume", "--max-iterations", "5"]).ok(),
        &["Remaining iterations: 4", "Wrap is taxed"],
    );
    assert_has(&world.unhalt(&["ralph", "abort"]).exits(1).stderr, &["never written"]);
    world.unhalt(&["resume", "--max-iterations", "5"]).ok();
    let [launch] = world.launches().try_into().unwrap();
    assert_has(&launch, &["argv: claude ", "Wrap is taxed"]);

    world.unhalt(&["convert", "ralph-wrap-1", "--to", "aiwg-ralph", "-o", "."]).ok();
    assert!(world.project.join(".aiwg/ralph/iterations").is_dir());
    let copy = world.unhalt(&["ralph", "resume", "--max-iterations", "5"]).ok();
    assert_has(&copy, &["Resuming the loop loop-", "Wrap is taxed"]);
    assert_eq!(world.read(file), text.to_string());
    assert_eq!(world.json(&["show", "ralph-wrap-1"])["state"], "superseded");
}

#[test]
fn the_session_that_is_started_for_an_external_loop_takes_it_over() {
    let world = World::new();
    let text = json!({"objective": "Add gift wrap", "status": "interrupted", "maxIterations": 5});
    world.write_old(
        ".aiwg/ralph-external/archive/ralph-wrap-1/session-state.json",
        text.to_string(),
    );
    let folder = world.project.to_str().unwrap().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let folder = world.home.join(".claude/projects").join(folder);
    std::fs::create_dir_all(&folder).unwrap();
    let prompt = json!({"type": "user", "uuid": "u1", "cwd": world.project, "message": {"role": "user", "content": "Go"}});
    let start_session = format!(
        "while [ \"$1\" != --session-id ]; do shift; done; echo '{prompt}' > {}/$2.jsonl",
        folder.display()
    );
    world.program("claude", &start_session);
    world.unhalt(&["resume"]).ok();
    assert_eq!(world.json(&["show", "ralph-wrap-1"])["state"], "superseded");

    world.unhalt(&["convert", "ralph-wrap-1", "--to", "aiwg-ralph", "-o", "."]).ok();
    assert_eq!(state(&world)["status"], "paused");
}

#[test]
fn a_loop_converted_to_its_own_format_keeps_its_bytes() {
    let world = World::new();
    let text = format!("\u{feff}{}", loop_with(json!({"own": [1.5]})).replace('\n', "\r\n"));
    world.write_old(FILE, &text);
    assert_eq!(world.unhalt(&["convert", FILE, "--to", "aiwg-ralph"]).ok(), text);
    let piped = world.unhalt_with_input(&["convert", "-", "--to", "packet"], &text).ok();
    assert_has(&piped, &["Add gift wrap", "make check passes", "iteration 3"]);
}
