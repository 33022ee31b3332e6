//! `resume` and `keep`, which must leave the run itself whole, besides the files.

use std::fs;

use serde_json::{Value, json};

use super::trial::Trial;
use super::with_work;
use crate::support::session::TASK;
use crate::support::{RECORD_LAUNCH, World, wait_until};

/// The runs that can be resumed, once no harness is left.
fn waiting_runs(world: &World) -> Vec<Value> {
    let runs = || world.json(&["status"])["runs"].as_array().unwrap().clone();
    wait_until(|| runs().iter().all(|run| run["resumable"] == true));
    assert_eq!(world.json(&["status"])["problems"], json!([]));
    runs()
}

fn is_work_kept(world: &World) -> bool {
    world.json(&["snapshots"])["snapshots"][0].is_object()
}

/// After each fault the work is listed exactly once, and can be resumed. Nothing stale holds it.
fn resumes_after_every_fault(world: &World, args: &[&str], check: impl Fn(&str)) {
    Trial::of(world, args).after_every_fault(|fault, ran| {
        let runs = waiting_runs(world);
        let launches = world.launches().len();
        assert!(launches == 0 || is_work_kept(world), "{fault}: the work was not kept first");
        assert!(launches == 1 || ran.status != Some(0), "{fault} went unreported");
        assert_eq!(runs.len(), 1, "{fault}: {runs:?}");
        check(fault);

        world.harness("claude");
        world.unhalt(&["resume", runs[0]["id"].as_str().unwrap(), "--yes"]).ok();
        assert_eq!(world.launches().len(), launches + 1, "{fault}");
    });
}

#[test]
fn resume() {
    let world = with_work();
    world.harness("claude");
    world.session('1').prompt(TASK).save();
    resumes_after_every_fault(&world, &["resume", "--yes"], |_| ());
}

#[test]
fn resume_in_a_new_session() {
    let world = with_work();
    let old = world.session('1').prompt(TASK).save();
    crate::handover::starting_claude(&world, world.session('2').prompt(TASK), RECORD_LAUNCH);
    resumes_after_every_fault(&world, &["resume", "--fresh", "--yes"], |fault| {
        let is_superseded = world.json(&["show", &old.id()])["state"] == "superseded";
        assert_eq!(is_superseded, !world.launches().is_empty(), "{fault}");
    });
}

#[test]
fn resume_of_a_file_that_it_edits() {
    const FILE: &str = ".claude/ralph-loop.local.md";
    let world = with_work();
    world.harness("claude");
    let old = world.session('1').ralph_loop();
    world.write_old(FILE, &old);
    let args = ["resume", "--yes", "--max-iterations", "20"];
    resumes_after_every_fault(&world, &args, |fault| {
        let now = world.read(FILE);
        let is_new = now.contains("max_iterations: 20") && now.ends_with("Fix the types.\n");
        assert!(is_new || now == old && world.launches().is_empty(), "{fault}: {now}");
    });
}

#[test]
fn keep() {
    let world = with_work();
    let session = world.session('1').prompt(TASK).save();
    world.unhalt(&["keep"]).ok();
    let session = session.reply("Done.").prompt("Round to cents.").save();
    world.write("later", "work");
    let without_transcript = || {
        fs::remove_file(session.path()).unwrap();
        let request = world.json(&["show"])["last_request"].clone();
        world.write_old(session.path(), session.lines.concat());
        request
    };
    Trial::of(&world, &["keep"]).after_every_fault(|fault, ran| {
        let request = without_transcript();
        let is_old = request == TASK && ran.status != Some(0);
        assert!(is_old || request == "Round to cents.", "{fault}: {request}");
        world.unhalt(&["keep"]).ok();
        assert_eq!(without_transcript(), "Round to cents.", "{fault}");
        assert_eq!(world.json(&["snapshots"])["snapshots"].as_array().unwrap().len(), 2);
    });
}
