use proptest::prelude::*;
use unhalt_core::{Note, Progress, Report, StepStatus};

use super::*;
use crate::handoff::Handoff;
use crate::state_file::testing::{self, awkward_packet, awkward_text, resaved, seeded, trip};

fn note(text: &str) -> Run {
    testing::run(&Handoff, "HANDOFF.md", text)
}

const NOTE: &str = "# Handoff\n\nDate: 2027-02-27\n**Current Branch:** `fix/tax`\n**Main Branch:** main\n\n\
    Moving tax rates into a table.\n\n## Files\n\n- `rates.csv`\n\n## Dead ends\n\n- Floats lose a cent.\n\n\
    ## Next steps (by priority)\n\n1. ~~Add the table~~\n2. **Load it** in `__init__.py`\n3. Ship\n";

#[test]
fn a_note_gives_its_task_steps_branch_and_warnings() {
    let Run { summary, detail } = note(NOTE);
    assert_eq!(summary.ending, State::Open.into());
    assert_eq!(summary.objective.as_deref(), Some("Moving tax rates into a table."));
    assert_eq!(summary.progress, None);
    assert_eq!(detail.packet.next_safe_step.as_deref(), Some("Load it in `__init__.py`"));
    assert_eq!(detail.plan.len(), 3);
    assert_eq!(detail.checkout.branch.as_deref(), Some("fix/tax"));
    assert_eq!(detail.notes[0], Note::new("Dead ends", "- Floats lose a cent."));
}

#[test]
fn it_reads_the_same_however_it_was_saved() {
    let facts = |run: Run| (run.summary, run.detail.packet, run.detail.plan, run.detail.checkout);
    let shouted =
        NOTE.replace("Next steps", "NEXT STEPS").replace("Current Branch", "current branch");
    let pasted = NOTE.replace("## ", "##\u{a0}").replace(". ", ".\u{a0}");
    for text in resaved(NOTE).into_iter().chain([shouted, pasted, NOTE.replace('\n', "\n\n")]) {
        assert_eq!(facts(note(&text)), facts(note(NOTE)), "{text:?}");
    }
}

#[test]
fn the_next_step_is_the_first_that_is_not_done() {
    for text in [
        "Status: all phases complete\n## 1.6 What’s left\n- Ship\n",
        "## Open items\n\nIn this order:\n\n- Test ✅\n- Tag (done)\n- DONE: lint\n- Ship\n  - soon\n",
        "## Remaining work\n### 1. Test — DONE\n- detail\n### 2. Ship\n- detail\n",
        "## Next steps\n### Immediate\n1. Ship\n### Later\n1. Rest\n",
        "**What's next:**\n\n1. Ship\n\n**Done:**\n- Test\n",
        "- Tested\n**Next**: Ship\n",
        "- **Next:** Ship\n- Tested\n",
        "**For the next agent:** read this\n1. Design\n\n## Next steps\n1. Ship\n",
        "**Remaining budget:** $12\n## Next steps\n1. Ship\n",
        "## For the next session\n- Ship\n",
        "## Next steps\n### Immediate (this sprint)\n- Ship\n",
        "## Next: Ship\n\n## Other\n- x\n",
        "Next steps\n----------\nShip\n",
        "# Next steps\n\n- Ship\n",
        "## Phase 3: Next steps\nShip\n",
        "**Next:**\n\n**Ship**\n",
        "## Next\n```sh\nShip\n```\n",
        "# For the next session\n## Done\n- Test\n## Next\n| Step |\n| --- |\n| Ship |\n",
        "## Work\n- [x] Test\n- [ ] Ship\n## Next steps\nNone.\n",
        "- [ ] Tidy\n\n## Next\n- Ship\n",
        "---\ntask: Release\nstatus: in_progress\nnext_step: Ship\n---\n",
    ] {
        let run = note(text);
        assert_eq!(run.summary.ending, State::Open.into(), "{text}");
        assert_eq!(run.detail.packet.next_safe_step.as_deref(), Some("Ship"), "{text}");
    }
}

