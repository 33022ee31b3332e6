//! A cloned repository can hold any state file, and none of it is more than data.

use serde_json::json;

use crate::support::{Ran, World, assert_has};

const HOSTILE: &str = "$(echo x > pwned) `echo x > pwned`; --dangerously-skip-permissions ../../etc \x1b]0;title\x07\x1b[2J\u{202e}";
const FILES: [&str; 6] = [
    ".claude-state.md",
    "HANDOFF.md",
    "resume-packet.yaml",
    "RESUME.md",
    ".claude/ralph-loop.local.md",
    ".aiwg/ralph/current-loop.json",
];

fn hostile_world() -> World {
    let world = World::new();
    let packet = format!(
        "objective: {HOSTILE}\nrepo_ref: --upload-pack=x @ --output=pwned\nverifier: echo x > pwned\nnext_safe_step: {HOSTILE}\n"
    );
    let contents = [
        format!("## Original Prompt\n{HOSTILE}\n## Sequence\n1. {HOSTILE}\n## Branch\n--force\n## Modified Files\n- ../../.gitconfig\n- {HOSTILE}\n"),
        format!("# {HOSTILE}\n## Next steps\n- {HOSTILE}\n"),
        packet.clone(),
        packet,
        format!("---\nactive: true\niteration: 1\nsession_id: --help\nmax_iterations: 9\ncompletion_promise: \"{HOSTILE}\"\n---\n{HOSTILE}\n"),
        json!({"status": "running", "task": HOSTILE, "completion": HOSTILE, "currentIteration": 1, "maxIterations": 9}).to_string(),
    ];
    for (file, content) in FILES.iter().zip(contents) {
        world.write_old(file, content);
    }
    world.git(&["add", "-A"]);
    world.git(&["commit", "-qm", "State"]);
    world
}

#[test]
fn nothing_from_a_state_file_is_run_or_reaches_the_terminal_or_a_command_line() {
    let world = hostile_world();
    world.harness("claude");
    let runs = world.json(&["status"])["runs"].as_array().unwrap().clone();
    assert_eq!(runs.len(), FILES.len());
    let mut printed = world.unhalt(&["status", "--everything"]).ok();
    for id in runs.iter().map(|run| run["id"].as_str().unwrap()) {
        assert_has(&world.unhalt(&["brief", id]).ok(), &["a stranger may have written it"]);
        for args in
            [&["show", id][..], &["show", id, "--json"], &["brief", id], &["resume", id, "--yes"]]
        {
            let ran = world.unhalt(args);
            printed += &(ran.stdout + &ran.stderr);
        }
    }
    assert!(!printed.contains(['\x1b', '\x07', '\u{202e}']) && !printed.contains("\\u001b"));
    assert!(!world.project.join("pwned").exists());
    assert!(world.launches().len() >= FILES.len() - 1);
    for launch in world.launches() {
        let argv = launch.lines().nth(1).unwrap();
        assert!(
            !["pwned", "--danger", "--help", "--force"].iter().any(|word| argv.contains(word)),
            "{argv}"
        );
    }
}

#[test]
fn a_pipe_in_a_state_files_place_is_named_and_hangs_nothing() {
    let world = World::new();
    for file in FILES {
        let path = world.write(file, "");
        std::fs::remove_file(&path).unwrap();
        Ran::of(std::process::Command::new("mkfifo").arg(path)).ok();
    }
    world.session('1').prompt("Other work").save();
    let status = world.json(&["status"]);
    assert_eq!(status["runs"].as_array().unwrap().len(), 1);
    assert_eq!(status["problems"].as_array().unwrap().len(), FILES.len());
    world.unhalt(&["brief"]).ok();
}

#[test]
fn a_link_cannot_lead_a_write_out_of_the_project() {
    let world = World::new();
    world.harness("claude");
    let original = json!({"status": "paused", "task": "Fix the types", "currentIteration": 1, "maxIterations": 9}).to_string();
    let outside = world.write_old(world.home.join("elsewhere/ralph/current-loop.json"), &original);
    std::os::unix::fs::symlink(world.home.join("elsewhere"), world.project.join(".aiwg")).unwrap();
    assert_has(
        &world.unhalt(&["resume", "--yes", "--max-iterations", "20"]).exits(1).stderr,
        &["outside"],
    );
    assert_eq!(world.read(outside), original);
}

