use proptest::prelude::*;

use unhalt_core::Progress;

use super::*;
use crate::state_file::testing::{
    self, PROJECT, awkward_text, judged, project_with, resaved, seeded, trip,
};

const STATE: &str = "# Claude Session - 2027-02-27T09:00:00.000Z\n\n## Original Prompt\nMove tax rates:\n1. first\n\n\
    ## Sequence\nis the prompt's own\n\n## Classification\nCLASS: EDIT\n\n## Sequence\n1. read-context src\n\
    2. edit tax.py\n3. test-writer\n4. commit-orchestrator\n\n## Progress\n- Started at step 1\n\
    - Completed step 1: read-context at 2027-02-27T09:01:00.000Z\nstep 2 completed at 09:02 | edits\n\
    - Completed step 2: edit\n\n## Branch\nfix/tax\n\n## Modified Files\n- `tax.py` (new)\n- a.csv, b.csv\n\n\
    ## Pending Approval\nno\n";

fn run(text: &str) -> Run {
    testing::run(&ClaudeState, FILE, text)
}

fn now() -> jiff::Timestamp {
    testing::NOW.parse().unwrap()
}

#[test]
fn a_file_with_a_step_left_was_cut_off() {
    let run = run(STATE);
    assert_eq!(run.summary.ending, Ending::interrupted(Cause::Killed));
    assert_eq!(
        run.summary.objective.as_deref(),
        Some("Move tax rates:\n1. first\n\n## Sequence\nis the prompt's own")
    );
    assert_eq!(run.summary.progress, Some(Progress { done: 2, total: Some(4) }));
    assert_eq!(run.detail.checks, []);
    assert_eq!(run.detail.checkout.branch.as_deref(), Some("fix/tax"));
    assert_eq!(Saved::read(STATE).unwrap().modified, ["tax.py", "a.csv", "b.csv"]);
    assert_eq!(judged(&run).next_step.as_deref(), Some("test-writer"));
}

#[test]
fn it_reads_the_same_however_it_was_saved() {
    let others = [
        STATE.replace("## Progress", "## PROGRESS:").replace("Completed step", "completed STEP"),
        STATE.replace("## Original ", "##\u{a0}Original\u{a0}").replace("2. ", "2.\u{a0}"),
        STATE.replace("fix/tax", "Branch: fix/tax").replace("\nstep 2", "\n  - took long\nstep 2"),
        STATE.replace("\n2. edit", "\n\n1. edit").replace("\n3. ", "\n1) "),
    ];
    for text in resaved(STATE).into_iter().chain(others) {
        assert_eq!(run(&text), run(STATE), "{text}");
    }
}

#[test]
fn only_a_yes_waits_for_approval() {
    for (answer, waits) in [
        ("Yes – drop it?", true),
        ("**yes**", true),
        ("`yes` - drop it?", true),
        ("yesterday's", false),
        ("none", false),
        ("", false),
    ] {
        let checks = run(&STATE.replace("\nno\n", &format!("\n{answer}\n"))).detail.checks;
        assert_eq!(checks.iter().any(|check| check.code == Code::NeedsApproval), waits, "{answer}");
    }
}

#[test]
fn an_approval_that_is_neither_yes_nor_no_is_named() {
    let faults = |answer| Saved::read(&STATE.replace("\nno\n", answer)).unwrap().faults;
    assert!(faults("\nDrop the table?\n")[0].contains("Drop the table?"));
    assert_eq!([faults("\nNone pending\n"), faults("\nN/A\n")].concat(), [""; 0]);
}

#[test]
fn a_file_outside_the_project_is_no_edit() {
    let edits = run(&STATE.replace("a.csv, b.csv", "../a.csv, /etc/b.csv")).detail.edits;
    assert!(edits.iter().map(|edit| &edit.path).eq([Path::new("tax.py")]));
}

#[test]
fn the_branch_may_stand_in_its_own_file() {
    let source = project_with(FILE, &STATE.replace("fix/tax", "none"));
    let source = source.with(Path::new(PROJECT).join(BRANCH_FILE), "fix/other\n");
    assert_eq!(
        testing::runs(&ClaudeState, &source)[0].detail.checkout.branch.as_deref(),
        Some("fix/other")
    );
}

