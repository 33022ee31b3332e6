//! A stopped session, held against what has become of its checkout.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::support::files::tree;
use crate::support::session::Session;
use crate::support::{World, checks};

const TAX: &str = "export const rate = 0.19;\nexport const reduced = 0.07;\n";

/// A session that has just written a file.
fn wrote(world: &World, path: impl AsRef<Path>) -> Session<'_> {
    let input = json!({"file_path": world.write_old(path, TAX), "content": TAX});
    world.session('1').prompt("Add tax rates").call("Write", input).result("ok", false, json!({}))
}

/// A session was killed after writing `src/tax.js`. Whatever git does next happens after that.
fn stopped_in(mut world: World) -> World {
    wrote(&world, "src/tax.js").save();
    world.set("GIT_COMMITTER_DATE", "2027-01-02T11:45:00Z");
    world
}

fn commit(world: &World, subject: &str) {
    world.git(&["add", "-A"]);
    world.git(&["commit", "-qm", subject]);
}

fn report(world: &World) -> Value {
    let before = tree(&world.home, &[".cache"]);
    let report = world.json(&["show", "11111111"]);
    assert_eq!(tree(&world.home, &[".cache"]), before, "reading wrote something");
    report
}

#[track_caller]
fn expect(world: &World, state: &str, codes: &[&str]) {
    let report = report(world);
    assert_eq!(
        (report["edits"][0]["state"].as_str().unwrap(), &checks(&report)[..]),
        (state, codes)
    );
}

#[test]
fn an_edit_is_followed_through_its_life() {
    let world = stopped_in(World::new());
    expect(&world, "present", &[]);
    world.write("src/tax.js", format!("{TAX}// checked\n"));
    expect(&world, "changed", &["edited_since"]);
    world.git(&["stash", "-qu"]);
    expect(&world, "missing", &["edits_missing"]);
    world.write("src/tax.js", TAX);
    commit(&world, "Add rates");
    expect(&world, "committed", &["head_moved"]);
    world.write("src/tax.js", TAX.replace("0.07", "0.05"));
    commit(&world, "Lower a rate");
    expect(&world, "changed", &["head_moved", "edited_since"]);
}

#[test]
fn a_reverted_change_to_a_tracked_file_is_missing() {
    let world = World::new();
    let path = world.write_old("README.md", "A cart with tax.\n");
    let input = json!({"file_path": path, "old_string": "cart.", "new_string": "cart with tax."});
    world
        .session('1')
        .prompt("Name the tax")
        .call("Edit", input)
        .result("ok", false, json!({}))
        .save();
    expect(&world, "present", &[]);
    world.git(&["restore", "README.md"]);
    expect(&world, "missing", &["edits_missing"]);
}

#[test]
fn a_new_save_with_other_line_ends_is_no_change() {
    let world = stopped_in(World::new());
    world.write("src/tax.js", format!("\u{feff}{}", TAX.replace('\n', "\r\n")));
    expect(&world, "present", &[]);
}

#[test]
fn what_the_run_did_by_shell_is_no_change() {
    let world = stopped_in(World::new());
    world.write_old("src/tax.js", "// as its formatter left it\n");
    expect(&world, "present", &[]);

    wrote(&world, "try.js").bash("node try.js && rm try.js").result("ok", false, json!({})).save();
    fs::remove_file(world.project.join("try.js")).unwrap();
    assert_eq!(report(&world)["verdict"], "safe");
}

#[test]
fn a_scratch_file_outside_the_project_may_go() {
    let world = World::new();
    wrote(&world, world.home.join("scratch")).save();
    fs::remove_file(world.home.join("scratch")).unwrap();
    expect(&world, "unknown", &[]);
}

#[test]
fn its_own_commit_is_no_move_even_if_it_was_cut_off() {
    let mut world = World::new();
    wrote(&world, "src/tax.js").bash("npm test && git commit -am 'Add rates'").save();
    world.set("GIT_COMMITTER_DATE", "2027-01-02T11:35:00Z");
    commit(&world, "Add rates");
    expect(&world, "committed", &["outcome_unknown"]);
}