#[test]
fn a_step_that_only_sounds_done_is_open() {
    for step in [
        "Complete the port",
        "Complete the feature",
        "Complete all remaining tasks",
        "Mark the order complete",
        "Port — NOT DONE",
        "None of it is tested",
        "Nothing, but check CI",
        "Done: the parser. Now write the tests.",
        "Done with the parser; tests next",
        "None. Tag the release once CI is green.",
        "None - the docs still need a table",
        "All done. Benchmark it.",
        "Nothing (waiting for review)",
        "✅ Parser, but the tests still need data",
        "~~Parser~~ now write the tests",
    ] {
        let run = note(&format!("## Next\n- {step}\n"));
        assert_eq!(run.detail.packet.next_safe_step.as_deref(), Some(step));
    }
}

#[test]
fn a_note_is_finished_only_where_it_says_so() {
    for (text, state) in [
        ("## Next steps\n\nNone.\n", State::Finished),
        ("## Remaining\n- _Nothing left to do_ — merged.\n", State::Finished),
        ("## Next steps\nAll tasks have been completed.\n", State::Finished),
        ("## Next steps\nNo further work is planned for this branch.\n", State::Finished),
        ("## Remaining work\nThe project is complete.\n", State::Finished),
        ("## Next steps\n[To be filled in]\n", State::Unknown),
        ("## Next steps\nN/A\n", State::Finished),
        ("## Next steps\nNone. Nothing is left to do.\n\nIt is on main.\n", State::Finished),
        ("## Next steps\nAll done. Test suite is green.\n", State::Finished),
        ("## Next steps\n- DONE: add the table. Merged on Monday.\n", State::Finished),
        ("Task: Please add tax\n\nNow it rounds.\n- [x] Test\n## TODO\nNone\n", State::Finished),
        ("## Next steps\nNone. Build succeeded on CI.\n", State::Finished),
        (
            "- [x] Parser\n## Key decisions\nNot Redis, which still needs a server\n",
            State::Finished,
        ),
        ("- [x] Parser\n## How to test\nStart the app, then run `make`.\n", State::Finished),
        ("- [x] Parser\n\nIt reads left to right; errors are left to callers.\n", State::Finished),
        ("task: Release\nstatus: done, but CI fails\n", State::Open),
        ("## Next steps\n1. ~~Ship~~\n", State::Finished),
        ("- [x] Test\n- [X] Ship\n", State::Finished),
        ("task: Release\nstatus: Done\nnext_step: none\n", State::Finished),
        ("task: Release\nstatus: Done\nnext_step: Ship\n", State::Open),
        ("- [x] Test\n- [ ]\n", State::Unknown),
        ("task: Release\nstatus: cancelled\n", State::Aborted),
        ("task: Release\nstatus: in-progress\n", State::Open),
        ("- [x] Test\n## Next steps\n_Write them here._\n", State::Unknown),
        ("## Next steps\n<!-- - Ship -->\n## Errors\nRate limit exceeded\n", State::Unknown),
        ("## Next.js upgrade\n- went well\n", State::Unknown),
        ("```sh\n# Next steps\n- [ ] Ship\n```\n", State::Unknown),
        ("", State::Unknown),
    ] {
        assert_eq!(note(text).summary.ending, state.into(), "{text}");
    }
}

