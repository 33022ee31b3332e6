//! `.claude-state.md`, from the first save to its removal.

use serde_json::json;

use crate::support::{World, assert_has, checks};

const FILE: &str = ".claude-state.md";
const NOTE: &str = "# Tax notes\n\n## Next steps\n- Ask about refunds\n";

fn started() -> World {
    let world = World::new();
    let steps = ["--step", "edit tax.py", "--step", "test-writer tax", "--step", "commit"];
    world
        .unhalt(
            &[&["state", "save", "--prompt", "Move the rates\n## Sequence"], &steps[..]].concat(),
        )
        .ok();
    world
}

/// As if the session had been dead for a while.
fn age(world: &World) {
    world.write_old(FILE, world.read(FILE));
}

#[test]
fn a_session_is_saved_recovered_resumed_and_cleared() {
    let world = started();
    world.write("tax.py", "RATES = {}\n");
    world.unhalt(&["state", "save", "--done", "1", "--class", "edit"]).ok();
    assert_eq!(world.git(&["status", "--short"]), "?? tax.py");
    age(&world);

    assert_has(
        &world.unhalt(&["state", "show"]).ok(),
        &[
            "Timestamp:        2027-01-02T12:00",
            "Original prompt:  Move the rates",
            "Classification:   EDIT",
            "Sequence length:  3 steps",
            "Last completed:   step 1 (edit tax.py)",
            "Next step:        step 2 (test-writer tax)",
            "Branch:           main",
            "Modified files:   tax.py",
            "Pending approval: no",
        ],
    );
    world.harness("claude");
    world.unhalt(&["resume"]).ok();
    assert_has(
        &world.launches()[0],
        &[
            "Move the rates",
            "[x] edit tax.py",
            "from step 2: test-writer tax",
            "EDIT",
            "state save --done N",
        ],
    );

    world.unhalt(&["state", "save", "--done", "2,3"]).ok();
    assert_eq!(world.json(&["status"])["runs"], json!([]));
    let finished = world.read(FILE);
    world.unhalt(&["state", "clear"]).ok();
    world.unhalt(&["state", "show"]).exits(3);
    world.unhalt(&["undo"]).ok();
    assert_eq!(world.read(FILE), finished);
}

#[test]
fn a_question_blocks_until_it_is_answered() {
    let world = started();
    world.harness("claude");
    world.unhalt(&["state", "save", "--ask", "Drop the old table?"]).ok();
    age(&world);
    assert_has(&world.unhalt(&["resume", "--yes"]).exits(4).stderr, &["Drop the old table?"]);
    assert_eq!(world.launches().len(), 0);

    world.unhalt(&["state", "save", "--answer", "keep it"]).ok();
    age(&world);
    world.unhalt(&["resume"]).ok();
    assert_has(&world.launches()[0], &["Drop the old table? The user answered: keep it"]);
}

#[test]
fn a_torn_file_gives_what_it_has_and_can_be_given_new_steps() {
    let world = World::new();
    world.write(
        FILE,
        "## Original Prompt\nMove the rates\n\n## Classification\nCLASS: DEBUG\n\n## Seq",
    );
    assert_has(&world.unhalt(&["state", "show"]).ok(), &["Move the rates", "DEBUG", "no sequence"]);
    assert_eq!(checks(&world.json(&["show", "claude-state"])), ["damaged"]);
    world.unhalt(&["state", "save", "--step", "edit tax.py"]).ok();
    let state = world.json(&["state", "show"]);
    assert_eq!((&state["prompt"], &state["faults"]), (&json!("Move the rates"), &json!([])));
}

#[test]
fn someones_own_note_is_neither_replaced_nor_removed_unasked() {
    let world = World::new();
    world.write(FILE, NOTE);
    assert_has(&world.unhalt(&["state", "show"]).ok(), &["own note", "Tax notes", "open"]);
    world.unhalt(&["state", "save", "--done", "1"]).exits(2);
    world.unhalt(&["state", "save", "--prompt", "a", "--step", "b"]).exits(4);
    world.unhalt(&["state", "clear"]).exits(4);
    assert_eq!(world.read(FILE), NOTE);
    assert_eq!(world.git(&["status", "--short"]), "?? .claude-state.md");
    assert_eq!(world.json(&["state", "clear", "--yes"])["removed"], true);
}

#[test]
fn a_wrong_save_changes_nothing() {
    let world = started();
    let before = world.read(FILE);
    assert_has(&world.unhalt(&["state", "save", "--done", "4"]).exits(2).stderr, &["no step 4"]);
    world.unhalt(&["state", "save", "--answer", "yes"]).exits(2);
    world.unhalt(&["state", "save", "--prompt", "Other work", "--step", "edit"]).exits(4);
    world.unhalt(&["state", "save"]).ok();
    assert_eq!(world.read(FILE), before);
    assert_eq!(world.read(".git/info/exclude"), ".claude-state.md\n");
}

#[test]
fn one_undo_takes_back_the_first_save() {
    let world = started();
    world.unhalt(&["undo"]).ok();
    assert!(!world.project.join(FILE).exists() && !world.project.join(".git/info").exists());
    world.unhalt(&["undo"]).exits(1);
}

#[test]
fn it_works_outside_git() {
    let world = World::without_git();
    world.unhalt(&["state", "save", "--prompt", "a", "--step", "b", "--modified", "c d.txt"]).ok();
    assert_eq!(world.json(&["state", "show"])["modified_files"], json!(["c d.txt"]));
}

#[test]
fn a_question_holds_up_no_other_writer_and_loses_nothing_of_theirs() {
    let world = World::new();
    world.unhalt(&["state", "save", "--prompt", "Add rates", "--step", "a", "--step", "b"]).ok();
    let mut asking = world.on_terminal(&["state", "save", "--prompt", "Other", "--step", "c"]);
    asking.shows("Replace it");
    assert_eq!(world.start(&["state", "save", "--done", "1"]).exit_code(), Some(0));
    let saved = world.read(".claude-state.md");

    asking.answer("Replace it", "y\r");
    assert_has(&asking.shows("Nothing was written."), &["changed"]);
    assert_eq!(world.read(".claude-state.md"), saved);
}