#[test]
fn head_moves_backwards_too_and_is_seen_without_a_reflog() {
    let world = World::new();
    world.git(&["commit", "-q", "--allow-empty", "-m", "Second"]);
    let world = stopped_in(world);
    world.git(&["reset", "-q", "HEAD~"]);
    expect(&world, "present", &["head_moved"]);
    world.git(&["reset", "-q", "ORIG_HEAD"]);
    expect(&world, "present", &[]);

    commit(&world, "Third");
    fs::remove_dir_all(world.project.join(".git/logs")).unwrap();
    expect(&world, "committed", &["head_moved"]);
}

#[test]
fn edits_that_are_committed_on_its_branch_are_not_missing() {
    let world = stopped_in(World::new());
    world.git(&["branch", "hotfix"]);
    commit(&world, "Add rates");
    world.git(&["switch", "-q", "hotfix"]);
    expect(&world, "committed", &["branch_changed"]);
}

#[test]
fn a_merge_under_way_is_named() {
    let world = World::new();
    world.git(&["switch", "-qc", "other"]);
    world.git(&["commit", "-q", "--allow-empty", "-m", "Other"]);
    world.git(&["switch", "-q", "main"]);
    let world = stopped_in(world);
    world.git(&["merge", "-q", "--no-ff", "--no-commit", "other"]);
    expect(&world, "present", &["git_operation"]);
    assert!(report(&world)["checks"].to_string().contains("git merge --abort"));
}

#[test]
fn no_commit_no_repository_and_no_git_program_all_give_answers() {
    let (unborn, gitless) = (World::without_git(), World::new());
    unborn.git(&["init", "-q", "-b", "main"]);
    fs::remove_file(gitless.bin.join("git")).unwrap();
    for world in [unborn, World::without_git(), gitless].map(stopped_in) {
        expect(&world, "present", &[]);
        fs::remove_file(world.project.join("src/tax.js")).unwrap();
        expect(&world, "missing", &["edits_missing"]);
    }
}

#[test]
fn a_file_outside_a_sparse_checkout_is_committed() {
    let world = World::new();
    wrote(&world, "src/tax.js").save();
    commit(&world, "Add rates");
    world.git(&["sparse-checkout", "set", "docs"]);
    assert!(!world.project.join("src").exists());
    expect(&world, "committed", &[]);
}

#[test]
fn an_edit_in_a_submodule_is_judged_there() {
    let world = World::new();
    world.add_submodule("src");
    let world = stopped_in(world);
    expect(&world, "present", &[]);
    world.git(&["-C", "src", "add", "-A"]);
    world.git(&["-C", "src", "commit", "-qm", "Add rates"]);
    expect(&world, "committed", &[]);
}

#[test]
fn a_file_in_lfs_is_dirty_only_if_its_content_differs() {
    const SHA256_OF_ABC: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    let world = World::new();
    let pointer =
        format!("version https://git-lfs.github.com/spec/v1\noid sha256:{SHA256_OF_ABC}\nsize 3\n");
    world.program("clean", &format!("cat >> \"$HOME/filtered\"; printf '{pointer}'"));
    world.git(&["config", "--global", "filter.lfs.clean", "clean"]);
    world.write(".gitattributes", "*.bin filter=lfs\n");
    world.write_old("model.bin", "abc");
    commit(&world, "Add the model");
    fs::remove_file(world.home.join("filtered")).unwrap();

    world.write("model.bin", "abc");
    assert_eq!(world.json(&["snapshot"])["snapshot"], Value::Null);
    world.write("model.bin", "abd");
    assert_eq!(world.json(&["snapshot"])["snapshot"]["files"], json!(["model.bin"]));
    assert!(!world.home.join("filtered").exists());
}

