use std::path::{Path, PathBuf};

use proptest::prelude::*;
use serde_json::{Value, json};
use unhalt_core::facts::Facts;
use unhalt_core::memory::MemorySource;
use unhalt_core::{Cause, Edit, Lift, Progress, Sign, State, StepStatus, judge};

use super::document::Document;
use super::*;
use crate::state_file::testing::{NOW, seeded, with_context};

const FILE: &str = "/p/.aiwg/ralph/current-loop.json";
const NOW_MS: u64 = 1_803_895_200_000;

fn single(text: impl ToString) -> MemorySource {
    MemorySource::default().with(FILE, text.to_string())
}

fn runs(source: &MemorySource) -> Result<Vec<Run>> {
    with_context(source, |cx| {
        let mut summaries = Vec::new();
        let scope = Scope { dirs: vec!["/p".into(), "/q".into()], ..Scope::default() };
        for location in AiwgRalph.discover(cx, &scope)? {
            summaries.extend(AiwgRalph.summarize(cx, &location)?);
        }
        AiwgRalph.link(cx, &mut summaries);
        let inspect = |summary| Ok(Run { detail: AiwgRalph.inspect(cx, &summary)?, summary });
        summaries.into_iter().map(inspect).collect()
    })
}

fn run(source: &MemorySource) -> Run {
    let [run] = runs(source).unwrap().try_into().unwrap();
    run
}

/// The source after a change to its one loop.
fn edited(source: &MemorySource, change: impl FnOnce(&mut Editor)) -> MemorySource {
    let edits = with_context(source, |cx| {
        let mut editor = Editor::open(cx, &Place::from(&run(source).summary)).unwrap();
        change(&mut editor);
        editor.close().unwrap().1
    });
    edits.into_iter().fold(source.clone(), |source, edit| match edit {
        Edit::Write { path, text, .. } => source.with(path, text),
        _ => source,
    })
}

fn text_of(source: &MemorySource, path: &str) -> String {
    String::from_utf8(source.files[Path::new(path)].clone()).unwrap()
}

fn state_of(source: &MemorySource) -> Loop {
    with_context(source, |cx| Loop::of_run(cx, &run(source).summary).unwrap())
}

fn attempt(learning: &str) -> Attempt {
    Attempt {
        action: "try".into(),
        result: "red".into(),
        learning: Some(learning.into()),
        verified: false,
    }
}

#[test]
fn a_status_means_the_same_however_it_is_spelt() {
    let expected = [
        (
            "SUCCESS|Completed|complete|DONE|completed_with_notes|✅ Success (3/3)|ALL_TASKS_COMPLETE|Loop finished",
            State::Finished,
            None,
        ),
        ("ABORTED|cancelled", State::Aborted, None),
        (
            "running|IN_PROGRESS|In progress|completing|crashed",
            State::Interrupted,
            Some(Cause::Killed),
        ),
        (
            "MAX_ITERATIONS|max_iterations_reached|timeout|limit_reached",
            State::Interrupted,
            Some(Cause::Budget),
        ),
        ("paused", State::Interrupted, Some(Cause::User)),
        ("failed", State::Interrupted, Some(Cause::Failed)),
        ("partial_success|incomplete|", State::Unknown, None),
    ];
    for (words, state, cause) in expected {
        for word in words.split('|') {
            let ending = run(&single(json!({"task": "t", "status": word}))).summary.ending;
            assert_eq!((ending.state, ending.cause), (state, cause), "{word}");
        }
    }
}

#[test]
fn without_a_status_the_flag_and_the_last_result_decide() {
    let state = |fields| run(&single(fields)).summary.ending.state;
    assert_eq!(
        state(json!({"task": "t", "active": true, "lastResult": "success"})),
        State::Interrupted
    );
    assert_eq!(
        state(json!({"task": "t", "active": false, "lastResult": "SUCCESS - 9 pass"})),
        State::Finished
    );
    assert_eq!(
        state(json!({"task": "t", "active": false, "lastResult": "2 fail"})),
        State::Unknown
    );
}

