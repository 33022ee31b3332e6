use unhalt_core::{Code, Progress, StepStatus};

use super::*;
use crate::session::brief::pointer;

#[test]
fn only_real_prompts_are_requests() {
    let log = Log::named("one")
        .user("<bash-input>ls</bash-input>".into())
        .user(
            "<command-message>fix</command-message><command-name>/fix</command-name>\
             <command-args>the rates</command-args>"
                .into(),
        )
        .user("The command's text".into())
        .with(json!({"isMeta": true}))
        .answer()
        .user(json!([
            {"type": "text", "text": "<ide_selection>fn main</ide_selection>"},
            {"type": "text", "text": "And this?"},
        ]))
        .user("<teammate-message>Hello</teammate-message>".into());
    let run = read(&log.saved());
    assert_eq!(run.summary.objective.as_deref(), Some("/fix the rates"));
    assert_eq!(run.detail.last_request.as_deref(), Some("And this?"));
}

#[test]
fn a_brief_stands_for_the_requests_that_it_reports() {
    let brief =
        "# unhalt brief for x\nobjective: Ship it\n\n## The user's last request\n> a\n> b\n";
    for (log, objective, last_request) in [
        (Log::named("one").prompt(brief), "Ship it", "a\nb"),
        (Log::asked().prompt(brief), "Add shipping rates", "Add shipping rates"),
        (Log::asked().prompt(&pointer("@brief.md")), "Add shipping rates", "Add shipping rates"),
    ] {
        let run = read(&log.saved());
        assert_eq!(run.summary.objective.as_deref(), Some(objective));
        assert_eq!(run.detail.last_request.as_deref(), Some(last_request));
    }
}

#[test]
fn a_queued_prompt_is_undelivered_until_it_joins_the_turn() {
    let queue = |operation| json!({"type": "queue-operation", "operation": operation, "content": "Docs too"});
    let waiting = Log::asked().bash("c", "make").note(queue("enqueue"));
    assert_eq!(waiting.detail().undelivered, ["Docs too"]);
    let joined = waiting
        .note(queue("remove"))
        .attach(json!({"type": "queued_command", "commandMode": "prompt", "prompt": "Docs too"}))
        .detail();
    assert_eq!((joined.undelivered.len(), joined.last_request.as_deref()), (0, Some("Docs too")));
}

#[test]
fn a_call_never_ran_only_on_proof() {
    let rejected = "The user doesn't want to proceed with this tool use.";
    let push = || Log::asked().bash("c", "git push");
    for (log, outcome) in [
        (push(), Some("unknown")),
        (push().failure("c", rejected), Some("unknown")),
        (push().failure("c", "").with(json!({"toolCallEnded": "end_unknown"})), Some("unknown")),
        (push().failure("c", "Exit code 137\nThis command was cut off"), Some("unknown")),
        (
            push().failure("c", rejected).with(json!({"toolDenialBeforeRun": true})),
            Some("never_ran"),
        ),
        (push().failure("c", "Exit code 137"), None),
        (push().prompt("Go on"), Some("unknown")),
        (push().prompt("Go on").write("a"), None),
    ] {
        let expected = Vec::from_iter(outcome.map(|outcome| ("git push", outcome)));
        assert_eq!(in_flight(&log.detail()), expected, "{}", log.text());
    }
}

#[test]
fn a_permission_prompt_proves_it_unless_the_session_went_on() {
    let log = Log::asked().bash("c", "git push");
    for (asked_at, outcome) in [(log.clock, "never_ran"), (log.clock - 60, "unknown")] {
        let owner = json!({
            "pid": 7, "sessionId": "one", "waitingFor": "permission prompt",
            "updatedAt": time(asked_at).as_millisecond(),
        });
        let source = log.saved().with("/home/.claude/sessions/7.json", owner.to_string());
        assert_eq!(in_flight(&read(&source).detail), [("git push", outcome)]);
    }
}

