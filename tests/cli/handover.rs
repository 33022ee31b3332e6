//! Work that goes on in a new session.

use serde_json::Value;

use crate::opencode::{ask_for, database};
use crate::support::files::set_mode;
use crate::support::session::{Session, TASK};
use crate::support::{World, assert_has, wait_until};

/// A `claude` that leaves `new` under the id that it is given, and then does `then`.
pub fn starting_claude(world: &World, new: Session, then: &str) {
    let new = new.after_launch(1);
    let folder = new.path().with_file_name("");
    std::fs::create_dir_all(&folder).unwrap();
    let start = format!("cat $HOME/turns/{}.1 > {}$2.jsonl", new.native_id, folder.display());
    world.program("claude", &format!("{start}\nexport CLAUDE_CODE_SESSION_ID=$2\n{then}"));
}

fn successor(world: &World, id: &str) -> Value {
    world.json(&["show", id])["superseded_by"].clone()
}

#[test]
fn a_session_begun_from_a_brief_has_the_requests_of_the_run_before_it() {
    let (first, last) = ("Add discount codes.\n\nKeep the API.", "Also:\n\n> round to cents");
    let world = World::new();
    let old = world.session('1').prompt(first).reply("Done.").prompt(last).save();
    let brief = world.unhalt(&["brief", &old.id()]).ok();

    let new = world.session('2').prompt(&brief).save();

    let report = world.json(&["show", &new.id()]);
    assert_eq!(report["objective"], first);
    assert_eq!(report["last_request"], last);
}

#[test]
fn a_session_that_was_only_pointed_to_the_brief_has_them_too() {
    let world = World::new();
    world.session('1').prompt(TASK).reply("Done.").prompt("Round to cents.").save();
    let pointer = "Go on with the work that this brief describes: @gone.md";
    starting_claude(&world, world.session('2').prompt(pointer), "");
    world.unhalt(&["resume", "--fresh", "--yes"]).ok();

    let report = world.json(&["show", successor(&world, "1111").as_str().unwrap()]);
    assert_eq!([&report["objective"], &report["packet"]["objective"]], [TASK, TASK]);
    assert_eq!(report["last_request"], "Round to cents.");
}

#[test]
fn the_successor_is_owned_and_is_never_a_session_that_the_user_starts_meanwhile() {
    let world = World::new();
    let database = database(&world, "opencode.db");
    world.session('1').prompt(TASK).save();
    let brief = world.unhalt(&["brief"]).ok();
    world.lasting("opencode", "");
    let _unhalt = world.start(&["resume", "--in", "opencode", "--permissions", "bypass"]);
    world.lasting_pid();

    ask_for(&database, "ses_users", &world.project, "Something else");
    assert_eq!(successor(&world, "1111"), Value::Null);
    ask_for(&database, "ses_heir", &world.project, &brief);
    assert_eq!(successor(&world, "1111"), "opencode:ses_heir");
    wait_until(|| world.json(&["show", "ses_heir"])["state"] == "running");
    world.unhalt(&["resume", "ses_heir", "--yes"]).exits(4);
    assert_eq!(successor(&world, "1111"), "opencode:ses_heir");
}

#[test]
fn a_hand_over_holds_though_unhalt_was_killed_before_it_saw_the_new_session() {
    let world = World::new();
    let database = database(&world, "opencode.db");
    world.session('1').prompt(TASK).save();
    world.program("opencode", "echo $UNHALT_LAUNCH > launch; kill -9 $PPID");
    assert_eq!(
        world.unhalt(&["resume", "--in", "opencode", "--permissions", "bypass"]).status,
        None
    );
    wait_until(|| world.json(&["show", "1111"])["state"] == "interrupted");

    let launch = world.read("launch");
    let pointer = format!("Go on with the work that this brief describes: {}.md", launch.trim());
    ask_for(&database, "ses_heir", &world.project, &pointer);
    let heir = world.json(&["show", "ses_heir"]);
    assert_eq!([&heir["objective"], &heir["last_request"]], [TASK; 2]);
    assert_has(&world.unhalt(&["brief", "ses_heir"]).ok(), &["took over from claude-code:1111"]);
    assert_has(&world.unhalt(&["resume", "1111"]).exits(3).stderr, &["ses_heir"]);
}

