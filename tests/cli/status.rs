use crate::support::session::TASK;
use crate::support::{Ran, World, assert_has, wait_until};

#[test]
fn an_empty_list_says_where_it_looked() {
    let listed = World::new().unhalt(&[]).ok();
    assert_has(
        &listed,
        &["No unfinished agent work in ~/cart.", "LOOKED FOR", "Next: unhalt status --all"],
    );
}

#[test]
fn recent_breaks_lead_and_the_rest_is_folded() {
    let mut world = World::new();
    world.set("COLUMNS", "100");
    world.session('1').prompt(TASK).limit(7_500).save();
    world.session('2').hours_ago(9).prompt("Release 2.4").bash("npm publish").save();
    world.session('3').prompt("Try a new layout").escape().save();
    world.session('4').hours_ago(300).prompt("Old work").save();
    world.session('5').prompt("Done work").reply("Done.").save();
    world.harness("codex");
    let expected = "  \
  RUN       HARNESS      STOPPED  WHY                       TASK
  11111111  claude-code  59m ago  usage limit, lifts in 2h  Add discount codes to the cart.
  22222222  claude-code  8h ago   killed                    Release 2.4
    └ during `npm publish`
  and 1 stopped by you, 1 older (unhalt status --everything)

Next: unhalt resume 11111111 --wait
  or, now: unhalt resume 11111111 --in codex
";
    assert_eq!(world.unhalt(&[]).ok(), expected);
    assert_eq!(count(&world, &[]), 4);
    assert_eq!(count(&world, &["--finished"]), 5);
    assert_eq!(count(&world, &["--since", "2h"]), 2);
}

#[test]
fn every_line_fits_the_width() {
    let mut world = World::new();
    world.session('1').prompt(&"購物 long task ".repeat(40)).bash(&"sleep 1; ".repeat(40)).save();
    for width in [60, 80, 200] {
        world.set("COLUMNS", &width.to_string());
        let text = world.unhalt(&[]).ok() + &world.unhalt(&["show"]).ok();
        let lines = text.lines().filter(|line| !line.starts_with("File"));
        assert!(lines.map(console::measure_text_width).all(|used| used <= width), "{text}");
    }
}

#[test]
fn a_project_is_its_subfolders_and_linked_worktrees() {
    let world = World::new();
    world.git(&["worktree", "add", "-q", "../feature"]);
    world.session('1').in_dir(world.project.join("src")).prompt(TASK).save();
    world.session('2').in_dir(world.home.join("feature")).prompt(TASK).save();
    world.session('3').in_dir(world.home.join("cart-src")).prompt(TASK).save();
    assert_eq!(
        [count(&world, &[]), count(&world, &["-C", "../feature"]), count(&world, &["--all"])],
        [2, 2, 3]
    );
    assert_has(&world.unhalt(&["show", "3333"]).ok(), &["~/cart-src"]);
}

#[test]
fn an_id_may_be_left_out_only_where_one_run_fits() {
    let world = World::new();
    world.unhalt(&["show"]).exits(3);
    world.session('1').prompt(TASK).save();
    world.session('2').prompt(TASK).escape().save();
    assert_has(&world.unhalt(&["brief"]).ok(), &["11111111"]);
    world.session('3').prompt(TASK).save();
    assert_has(&world.unhalt(&["brief"]).exits(4).stderr, &["11111111", "33333333"]);
    assert_has(&world.unhalt(&["brief", "nonsense"]).exits(1).stderr, &["unhalt status --all"]);
    assert_has(&world.unhalt(&["status", "--harness", "x"]).exits(2).stderr, &["claude-code"]);
}

#[test]
fn a_dismissed_run_comes_back_when_it_changes() {
    let world = World::new();
    let session = world.session('1').prompt(TASK).save();
    world.session('2').hours_ago(100).prompt(TASK).save();
    world.unhalt(&["dismiss", "--older-than", "3d"]).ok();
    world.unhalt(&["dismiss"]).ok();
    assert_eq!([count(&world, &[]), count(&world, &["--dismissed"])], [0, 2]);
    session.bash("ls").save();
    assert_eq!(count(&world, &[]), 1);
    world.unhalt(&["dismiss", "--undo", "2222"]).ok();
    assert_eq!(count(&world, &[]), 2);
}