#[test]
fn a_finished_part_does_not_finish_an_active_loop() {
    for status in ["completed_phase_1", "success_pending_review", "phase_1_complete"] {
        let source = single(json!({"task": "t", "active": true, "status": status}));
        assert_eq!(run(&source).summary.ending.state, State::Interrupted, "{status}");
    }
}

#[test]
fn a_loop_that_met_its_criteria_is_only_to_be_closed() {
    let verified = Attempt { verified: true, ..attempt("") };
    let source = single(json!({"task": "t", "status": "running"}));
    let source = edited(&source, |editor| editor.record(&verified).unwrap());
    let next_step = run(&source).detail.packet.next_safe_step.unwrap();
    assert!(next_step.starts_with("Iteration 1 met the completion criteria"), "{next_step}");
    assert!(state_of(&source).context().contains(&next_step));
}

#[test]
fn added_lines_end_as_the_others_do() {
    let source = single("{\r\n  \"task\": \"t\"\r\n}\r");
    assert_eq!(
        text_of(&edited(&source, |editor| editor.abort()), FILE),
        "{\r\n  \"task\": \"t\",\r\n  \"active\": false,\r\n  \"status\": \"aborted\"\r\n}\r"
    );
}

#[test]
fn no_secret_is_recorded() {
    let secret = format!("ghp_{}", "a1B2".repeat(9));
    let told = Attempt { action: secret.clone(), result: secret.clone(), ..attempt(&secret) };
    let source = edited(&single(json!({"task": "t"})), |editor| editor.record(&told).unwrap());
    assert_eq!(text_of(&source, FILE).matches("[redacted]").count(), 5);
}

#[test]
fn a_reset_file_is_no_run_and_a_broken_one_is_a_problem() {
    for reset in
        [json!({"task": null, "status": "running"}), json!({"task": "t", "status": "IDLE"})]
    {
        assert_eq!(runs(&single(reset)), Ok(Vec::new()));
    }
    for broken in ["", "{}", "[]", r#"{"task": "t", "iterations": [{"number": 1}"#] {
        assert!(runs(&single(broken)).unwrap_err().message.contains("corrupted"), "{broken}");
    }
}

#[test]
fn a_file_reads_the_same_as_people_save_it() {
    let clean = "{\n  \"task\": \"Fix it\",\n  \"status\": \"running\",\n  \"maxIterations\": 5\n}";
    let variants = [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        format!("# My loop\n\n```json\n{clean}\n```\n"),
        format!("# My loop\n// mine\n{}", clean.replace(",\n", ", // so\n")).replace('\n', "\r"),
        clean.replace("task", "Task").replace("maxIterations", "MAX_ITERATIONS"),
        clean.replace('5', "\"5\", // enough"),
        clean.replace('5', "5.0, \"cut\": \"\\ud83d\""),
    ];
    for variant in variants {
        assert_eq!(run(&single(&variant)), run(&single(clean)), "{variant}");
        let aborted = text_of(&edited(&single(&variant), |editor| editor.abort()), FILE);
        assert_eq!(run(&single(aborted)).summary.ending.state, State::Aborted, "{variant}");
    }
}

#[test]
fn an_edit_keeps_any_kind_of_line_end() {
    for end in ["\n", "\r\n", "\r"] {
        let text = |status: &str| format!("{{{end}  \"task\": \"t\",{end}  {status}{end}}}{end}");
        let source = edited(&single(text("\"status\": \"running\"")), |editor| editor.abort());
        let aborted = format!("\"status\": \"aborted\",{end}  \"active\": false");
        assert_eq!(text_of(&source, FILE), text(&aborted));
    }
}

#[test]
fn a_value_that_cannot_be_used_is_named() {
    let unlimited =
        run(&single(json!({"task": "t", "status": "running", "max_iterations": "n/a"})));
    assert!(unlimited.detail.checks[0].message.contains("`n/a`, which is no number"));
    let blank = runs(&single(json!({"task": " ", "status": "running"})));
    assert!(blank.unwrap_err().message.contains("it names no task"));
}

