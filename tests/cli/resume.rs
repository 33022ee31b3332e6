use serde_json::json;

use crate::support::session::TASK;
use crate::support::{RECORD_LAUNCH, World, assert_has, checks, wait_until};

#[test]
fn it_starts_in_the_runs_folder_with_its_mode_and_without_the_callers_variables() {
    let mut world = World::new();
    let session =
        world.session('1').in_dir(world.project.join("src")).prompt(TASK).save().native_id;
    world.program("claude", &format!("{RECORD_LAUNCH}\nexit 7"));
    world.write("src/new.js", "uncommitted");
    world.set("CLAUDE_CODE_SESSION_ID", "another");
    world.set("CLAUDE_CODE_CHILD_SESSION", "1");
    world.set("MY_OWN", "kept");

    world.unhalt(&["resume", "--dry-run"]).ok();
    assert!(world.launches().is_empty());
    assert_has(
        &world.unhalt(&["resume", "--", "--model", "opus"]).exits(7).stderr,
        &["Kept the uncommitted work"],
    );

    let launch = &world.launches()[0];
    let argv =
        format!("argv: claude --model opus --resume {session} --permission-mode acceptEdits");
    assert_has(
        launch,
        &[&format!("in: {}/src", world.project.display()), &argv, TASK, "MY_OWN=kept"],
    );
    assert!(!launch.contains("CLAUDE_CODE_"));
    assert!(!launch.lines().nth(1).unwrap().contains(TASK), "the brief is in the command line");
    assert_eq!(world.home.join(".local/state/unhalt/briefs").read_dir().unwrap().count(), 0);
}

#[test]
fn a_review_needs_a_yes_and_nothing_overrides_a_block() {
    let world = World::new();
    world.harness("claude");
    let session = world.session('1').prompt(TASK).bash("npm publish").save();
    assert_has(&world.unhalt(&["resume"]).exits(4).stderr, &["npm publish", "--yes"]);
    let owner = session.owner("busy");
    assert_has(&world.unhalt(&["resume", "--yes"]).exits(4).stderr, &[&owner.pid().to_string()]);
    assert!(world.launches().is_empty());
    drop(owner);
    world.unhalt(&["resume", "--yes", "--headless"]).ok();
    assert_has(&world.launches()[0], &["--print", "Find out what Bash `npm publish` did"]);
    session.result("", false, json!({})).reply("Done.").save();
    world.unhalt(&["resume", "1111"]).exits(3);
}

#[test]
fn permissions_never_widen() {
    let world = World::new();
    world.harness("claude");
    world.session('1').mode(Some("bypassPermissions")).prompt(TASK).save();
    world.session('2').mode(None).prompt(TASK).save();
    let argv = |args: &[&str]| {
        world.json(&[&["resume", "-n"], args].concat())["command"]["argv"].to_string()
    };
    assert_has(&argv(&["1111"]), &["acceptEdits"]);
    assert_has(&argv(&["1111", "--permissions", "bypass"]), &["bypassPermissions"]);
    assert!(!argv(&["1111", "--", "--permission-mode", "plan"]).contains("acceptEdits"));
    assert_has(
        &world.unhalt(&["resume", "2222", "--headless", "--yes"]).exits(4).stderr,
        &["--permissions"],
    );
    assert_has(&argv(&["2222", "--headless", "--permissions", "read-only"]), &["plan"]);

    // An option that sets only a part of the mode does not set the rest free.
    assert_has(&argv(&["1111", "--in", "codex", "--", "-a", "never"]), &["workspace-write"]);
    let agent = ["resume", "2222", "--in", "opencode", "--headless", "--", "--agent", "build"];
    assert_has(&world.unhalt(&agent).exits(4).stderr, &["--permissions"]);
    let both = ["resume", "1111", "--permissions", "ask", "--", "--permission-mode=auto"];
    assert_has(&world.unhalt(&both).exits(2).stderr, &["only one"]);
}

#[test]
fn a_fresh_session_supersedes_the_old_one_only_once_it_exists() {
    let world = World::new();
    let old =
        world.session('1').prompt(TASK).prompt("Also log them.").error("Prompt is too long").save();
    world.program("claude", "exit 1");
    assert_has(&world.unhalt(&["resume"]).exits(1).stderr, &["context is full"]);
    assert_eq!(world.json(&["show"])["state"], "interrupted");

    let new = world.session('2').prompt("# unhalt brief for the old run").after_launch(1);
    let folder = new.path().with_file_name("");
    world.program(
        "claude",
        &format!("cat $HOME/turns/{}.1 > {}$2.jsonl", new.native_id, folder.display()),
    );
    world.unhalt(&["resume"]).ok();
    let (old, new) = (world.json(&["show", &old.id()]), world.json(&["show"]));
    assert_eq!((&old["state"], &old["superseded_by"]), (&json!("superseded"), &new["id"]));
    assert_eq!((&new["objective"], &new["last_request"]), (&json!(TASK), &json!("Also log them.")));
    assert_has(&world.unhalt(&["resume", "1111"]).exits(3).stderr, &[new["id"].as_str().unwrap()]);
}

