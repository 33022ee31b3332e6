//! The skills: their front matter, and every command that they show.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::support::session::TASK;
use crate::support::{Ran, World, assert_has};
use crate::{optim_plans, ralph};

const SKILLS: [&str; 5] =
    ["ralph-resume", "recover-state", "recover-work", "resume-packet", "resume-plan"];

fn text(skill: &str) -> String {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("skills").join(skill).join("SKILL.md");
    fs::read_to_string(path).unwrap()
}

fn between<'a>(text: &'a str, start: &'a str, end: &'a str) -> impl Iterator<Item = &'a str> {
    text.split(start).skip(1).map(move |rest| rest.split_once(end).unwrap().0)
}

fn shell(world: &World, command: &str) -> String {
    Ran::of(world.command("sh").args(["-c", command])).ok()
}

/// Runs the skill's commands in order, each after `prepare`, and gives all that they print.
fn follow(world: &World, skill: &str, run: &str, prepare: impl Fn(&str)) -> String {
    let text = text(skill);
    let commands = between(&text, "\n!`", "`").chain(between(&text, "```sh\n", "```"));
    commands
        .inspect(|command| prepare(command))
        .map(|command| shell(world, &command.replace("RUN", run)))
        .collect()
}

#[test]
fn each_follows_the_agent_skills_specification() {
    let folder = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("skills")).unwrap();
    assert_eq!(folder.count(), SKILLS.len());
    for skill in SKILLS {
        let text = text(skill);
        let head: Value = serde_saphyr::from_str(text.split("---\n").nth(1).unwrap()).unwrap();
        assert_eq!(head["name"], skill);
        assert!((1..=1_024).contains(&head["description"].as_str().unwrap().len()));
        let allowed =
            ["name", "description", "license", "compatibility", "metadata", "allowed-tools"];
        assert!(head.as_object().unwrap().keys().all(|key| allowed.contains(&&**key)), "{head}");
        assert!(text.lines().count() < 60, "{skill} is long");
        assert_has(&text, &["cargo install"]);
    }
}

#[test]
fn inline_commands_exit_with_0_even_without_the_program() {
    let world = World::without_git();
    let texts = SKILLS.map(text);
    let inline: Vec<&str> = texts.iter().flat_map(|text| between(text, "\n!`", "`")).collect();
    assert!(!inline.is_empty());
    inline.iter().for_each(|command| assert_ne!(shell(&world, command), ""));
    fs::remove_file(world.bin.join("unhalt")).unwrap();
    inline.iter().for_each(|command| assert_has(&shell(&world, command), &["not found"]));
}

#[test]
fn recover_work() {
    let world = World::new();
    let session = world.session('1').prompt(TASK).bash("npm test").save();
    let printed = follow(&world, "recover-work", &session.id(), |_| {});
    assert_has(&printed, &["# unhalt brief", "npm test", "left nothing running"]);
}

#[test]
fn recover_state() {
    let mut world = World::new();
    world.set("CLAUDECODE", "1");
    let state = |approval| {
        format!(
            "## Original Prompt\n{TASK}\n\n## Sequence\n1. plan\n2. edit\n3. commit\n\n## Progress\n- Completed step 1: plan\n\n## Pending Approval\n{approval}\n"
        )
    };
    // Its commands are for either answer, so each one gets the file anew.
    let printed = follow(&world, "recover-state", "", |command| {
        let approval = if command.contains("--answer") { "yes - Round up?" } else { "no" };
        world.write_old(".claude-state.md", state(approval));
    });
    assert_has(&printed, &["Next step:", "Removed", "from step 2: edit", "step 3 (commit)"]);
}

#[test]
fn ralph_resume() {
    let world = ralph::world_with(serde_json::json!({"maxIterations": 3}));
    let printed = follow(&world, "ralph-resume", "", |_| {});
    assert_has(&printed, &["Wrap is taxed", "Recorded iteration 3 of 3", "completion-"]);
}

#[test]
fn resume_plan() {
    let world = optim_plans::world();
    optim_plans::write_active(&world, optim_plans::approved("claude"));
    let printed = follow(&world, "resume-plan", optim_plans::ID, |_| {});
    assert_has(&printed, &["resume_command", "candidate", "Gift wrap"]);
    assert_has(&world.launches()[0], &["start-execution"]);
}

#[test]
fn resume_packet() {
    let printed = follow(&World::new(), "resume-packet", "", |_| {});
    assert_has(&printed, &["all ten fields", "Read the two failures"]);
}