#[test]
fn phases_are_the_plan_in_each_of_their_shapes() {
    let shapes = [
        json!({"phases": [{"name": "a", "status": "COMPLETED"}, {"name": "b"}]}),
        json!({"phases": {"a": "done", "b": "pending"}}),
        json!({"phases": ["a", "b"], "phases_completed": ["a"]}),
        json!({"phases_completed": ["a"], "phases_pending": ["b"]}),
    ];
    for mut fields in shapes {
        fields["task"] = "t".into();
        let plan = run(&single(&fields)).detail.plan;
        let plan: Vec<_> = plan.iter().map(|step| (&*step.step, step.status)).collect();
        assert_eq!(plan, [("a", StepStatus::Done), ("b", StepStatus::Todo)], "{fields}");
    }
}

#[test]
fn a_new_timeout_restarts_the_clock_and_nothing_else_does() {
    let source = single(
        json!({"task": "t", "status": "timeout", "active": false, "timeout_minutes": 5, "startTimestamp": 7}),
    );
    assert!(run(&source).detail.budget.unwrap().timed_out);
    let resumed = |lift| text_of(&edited(&source, |editor| editor.resume(lift)), FILE);
    let expected = |minutes: u64, start: u64| {
        json!({"task": "t", "status": "running", "active": true, "timeout_minutes": minutes, "startTimestamp": start}).to_string()
    };
    assert_eq!(resumed(Lift::default()), expected(5, 7));
    assert_eq!(
        resumed(Lift { timeout_minutes: Some(90), ..Lift::default() }),
        expected(90, NOW_MS)
    );
}

#[test]
fn recording_loses_no_earlier_learning() {
    for earlier in [json!("old"), json!(["old"])] {
        let source =
            single(json!({"task": "t", "status": "running", "iteration": 4, "learnings": earlier}));
        let source = edited(&source, |editor| editor.record(&attempt("new")).unwrap());
        let state = state_of(&edited(&source, |editor| editor.record(&attempt("newer")).unwrap()));
        assert_eq!((state.done, state.newest_learning()), (6, Some("newer")));
        let context = state.context();
        for line in ["- Learned: old\n", "- Iteration 5: try -> red | Learned: new\n"] {
            assert!(context.contains(line), "{context}");
        }
    }
}

#[test]
fn a_change_to_one_of_many_loops_reaches_its_registry_entry_only() {
    let (state, registry) =
        ("/p/.aiwg/ralph/loops/ralph-a-1/state.json", "/p/.aiwg/ralph/registry.json");
    let entries = |status: &str, limit: u64| {
        json!({"active_loops": [
            {"loop_id": "ralph-b-2", "status": "paused", "iteration": 3, "max_iterations": 3},
            {"loop_id": "ralph-a-1", "status": status, "iteration": 3, "max_iterations": limit},
        ]})
        .to_string()
    };
    let fields = json!({"task": "t", "status": "paused", "iteration": 3, "configuration": {"max_iterations": 3}});
    let source = MemorySource::default()
        .with(state, fields.to_string())
        .with(registry, entries("paused", 3));
    let lift = Lift { max_iterations: Some(9), timeout_minutes: Some(2) };
    let source = edited(&source, |editor| editor.resume(lift));
    assert_eq!(text_of(&source, registry), entries("running", 9));
    let fields: Value = serde_json::from_str(&text_of(&source, state)).unwrap();
    assert_eq!(fields["configuration"]["max_iterations"], 9);
    assert_eq!((&fields["timeoutMs"], &fields["startTimeMs"]), (&json!(120_000), &json!(NOW_MS)));
}

#[test]
fn a_committed_loop_has_an_id_of_its_own_in_each_checkout() {
    let state = json!({"task": "t", "status": "running"}).to_string();
    let source = MemorySource::default()
        .with("/p/.aiwg/ralph/loops/ralph-a-1/state.json", state.clone())
        .with("/q/.aiwg/ralph/loops/ralph-a-1/state.json", state);
    let [one, other] = runs(&source).unwrap().try_into().unwrap();
    assert_eq!(one.summary.native_id, "ralph-a-1");
    assert_ne!(other.summary.native_id, "ralph-a-1");
}

