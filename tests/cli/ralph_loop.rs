//! Claude Code's ralph-loop file, which can take over sessions.

use serde_json::json;

use crate::support::{World, assert_has, checks};

const FILE: &str = ".claude/ralph-loop.local.md";
const SESSION: &str = "0b7e3c52-91aa-4f0d-8c36-5e2a7d41f9b8";

fn looping(session: &str) -> World {
    let world = World::new();
    world.harness("claude");
    let front = format!(
        "iteration: 3\nsession_id: {session}\nmax_iterations: 5\ncompletion_promise: \"MOVED\""
    );
    world.write_old(FILE, format!("---\n{front}\n---\n\nMove the rates\n"));
    world
}

fn bound_session(world: &World) -> String {
    world.read(FILE).lines().find_map(|line| line.strip_prefix("session_id: ")).unwrap().into()
}

#[test]
fn a_loop_without_a_session_is_a_warning_on_every_run_until_it_is_bound() {
    let world = looping("");
    world.write("HANDOFF.md", "## Next\n- Other work\n");
    assert_eq!(checks(&world.json(&["show", "handoff"])), ["loop_would_capture"]);
    world.unhalt(&["resume", "ralph-loop"]).exits(4);

    world.unhalt(&["resume", "ralph-loop", "--yes", "--max-iterations", "9"]).ok();
    let argument = format!("--session-id {}", bound_session(&world));
    assert_has(&world.launches()[0], &[&argument, "<promise>MOVED</promise>"]);
    assert_has(&world.read(FILE), &["max_iterations: 9"]);
    assert_eq!(checks(&world.json(&["show", "handoff"])), [""; 0]);
}

#[test]
fn a_loop_goes_on_in_its_own_session_unless_a_fresh_one_is_wanted() {
    let world = looping(SESSION);
    let prompt = json!({
        "type": "user", "uuid": "u1", "sessionId": SESSION, "cwd": world.project,
        "timestamp": "2027-01-02T10:00:00Z", "message": {"role": "user", "content": "Loop"},
    });
    let folder = world.project.to_str().unwrap().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    world.write_old(
        world.home.join(format!(".claude/projects/{folder}/{SESSION}.jsonl")),
        format!("{prompt}\n"),
    );
    world.unhalt(&["resume", "ralph-loop", "--yes"]).ok();
    assert_has(&world.launches()[0], &[&format!("--resume {SESSION}")]);
    assert_eq!(bound_session(&world), SESSION);

    world.unhalt(&["resume", "ralph-loop", "--yes", "--fresh"]).ok();
    assert_has(&world.launches()[1], &[&format!("--session-id {}", bound_session(&world))]);
}

#[test]
fn a_loop_whose_session_is_gone_gets_a_new_one() {
    let world = looping(SESSION);
    assert_has(&world.unhalt(&["resume"]).exits(0).stderr, &["not on this machine"]);
    assert_ne!(bound_session(&world), SESSION);
    assert_has(&world.launches()[0], &[&format!("--session-id {}", bound_session(&world))]);
}
