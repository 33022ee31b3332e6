//! The tests that harnesses share which record neither their process nor their permissions.

use std::fs;

use serde_json::{Value, json};

use crate::rig::{BUSY_COMMAND, BUSY_FILE, Process, RATES, Rig, TASK};
use crate::stand_in::StandIn;

/// The model has to write `rates.txt`, run the busy command, write `zones.txt`, and end its turn.
pub fn kill_and_resume(rig: &Rig, stand_in: &StandIn, mut harness: Process) {
    let codes = |run: &Value| -> Vec<Value> {
        run["checks"].as_array().unwrap().iter().map(|check| check["code"].clone()).collect()
    };
    harness.wait_until(|| rig.project.join(BUSY_FILE).exists());
    harness.wait_until(|| rig.only_run()["in_flight"][0]["input"] == BUSY_COMMAND);
    assert_eq!(codes(&rig.only_run()), ["owner_unknown", "outcome_unknown"]);
    harness.kill();

    let killed = rig.only_run();
    assert_eq!((&killed["state"], &killed["cause"]), (&json!("interrupted"), &json!("killed")));
    assert_eq!((&killed["objective"], &killed["edited"]), (&json!(TASK), &json!(["rates.txt"])));
    assert_eq!(codes(&killed), ["outcome_unknown", "orphan_process"]);
    rig.unhalt(&["reap", "--yes"]);
    // The busy command's last short sleep may have begun too late to be ended with it.
    std::thread::sleep(std::time::Duration::from_millis(300));
    let reaped = rig.only_run();
    assert_eq!(codes(&reaped), ["outcome_unknown"]);

    let brief_only = reaped["packet"]["next_safe_step"].as_str().unwrap();
    assert_eq!(rig.run("unhalt", &["resume", "--headless", "--yes"]).status.code(), Some(4));
    assert!(!stand_in.received(brief_only));
    rig.unhalt(&["resume", "--headless", "--yes", "--permissions", "edit"]);

    assert!(stand_in.received(brief_only));
    let finished = rig.only_run();
    assert_eq!((&finished["id"], &finished["state"]), (&killed["id"], &json!("finished")));
    assert_eq!(finished["permissions"]["access"], "edit");
    assert_eq!(finished["edited"], json!(["rates.txt", "zones.txt"]));
    assert_eq!(fs::read_to_string(rig.project.join("zones.txt")).unwrap(), RATES);
}

/// `tool` is the name under which the harness offers one of unhalt's tools.
pub fn install_and_start(rig: &Rig, stand_in: &StandIn, start: fn(&Rig) -> Process, tool: &str) {
    rig.unhalt(&["install", "--yes"]);
    start(rig).wait().succeeded();
    assert!(stand_in.received("recover-work") && stand_in.received(tool));
}

/// Goes on in a new session, in which a call has to be refused. Returns that session's summary.
pub fn refuse_in_a_fresh_session(rig: &Rig, access: &str) -> Value {
    let ended =
        rig.run("unhalt", &["resume", "--fresh", "--headless", "--yes", "--permissions", access]);
    assert!(ended.stderr.contains("needs you"), "{}", ended.stderr);
    let new = rig.successor();
    assert_eq!(new["objective"], TASK);
    assert_eq!(rig.show(&new)["permissions"]["access"], access);
    new
}
