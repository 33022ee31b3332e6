//! An optim-plans run: the controller's two reading commands, and what `resume` may do.

use std::path::PathBuf;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::session::Spawned;
use crate::support::{RECORD_LAUNCH, Ran, World, assert_has, checks, wait_until};

const CONTROLLER: &str = "/opt/plans/optim_plans.py";
pub const ID: &str = "0123456789abcdef0123456789abcdef";
const STATE: &str = ".git/optim-plans";

type Events = Vec<(&'static str, Value)>;

pub fn world() -> World {
    let mut world = World::new();
    world.set("OPTIM_PLANS_CONTROLLER", CONTROLLER);
    world.harness("python3");
    world.harness("claude");
    world
}

fn pointer(world: &World) -> PathBuf {
    let hash = Sha256::digest(world.project.to_str().unwrap());
    let id: String = hash.iter().take(8).map(|byte| format!("{byte:02x}")).collect();
    world.project.join(STATE).join("worktrees").join(id).join("active.json")
}

/// Writes a run whose last event is at `minute`, and returns its log.
fn write_run(world: &World, id: &str, minute: u32, events: Events) -> PathBuf {
    let run = json!({"run_id": id, "repo": world.project, "topic": "Gift wrap", "artifact_dir": "docs/wrap"});
    world.write(format!("{STATE}/runs/{id}/run.json"), run.to_string());
    let line = |(seq, (kind, payload)): (u32, (&str, Value))| {
        let time = format!("2027-01-02T10:{minute:02}:00Z");
        json!({"schema": 1, "seq": seq, "time": time, "type": kind, "payload": payload}).to_string()
            + "\n"
    };
    world.write(
        format!("{STATE}/runs/{id}/events.jsonl"),
        (1..).zip(events).map(line).collect::<String>(),
    )
}

pub fn write_active(world: &World, events: Events) -> PathBuf {
    world.write(pointer(world), json!({"run_id": ID}).to_string());
    write_run(world, ID, 0, events)
}

fn asked(host: &str) -> Events {
    let manifest = json!({"items": [{"id": "T-1", "summary": "Wrap it"}], "worker": {"adapter": host, "argv": [host]}});
    vec![
        ("execution_manifest_created", json!({"manifest": manifest})),
        ("pending_question", json!({"stage": "execution_launch", "nonce": "n1"})),
    ]
}

pub fn approved(host: &str) -> Events {
    [asked(host), vec![("answer_recorded", json!({"nonce": "n1", "choice": "approve"}))]].concat()
}

/// A run whose worker has failed on `item`, and the run worktree.
fn failed(world: &World, item: &str) -> (Events, PathBuf) {
    let worktree = world.project.join(STATE).join("run-worktrees").join(ID);
    if !worktree.exists() {
        world.git(&["worktree", "add", "-q", "-b", "run", worktree.to_str().unwrap()]);
    }
    let events = vec![
        ("execution_started", json!({"run_worktree": worktree})),
        ("item_started", json!({"item_id": item})),
        ("worker_failed", json!({"item_id": item, "retryable": true, "evidence": "no ribbon"})),
    ];
    ([approved("claude"), events].concat(), worktree)
}

fn status(world: &World) -> Ran {
    world.unhalt(&["optim-plans", "status", "--repo", "."])
}

#[test]
fn status_prints_the_controllers_json_from_any_folder_of_the_worktree() {
    let world = world();
    write_active(&world, approved("claude"));
    world.write("src/wrap.js", "");
    let expected = |repo: &str| {
        format!(
            r#"{{
  "events": 3,
  "execution_approval_nonce": "n1",
  "execution_approved": true,
  "legacy_active": false,
  "next_action": "fix any clean-worktree blockers, then run resume_command",
  "resume_command": "python3 {CONTROLLER} start-execution --repo {}{repo} --approval-nonce n1",
  "run_id": "{ID}",
  "status": "awaiting_approval"
}}
"#,
            world.project.display()
        )
    };
    for (repo, printed) in [(".//", ""), ("src", ""), ("./src/..", "/src/..")] {
        assert_eq!(
            world.unhalt(&["optim-plans", "status", "--repo", repo]).ok(),
            expected(printed)
        );
    }
    for repo in ["missing", ".."] {
        let refused = world.unhalt(&["optim-plans", "status", "--repo", repo]).exits(2);
        assert!(refused.stdout.is_empty() && refused.stderr.starts_with("optim-plans: /"));
    }
}

#[test]
fn an_approved_launch_is_run_as_on_its_own_host() {
    let mut world = world();
    world.set("CLAUDE_CONFIG_DIR", "/nowhere");
    let log = write_active(&world, approved("codex"));
    let before = world.read(&log);
    world.unhalt(&["resume"]).ok();
    let [launch] = world.launches().try_into().unwrap();
    let repo = world.project.display();
    assert_has(
        &launch,
        &[&format!(
            "argv: python3 {CONTROLLER} start-execution --repo {repo} --approval-nonce n1\n"
        )],
    );
    assert!(!launch.contains("\nCLAUDE"), "{launch}");
    assert_eq!(world.read(log), before);
}