#[test]
fn what_cannot_be_read_is_named() {
    let torn = run("## Original Prompt\nMove tax rates\n\n## Classification\nCLA");
    assert_eq!(
        (torn.summary.ending.state, torn.summary.objective.as_deref()),
        (State::Unknown, Some("Move tax rates"))
    );
    assert!(torn.detail.checks[0].message.contains("no sequence"));
    let odd =
        run(&STATE.replace("- Started at step 1", "- Completed step 9\n- step 3 not completed"));
    assert_eq!(odd.summary.progress, Some(Progress { done: 2, total: Some(4) }));
    assert!(
        ["step 9", "step 3 not completed"]
            .iter()
            .all(|fault| odd.detail.checks[0].message.contains(fault))
    );
}

#[test]
fn an_endless_list_of_files_is_cut_and_named() {
    let Detail { edits, checks, .. } = run(&STATE.replace("a.csv, ", &"a, ".repeat(10_000))).detail;
    assert_eq!(edits.len(), 10_000);
    assert!(checks[0].message.contains("more modified files"));
}

#[test]
fn a_file_cut_anywhere_is_never_finished() {
    for end in 0..STATE.len() {
        assert_ne!(run(&STATE[..end]).summary.ending.state, State::Finished, "{end}");
    }
}

#[test]
fn someones_own_note_is_a_note() {
    let text = "# Claude State\ntask: Tax table\nstatus: in-progress\nnext_step: Load it\nblockers: rate limit of the tax API\n";
    assert_eq!(Saved::read(text), None);
    let Run { summary, detail } = run(text);
    assert_eq!(summary.ending, State::Open.into());
    assert_eq!(detail.packet.next_safe_step.as_deref(), Some("Load it"));
    assert_eq!(detail.packet.open_risks.as_deref(), Some("blocked by: rate limit of the tax API"));
}

#[test]
fn a_run_without_an_objective_is_not_written_as_damaged() {
    let report = Report { next_step: Some("Load it".into()), ..Report::default() };
    let Run { summary, detail } = trip(&ClaudeState, &report);
    assert_eq!((summary.objective.as_deref(), detail.checks), (Some("Load it"), Vec::new()));
}

#[test]
fn moving_the_pointer_adds_one_line() {
    let mut saved = Saved::read(STATE).unwrap();
    saved.completed.insert(3);
    let line = "step 2: edit\n- Completed step 3: test-writer at 2027-03-01T10:00:00.000Z\n";
    let expected = STATE.replace("step 2: edit\n", line);
    for (before, after) in resaved(STATE).iter().zip(resaved(&expected)) {
        assert_eq!(saved.update(before, now()).unwrap(), after);
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn what_the_file_holds_survives_a_trip(
        prompt in awkward_text(),
        steps in prop::collection::vec((awkward_text(), any::<bool>()), 1..12),
        question in prop::option::of(awkward_text()),
    ) {
        let status = |is_done| if is_done { StepStatus::Done } else { StepStatus::Todo };
        let report = Report {
            packet: Packet { objective: Some(prompt), ..Packet::default() },
            plan: steps.into_iter().map(|(step, is_done)| Step { step, status: status(is_done) }).collect(),
            branch: Some("fix/tax".into()),
            edited: ["a b.py", "none", "x (1), y.csv"].map(String::from).into(),
            checks: question.iter().map(|question| Check::new(Code::NeedsApproval, question)).collect(),
            ..Report::default()
        };
        let Detail { packet, plan, checkout, edits, checks, notes, .. } = trip(&ClaudeState, &report).detail;
        prop_assert_eq!(packet.objective, report.packet.objective);
        prop_assert_eq!(plan, report.plan);
        prop_assert_eq!(checkout.branch, report.branch);
        prop_assert!(edits.iter().map(|edit| &edit.path).eq(report.edited.iter().map(Path::new)));
        prop_assert_eq!(checks.len(), report.checks.len());
        prop_assert_eq!(notes.into_iter().find(|note| note.title == QUESTION_NOTE).map(|note| note.text), question);
    }

    #[test]
    fn writing_back_what_was_read_keeps_every_byte(noise in awkward_text(), at in 0..STATE.len()) {
        for text in resaved(&[&STATE[..at], &noise, &STATE[at..]].concat()) {
            if let Some(saved) = Saved::read(&unhalt_core::text::normalize(&text)) {
                prop_assert_eq!(&saved.update(&text, now()).unwrap(), &text);
            }
        }
    }
}
