use unhalt_plugin_sdk::Code;
use unhalt_plugin_sdk::StepStatus::{Doing, Done, Todo};
use unhalt_plugin_sdk::testing::{self, conforming_runs, load, project};

use super::*;

const STATE: &str = ".planning/STATE.md";
const HANDOFF: &str = ".planning/HANDOFF.json";
const SHIPPED: &str = "---\nlast_updated: 2027-01-02T14:00:00Z\nprogress:\n  total_phases: 2\n  \
                       completed_phases: 2\n---\n";

fn only_run(files: &[(&str, &str)]) -> Run {
    testing::read(&Gsd, &project(files)).unwrap().remove(0)
}

fn note<'a>(run: &'a Run, title: &str) -> &'a str {
    &run.detail.notes.iter().find(|note| note.title == title).expect(title).text
}

#[test]
fn a_handoff_gives_the_plan_and_waits_for_its_person() {
    let run = conforming_runs(&Gsd, &load("samples/paused")).remove(0);
    assert_eq!(run.summary.ending, Ending::interrupted(Cause::User));
    assert_eq!(run.summary.objective.as_deref(), Some("Self-service kiosk"));
    assert_eq!(run.summary.progress, Some(Progress { done: 1, total: Some(3) }));
    assert_eq!(run.detail.plan.iter().map(|s| s.status).collect::<Vec<_>>(), [Done, Doing, Todo]);
    assert_eq!(run.detail.checks[0].code, Code::NeedsApproval);
    assert_eq!(note(&run, "Blockers"), "- No scanner is at hand");
    assert_eq!(note(&run, "Plans with no summary yet"), ".planning/phases/02-kiosk/02-02-PLAN.md");
}

#[test]
fn phases_that_are_left_keep_it_open_whatever_its_status_says() {
    let run = conforming_runs(&Gsd, &load("samples/phases-left")).remove(0);
    assert_eq!(run.summary.ending.state, State::Open);
    assert_eq!(run.summary.objective.as_deref(), Some("Phase 2: Fines"));
    assert_eq!(run.summary.progress, Some(Progress { done: 1, total: Some(3) }));
    assert_eq!(
        run.detail.packet.next_safe_step.as_deref(),
        Some("Go on with Phase 2: Fines. It stopped at: Phase 1 verified")
    );
}

#[test]
fn a_pause_is_current_for_fourteen_hours_or_if_it_has_no_time() {
    for (handoff, state) in [
        (r#"{"timestamp": "2027-01-02T00:00:00"}"#, State::Interrupted),
        (r#"{"timestamp": "2027-01-01T23:59:59Z"}"#, State::Finished),
        ("{}", State::Interrupted),
    ] {
        let run = only_run(&[(STATE, SHIPPED), (HANDOFF, handoff)]);
        assert_eq!(run.summary.ending.state, state, "{handoff}");
    }
}

#[test]
fn a_continue_file_counts_anywhere_but_under_milestones() {
    for (path, next) in [
        (".continue-here.md", Some("Tag it")),
        (".planning/phases/03-release/.continue-here-2.md", Some("Tag it")),
        (".planning/milestones/v1/.continue-here.md", None),
    ] {
        let run = only_run(&[(STATE, SHIPPED), (path, "<next_action>\nTag it\n</next_action>")]);
        assert_eq!(run.detail.packet.next_safe_step.as_deref(), next, "{path}");
    }
}

#[test]
fn the_state_file_alone_can_say_paused() {
    for line in ["status: paused", "paused_at: task 2"] {
        let run = only_run(&[(STATE, &format!("---\n{line}\ntotal_phases: 0\n---\n"))]);
        assert_eq!((run.summary.ending.cause, run.summary.progress), (Some(Cause::User), None));
    }
}

#[test]
fn a_quoted_true_still_waits_for_its_person() {
    let handoff = r#"{"human_actions_pending": [{"action": "Sign it", "blocking": "true"}]}"#;
    assert_eq!(only_run(&[(HANDOFF, handoff)]).detail.checks[0].code, Code::NeedsApproval);
}

#[test]
fn a_torn_handoff_is_damage_or_alone_a_problem() {
    let run = only_run(&[(STATE, SHIPPED), (HANDOFF, "{")]);
    assert_eq!(run.detail.checks[0].code, Code::Damaged);
    let problem = testing::read(&Gsd, &project(&[(HANDOFF, "{")])).unwrap_err();
    assert!(problem.path.ends_with(HANDOFF));
}

#[test]
fn a_planning_folder_of_something_else_is_no_run() {
    assert_eq!(testing::read(&Gsd, &project(&[(".planning/ideas.md", "x")])), Ok(Vec::new()));
}

#[test]
fn a_state_is_read_with_any_line_end_and_named_if_it_is_lost() {
    assert_eq!(only_run(&[(STATE, &SHIPPED.replace('\n', "\r"))]), only_run(&[(STATE, SHIPPED)]));
    for (text, cause) in [("\n", "empty"), ("\0\0", "NUL")] {
        let problem = testing::read(&Gsd, &project(&[(STATE, text)])).unwrap_err();
        assert!(problem.message.contains(cause), "{problem}");
    }
}
