//! `install`, `uninstall` and `doctor`.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use walkdir::WalkDir;

use crate::support::session::TASK;
use crate::support::{Ran, World, assert_has};

const SETTINGS: &str = r#"{
    "model": "opus",
    "hooks": {
        "SessionStart": [
            {"hooks": [{"type": "command", "command": "greet"}]}
        ]
    }
}
"#;

fn world() -> World {
    let world = World::new();
    let files = [
        (".claude/settings.json", SETTINGS),
        (".claude.json", r#"{"theme":"dark"}"#),
        (".codex/config.toml", "model = 'o9' # mine\n"),
        (".gemini/installation_id", ""),
        (".config/opencode/opencode.jsonc", "{\r\n  // mine\r\n  \"theme\": \"x\",\r\n}\r\n"),
    ];
    files.iter().for_each(|(path, text)| drop(world.write(world.home.join(path), text)));
    world
}

/// Every file and folder of the home folder, but for unhalt's store and git's.
fn tree(world: &World) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let skipped = [".local", ".git", "bin"];
    let entries = WalkDir::new(&world.home).into_iter();
    let entries =
        entries.filter_entry(|entry| !skipped.iter().any(|name| entry.file_name() == *name));
    entries.flatten().map(|entry| (entry.path().into(), fs::read(entry.path()).ok())).collect()
}

fn json_at(path: impl AsRef<Path>) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