#[test]
fn the_new_agent_finds_its_own_run_and_the_way_to_the_earlier_work() {
    let world = World::new();
    let old = world.session('1').prompt(TASK).bash("npm publish").save();
    starting_claude(&world, world.session('2').prompt("# unhalt brief"), "unhalt show --json");
    let own = world.unhalt(&["resume", "--fresh", "--yes"]).ok();
    let own: Value = serde_json::from_str(&own).unwrap();
    assert_eq!(own["id"], successor(&world, "1111"));
    assert_eq!(own["checks"], Value::Array(Vec::new()));

    assert_has(&world.unhalt(&["brief"]).ok(), &[&format!("`unhalt brief {}`", old.id())]);
    let earlier = world.unhalt(&["brief", &old.id()]).ok();
    assert_has(&earlier, &["npm publish", "it went on in claude-code:"]);
    assert!(!earlier.contains("Go on with it") && !earlier.contains("## In this order"));
}

#[test]
fn a_second_session_for_a_file_supersedes_the_first() {
    let world = World::new();
    world.write_old("HANDOFF.md", "# Rounding\n## Next steps\n- Round the totals\n");
    starting_claude(&world, world.session('2').prompt("# unhalt brief"), "");
    world.unhalt(&["resume", "handoff"]).ok();
    world.unhalt(&["resume", "handoff"]).ok();
    let runs = world.json(&["status", "--harness", "claude-code", "--finished"])["runs"].clone();
    let runs = runs.as_array().unwrap();
    assert_eq!((runs.len(), runs.iter().filter(|run| run["resumable"] == true).count()), (2, 1));
}

#[test]
fn a_loop_reopens_neither_a_superseded_session_nor_a_full_one() {
    let world = World::new();
    let old = world.session('1').prompt(TASK).error("Prompt is too long").save();
    world.write_old(".claude/ralph-loop.local.md", old.ralph_loop());
    let planned = world.unhalt(&["resume", "ralph-loop", "--dry-run"]).ok();
    assert_has(&planned, &["context is full", "--session-id", "Would write"]);

    starting_claude(&world, world.session('2').prompt("# unhalt brief"), "");
    world.unhalt(&["resume", "1111"]).ok();
    assert_has(
        &world.unhalt(&["resume", "ralph-loop"]).exits(4).stderr,
        &["gone on in", "--fresh"],
    );
}

#[test]
fn a_typed_pointer_to_the_brief_is_no_request() {
    let world = World::new();
    let database = database(&world, "opencode.db");
    ask_for(&database, "ses_old", &world.project, TASK);
    let typed =
        r#"{"type": "text", "text": "Go on with the work that this brief describes: /a.md"}"#;
    let sql = format!(
        r#"INSERT INTO message VALUES ('b', 'ses_old', 2, '{{"role": "user"}}');
           INSERT INTO part VALUES ('typed', 'b', '{typed}');"#
    );
    database.execute_batch(&sql).unwrap();
    assert_eq!(world.json(&["show", "ses_old"])["last_request"], TASK);
}

#[test]
fn a_harness_that_cannot_start_takes_over_nothing() {
    let world = World::new();
    let database = database(&world, "opencode.db");
    world.session('1').prompt(TASK).save();
    let program = world.write(world.bin.join("opencode"), "#!/no/such/interpreter\n");
    set_mode(&program, 0o755);
    world.unhalt(&["resume", "--in", "opencode", "--permissions", "bypass"]).exits(1);

    ask_for(&database, "ses_users", &world.project, TASK);
    assert_eq!(successor(&world, "1111"), Value::Null);
}