#[test]
fn a_run_whose_folder_is_gone_goes_on_only_where_the_user_says() {
    let world = World::new();
    world.harness("claude");
    world.session('1').in_dir(world.home.join("old")).prompt(TASK).save();
    std::fs::remove_dir(world.home.join("old")).unwrap();
    assert_eq!(checks(&world.json(&["show", "1111"])), ["dir_missing"]);
    world.unhalt(&["resume", "1111", "--yes"]).exits(4);
    world.unhalt(&["resume", "1111", "-C", "."]).ok();
    assert_has(&world.launches()[0], &[&format!("in: {}\n", world.project.display())]);
}

#[test]
fn a_session_that_records_no_mode_keeps_the_one_it_was_given_but_no_bypass() {
    let world = World::new();
    world.session('1').prompt(TASK).save();
    world.program("claude", "echo $UNHALT_LAUNCH > launch; kill -9 $PPID");
    assert_eq!(world.unhalt(&["resume", "--fresh", "--permissions", "read-only"]).status, None);
    wait_until(|| world.json(&["show", "1111"])["state"] == "interrupted");
    let mut new = world.session('2').mode(None);
    new.native_id = world.read("launch").trim().into();
    let id = new.prompt(TASK).save().id();
    let access = || world.json(&["show", &id])["permissions"]["access"].clone();
    assert_eq!(access(), "read-only");

    world.harness("claude");
    for (given, kept) in [("edit", json!("edit")), ("bypass", json!(null))] {
        world.unhalt(&["resume", &id, "--yes", "--permissions", given]).ok();
        assert_eq!(access(), kept);
    }
}

#[test]
fn an_opencode_that_does_not_show_its_rules_is_not_started() {
    let world = World::new();
    world.harness("opencode");
    world.session('1').prompt(TASK).save();
    let refused = world.unhalt(&["resume", "--in", "opencode", "--headless"]).exits(4);
    assert_has(&refused.stderr, &["`opencode agent list`", "--permissions bypass"]);
    assert!(world.launches().iter().all(|launch| !launch.contains(TASK)));
}

#[test]
fn a_missing_harness_is_named_with_the_way_out() {
    let world = World::new();
    world.harness("codex");
    // The open call would otherwise ask for a review first.
    world.session('1').prompt(TASK).bash("npm publish").save();
    assert_has(
        &world.unhalt(&["resume"]).exits(1).stderr,
        &["`claude` is not on PATH", "--in codex"],
    );
}

#[test]
fn a_file_goes_on_in_the_preferred_harness_or_in_the_calling_agent() {
    let mut world = World::new();
    ["claude", "codex"].iter().for_each(|name| world.harness(name));
    world.write_old("HANDOFF.md", "# Rounding\n## Next steps\n- Round the totals\n");
    world.unhalt(&["resume"]).ok();
    world.write(world.home.join(".config/unhalt/config.toml"), "harness = \"codex\"\n");
    world.unhalt(&["resume"]).ok();
    assert_has(&world.launches()[0], &["argv: claude", "Round the totals"]);
    assert_has(&world.launches()[1], &["argv: codex"]);
    world.set("CLAUDE_CODE_SESSION_ID", "another");
    assert_has(&world.unhalt(&["resume"]).ok(), &["# unhalt brief", "Round the totals"]);
    assert_eq!(world.launches().len(), 2);
}

#[test]
fn a_session_and_a_file_about_the_same_work_go_together() {
    let world = World::new();
    world.session('1').prompt(TASK).bash("npm publish").save();
    world.write_old(
        ".claude-state.md",
        format!("## Original Prompt\n{TASK}\n\n## Sequence\n1. read-context\n2. write-changelog\n\n## Progress\n"),
    );
    assert_has(&world.unhalt(&[]).ok(), &["with claude-state"]);
    assert_has(&world.unhalt(&["brief"]).ok(), &["brief for claude-code", "write-changelog"]);
    assert_eq!(checks(&world.json(&["show", "claude-state"])), ["outcome_unknown"]);
}

