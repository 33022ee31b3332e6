use std::path::Path;

use proptest::prelude::*;
use unhalt_core::{Code, Lift, Verdict};

use super::*;
use crate::state_file::testing::{
    self, awkward_text, judged, project_with, resaved, seeded, trip, with_context,
};

const SESSION: &str = "0b7e3c52-91aa-4f0d-8c36-5e2a7d41f9b8";
const LOOP: &str = "---\nactive: true\niteration: 3\nsession_id: \nmax_iterations: 5\n\
    completion_promise: \"rates: \"moved\"\"\nstarted_at: \"2027-02-27T09:00:00Z\"\n---\n\nMove tax rates\n";

fn run(text: &str) -> Run {
    testing::run(&RalphLoop, FILE, text)
}

fn bound() -> String {
    LOOP.replace("session_id: ", &format!("session_id: {SESSION}"))
}

fn resumed(text: &str, max_iterations: Option<u64>) -> (Via, Option<String>) {
    let lift = Lift { max_iterations, ..Lift::default() };
    let request = Request { new_session_id: SESSION.into(), lift, ..Request::default() };
    let resume = |cx: &Context| RalphLoop.resume(cx, &run(text), &request).unwrap();
    let Resumption { edits, via } = with_context(&project_with(FILE, text), resume);
    let written = edits.into_iter().find_map(|edit| match edit {
        Edit::Write { text, .. } => Some(text),
        _ => None,
    });
    (via, written)
}

#[test]
fn a_file_means_a_loop_that_was_cut_off() {
    let Run { summary, detail } = run(&bound());
    assert_eq!(summary.ending, Ending::interrupted(Cause::Killed));
    assert_eq!(summary.dir, Path::new(testing::PROJECT));
    assert_eq!(summary.objective.as_deref(), Some("Move tax rates"));
    assert_eq!(summary.progress, Some(Progress { done: 2, total: Some(5) }));
    assert_eq!(summary.session, Some(format!("claude-code:{SESSION}")));
    assert!(detail.packet.exit_condition.unwrap().contains("<promise>rates: \"moved\"</promise>"));
}

#[test]
fn it_reads_the_same_however_it_was_saved() {
    let text = bound();
    let others = [
        text.replace("iteration: 3", "Iteration: \"3\"").replace('\n', "\n\n"),
        text.replace("rates: ", "rates:\n  "),
        text.replace(
            "---\n\nMove tax rates",
            "original_prompt: |\n  Move tax rates\n---\nA fork's notes",
        ),
    ];
    for other in resaved(&text).into_iter().chain(others) {
        assert_eq!(run(&other), run(&text), "{other}");
    }
}

#[test]
fn the_iteration_that_is_named_may_still_be_finished() {
    let verdict = |iteration| judged(&run(&bound().replace("iteration: 3", iteration))).verdict;
    assert_eq!(verdict("iteration: 5"), Verdict::Safe);
    assert_eq!(verdict("iteration: 6"), Verdict::Blocked);
}

#[test]
fn a_file_that_is_no_loop_is_unknown() {
    assert_eq!(run(&LOOP.replace("true", "false")).summary.ending.state, State::Unknown);
    for text in ["# Tax\n## Next\n- more\n", &LOOP[..40]] {
        let Run { summary, detail } = run(text);
        assert_eq!((summary.ending.state, detail.checks[0].code), (State::Unknown, Code::Damaged));
    }
}

#[test]
fn it_captures_sessions_exactly_where_the_hook_would() {
    for (from, to, captures) in [
        ("session_id: \n", "", true),
        ("active: true", "active: false", true),
        ("max_iterations: 5", "max_iterations: 0", true),
        ("Move", "Move\n---\nall", true),
        ("session_id: ", "session_id: null", false),
        ("session_id: ", "session_id: \"\"", false),
        ("iteration: 3", "iteration: 5", false),
        ("iteration: 3", "iteration: \"3\"", false),
        ("completion_promise", "promise", false),
        ("Move", "Move\n---\niteration: 1\n", false),
        ("Move tax rates", "", false),
        ("\n", "\r\n", false),
        ("\n", "\r", false),
    ] {
        assert_eq!(run(&LOOP.replace(from, to)).summary.captures_sessions, captures, "{to:?}");
    }
}

#[test]
fn a_loop_goes_on_in_its_own_session_with_its_file_untouched() {
    assert_eq!(resumed(&bound(), None), (Via::Session(format!("claude-code:{SESSION}")), None));
    assert_eq!(
        resumed(&bound(), Some(9)).1,
        Some(bound().replace("iterations: 5", "iterations: 9"))
    );
}

#[test]
fn a_loop_without_a_session_is_bound_to_the_new_one_and_made_fit_for_the_hook() {
    let unfit = LOOP.replace("iteration: 3", "iteration: \"3\"").replace("rates: ", "rates:\n  ");
    for text in [LOOP.into(), unfit.replace('\n', "\r\n"), unfit.replace('\n', "\r")] {
        assert_eq!(resumed(&text, None), (Via::NewSessionIn("claude-code".into()), Some(bound())));
    }
}

#[test]
fn a_prompt_keeps_its_own_line_ends() {
    let prompt = "1.\u{a0}all\r2. of them\r\n";
    assert_eq!(resumed(&format!("{LOOP}{prompt}"), None).1, Some(bound() + prompt));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn what_the_file_holds_survives_a_trip(
        prompt in awkward_text(),
        promise in awkward_text(),
        done in 0..2000u64,
        total in prop::option::of(1..2000u64),
    ) {
        let packet = Packet { objective: Some(prompt), exit_condition: Some(promise.clone()), ..Packet::default() };
        let mut report = Report { packet, ..Report::default() };
        report.listing.progress = Some(Progress { done, total });
        let Run { summary, detail } = trip(&RalphLoop, &report);
        prop_assert_eq!(&summary.objective, &report.packet.objective);
        prop_assert_eq!(summary.progress, report.listing.progress);
        prop_assert!(!summary.captures_sessions);
        prop_assert_eq!(detail.packet.exit_condition.as_deref().and_then(promised).map(String::from), Some(one_line(&promise)));

        let text = testing::written(&RalphLoop, &report).text;
        prop_assert_eq!(text.lines().filter(|line| *line == RULE).count(), 2);
        prop_assert_eq!(text.lines().filter(|line| line.starts_with("iteration:")).count(), 1);
    }

    #[test]
    fn writing_back_what_was_read_keeps_every_byte(prompt in awkward_text()) {
        prop_assert_eq!(resumed(&format!("{}{prompt}", bound()), None).1, None);
    }
}