#[test]
fn no_program_that_a_repository_configures_is_run() {
    let world = World::new();
    world.write(".gitattributes", "* filter=own\n");
    commit(&world, "Add attributes");
    world.add_submodule("lib");
    let world = stopped_in(world);
    world.git(&["add", "src"]);
    world.unhalt(&["snapshot"]).ok();
    world.git(&["reset", "-q", "--hard"]);

    world.program("post-index-change", "echo >> \"$HOME/ran\"; cat");
    let hooks = world.bin.display();
    let settings = world.write(
        "../settings",
        format!("[core]\nfsmonitor = post-index-change\nhooksPath = {hooks}\n[filter \"own\"]\nclean = post-index-change\n"),
    );
    for repo in [".", "lib"] {
        world.git(&["-C", repo, "config", "include.path", settings.to_str().unwrap()]);
        world.write_old(format!("{repo}/README.md"), "A cart.\n");
    }
    report(&world);
    world.unhalt(&["restore", "--yes"]).ok();
    assert!(!world.home.join("ran").exists());
    world.git(&["-C", "lib", "status"]);
    assert!(world.home.join("ran").exists(), "plain git does run it");
}

#[test]
fn variables_of_a_git_hook_do_not_redirect_git() {
    let mut world = stopped_in(World::new());
    world.set("GIT_DIR", "/nowhere");
    world.set("GIT_INDEX_FILE", "/nowhere/index");
    assert_eq!(world.json(&["snapshot"])["snapshot"]["files"], json!(["src/tax.js"]));
}

#[test]
fn elsewhere_its_edits_are_looked_for_in_the_new_folder() {
    let mut world = stopped_in(World::new());
    world.harness("claude");
    fs::rename(&world.project, world.home.join("moved")).unwrap();
    world.project = world.home.join("moved");
    let dry_run = ["resume", "11111111", "-C", ".", "--dry-run"];
    let plan = world.unhalt(&[&dry_run[..], &["--json"]].concat()).stdout;
    assert!(plan.contains("\"safe\""), "{plan}");
    world.git(&["clean", "-qfd"]);
    let plan = world.unhalt(&[&dry_run[..], &["--json"]].concat()).stdout;
    assert!(plan.contains("edits_missing"), "{plan}");
}

#[test]
fn a_sub_agents_own_worktree_is_checked_too() {
    let world = World::new();
    world.git(&["worktree", "add", "-q", "-b", "agent", "../agent"]);
    let top = world.home.join("agent");
    let work = wrote(&world, top.join("tax.js")).save();
    let transcript =
        world.read(work.path()).replace("\"isSidechain\":false", "\"isSidechain\":true");
    let parent =
        world.session('1').prompt("Delegate").call("Agent", json!({"prompt": "Add rates"})).save();
    let agents = parent.path().with_extension("").join("subagents");
    world.write_old(agents.join("agent-a1.jsonl"), transcript);
    let meta = json!({"toolUseId": "call1", "worktreePath": top, "worktreeBranch": "agent"});
    world.write_old(agents.join("agent-a1.meta.json"), meta.to_string());
    let alarms = || {
        let report = report(&world);
        checks(&report)
            .into_iter()
            .filter(|code| *code != "outcome_unknown")
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(alarms(), "");
    world.git(&["-C", "../agent", "switch", "-qc", "other"]);
    world.git(&["-C", "../agent", "clean", "-qf"]);
    assert_eq!(alarms(), "branch_changed edits_missing");
    world.git(&["worktree", "remove", "../agent"]);
    assert_eq!(alarms(), "edits_missing");
}

#[test]
fn the_commit_that_adds_a_packet_is_no_move() {
    let world = World::new();
    world.unhalt(&["save", "--objective", "Add rates"]).ok();
    commit(&world, "Save my place");
    let report = world.json(&["show"]);
    assert!(report["tracked"] == true && !checks(&report).contains(&"head_moved"), "{report}");
    world.write("README.md", "Changed");
    commit(&world, "Go on");
    assert!(checks(&world.json(&["show"])).contains(&"head_moved"));
}

#[test]
fn a_change_beside_a_recorded_replacement_is_seen_but_a_new_save_is_not() {
    let world = World::new();
    let before = world.read("README.md");
    let after = before.replace("cart.", "cart with tax.");
    let path = world.write_old("README.md", &after);
    let input = json!({"file_path": path, "old_string": "cart.", "new_string": "cart with tax."});
    let session = world.session('1').prompt("Name the tax");
    session.call("Edit", input).result("ok", false, json!({})).save();
    world.write("README.md", &after);
    expect(&world, "present", &[]);
    world.write("README.md", format!("{after}And shipping.\n"));
    expect(&world, "changed", &["edited_since"]);
}