#[test]
fn a_dry_run_promises_no_start_that_would_be_refused() {
    let world = World::new();
    world.harness("claude");
    let session = world.session('1').prompt(TASK).limit(3_600).save();
    let _owner = session.owner("idle");
    let dry = |args: &[&str], status| {
        world.unhalt(&[&["resume", "--dry-run"], args].concat()).exits(status).stdout
    };
    for args in [&["--yes"][..], &["--take-over"], &["--wait"]] {
        assert!(!dry(args, 4).contains("ould start"));
    }
    assert_has(&dry(&["--json"], 4), &[r#""command": null"#]);
    let cleared = dry(&["--wait", "--take-over", "--", "--api-key=ab12cd34"], 0);
    assert_has(&cleared, &["first wait", "first end", "Would start", "--api-key=[redacted]"]);

    world.session('2').prompt(TASK).bash("npm publish").save();
    assert_has(&dry(&["2222"], 4), &["After a yes, would start"]);
    assert!(world.launches().is_empty());
}

#[test]
fn a_harness_that_cannot_start_is_named_and_leaves_the_run_free() {
    let world = World::new();
    world.session('1').prompt(TASK).save();
    crate::support::files::set_mode(
        &world.write(world.bin.join("claude"), "#!/gone/node\n"),
        0o755,
    );
    let said = world.unhalt(&["resume", "--fresh"]).exits(1).stderr;
    assert_has(&said, &["Cannot start", world.bin.join("claude").to_str().unwrap()]);
    assert_eq!(world.json(&["show"])["verdict"], "safe");
}

#[test]
fn a_brief_that_a_killed_unhalt_left_goes_with_a_later_launch() {
    let world = World::new();
    world.harness("claude");
    world.session('1').prompt(TASK).save();
    let briefs = world.home.join(".local/state/unhalt/briefs");
    let (old, in_use) =
        (world.write(briefs.join("a.md"), ""), world.write(briefs.join("b.md"), ""));
    std::fs::File::open(&old).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    world.unhalt(&["resume"]).ok();
    assert!(!old.exists() && in_use.exists());
}

#[test]
fn a_huge_transcript_suggests_a_fresh_start() {
    use std::os::unix::fs::FileExt;

    let world = World::new();
    let session = world.session('1').prompt(TASK).save();
    let start = world.read(session.path());
    let session = session.limit(-60).save();
    let end = world.read(session.path()).replace(&start, "\n");
    let file = std::fs::File::create(session.path()).unwrap();
    file.write_all_at(start.as_bytes(), 0).unwrap();
    file.write_all_at(end.as_bytes(), 201 << 20).unwrap();
    let planned = world.unhalt(&["resume", "--dry-run", "--yes"]).ok();
    assert_has(&planned, &["huge; `--fresh`", "Would start"]);
}

#[test]
fn a_conversation_that_the_api_refuses_goes_on_in_a_new_session_once() {
    let world = World::new();
    world.harness("claude");
    let refusal = "API Error: 400 messages.1.content.0: Invalid `signature` in `thinking` block";
    world.session('1').prompt(TASK).error(refusal).save();
    world.unhalt(&["resume", "--wait", "--headless"]).ok();
    let [launch] = &world.launches()[..] else { panic!("not one launch") };
    assert_has(launch, &["argv: claude --session-id", TASK]);
}

#[test]
fn a_session_that_a_stale_index_lacks_is_resumed_by_its_id() {
    let world = World::new();
    let session = world.session('1').prompt(TASK).save();
    let index = session.path().with_file_name("sessions-index.json");
    world.write(index, r#"{"version": 1, "entries": []}"#);
    assert_eq!(world.json(&["show"])["command"]["argv"][2], session.native_id);
}

#[test]
fn a_remembered_mode_ends_when_the_harnesss_own_option_sets_another() {
    let world = World::new();
    crate::conformance::gemini_cli(&world);
    world.harness("gemini");
    let resume = |more: &[&str]| world.unhalt(&[&["resume", "--yes", "--headless"], more].concat());
    resume(&["--permissions", "edit"]).ok();
    resume(&[]).ok();
    assert_has(&world.launches()[1], &["--approval-mode auto_edit"]);

    resume(&["--", "--approval-mode", "plan"]).ok();
    assert_has(&resume(&[]).exits(4).stderr, &["--permissions"]);
    assert_eq!(world.launches().len(), 3);
}

#[test]
fn a_wrong_harness_is_answered_with_those_that_can_start() {
    let world = World::new();
    for name in ["gemini", "handoff"] {
        let refusal = world.unhalt(&["resume", "--in", name]).exits(2).stderr;
        assert_has(&refusal, &["one of: claude-code, codex, gemini-cli, opencode."]);
    }
}