#[test]
fn what_a_retry_resets_is_kept_first() {
    let world = world();
    let (events, worktree) = failed(&world, "T-1");
    write_active(&world, events);
    let draft = world.write(worktree.join("draft.js"), "half done\n");
    let worktree = worktree.to_str().unwrap();
    world.program("python3", &format!("{RECORD_LAUNCH}\ngit -C '{worktree}' clean -qfdx"));
    world.unhalt(&["resume"]).ok();
    let [launch] = world.launches().try_into().unwrap();
    assert_has(&launch, &["retry-item", "--item-id T-1\n", "\nCLAUDE"]);
    assert!(!draft.exists());
    world.unhalt(&["-C", worktree, "restore", "--yes"]).ok();
    assert_eq!(world.read(draft), "half done\n");
}

#[test]
fn nothing_is_approved_for_the_user() {
    let world = world();
    let ending_in =
        |kind| [failed(&world, "T-1").0, vec![(kind, json!({"item_id": "T-1"}))]].concat();
    let runs = [
        (asked("claude"), "launch is not approved"),
        (ending_in("execution_blocked"), "integrated, pr-opened, kept, discarded, failed, aborted"),
        (ending_in("awaiting_integration"), "approve that finish"),
    ];
    for (events, decision) in runs {
        let log = write_active(&world, events);
        let before = world.read(&log);
        assert_has(&world.unhalt(&["resume", "--yes"]).exits(4).stderr, &[decision]);
        assert_eq!(world.json(&["show"])["command"], Value::Null);
        assert_eq!(world.read(log), before);
    }
    assert_eq!(world.launches(), [""; 0]);
}

#[test]
fn only_a_controller_that_the_user_has_named_is_run() {
    let mut world = world();
    write_active(&world, approved("claude"));
    world.write("scripts/optim_plans.py", "");
    for named in ["", "scripts/optim_plans.py"] {
        world.set("OPTIM_PLANS_CONTROLLER", named);
        assert_has(&status(&world).ok(), &["python3 scripts/optim_plans.py start-execution"]);
        assert_has(
            &world.unhalt(&["resume", "--yes"]).exits(4).stderr,
            &["Set OPTIM_PLANS_CONTROLLER"],
        );
        assert!(!world.unhalt(&["brief"]).ok().contains("python3 scripts/"));
    }
    assert_eq!(world.launches(), [""; 0]);
}

#[test]
fn ids_in_the_state_are_data() {
    let world = world();
    for item in ["--approval-nonce=n1", "a'; touch pwned; '$(x)", "../../x"] {
        write_active(&world, failed(&world, item).0);
        let printed: Value = serde_json::from_str(&status(&world).ok()).unwrap();
        assert_eq!(shlex::split(printed["resume_command"].as_str().unwrap()).unwrap()[6..], [item]);
        assert_has(&world.unhalt(&["resume", "--yes"]).exits(4).stderr, &["no plain id"]);
    }
    world.write(pointer(&world), json!({"run_id": format!("../runs/{ID}")}).to_string());
    assert_has(&status(&world).exits(2).stderr, &["no valid run_id"]);
    assert_eq!(world.launches(), [""; 0]);
}

#[test]
fn a_run_without_its_pointer_is_listed_but_left_to_a_person() {
    let world = world();
    write_run(&world, ID, 0, failed(&world, "T-1").0);
    assert_eq!(
        status(&world).exits(2).stderr,
        "optim-plans: no active optim-plans run for this worktree\n"
    );
    assert_eq!(world.json(&["status"])["runs"][0]["id"], format!("optim-plans:{ID}"));
    assert_has(&world.unhalt(&["resume", "--yes"]).exits(4).stderr, &["active.json is lost"]);
    assert!(!pointer(&world).exists() && world.launches().is_empty());
}

#[test]
fn a_killed_worker_calls_for_a_review_and_no_controller_command() {
    let world = world();
    let (mut events, worktree) = failed(&world, "T-1");
    events.pop();
    write_active(&world, events);
    assert_eq!(checks(&world.json(&["show"])), ["outcome_unknown"]);
    world.unhalt(&["resume"]).exits(4);
    world.unhalt(&["resume", "--yes"]).ok();
    let [launch] = world.launches().try_into().unwrap();
    assert_has(&launch, &["argv: claude ", "Only the user approves", worktree.to_str().unwrap()]);
}