#[test]
fn install_asks_adds_once_and_is_taken_back_exactly() {
    let world = world();
    let before = tree(&world);
    assert_has(
        &world.unhalt(&["install"]).exits(4).stdout,
        &["~/.claude/settings.json", "SessionEnd"],
    );
    world.unhalt(&["install", "--dry-run"]).ok();
    assert_eq!(tree(&world), before);

    assert_has(&world.unhalt(&["install", "--yes"]).ok(), &["trusted it"]);
    let read = |path| world.read(world.home.join(path));
    assert_has(
        &read(".claude/settings.json"),
        &[r#"{"hooks": [{"type": "command", "command": "greet"}]}"#],
    );
    assert_has(&read(".codex/config.toml"), &["# mine\n", "[mcp_servers.unhalt]"]);
    assert_has(&read(".codex/hooks.json"), &["unhalt hook SessionStart"]);
    assert_has(&read(".config/opencode/opencode.jsonc"), &["// mine\r\n", r#"["unhalt", "mcp"]"#]);
    for file in [".claude.json", ".gemini/settings.json"] {
        assert_eq!(json_at(world.home.join(file))["mcpServers"]["unhalt"]["args"], json!(["mcp"]));
    }
    for skills in [".claude/skills", ".agents/skills"] {
        assert_eq!(fs::read_dir(world.home.join(skills)).unwrap().count(), 5);
    }

    let installed = tree(&world);
    assert_eq!(world.json(&["install"])["changed"], false);
    world.unhalt(&["uninstall", "--yes"]).ok();
    assert_eq!(tree(&world), before);
    world.unhalt(&["undo"]).ok();
    assert_eq!(tree(&world), installed);
    world.unhalt(&["uninstall", "--yes"]).ok();
    assert_eq!(tree(&world), before);
}

#[test]
fn it_installs_the_plugins_hooks_which_are_silent_without_the_program() {
    let world = World::new();
    world.write(world.home.join(".claude/settings.json"), "{}");
    world.unhalt(&["install", "--yes"]).ok();
    let installed = json_at(world.home.join(".claude/settings.json"));
    let plugins = include_str!("../../hooks/hooks.json");
    assert_eq!(
        installed,
        serde_json::from_str::<Value>(&plugins.replace(" --plugin", "")).unwrap()
    );

    fs::remove_file(world.bin.join("unhalt")).unwrap();
    for hooks in installed["hooks"].as_object().unwrap().values() {
        let command = hooks[0]["hooks"][0]["command"].as_str().unwrap();
        let ran = Ran::of(world.command("sh").args(["-c", command])).exits(0);
        assert_eq!(ran.stdout + &ran.stderr, "");
    }
}

#[test]
fn a_project_install_stays_in_the_project() {
    let world = world();
    let before = tree(&world);
    world.unhalt(&["install", "--project", "--yes"]).ok();
    let mut added = tree(&world);
    added.retain(|path, content| before.get(path) != Some(content));
    assert!(added.keys().all(|path| path.starts_with(&world.project)), "{:?}", added.keys());
    for file in [".mcp.json", ".claude/settings.json", ".codex/config.toml", "opencode.json"] {
        assert_has(&world.read(file), &["unhalt"]);
    }
    assert_eq!(world.json(&["uninstall"])["changed"], false);
    world.unhalt(&["uninstall", "--project", "--yes"]).ok();
    assert_eq!(tree(&world), before);
}

#[test]
fn the_users_links_stay_links_and_a_projects_lead_nowhere() {
    let world = world();
    let dotfiles = world.write(world.home.with_file_name("dotfiles.json"), SETTINGS);
    let (users, projects) =
        (world.home.join(".gemini/settings.json"), world.project.join(".mcp.json"));
    symlink(&dotfiles, &projects).unwrap();
    world.unhalt(&["install", "--project", "--yes"]).exits(1);
    assert_eq!(world.read(&dotfiles), SETTINGS);

    symlink(&dotfiles, &users).unwrap();
    fs::create_dir_all(world.home.join(".agents/skills")).unwrap();
    symlink("../.agents/skills", world.home.join(".claude/skills")).unwrap();
    world.unhalt(&["install", "--yes"]).ok();
    assert!(users.is_symlink() && world.read(&dotfiles).contains("unhalt"));
    world.unhalt(&["uninstall", "--yes"]).ok();
    assert!(users.is_symlink() && world.read(&dotfiles) == SETTINGS);
}

#[test]
fn skills_that_the_user_wrote_or_changed_are_kept() {
    let world = world();
    let skill = |name| world.home.join(format!(".claude/skills/{name}/SKILL.md"));
    world.write(skill("ralph-resume"), "My own.");
    assert_has(&world.unhalt(&["install", "--yes"]).ok(), &["keep yours"]);
    world.write(skill("recover-work"), "Changed.");
    world.unhalt(&["install"]).ok();
    world.unhalt(&["uninstall", "--yes"]).ok();
    assert_eq!(
        (&*world.read(skill("ralph-resume")), &*world.read(skill("recover-work"))),
        ("My own.", "Changed.")
    );
    assert!(!skill("resume-plan").exists());
}

#[test]
fn a_broken_file_is_named_and_the_others_are_done() {
    let world = world();
    let broken = world.write(world.home.join(".gemini/settings.json"), "{\n  \"a\": \n");
    assert_has(
        &world.unhalt(&["install", "--yes"]).exits(1).stderr,
        &[".gemini/settings.json", "repair"],
    );
    assert_eq!(world.read(broken), "{\n  \"a\": \n");
    assert!(world.home.join(".codex/hooks.json").exists());
}

#[test]
fn only_harnesses_with_a_folder_are_set_up() {
    let mut world = World::new();
    assert_has(&world.unhalt(&["install", "--yes"]).exits(1).stderr, &["~/.claude", "~/.codex"]);
    let moved = world.home.with_file_name("profile");
    fs::create_dir(&moved).unwrap();
    world.set("CLAUDE_CONFIG_DIR", moved.to_str().unwrap());
    let before = tree(&world);
    world.unhalt(&["install", "--yes"]).ok();
    assert!(moved.join(".claude.json").exists() && moved.join("skills/recover-work").exists());
    assert_eq!(tree(&world), before);
}

#[test]
fn the_plugin_takes_the_place_of_an_install() {
    let world = world();
    world.unhalt(&["install", "--yes"]).ok();
    let path = world.home.join(".claude/settings.json");
    let enable =
        |text: &str| text.replacen('{', r#"{"enabledPlugins": {"unhalt@unhalt": true},"#, 1);
    world.write(&path, enable(&world.read(&path)));
    assert_has(&world.unhalt(&["doctor"]).ok(), &["both the plugin", "`unhalt install`"]);
    world.unhalt(&["install", "--yes"]).ok();
    assert_eq!(world.read(&path), enable(SETTINGS));
    assert_eq!(world.json(&["doctor"])["findings"], json!([]));
}

#[test]
fn doctor_names_each_fault_until_its_fix_is_made() {
    let world = World::new();
    world.program("claude", r#"echo > "$CLAUDE_CONFIG_DIR/touched"; echo '2.1.358 (Claude Code)'"#);
    let old = world.session('1').hours_ago(27 * 24).prompt(TASK).save();
    let then = "2026-12-06T12:00:00Z".parse::<jiff::Timestamp>().unwrap().as_duration();
    fs::File::open(old.path())
        .unwrap()
        .set_modified(std::time::UNIX_EPOCH + then.unsigned_abs())
        .unwrap();
    world.session('2').prompt(TASK).save();
    let broken = world.write(".aiwg/ralph/current-loop.json", "{\"task\": ");

    let text = world.unhalt(&["doctor"]).ok();
    assert_has(
        &text,
        &["2.1.358", "~/.claude/projects", "not on PATH", "lacks skills, hooks, mcp"],
    );
    assert_has(
        &text,
        &["current-loop.json", "delete it in 3d", &format!("unhalt keep {}", old.id())],
    );
    assert_eq!(world.json(&["doctor"])["expiring"].as_array().unwrap().len(), 1);
    assert!(!world.home.join(".claude/touched").exists());

    fs::remove_file(broken).unwrap();
    world.unhalt(&["keep", &old.id()]).ok();
    world.unhalt(&["install", "--yes"]).ok();
    let diagnosis = world.json(&["doctor"]);
    assert_eq!(diagnosis["findings"], json!([]));
    assert_eq!(diagnosis["harnesses"][0]["installed"], json!(["skills", "hooks", "mcp"]));
}
