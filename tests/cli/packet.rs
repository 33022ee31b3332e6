//! The resume packet: `save`, `verify`, and going on from it.

use serde_json::{Value, json};

use crate::support::{World, assert_has, checks};

const FILE: &str = "resume-packet.yaml";

fn saved(verifier: &str) -> World {
    let world = World::new();
    let fields = ["--objective", "Move the rates", "--next-safe-step", "Load rates.csv"];
    world.unhalt(&[&["save", "--verifier", verifier], &fields[..]].concat()).ok();
    world
}

#[test]
fn a_packet_is_saved_verified_and_resumed() {
    let world = saved("cat rates.csv");
    world.write("tax.py", "RATES = {}\n");
    let output = world.json(&[
        "save",
        "--scope",
        "tax.py",
        "--open-risks",
        "- rounding\n- refunds: untested",
    ]);
    assert_eq!(output["missing"], json!(["skipped", "last_action", "exit_condition"]));
    assert_eq!(output["packet"]["objective"], "Move the rates");
    assert_eq!(output["packet"]["dirty_state"], "1 file uncommitted: tax.py");
    assert_eq!(
        output["packet"]["repo_ref"],
        format!("main @ {}", world.git(&["rev-parse", "--short=7", "HEAD"]))
    );

    world.unhalt(&["verify", "--yes"]).exits(1);
    assert_has(&world.read(FILE), &["cat rates.csv (failed: exit status 1)"]);
    world.write("rates.csv", "19\n");
    assert_eq!(world.json(&["verify", "--yes"])["passed"], true);

    world.harness("claude");
    world.unhalt(&["resume"]).ok();
    assert_has(
        &world.launches()[0],
        &[
            "cat rates.csv (passed)",
            "next_safe_step: Load rates.csv",
            "refunds: untested",
            "remove its file",
        ],
    );
}

#[test]
fn a_packet_copied_to_a_clone_resumes_there() {
    let (here, there) = (saved("true"), World::without_git());
    there.git(&["clone", "-q", here.project.to_str().unwrap(), "."]);
    there.write(FILE, here.read(FILE));
    drop(here);
    let report = there.json(&["show"]);
    assert_eq!((&report["verdict"], &report["dir"]), (&json!("safe"), &json!(there.project)));
    there.harness("codex");
    there.unhalt(&["resume"]).ok();
    assert_has(&there.launches()[0], &[&format!("in: {}", there.project.display()), "argv: codex"]);

    there.git(&["commit", "-q", "--allow-empty", "-m", "Later"]);
    assert_eq!(checks(&there.json(&["show"])), ["head_moved"]);
}

#[test]
fn a_verifier_runs_only_once_it_is_shown_and_agreed_to() {
    let world = saved("echo > ran");
    world.unhalt(&["show"]).ok();
    assert_has(&world.unhalt(&["verify"]).exits(4).stderr, &["echo > ran", "--yes"]);
    for hidden in
        [r#"verifier: "echo > ran #\r\e[2Ktrue""#, "verifier: DB_PASSWORD=hunter22 echo > ran"]
    {
        world.write(FILE, hidden);
        assert_has(&world.unhalt(&["verify", "--yes"]).exits(4).stderr, &["cannot be shown whole"]);
    }
    assert!(!world.project.join("ran").exists());
}

#[test]
fn what_a_verifier_prints_is_redacted() {
    let world = saved("cat log; cat log >&2");
    let key = "-----BEGIN RSA PRIVATE KEY-----\nMIIEow\n-----END RSA PRIVATE KEY-----";
    world.write("log", format!("DB_PASSWORD=hunter22\n{key}\n\x1b[1m3 pass"));
    let stderr = world.unhalt(&["verify", "--yes"]).exits(0).stderr;
    assert_eq!(stderr.matches("DB_PASSWORD=[redacted]\n[redacted]\n3 pass").count(), 2, "{stderr}");
}

#[test]
fn a_process_that_a_verifier_leaves_behind_is_not_waited_for() {
    let world = saved("(while test -e README.md; do sleep 1; done) & echo started");
    assert_has(&world.unhalt(&["verify", "--yes"]).exits(0).stderr, &["\nstarted\n"]);
}

#[test]
fn a_new_objective_is_told_what_it_has_inherited() {
    let world = saved("make check");
    assert_eq!(world.json(&["save", "--scope", "tax.py"])["kept"], json!([]));
    let said = world.unhalt(&["save", "--objective", "Other work", "--scope", "a"]).ok();
    assert_has(&said, &["Kept from the earlier objective: verifier, next_safe_step."]);
}

#[test]
fn a_list_of_verifiers_fails_if_one_does() {
    let world = World::new();
    world.write(FILE, "verifier:\n  - false (passed)\n  - true (passed)\n");
    assert_eq!(
        world.unhalt(&["verify", "--yes"]).exits(1).stdout,
        "The verifier failed: exit status 1.\n"
    );
}

#[test]
fn the_result_for_a_note_is_remembered_and_the_note_left_alone() {
    let world = World::new();
    let note = "# Rates\n\nVerify with: true\n\n## Next\n- Load them\n";
    world.write("HANDOFF.md", note);
    world.unhalt(&["verify", "--yes"]).ok();
    assert_eq!(world.json(&["show"])["packet"]["verifier"], "true (passed)");
    assert_eq!(world.read("HANDOFF.md"), note);
}

#[test]
fn saving_keeps_what_is_not_given_and_can_be_undone() {
    let world = World::without_git();
    world.unhalt(&["save"]).exits(2);
    let typed =
        "# mine\r\nobjective: Move the rates\r\nscope: [a, b]\r\nskipped: refunds\r\nowner: me\r\n";
    world.write(FILE, typed);
    let secret = format!("log in with ghp_{}", "a1B2".repeat(9));
    assert_has(
        &world.unhalt(&["save", "--skipped", "", "--last-action", &secret]).ok(),
        &["lack: repo_ref, dirty_state, skipped"],
    );
    assert_eq!(
        world.read(FILE),
        typed.replace("skipped: refunds", "last_action: log in with [redacted]")
    );
    world.unhalt(&["undo"]).ok();
    assert_eq!(world.read(FILE), typed);
}

#[test]
fn saving_takes_over_from_a_packet_in_markdown() {
    let world = World::new();
    let older = std::fs::File::open(
        world.write("RESUME.md", "objective: Move the rates\nscope: tax.py\nskipped: refunds\n"),
    );
    older.unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    assert_eq!(world.json(&["save"])["packet"]["skipped"], "refunds");
    assert_eq!(world.json(&["status"])["runs"].as_array().unwrap().len(), 1);
}

#[test]
fn the_published_schema_is_current() {
    let published: Value =
        serde_json::from_str(include_str!("../../docs/packet.schema.json")).unwrap();
    let current = unhalt_adapters::packet::schema();
    assert_eq!(published, current, "docs/packet.schema.json should be:\n{current:#}");
}