#[test]
fn without_an_active_run_the_newest_preserved_one_is_reported() {
    let world = world();
    let previous = || world.unhalt(&["optim-plans", "previous-run", "--repo", "."]).ok();
    assert_eq!(previous(), "{\n  \"candidate\": null\n}\n");
    let closed = |outcome, preserved| {
        vec![("run_finished", json!({"outcome": outcome, "preserved": preserved}))]
    };
    write_run(&world, "older", 1, closed("kept", true));
    write_run(&world, "wanted", 2, closed("aborted", true));
    write_run(&world, "discarded", 3, closed("discarded", false));
    let invalid = write_run(&world, "invalid", 4, closed("kept", true));
    world.write(&invalid, format!("{{\n{}", world.read(&invalid)));
    let candidate = &serde_json::from_str::<Value>(&previous()).unwrap()["candidate"];
    assert_eq!((&candidate["run_id"], &candidate["status"]), (&json!("wanted"), &json!("aborted")));
    for resume in [&["resume"][..], &["resume", "optim-plans"]] {
        let reported =
            ["optim-plans:wanted", "aborted at 2027-01-02T10:02:00Z", "docs/wrap", "run_finished"];
        assert_has(&world.unhalt(resume).exits(3).stderr, &reported);
    }
    assert_has(&world.unhalt(&["resume", "older"]).exits(3).stderr, &["completed at", "docs/wrap"]);
}

#[test]
fn convert_reads_both_outputs_and_runs_none_of_their_commands() {
    let world = world();
    let convert =
        |printed: &str| world.unhalt_with_input(&["convert", "-", "--to", "json"], printed);
    let report = |printed: &str| serde_json::from_str::<Value>(&convert(printed).ok()).unwrap();
    let previous = || world.unhalt(&["optim-plans", "previous-run", "--repo", "."]).ok();
    assert_has(&convert(&previous()).exits(1).stderr, &["no preserved"]);

    write_active(&world, failed(&world, "T-1").0);
    let active = report(&status(&world).ok());
    assert_eq!(
        (&active["id"], &active["cause"]),
        (&json!(format!("optim-plans:{ID}")), &json!("failed"))
    );
    assert_eq!((checks(&active), &active["command"]), (Vec::new(), &Value::Null));
    assert_eq!(world.unhalt(&["convert", ID, "--to", "optim-plans"]).ok(), status(&world).ok());

    write_run(
        &world,
        "old",
        1,
        vec![("run_finished", json!({"outcome": "kept", "preserved": true}))],
    );
    let closed = report(&previous());
    assert_eq!(
        (&closed["state"], &closed["updated_at"]),
        (&json!("finished"), &json!("2027-01-02T10:01:00Z"))
    );
    assert_eq!(world.launches(), [""; 0]);
}

#[test]
fn a_living_controller_owns_the_run_and_a_worker_without_one_is_an_orphan() {
    let world = world();
    // The process table is shared with other tests, so this run needs an id of its own.
    let id = format!("live{}", std::process::id());
    world.write(pointer(&world), json!({"run_id": id}).to_string());
    write_run(&world, &id, 0, failed(&world, "T-1").0);
    let mut worker = Spawned::of(world.command("sleep").arg("120").env("OPTIM_PLANS_RUN_ID", id));
    assert_eq!(checks(&world.json(&["show"])), ["orphan_process"]);

    world.program("optim_plans.py", "read -r line");
    let (input, _keeps_it_waiting) = std::io::pipe().unwrap();
    let mut run_item = world.command("optim_plans.py");
    let _controller =
        Spawned::of(run_item.args(["run-item", "--repo"]).arg(&world.project).stdin(input));
    wait_until(|| world.json(&["show"])["state"] == "running");
    world.unhalt(&["resume", "--yes"]).exits(4);
    assert!(worker.is_alive() && world.launches().is_empty());
}

#[test]
fn while_a_run_executes_the_packet_is_saved_in_the_store() {
    let world = world();
    write_active(&world, failed(&world, "T-1").0);
    assert_eq!(
        world.json(&["save", "--objective", "Wrap", "--verifier", "true"])["in_store"],
        true
    );
    world.unhalt(&["verify", "--yes"]).ok();
    world.unhalt(&["convert", "packet", "--to", "handoff", "-o", "."]).exits(4);
    assert_eq!(world.git(&["status", "--short"]), "");
    let report = world.json(&["show", "packet"]);
    assert_eq!(
        (&report["dir"], &report["packet"]["verifier"]),
        (&json!(world.project), &json!("true (passed)"))
    );
    world.unhalt(&["undo"]).ok();

    std::fs::remove_dir_all(world.project.join(STATE).join("runs")).unwrap();
    world.unhalt(&["save"]).ok();
    assert_has(&world.read("resume-packet.yaml"), &["objective: Wrap", "verifier: \"true\""]);
    assert_eq!(
        world.json(&["status", "--finished", "--harness", "packet"])["runs"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
}