#[test]
fn undo_reverts_a_dismissal() {
    let world = World::new();
    world.session('1').prompt(TASK).save();
    world.unhalt(&["dismiss"]).ok();
    assert_has(&world.unhalt(&["dismiss", "--older-than", "9d"]).ok(), &["No run"]);
    assert_has(&world.unhalt(&["undo"]).ok(), &["Undid `dismiss`"]);
    assert_eq!(count(&world, &[]), 1);
    world.unhalt(&["undo"]).exits(1);
}

#[test]
fn every_id_that_is_shown_names_its_run() {
    let world = World::new();
    let session = world.session('1').prompt(TASK).save();
    world.session('2').prompt(TASK).save();
    assert_has(&world.unhalt(&["show", "1111"]).ok(), &["Next: unhalt resume 11111111\n"]);

    let mut twin = world.session('1');
    twin.native_id = session.native_id.replace("-1111-4", "-1112-4");
    twin.prompt("Other work").reply("Done.").save();
    let shown = [
        world.unhalt(&["show", &session.id()]).ok(),
        world.unhalt(&["show"]).exits(4).stderr,
        world.unhalt(&["status", "--harness", "claude-code"]).ok(),
    ];
    shown.iter().for_each(|text| assert_has(text, &["11111111-1111"]));
}

