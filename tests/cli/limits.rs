//! Sitting out a limit. The limits here have just lifted, or lift within seconds.

use std::io::{BufRead, BufReader};

use serde_json::json;

use crate::support::session::{Session, TASK};
use crate::support::{World, assert_has};

const WAIT: [&str; 3] = ["resume", "--wait", "--headless"];

#[test]
fn a_limit_is_sat_out_again_while_the_work_moves() {
    let world = World::new();
    world.acting_claude();
    let session = world.session('1').prompt(TASK).limit(-60).save();
    let session = session.bash("ls").result("", false, json!({})).limit(-27).after_launch(1);
    session.reply("Done.").after_launch(2);
    let said = world.unhalt(&WAIT).exits(0).stderr;
    assert_has(&said, &["Waiting for the limit to lift", ": finished"]);
    assert_eq!(world.launches().len(), 2);
    assert_eq!(world.json(&["show", "1111"])["state"], "finished");
}

#[test]
fn a_limit_that_outlasted_its_time_is_not_waited_for_until_tomorrow() {
    let world = World::new();
    world.acting_claude();
    let late = "You've hit your session limit · resets 10:57am";
    world.session('1').prompt(TASK).error(late).save().reply("Done.").after_launch(1);
    assert_eq!(world.json(&["show"])["resets_at"], "2027-01-02T10:57:00Z");
    assert_has(&world.unhalt(&WAIT).exits(0).stderr, &[": finished"]);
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
    for (id, outcome, reason) in [
        ("11111111", "finished", ""),
        ("22222222", "finished", ""),
        ("33333333", "not_started", "review"),
        ("44444444", "not_started", "stalled"),
        ("55555555", "needs_user", "1 call"),
    ] {
        let row = rows.iter().find(|row| row["id"].as_str().unwrap().contains(id)).unwrap();
        assert_eq!(row["outcome"], outcome);
        assert_has(row["reason"].as_str().unwrap_or_default(), &[reason]);
        assert_eq!(row["log"].is_string(), outcome != "not_started", "{row}");
    }
    assert!(stalled_owner.is_alive());
}

#[test]
fn a_run_that_went_on_during_the_wait_is_not_launched() {
    type Ending = fn(Session) -> Session;
    let endings: [(Ending, _); 3] = [
        (|session| session.reply("Done."), 3),
        (|session| session.escape(), 4),
        (|session| session.error("Credit balance is too low"), 4),
    ];
    for (ending, status) in endings {
        let world = World::new();
        world.harness("claude");
        let session = world.session('1').prompt(TASK).limit(-27).save();
        let mut waiting = world.start(&WAIT);
        let mut said = BufReader::new(waiting.0.stderr.take().unwrap()).lines();
        assert_has(&said.next().unwrap().unwrap(), &["Waiting"]);
        ending(session.prompt("continue")).save();
        assert_eq!(waiting.exit_code(), Some(status));
        assert!(world.launches().is_empty());
    }
}

#[test]
fn all_starts_one_run_at_a_time_in_a_worktree_and_blames_no_limit_for_a_failed_harness() {
    let world = World::new();
    world
        .program("claude", "echo start >> $HOME/order; sleep 0.2; echo end >> $HOME/order; exit 9");
    for digit in ['1', '2'] {
        world.session(digit).prompt(TASK).limit(-60).save();
    }
    let ran = world.unhalt(&["resume", "--all"]).exits(4);
    assert_eq!(world.read(world.home.join("order")), "start\nend\nstart\nend\n");
    assert_has(&ran.stdout, &["11111111  stopped again", "status 9", "log: ~/"]);
    assert!(!ran.stderr.contains("The limit stopped it"));
}

#[test]
fn a_reset_is_read_in_its_own_zone_and_as_of_its_record() {
    let world = World::new();
    world
        .session('1')
        .prompt(TASK)
        .error("You've hit your limit · resets 8:57pm (Asia/Tokyo)")
        .save();
    let report = world.json(&["show"]);
    assert_eq!(report["resets_at"], "2027-01-02T11:57:00Z");
    assert_eq!(report["verdict"], "safe");
}