fn external_state(status: &str) -> String {
    let analysis = json!({"nextApproach": "Round last", "blockers": ["no test data"]});
    json!({
        "loopId": "u-1", "objective": "Fix tax", "status": status, "currentIteration": 2, "maxIterations": 5,
        "startTime": "2027-02-01T08:00:00.400Z", "lastUpdate": "2027-02-01T09:00:00Z",
        "iterations": [{"number": 1, "learnings": ["Use cents"], "analysis": analysis}],
        "filesModified": ["tax.js", "../outside.js", "/etc/passwd"],
    })
    .to_string()
}

fn external_loop(status: &str, launcher_status: &str) -> MemorySource {
    let entry = |pid: u32, status: &str, started: &str| json!({"pid": pid, "objective": "Fix tax", "status": status, "startedAt": started});
    let launcher = json!({"loops": {
        "earlier": entry(11, "aborted", "2027-02-01T07:59:45Z"),
        "this": entry(12, launcher_status, "2027-02-01T08:00:00Z"),
    }});
    MemorySource::default()
        .with(
            "/p/.aiwg/ralph-external/loops/ralph-tax-1/session-state.json",
            external_state(status),
        )
        .with("/p/.aiwg/ralph-external/launcher-registry.json", launcher.to_string())
}

#[test]
fn an_external_loop_takes_only_its_pid_and_an_abort_from_the_launcher() {
    let Run { summary, detail } = run(&external_loop("running", "failed"));
    assert_eq!(
        (summary.ending.cause, summary.progress),
        (Some(Cause::Killed), Some(Progress { done: 2, total: Some(5) }))
    );
    assert!(matches!(&summary.owner[..], [Sign::Pid(recorded)] if recorded.pid == 12));
    assert_eq!(detail.packet.next_safe_step.unwrap(), "Go on with iteration 3: Round last");
    assert_eq!(
        detail.edits.into_iter().map(|edit| edit.path).collect::<Vec<_>>(),
        [PathBuf::from("tax.js")]
    );
    assert_eq!(run(&external_loop("interrupted", "aborted")).summary.ending.state, State::Aborted);
}

#[test]
fn a_state_at_the_top_is_newer_than_its_copy() {
    let source = external_loop("running", "running")
        .with("/p/.aiwg/ralph-external/session-state.json", external_state("completed"));
    let summary = run(&source).summary;
    assert_eq!((&*summary.native_id, summary.ending.state), ("ralph-tax-1", State::Finished));
}

#[test]
fn an_external_loop_is_never_written_and_never_launched_through_aiwg() {
    let source = external_loop("limit_reached", "running");
    let request = Request {
        lift: Lift { max_iterations: Some(9), timeout_minutes: None },
        ..Request::default()
    };
    let resumption = with_context(&source, |cx| AiwgRalph.resume(cx, &run(&source), &request));
    assert_eq!(resumption, Ok(Resumption::default()));
}

fn written(source: &MemorySource, report: &Report) -> Written {
    with_context(source, |cx| AiwgRalph.write(cx, report).unwrap().unwrap())
}

#[test]
fn an_external_loop_becomes_a_single_one_with_its_history() {
    let source = external_loop("running", "running");
    let text = written(&source, &judge::report(NAME, &run(&source), &Facts::default())).text;
    let fields: Value = serde_json::from_str(&text).unwrap();
    assert_eq!(
        (&fields["active"], &fields["currentIteration"], &fields["maxIterations"]),
        (&json!(true), &json!(2), &json!(5))
    );
    assert_eq!(
        (&fields["iterations"][0]["action"], &fields["iterations"][0]["learnings"]),
        (&json!(""), &json!("Use cents"))
    );
}

fn awkward_text() -> impl Strategy<Value = String> {
    let pieces = prop::sample::select(vec![
        "\n", "\r\n", "\"", "'", "\\", "---", "# Title", "```", "{", "}", ",", "// no", "$(x)",
        "é😀", "\t", "word ",
    ]);
    prop::collection::vec(pieces, 0..10).prop_map(|pieces| format!("a{}z", pieces.concat()))
}