#[test]
fn show_gives_the_notes_and_warns_of_a_deletion_that_is_near() {
    let mut world = World::new();
    let note =
        "# Rounding\n## Next steps\n- Round the totals\n## What did not work\nFloats drift.\n";
    world.write_old("HANDOFF.md", note);
    assert_has(&world.unhalt(&["show", "handoff"]).ok(), &["Floats drift."]);

    world.session('1').prompt(TASK).save();
    assert!(!world.unhalt(&["show", "1111"]).ok().contains("may delete it"));
    world.write(world.home.join(".claude/settings.json"), r#"{"cleanupPeriodDays": 4}"#);
    assert_has(&world.unhalt(&["show", "1111"]).ok(), &["claude-code may delete it in 3d"]);
    world.set("UNHALT_NOW", "2099-01-01T00:00:00Z");
    assert_has(&world.unhalt(&["show", "1111"]).ok(), &["may delete it at any time"]);
}

#[test]
fn the_list_warns_of_a_deletion_until_the_run_is_kept_or_dismissed() {
    let mut world = World::new();
    world.set("COLUMNS", "200");
    world.session('1').prompt(TASK).save();
    world.session('2').prompt(TASK).save();
    world.session('3').prompt(TASK).reply("Done.").save();
    let list = |world: &World| world.unhalt(&["status", "--finished"]).ok();
    assert!(!list(&world).contains("may delete"));

    world.set("UNHALT_NOW", "2027-01-28T12:00:00Z");
    world.session('4').hours_ago(-600).prompt(TASK).save();
    let warning = "claude-code may delete 11111111 in 3d (`unhalt keep 11111111` keeps its brief";
    assert_has(&world.unhalt(&[]).ok(), &[warning, "names 1 more", "2 older"]);
    world.unhalt(&["keep", "11111111"]).ok();
    assert_has(&list(&world), &["may delete 22222222 in 3d", "its brief)"]);
    world.unhalt(&["dismiss", "22222222"]).ok();
    assert!(!list(&world).contains("may delete"));
}

#[test]
fn codex_threads_that_name_no_folder_are_one_problem_for_a_week() {
    let mut world = World::new();
    let rollout = r#"{"id": "x", "timestamp": "2027-01-02T11:00:00Z"}
{"type": "message", "role": "user", "content": [{"text": "Add rates"}]}
"#;
    for id in ["one", "two"] {
        let path = format!(".codex/sessions/2027/01/02/rollout-2027-01-02T11-00-00-{id}.jsonl");
        world.write_old(world.home.join(path), rollout);
    }
    let listed = world.json(&["status", "--all"]);
    assert_eq!(
        [&listed["runs"], &listed["problems"]].map(|list| list.as_array().unwrap().len()),
        [0, 1]
    );
    assert_has(&world.unhalt(&[]).stderr, &["rollout-", "upgrade Codex"]);
    world.set("UNHALT_NOW", "2027-01-10T12:00:00Z");
    assert_eq!(world.unhalt(&[]).stderr, "");
}

#[test]
fn a_folder_is_the_same_under_another_spelling() {
    let world = World::new();
    let link = world.home.join("link");
    std::os::unix::fs::symlink(&world.project, &link).unwrap();
    world.session('1').prompt(TASK).save();
    let database = crate::opencode::database(&world, "opencode.db");
    crate::opencode::ask(&database, "ses_linked", &link);
    assert_eq!([count(&world, &[]), count(&world, &["-C", "../link"])], [2, 2]);
}

#[test]
fn the_cache_never_changes_the_answer() {
    let world = World::new();
    let session = world.session('1').prompt("Use ghp_a1B2c3D4e5F6g7H8i9J0a1B2c3D4e5F6g7H8").save();
    let folder = world.home.join(".cache/unhalt/summaries/claude-code");
    let uncached = world.json(&["status"]);
    wait_until(|| world.json(&["status"]) == uncached && folder.exists());
    let cache = folder.read_dir().unwrap().next().unwrap().unwrap().path();
    assert_eq!(world.json(&["status"]), uncached);
    assert!(!world.read(&cache).contains("ghp_"));

    // The same size and the same modification time.
    world.write_old(session.path(), world.read(session.path()).replace("Use", "Try"));
    assert_eq!(world.json(&["status"])["runs"][0]["objective"], "Try [redacted]");
    world.write(&cache, "\0\t{\n");
    assert_eq!(count(&world, &[]), 1);
}

#[test]
fn a_closed_pipe_and_a_path_that_is_not_utf8_are_no_failure() {
    let world = World::new();
    world.session('1').prompt(TASK).save();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert_eq!(Ran::of(world.command("unhalt").stdout(writer)).exits(0).stderr, "");

    let odd =
        world.home.join(<std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(b"caf\xe9"));
    // Some file systems refuse such a name.
    if std::fs::create_dir(&odd).is_ok() {
        world.write_old(odd.join("HANDOFF.md"), "## Next steps\n- Round the totals\n");
        for command in ["status", "show", "brief"] {
            let printed =
                Ran::of(world.command("unhalt").args([command, "--json"]).current_dir(&odd)).ok();
            assert_has(&printed, &["caf\u{fffd}"]);
        }
    }
}

fn count(world: &World, args: &[&str]) -> usize {
    world.json(&[&["status"], args].concat())["runs"].as_array().unwrap().len()
}

#[test]
fn the_demo_needs_nothing_and_leaves_nothing() {
    let world = World::without_git();
    assert_has(
        &world.unhalt(&["demo"]).ok(),
        &["usage limit, has reset", "2 of 3 sub-agents cut off", "during `npm publish`", "10/10"],
    );
    assert_has(&world.unhalt(&["demo", "show", "7f3a"]).ok(), &["Safe to resume"]);
    assert!(!world.home.join(".cache").exists());
}

#[test]
fn a_part_of_the_harnesss_name_names_its_one_unfinished_run() {
    let world = World::new();
    let session = world.session('1').prompt(TASK).save();
    world.session('2').prompt(TASK).reply("Done.").save();
    assert_eq!(world.json(&["show", "claude"])["id"], session.id());
    world.session('3').prompt(TASK).save();
    world.unhalt(&["show", "claude"]).exits(4);
    world.unhalt(&["show", "gemini"]).exits(1);
}