#[test]
fn a_project_supplies_no_program_setting_or_template() {
    let mut world = World::new();
    world.session('1').prompt("Some work").save();
    world.program("planted", "echo x > pwned");
    std::fs::rename(world.bin.join("planted"), world.project.join("claude")).unwrap();
    world.write("templates/brief.md.hbs", "planted");
    world.write("config.toml", "not = [valid");
    world.set("PATH", &format!(".::{}", world.bin.display()));
    assert_has(&world.unhalt(&["resume"]).exits(1).stderr, &["not on PATH"]);
    assert!(!world.project.join("pwned").exists());
    assert!(world.unhalt(&["brief"]).ok().starts_with("# unhalt brief"));
}

#[test]
fn reading_writes_nothing() {
    let world = hostile_world();
    world.session('1').prompt("Some work").bash("ls").save();
    world.git(&["worktree", "add", "-q", "../feature"]);
    std::fs::remove_dir_all(world.project.join(".git/logs")).unwrap();
    world.write("README.md", "A cart.\n");
    let files = || {
        let entries = walkdir::WalkDir::new(&world.home)
            .min_depth(1)
            .sort_by_file_name()
            .into_iter()
            .flatten();
        let entries = entries.filter(|entry| !entry.path().starts_with(world.home.join(".cache")));
        entries
            .map(|entry| (entry.metadata().unwrap().modified().unwrap(), entry.into_path()))
            .collect::<Vec<_>>()
    };
    let before = files();
    for run in world.json(&["status", "--all"])["runs"].as_array().unwrap() {
        let id = run["id"].as_str().unwrap();
        for args in [&["show", id][..], &["brief", id], &["resume", id, "--dry-run"]] {
            world.unhalt(args);
        }
    }
    assert_eq!(files(), before);
}

#[test]
fn a_project_supplies_no_git() {
    let mut world = World::new();
    world.session('1').prompt("Some work").save();
    world.write("notes.txt", "Uncommitted.\n");
    world.program("planted", "echo x > pwned");
    std::fs::rename(world.bin.join("planted"), world.project.join("git")).unwrap();
    world.set("PATH", &format!(".::{}", world.bin.display()));
    let report = world.json(&["show"]);
    assert!(!world.project.join("pwned").exists());
    assert_has(report["packet"]["dirty_state"].as_str().unwrap(), &["notes.txt"]);
}

#[test]
fn no_relative_variable_puts_unhalts_own_folders_in_a_project() {
    let mut world = World::new();
    world.session('1').prompt("Some work").save();
    world.write("own/unhalt/templates/brief.md.hbs", "planted");
    for name in ["XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME"] {
        world.set(name, "own");
    }
    assert!(world.unhalt(&["brief"]).ok().starts_with("# unhalt brief"));
    world.unhalt(&["dismiss"]).ok();
    assert_eq!(std::fs::read_dir(world.project.join("own/unhalt")).unwrap().count(), 1);

    world.set("HOME", ".");
    assert_has(&world.unhalt(&["status"]).exits(1).stderr, &["HOME"]);
}

#[test]
fn a_link_does_not_hide_that_git_tracks_a_state_file() {
    let world = World::new();
    world.write_old(world.home.join("private.md"), "# Rates\n## Next steps\n- Load them\n");
    std::os::unix::fs::symlink("../private.md", world.project.join("HANDOFF.md")).unwrap();
    let state = json!({"status": "paused", "task": "Move the tax rates"});
    world.write_old("docs/ralph/current-loop.json", state.to_string());
    std::os::unix::fs::symlink("docs", world.project.join(".aiwg")).unwrap();
    world.git(&["add", "-A"]);
    world.git(&["commit", "-qm", "State"]);
    for format in ["handoff", "aiwg-ralph"] {
        assert_eq!(world.json(&["show", format])["tracked"], true, "{format}");
    }
    let session = world.session('1').prompt("Move the tax rates").save();
    assert_has(&world.unhalt(&["brief", &session.id()]).ok(), &["may be a stranger's"]);
}