#[test]
fn work_that_is_named_anywhere_keeps_a_note_from_being_finished() {
    for (text, next) in [
        ("- [x] Parser\n\nDone: the parser. Now write the tests.\n", "Now write the tests."),
        ("- [x] Parser\n\nIt parses. TODO: errors\n", "TODO: errors"),
        ("- [x] Parser\n## To do\n- Errors\n", "Errors"),
        ("- [x] Parser\n## Setup\nRun it\n## State\nDocs left to write\n", "Docs left to write"),
        ("- [x] Parser\n## Open decisions\nWe still need a name\n", "We still need a name"),
        ("- [x] Parser\n## Decisions\nTODO: errors\n", "errors"),
        ("- [x] Parser\n- [~] Errors\n", "Errors"),
        ("## Next\n- Done: the parser. Benchmark it\n", "Benchmark it"),
        ("## Next\n- Done: parser\n  - write the tests\n", "write the tests"),
        ("## Next\n- Done: parser, tests missing\n", "Done: parser, tests missing"),
        ("## Next\n- Complete (except docs)\n", "Complete (except docs)"),
        ("## Next\n- None\n\nWrite the tests\n", "Write the tests"),
        ("## Next\nNone.\n\nWrite the tests\n", "Write the tests"),
        ("## Next\nNone.\n## Notes\nThe docs still need a table\n", "The docs still need a table"),
        ("task: Release\nstatus: done\nremaining: the docs\n", "the docs"),
    ] {
        let run = note(text);
        assert_eq!(run.summary.ending, State::Open.into(), "{text}");
        assert_eq!(run.detail.packet.next_safe_step.as_deref(), Some(next), "{text}");
    }
}

#[test]
fn the_objective_is_a_stated_goal_else_the_title() {
    for text in [
        "# Shop\n## Feature: Tax table\n",
        "# Shop\n\n**Goal:** Tax table\n**Owner:** me\n",
        "# Shop\n## Goal\n\nTax table\n",
        "# Tax table\n### Phase 1\n**Goal:** Read\n### Phase 2\n**Goal:** Write\n",
        "# Tax table\n\nSome words.\n",
        "# Session State — 2027-02-27\n\n## Status\nTax table\n",
    ] {
        assert_eq!(note(text).summary.objective.as_deref(), Some("Tax table"), "{text}");
    }
}

#[test]
fn a_branch_in_code_is_no_claim() {
    assert_eq!(note("```\nBranch: other\n```\n").detail.checkout.branch, None);
    assert_eq!(note("## Branch\nother\n").detail.checkout.branch.as_deref(), Some("other"));
}

#[test]
fn boxes_give_the_progress() {
    let run = note("- [x] Test\n  - [ ] on Windows\n- [link](x)\n- [ ]\n## Next\n- Ship\n");
    assert_eq!(run.detail.plan.len(), 3);
    assert_eq!(run.summary.progress, Some(Progress { done: 1, total: Some(2) }));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn what_a_handoff_holds_survives_a_trip(
        packet in awkward_packet(),
        done in prop::collection::vec(awkward_text(), 0..3),
        open in prop::collection::vec(awkward_text(), 1..3),
        remark in awkward_text(),
    ) {
        let steps = |texts: Vec<String>, status| texts.into_iter().map(move |step| Step { step, status });
        let report = Report {
            next_step: Some(open[0].clone()),
            packet: Packet { next_safe_step: Some(open[0].clone()), objective: packet.objective.clone().or(Some("Tax".into())), ..packet },
            plan: steps(done, StepStatus::Done).chain(steps(open, StepStatus::Todo)).collect(),
            branch: Some("fix/tax".into()),
            notes: vec![Note::new("Next: decisions", &remark)],
            ..Report::default()
        };
        let Run { summary, detail } = trip(&Handoff, &report);
        prop_assert_eq!(summary.ending, State::Open.into());
        prop_assert_eq!(detail.packet, report.packet);
        prop_assert_eq!(detail.plan, report.plan);
        prop_assert_eq!(detail.checkout.branch, report.branch);
        prop_assert!(detail.notes[0].text.contains(&remark));
    }

    #[test]
    fn any_text_gives_a_sound_run_that_is_not_interrupted(texts in prop::collection::vec(awkward_text(), 0..8)) {
        let run = note(&texts.join("\n"));
        prop_assert_eq!(unhalt_core::conformance::sound(&run), Ok(()));
        prop_assert_ne!(run.summary.ending.state, State::Interrupted);
    }
}
