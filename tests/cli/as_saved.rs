//! Files that people edit read the same with any line end, and an edit keeps those.

use serde_json::json;

use crate::ralph;
use crate::support::{World, assert_has};

const STATE: &str = "## Original Prompt\nTax\n\n## Sequence\n1. edit\n2. test\n\n## Progress\n";
const PACKET: &str = "# mine\nobjective: Tax\nscope:\n  - tax.py\n";
const LINE_ENDS: [&str; 2] = ["\r\n", "\r"];

#[test]
fn every_format_reads_the_same_with_any_line_end() {
    let state = ralph::loop_with(json!({}));
    let mut files = vec![
        (".claude-state.md", STATE),
        ("HANDOFF.md", "# Tax\n\n## Next steps\n- Load the rates\n"),
        ("resume-packet.yaml", PACKET),
        (".claude/ralph-loop.local.md", "---\niteration: 2\nmax_iterations: 5\n---\nTax\n"),
        (ralph::FILE, &state),
    ];
    if cfg!(feature = "plugins") {
        files.extend([
            ("specs/tax/tasks.md", "# Tasks: Tax\n- [x] T1 Edit\n- [ ] T2 Test\n"),
            (".planning/STATE.md", "---\nmilestone_name: Tax\nstatus: paused\n---\n"),
            ("prd.json", "{\n\"title\": \"Tax\",\n\"stories\": [{\"passes\": false}]\n}\n"),
        ]);
    }
    let world = World::without_git();
    let status = |end| {
        files.iter().for_each(|(name, text)| drop(world.write_old(name, text.replace('\n', end))));
        world.json(&["status"])
    };
    let clean = status("\n");
    assert_eq!(clean["runs"].as_array().unwrap().len(), files.len());
    for end in LINE_ENDS {
        assert_eq!(status(end), clean, "{end:?}");
    }
}

#[test]
fn an_edit_keeps_the_line_ends() {
    for end in LINE_ENDS {
        let world = World::without_git();
        let saved = |text: &str| text.replace('\n', end);
        world.write(".claude-state.md", saved(STATE));
        world.write("resume-packet.yaml", saved(PACKET));
        world.unhalt(&["state", "save", "--class", "edit"]).ok();
        world.unhalt(&["save", "--skipped", "refunds"]).ok();
        let classified = STATE.replace("## Seq", "## Classification\nCLASS: EDIT\n\n## Seq");
        assert_eq!(world.read(".claude-state.md"), saved(&classified));
        assert_eq!(world.read("resume-packet.yaml"), saved(&format!("{PACKET}skipped: refunds\n")));
    }
}

#[test]
fn the_configuration_is_understood_or_named() {
    let world = World::without_git();
    let config = world.home.join(".config/unhalt/config.toml");
    world.write_old("resume-packet.yaml", PACKET);
    world.harness("codex");
    world.write(&config, "# mine\rharness = 'Codex'\r");
    assert_eq!(world.json(&["show"])["command"]["argv"][0], "codex");
    world.write(&config, "harness = 'codex.'");
    assert_has(&world.unhalt(&["resume"]).exits(1).stderr, &["config.toml", "`codex.`"]);
}