#[test]
fn a_call_that_started_before_its_reply_was_recorded_is_in_flight() {
    let log = Log::asked().note(json!({
        "type": "call-started", "timestamp": time(2), "toolUseId": "c", "name": "Bash",
        "input": {"command": "make"},
    }));
    let run = read(&log.saved());
    assert_eq!(run.summary.during.as_deref(), Some("make"));
    assert_eq!(in_flight(&run.detail), [("make", "unknown")]);
    assert_eq!(in_flight(&log.clone().bash("c", "make").result("c", Value::Null).detail()), []);
    assert_eq!(in_flight(&log.at(9).prompt("Go on").write("a").detail()), []);
}

#[test]
fn an_edit_is_replayed_on_the_file_as_it_was() {
    for (old, new, all, whole) in [
        ("a", "b", false, Some("b\nx\na\n")),
        ("a", "b", true, Some("b\nx\nb\n")),
        ("x", "", false, Some("a\na\n")),
        ("“x”", "y", false, None),
    ] {
        let input =
            json!({"file_path": "f", "old_string": old, "new_string": new, "replace_all": all});
        let log = Log::asked().call("c", "Edit", input);
        let edits = log.clone().result("c", json!({"originalFile": "a\nx\na\n"})).detail().edits;
        assert_eq!(edits[0].whole.as_deref(), whole);
        assert_eq!(edits[0].fragment.as_deref().unwrap_or_default(), new);
        assert_eq!(log.failure("c", "No match").detail().edits, []);
    }
}

#[test]
fn the_temporary_file_of_a_cut_off_edit_is_named() {
    let log = Log::asked().call("c", "Edit", json!({"file_path": "/work/shop/a.js"}));
    let source = log.saved().with("/work/shop/a.js", "").with("/work/shop/a.js.tmp.7.f00d", "");
    let named: Vec<String> = read(&source).detail.notes.into_iter().map(|note| note.text).collect();
    assert_eq!(named, ["/work/shop/a.js.tmp.7.f00d"]);
}

#[test]
fn rewound_turns_count_for_nothing() {
    let kept = Log::asked().write("kept").answer();
    let fork = kept.parent.clone();
    let dropped =
        kept.prompt("Try this").write("dropped").answer().prompt("More").bash("c", "make");
    let detail = Log { parent: fork, ..dropped }.prompt("No, that").write("new").detail();
    assert_eq!(edited(&detail), ["kept", "new"]);
    assert_eq!((in_flight(&detail), &detail.checks), (vec![], &vec![]));
}

#[test]
fn a_broken_chain_is_read_in_file_order_and_reported_until_a_compaction() {
    let log = Log { parent: "never-written".into(), ..Log::asked().write("a").answer() };
    let log = log.prompt("More").write("b");
    assert_eq!(edited(&log.detail()), ["a", "b"]);
    assert_eq!(log.detail().checks[0].code, Code::Damaged);

    let boundary = json!({
        "type": "system", "subtype": "compact_boundary", "parentUuid": null,
        "logicalParentUuid": log.parent,
    });
    let detail = log.record(boundary).prompt("Again").detail();
    assert_eq!(edited(&detail), ["a", "b"]);
    assert_eq!((detail.checks, detail.context_tokens), (vec![], None));
}

#[test]
fn tasks_are_replayed_unless_their_folder_survives() {
    let create = |log: Log, id: &str| {
        log.call(id, "TaskCreate", json!({"subject": format!("Step {id}")}))
            .result(id, json!({"task": {"id": id}}))
    };
    let update = |log: Log, id: &str, status: &str| {
        log.call(status, "TaskUpdate", json!({"taskId": id, "status": status}))
            .result(status, Value::Null)
    };
    let log = ["10", "2", "3"].into_iter().fold(Log::asked(), create);
    let log = update(update(log, "2", "completed"), "3", "deleted").answer();
    let plan: Vec<_> = log.detail().plan.into_iter().map(|step| (step.step, step.status)).collect();
    assert_eq!(plan, [("Step 2".into(), StepStatus::Done), ("Step 10".into(), StepStatus::Todo)]);

    let task = json!({"id": "1", "subject": "On disk", "status": "in_progress"});
    let run = read(&log.saved().with("/home/.claude/tasks/one/1.json", task.to_string()));
    assert_eq!(run.summary.ending.state, State::Open);
    assert_eq!(run.summary.progress, Some(Progress { done: 0, total: Some(1) }));
    assert_eq!(run.detail.plan[0].step, "On disk");
}

