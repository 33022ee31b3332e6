//! What a person meets on a terminal.

use crate::opencode::{ask, database};
use crate::support::session::{Spawned, TASK};
use crate::support::{World, assert_has};

#[test]
fn the_picker_resumes_the_run_that_is_picked() {
    let world = World::new();
    world.program("claude", r#"echo "started $*""#);
    world.session('1').prompt(TASK).save();
    let older = world.session('2').hours_ago(2).prompt("Round the totals").save();
    let mut terminal = world.on_terminal(&["resume"]);
    terminal.answer("type to filter", "Round\n");
    terminal.shows(&format!("started --resume {}", older.native_id));
}

#[test]
fn orphans_are_offered_and_a_review_is_asked_about() {
    let world = World::new();
    world.harness("claude");
    let session = world.session('1').prompt(TASK).bash("npm publish").save();
    let mut orphan = Spawned::of(
        world.command("sleep").arg("120").env("CLAUDE_CODE_SESSION_ID", &session.native_id),
    );
    let mut terminal = world.on_terminal(&["resume"]);
    terminal.answer("End them first?", "y\n");
    terminal.answer("Resume?", "\n");
    assert_eq!(terminal.unhalt.exit_code(), Some(4));
    assert!(!orphan.is_alive() && world.launches().is_empty());
}

#[test]
fn a_line_to_type_stays_until_enter_even_with_yes() {
    let world = World::new();
    let database = database(&world, "opencode.db");
    ask(&database, "ses_old", &world.project);
    database.execute("UPDATE session SET version = '1.2.0'", []).unwrap();
    world.program("opencode", "echo covered");
    let mut terminal = world.on_terminal(&["resume", "ses_old", "--yes"]);
    let before = terminal.shows("press Enter");
    assert_has(&before, &["Go on with the work that this brief describes: /"]);
    assert!(!before.contains("covered"));
    terminal.answer("press Enter", "\n");
    terminal.shows("covered");
}

#[test]
fn a_wait_counts_down() {
    let world = World::new();
    world.harness("claude");
    world.session('1').prompt(TASK).limit(7_200).save();
    assert_has(
        &world.on_terminal(&["resume", "--wait"]).shows(" left; Ctrl-C"),
        &["Sat 14:00 UTC"],
    );
}

#[test]
fn colour_is_for_a_terminal_without_no_color() {
    let mut world = World::new();
    world.session('1').prompt(TASK).save();
    let is_coloured = |world: &World| world.on_terminal(&[]).shows("Next:").contains("\x1b[31m");
    assert!(is_coloured(&world) && !world.unhalt(&[]).ok().contains('\x1b'));
    world.set("NO_COLOR", "1");
    assert!(!is_coloured(&world));
}

#[test]
fn a_harness_that_is_slow_to_tell_its_permissions_gets_a_spinner() {
    let world = World::new();
    ask(&database(&world, "opencode.db"), "ses_here", &world.project);
    world.lasting("opencode", "");
    let terminal = world.on_terminal(&["resume", "--yes", "--permissions", "ask"]);
    terminal.shows("Checking the harness's permissions");
    world.write(world.home.join("stop"), "");
    terminal.shows("--in HARNESS");
}

#[test]
fn an_error_is_wrapped_on_a_terminal_only() {
    let world = World::new();
    world.session('1').prompt(TASK).limit(7200).save();
    let longest = |text: &str| text.lines().map(console::measure_text_width).max().unwrap();
    assert!(longest(&world.on_terminal(&["resume"]).shows("elsewhere now.")) <= 80);
    assert!(longest(&world.unhalt(&["resume"]).exits(4).stderr) > 80);
}
