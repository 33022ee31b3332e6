//! Sitting out a limit. The limits here have just lifted, or lift within seconds.

use serde_json::json;

use crate::support::session::TASK;
use crate::support::{World, assert_has};

const WAIT: [&str; 3] = ["resume", "--wait", "--headless"];

#[test]
fn a_limit_is_sat_out_again_while_the_work_moves() {
    let world = World::new();
    world.acting_claude();
    let session = world.session('1').prompt(TASK).limit(-60).save();
    let session = session.bash("ls").result("", false, json!({})).limit(-2).after_launch(1);
    session.reply("Done.").after_launch(2);
    assert_has(&world.unhalt(&WAIT).exits(0).stderr, &["Waiting for the limit to lift"]);
    assert_eq!(world.launches().len(), 2);
    assert_eq!(world.json(&["show", "1111"])["state"], "finished");
}

#[test]
fn a_limit_that_holds_is_no_obstacle_to_another_harness() {
    let world = World::new();
    world.harness("codex");
    let session = world.session('1').prompt(TASK).limit(3_600).save();
    assert_has(&world.unhalt(&["resume", "--yes"]).exits(4).stderr, &["--wait"]);
    world.unhalt(&["resume", "--in", "codex", "--headless"]).ok();
    assert_has(&world.launches()[0], &[TASK, session.path().to_str().unwrap()]);
}

#[test]
fn retries_end_without_progress_after_five_and_for_any_other_cause() {
    let world = World::new();
    world.acting_claude();
    world.session('1').prompt(TASK).limit(-60).save().limit(-60).after_launch(1);
    world
        .session('2')
        .prompt(TASK)
        .limit(-60)
        .save()
        .reply("Half.")
        .error("Credit balance is too low")
        .after_launch(1);
    let endless = world.session('3').prompt(TASK).limit(-60).save();
    (1..9).fold(endless, |session, turn| {
        session.reply(&format!("Part {turn}.")).limit(-60).after_launch(turn)
    });
    for (id, launches) in [("1111", 1), ("2222", 2), ("3333", 7)] {
        world.unhalt(&[&WAIT[..], &[id]].concat());
        assert_eq!(world.launches().len(), launches, "{id}");
    }
}

#[test]
fn all_takes_what_a_limit_cut_off_and_leaves_what_needs_a_person() {
    let world = World::new();
    world.acting_claude();
    let limited = |digit| world.session(digit).prompt(TASK).limit(-60).save();
    limited('1').reply("Done.").after_launch(1);
    world
        .session('2')
        .in_dir(world.home.join("other"))
        .prompt(TASK)
        .limit(-60)
        .save()
        .reply("Done.")
        .after_launch(1);
    world.session('3').prompt(TASK).bash("npm publish").limit(-60).save();
    let mut stalled_owner = limited('4').owner("idle");
    let denial = json!({"toolDenialKind": "user-rejected", "toolDenialBeforeRun": true});
    limited('5')
        .prompt("Go on.")
        .bash("rm -r build")
        .result("This command requires approval", true, denial)
        .reply("I need approval.")
        .after_launch(1);
    world.session('6').prompt(TASK).save();

    let rows: Vec<serde_json::Value> = serde_json::from_str(
        &world.unhalt(&["resume", "--all", "--yes", "--json"]).exits(4).stdout,
    )
    .unwrap();
    assert_eq!(rows.len(), 5);
    for (id, outcome, started) in [
        ("1111", "finished", true),
        ("2222", "finished", true),
        ("3333", "review", false),
        ("4444", "stalled", false),
        ("5555", "needs you", true),
    ] {
        let row = rows.iter().find(|row| row["id"].as_str().unwrap().contains(id)).unwrap();
        assert_has(row["outcome"].as_str().unwrap(), &[outcome]);
        assert_eq!(row["log"].is_string(), started, "{row}");
    }
    assert!(stalled_owner.is_alive());
}