#[test]
fn a_background_command_lasts_until_something_tells_of_its_end() {
    let log = Log::asked()
        .bash("c", "npm test")
        .result("c", json!({"backgroundTaskId": "b1", "backgroundOutputPath": "/tmp/b1"}));
    let running = log.detail();
    assert_eq!(running.background[0].command, "npm test");
    assert_eq!(running.verifier.unwrap().passed, None);

    let notified = log.clone().notify("b1", "failed", "").detail();
    assert_eq!((notified.background, notified.verifier.unwrap().passed), (vec![], Some(false)));
    let exited = log.saved().with("/tmp/b1", "ok\n[exited with code 0]\n");
    assert_eq!(read(&exited).detail.background, []);
    assert_eq!(log.call("k", "KillShell", json!({"shell_id": "b1"})).detail().background, []);
}

#[test]
fn the_checkout_is_that_of_the_sessions_own_folder() {
    let status = json!({"gitStatus": "Status:\n(clean)\n\nRecent commits:\n0a1b2c3 Start"});
    let checkout = Log::asked()
        .attach(json!({"type": "session_context", "context": status}))
        .bash("c", "git switch -c rates && git commit")
        .result("c", json!({"gitOperation": {"commit": {"sha": "4d5e6f7"}}}))
        .with(json!({"gitBranch": "rates"}))
        .answer()
        .with(json!({"gitBranch": "other", "cwd": "/work/library"}))
        .detail()
        .checkout;
    assert_eq!(checkout.branch.as_deref(), Some("rates"));
    assert_eq!(checkout.start_commit.as_deref(), Some("0a1b2c3"));
    assert_eq!(checkout.own_commits, ["4d5e6f7"]);
}

#[test]
fn what_resuming_costs_and_how_long_it_can_wait_are_known() {
    let source = MemorySource { modified: time(0), ..Log::asked().write("a").saved() };
    let detail = read(&source).detail;
    assert_eq!((detail.context_tokens, detail.expires_at), (Some(1000), Some(time(30 * 86_400))));
    let sooner = source.with("/home/.claude/settings.json", r#"{"cleanupPeriodDays": 2}"#);
    assert_eq!(read(&sooner).detail.expires_at, Some(time(2 * 86_400)));
}

#[test]
fn a_goal_is_a_request_but_clearing_it_is_none() {
    let goal = |words: &str| {
        json!(format!("<command-name>/goal</command-name>\n<command-args>{words}</command-args>"))
    };
    let set = Log::named("one").user(goal("All tests pass"));
    assert_eq!(ending(&set.saved()), interrupted(Cause::Killed));
    let run =
        read(&set.user("Stop hook feedback: go on".into()).answer().user(goal("clear")).saved());
    assert_eq!(run.summary.ending.state, State::Finished);
    assert_eq!(run.summary.objective.as_deref(), Some("/goal All tests pass"));
    assert_eq!(run.detail.last_request, run.summary.objective);
}

#[test]
fn a_lost_prompt_is_forgotten_once_a_later_request_is_done() {
    let queued = json!({"type": "queue-operation", "operation": "enqueue", "content": "And tax"});
    let moved_on = Log::asked().note(queued).prompt("Rather fix the build");
    assert_eq!(moved_on.detail().undelivered, ["And tax"]);
    assert_eq!(moved_on.answer().detail().undelivered, [""; 0]);
}

#[test]
fn a_background_command_is_found_by_its_text_alone() {
    let text = "Command running in background with ID: b1. Output is being written to: /t/b1.output. Wait.";
    let result = json!([{"type": "tool_result", "tool_use_id": "1", "content": text}]);
    let log = Log::asked().bash("1", "npm run dev").user(result);
    assert_eq!(log.detail().background[0].output, Some("/t/b1.output".into()));
    assert_eq!(log.notify("b1", "completed", "").detail().background, []);
}