/// A loop's text with `@status@`, `@active@` and `@limit@` for those values.
fn loop_template() -> impl Strategy<Value = String> {
    let pick = |choices: &[&'static str]| prop::sample::select(choices.to_vec());
    let layout = (
        pick(&["", " ", "\n  ", "\r\n\t"]),
        pick(&[":", ": ", " : "]),
        pick(&["", "\u{feff}"]),
        pick(&["", "\n", "\r\n"]),
    );
    (layout, pick(&["maxIterations", "max_iterations"]), awkward_text()).prop_flat_map(
        |(layout, limit_key, task)| {
            let (gap, colon, mark, end) = layout;
            let fields = vec![
                ("task", json!(task).to_string()),
                ("status", "@status@".into()),
                ("active", "@active@".into()),
                (limit_key, "@limit@".into()),
                (
                    "own",
                    r#"{"status": "\u00e9\/", "n": [1.50, 1e3, 12345678901234567890123]}"#.into(),
                ),
            ];
            Just(fields).prop_shuffle().prop_map(move |fields| {
                let fields: Vec<_> = fields
                    .iter()
                    .map(|(key, value)| format!("{gap}\"{key}\"{colon}{value}"))
                    .collect();
                format!("{mark}{{{}{gap}}}{end}", fields.join(","))
            })
        },
    )
}

fn fill(template: &str, status: &str, active: bool, limit: u64) -> String {
    let text = template.replace("@status@", &format!("{status:?}"));
    text.replace("@active@", &active.to_string()).replace("@limit@", &limit.to_string())
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn an_unchanged_loop_is_written_back_byte_for_byte(template in loop_template()) {
        let source = single(fill(&template, "PAUSED", false, 3));
        prop_assert!(Document::open(&source, Path::new(FILE)).unwrap().into_edit().is_none());
    }

    #[test]
    fn an_edit_changes_only_its_values(template in loop_template(), limit in 1..1_000_000u64) {
        let lift = Lift { max_iterations: Some(limit), timeout_minutes: None };
        let resumed = edited(&single(fill(&template, "PAUSED", false, 3)), |editor| editor.resume(lift));
        prop_assert_eq!(text_of(&resumed, FILE), fill(&template, "running", true, limit));
        prop_assert_eq!(text_of(&edited(&resumed, |editor| editor.abort()), FILE), fill(&template, "aborted", false, limit));
    }

    #[test]
    fn recorded_text_stays_text(template in loop_template(), texts in [awkward_text(), awkward_text(), awkward_text()]) {
        let [action, result, learning] = texts;
        let attempt = Attempt { action, result, learning: Some(learning), verified: true };
        let source = single(fill(&template, "running", true, 3));
        let state = state_of(&edited(&source, |editor| editor.record(&attempt).unwrap()));
        let Attempt { action, result, learning, verified } = attempt;
        prop_assert_eq!(&state.history, &[Iteration { number: 1, action: Some(action), result: Some(result), learning, verified }]);
        prop_assert_eq!(&state.task, &state_of(&source).task);
        let report = state.completion_report(Phase::Succeeded, NOW.parse().unwrap());
        let own_lines = report.lines().filter(|line| !line.is_empty() && !line.starts_with("- "));
        prop_assert_eq!(own_lines.collect::<Vec<_>>(), ["# Loop completion report", "## Iterations and learnings"]);
    }

    #[test]
    fn another_run_survives_a_trip_through_a_loop(texts in [awkward_text(), awkward_text(), awkward_text()]) {
        let [objective, exit_condition, step] = texts;
        let mut report = Report { plan: vec![unhalt_core::Step { step, status: StepStatus::Doing }], ..Report::default() };
        report.listing.state = State::Open;
        (report.packet.objective, report.packet.exit_condition) = (Some(objective), Some(exit_condition));
        let Run { summary, detail } = run(&single(written(&MemorySource::default(), &report).text));
        prop_assert!(summary.ending.state.is_resumable());
        prop_assert_eq!(summary.objective, report.packet.objective);
        prop_assert_eq!(detail.packet.exit_condition, report.packet.exit_condition);
        prop_assert_eq!(detail.plan, report.plan);
    }
}
