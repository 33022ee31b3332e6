//! Nothing is resumed twice.

use crate::support::session::{Spawned, TASK};
use crate::support::{Ran, World, assert_has, checks, wait_until};

fn resume(world: &World) -> Spawned {
    world.start(&["resume", "--headless"])
}

fn state(world: &World) -> serde_json::Value {
    world.json(&["status"])["runs"][0]["state"].clone()
}

#[test]
fn of_twenty_at_once_one_launches_and_the_others_name_it() {
    let world = World::new();
    world.session('1').prompt(TASK).save();
    world.lasting("claude", "");
    let mut all: Vec<Spawned> = (0..20).map(|_| resume(&world)).collect();
    let harness = world.lasting_pid();
    wait_until(|| all.iter_mut().map(Spawned::is_alive).filter(|alive| *alive).count() == 1);
    let winner = all.iter_mut().position(Spawned::is_alive).map(|index| all.remove(index));
    let owners =
        [format!("process {harness}"), format!("process {}", winner.as_ref().unwrap().pid())];
    for loser in &mut all {
        assert_eq!(loser.exit_code(), Some(4));
        let said = std::io::read_to_string(loser.0.stderr.take().unwrap()).unwrap();
        assert!(owners.iter().any(|owner| said.contains(owner)), "{said}");
    }
    assert_eq!(world.launches().len(), 1);
}

#[test]
fn a_harness_that_outlives_unhalt_owns_the_run_and_its_dev_server_does_not() {
    for table in ["native", "portable"] {
        let mut world = World::new();
        world.set("UNHALT_PROCESS_TABLE", table);
        world.session('1').prompt(TASK).save();
        world.lasting("claude", "while [ -d $HOME ]; do sleep 0.05; done > /dev/null 2>&1 &");
        let unhalt = resume(&world);
        let harness = world.lasting_pid();
        wait_until(|| world.unhalt(&["resume", "--yes"]).exits(4).stderr.contains(&harness));
        drop(unhalt);
        assert_eq!(state(&world), "running");
        world.unhalt(&["resume", "--yes"]).exits(4);

        world.command("sh").args(["-c", &format!("kill -9 {harness}")]).status().unwrap();
        wait_until(|| state(&world) == "interrupted");
        world.harness("claude");
        world.unhalt(&["resume"]).ok();
    }
}

#[test]
fn a_killed_harness_frees_the_run_and_gives_its_status() {
    let world = World::new();
    world.session('1').prompt(TASK).save();
    world.program("claude", "kill -9 $$");
    world.unhalt(&["resume"]).exits(137);
    assert_eq!(state(&world), "interrupted");
}

#[test]
fn a_reused_pid_is_no_owner_on_either_process_table() {
    for table in ["native", "portable"] {
        let mut world = World::new();
        world.set("UNHALT_PROCESS_TABLE", table);
        let owner = world.session('1').prompt(TASK).save().owner("busy");
        assert_eq!(state(&world), "running");
        let file = world.home.join(format!(".claude/sessions/{}.json", owner.pid()));
        let mut record: serde_json::Value = serde_json::from_str(&world.read(&file)).unwrap();
        record["startedAt"] = 1_000_000.into();
        world.write(&file, record.to_string());
        assert_eq!(state(&world), "interrupted");
    }
}

#[test]
fn take_over_ends_only_a_stalled_idle_owner() {
    let world = World::new();
    world.harness("claude");
    let session = world.session('1').prompt(TASK).limit(-60).save();
    let mut busy = session.owner("busy");
    world.unhalt(&["resume", "--take-over", "--yes"]).exits(4);
    assert!(busy.is_alive());
    drop(busy);

    let mut idle = session.owner("idle");
    assert_eq!(state(&world), "stalled");
    assert_has(
        &world.unhalt(&["resume", "--yes"]).exits(4).stderr,
        &[&idle.pid().to_string(), "continue", "--take-over"],
    );
    world.unhalt(&["resume", "--take-over"]).ok();
    assert!(!idle.is_alive());
    assert_eq!(world.launches().len(), 1);
}

#[test]
fn another_agent_counts_only_while_it_works_and_the_caller_never() {
    let mut world = World::new();
    world.session('1').prompt(TASK).save();
    let other = world.session('2').prompt("Other work").save();
    let idle = other.owner("idle");
    assert!(checks(&world.json(&["show", "1111"])).is_empty());
    drop(idle);
    let (_busy, caller) = (other.owner("busy"), other.native_id);
    assert_eq!(checks(&world.json(&["show", "1111"])), ["other_agent_active"]);
    world.set("CLAUDE_CODE_SESSION_ID", &caller);
    assert!(checks(&world.json(&["show", "1111"])).is_empty());
    assert_has(&world.unhalt(&["resume"]).ok(), &["# unhalt brief", "Other work"]);
}

#[test]
fn take_over_frees_a_run_that_another_unhalt_resumed() {
    let world = World::new();
    let session = world.session('1').prompt(TASK).limit(-60).save();
    world.lasting("claude", "");
    let mut first = world.start(&["resume"]);
    world.lasting_pid();
    wait_until(|| state(&world) == "stalled");
    world.harness("codex");
    world.unhalt(&["resume", &session.id(), "--take-over", "--in", "codex"]).ok();
    assert_eq!(first.exit_code(), Some(143));
}

#[test]
fn a_session_and_the_file_about_the_same_work_have_one_owner() {
    for (first, second) in [("1111", "claude-state"), ("claude-state", "1111")] {
        let world = World::new();
        world.session('1').prompt(TASK).save();
        let state = format!("## Original Prompt\n{TASK}\n\n## Sequence\n1. test\n\n## Progress\n");
        world.write_old(".claude-state.md", state);
        world.lasting("claude", "");
        let _unhalt = world.start(&["resume", first]);
        world.lasting_pid();
        assert_has(
            &world.unhalt(&["resume", second, "--yes"]).exits(4).stderr,
            &["resumed already"],
        );
        assert_eq!(world.launches().len(), 1);
    }
}

#[test]
fn a_dev_server_does_not_own_the_session_that_a_loop_went_on_in() {
    let world = World::new();
    let session = world.session('1').prompt(TASK).save();
    world.write_old(".claude/ralph-loop.local.md", session.ralph_loop());
    world.lasting("claude", "while [ -d $HOME ]; do sleep 0.05; done > /dev/null 2>&1 &");
    let unhalt = world.start(&["resume", "ralph-loop"]);
    let harness = world.lasting_pid();
    wait_until(|| world.unhalt(&["resume", "1111"]).exits(4).stderr.contains(&harness));
    drop(unhalt);
    world.write(world.home.join("stop"), "");
    wait_until(|| world.json(&["show", "1111"])["state"] == "interrupted");
}

#[test]
fn a_file_that_an_agent_took_up_is_that_sessions() {
    let world = World::new();
    world.harness("claude");
    world.write_old("HANDOFF.md", "# Rounding\n## Next steps\n- Round the totals\n");
    let session = world.session('1').prompt("Go on with the note.").save();
    let _owner = session.owner("idle");
    let mut inside = world.command("unhalt");
    inside.args(["resume", "handoff"]).env("CLAUDE_CODE_SESSION_ID", &session.native_id);
    assert_has(&Ran::of(&mut inside).ok(), &["Round the totals"]);
    world.unhalt(&["resume", "handoff", "--yes"]).exits(4);
    assert!(world.launches().is_empty());
}
