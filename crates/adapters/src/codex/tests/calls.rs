use unhalt_core::{Outcome, StepStatus};

use super::*;

fn turn() -> Log {
    Log::paginated().turn("Go")
}

fn open(log: &Log) -> Vec<(String, Outcome)> {
    detail(log).in_flight.into_iter().map(|call| (call.input, call.outcome)).collect()
}

fn unknown(input: &str) -> [(String, Outcome); 1] {
    [(input.into(), Outcome::Unknown)]
}

fn background(log: &Log) -> Vec<String> {
    detail(log).background.into_iter().map(|background| background.command).collect()
}

fn script_result(head: &str, rest: &str) -> Value {
    json!([{"text": format!("{head}\nWall time 0.1 seconds\nOutput:\n")}, {"text": rest}])
}

#[test]
fn a_cut_off_script_shows_only_what_is_left_of_it() {
    let source = r#"await tools.apply_patch("*** Begin Patch\n*** Add File: a.txt\n+new\n*** End Patch");
        await tools.exec_command({cmd: "npm test"});
        await tools.update_plan({plan: [{step: "Test", status: "completed"}]});
        await tools.exec_command({cmd: "npm publish"});"#;
    let begun = turn().script("c1", source);
    assert_eq!(open(&begun), unknown("apply_patch a.txt\nnpm test\nnpm publish"));
    assert_eq!(detail(&begun).plan, []);

    let publishing = begun.added("/app/a.txt").ran("npm test", "7", 0);
    assert_eq!(open(&publishing), unknown("npm publish"));
    let detail = detail(&publishing);
    assert_eq!(edited(&detail), ["/app/a.txt"]);
    assert_eq!(detail.plan[0].status, StepStatus::Done);
    assert_eq!(detail.verifier.unwrap().passed, Some(true));
}

#[test]
fn a_computed_command_shows_its_script() {
    let source = "for (const cmd of list) await tools.exec_command({cmd})";
    assert_eq!(open(&turn().script("c1", source).ran("ls", "7", 0)), unknown(source));
}

#[test]
fn an_interrupted_command_may_have_run_and_a_declined_one_has_not() {
    let called = turn().script("c1", "await tools.exec_command({cmd: 'deploy'})");
    let interrupt = |log: Log| log.output("c1", json!("aborted by user after 2.5s")).aborted();
    assert_eq!(open(&interrupt(called.clone()).ran("deploy", "7", -1)), unknown("deploy"));

    let declined = json!({"type": "CommandExecution", "command": ["sh", "-c", "deploy"], "status": "declined"});
    assert_eq!(
        open(&interrupt(called.item(declined.clone()))),
        [("deploy".into(), Outcome::NeverRan)]
    );

    let both = "await Promise.all([tools.exec_command({cmd: 'migrate'}), tools.exec_command({cmd: 'deploy'})])";
    assert_eq!(
        open(&interrupt(turn().script("c1", both).item(declined))),
        unknown("migrate\ndeploy")
    );
}

#[test]
fn only_codexs_own_words_make_a_refusal() {
    let refusal = r#"exec_command failed: CreateProcess { message: "Rejected(\"approval request failed\")" }"#;
    let refused = |output| {
        let log =
            turn().script("c1", "await tools.exec_command({cmd: 'deploy'})").output("c1", output);
        detail(&log.answered()).refused_calls
    };
    assert_eq!(refused(script_result("Script failed", &format!("Script error:\n{refusal}"))), 1);
    assert_eq!(refused(script_result("Script completed", refusal)), 0);
    assert_eq!(refused(script_result("Script failed", "Script error:\nTypeError")), 0);
}

#[test]
fn a_script_in_a_cell_is_open_until_a_wait_sees_it_end() {
    let waiting = turn()
        .script("c1", "await tools.exec_command({cmd: 'deploy'})")
        .output("c1", json!("Script running with cell ID 3\nOutput:\n"))
        .call("c2", "wait", json!({"cell_id": "3"}));
    assert_eq!(open(&waiting), unknown("deploy"));
    assert_eq!(open(&waiting.output("c2", script_result("Script completed", ""))), []);
}

#[test]
fn a_background_terminal_lasts_until_its_command_ends() {
    let called = turn().script("c1", "await tools.exec_command({cmd: 'npm test'})");
    let printed =
        called.clone().output("c1", script_result("Script completed", r#"{"session_id":41}"#));
    let listed = called
        .output("c1", script_result("Script completed", ""))
        .says("developer", "<command_sessions>running 41</command_sessions>");
    for log in [printed, listed] {
        assert_eq!((background(&log), open(&log)), (vec!["npm test".into()], vec![]));
        let polling = log.script("c2", "await tools.write_stdin({session_id: 41, chars: ''})");
        assert_eq!(open(&polling), unknown("npm test"));
        let ended = polling.ran("npm test", "41", 1);
        assert!(background(&ended).is_empty());
        assert_eq!(detail(&ended).verifier.unwrap().passed, Some(false));
    }
}

#[test]
fn legacy_outputs_tell_of_terminals_patches_and_commits() {
    let patch =
        "cd web && apply_patch <<'E'\n*** Begin Patch\n*** Add File: a.txt\n+new\n*** End Patch\nE";
    let success = json!({"output": "Success. Updated the following files:\nA a.txt\n", "metadata": {"exit_code": 0}});
    let log = Log::legacy()
        .turn("Go")
        .call("c1", "shell", json!({"command": ["bash", "-lc", patch]}))
        .output("c1", json!(success.to_string()))
        .call("c2", "apply_patch", json!({"input": "*** Begin Patch\n*** Delete File: b.txt"}))
        .output("c2", json!("apply_patch verification failed"))
        .call("c3", "exec_command", json!({"cmd": "git commit -am Add"}))
        .output("c3", json!("Process running with session ID 9\nOutput:\n"));
    assert_eq!(edited(&detail(&log)), ["/app/web/a.txt"]);
    assert_eq!(background(&log), ["git commit -am Add"]);

    let ended = log
        .call("c4", "write_stdin", json!({"session_id": 9}))
        .output("c4", json!("Process exited with code 0\nOutput:\n[main 1a2b3c4] Add\n"));
    assert!(background(&ended).is_empty());
    assert_eq!(detail(&ended).checkout.own_commits, ["1a2b3c4"]);
}

#[test]
fn a_later_turn_deals_with_a_call_only_once_the_model_has_moved() {
    let resumed = turn().call("c1", "exec_command", json!({"cmd": "deploy"})).turn("Go on");
    assert_eq!(open(&resumed.clone().fails(json!("usage_limit_exceeded"), "")), unknown("deploy"));
    assert_eq!(open(&resumed.says("assistant", "It was deployed.")), []);
}

#[test]
fn a_failed_poll_does_not_end_its_terminal() {
    let left = |answer: &str| {
        let log = Log::legacy().turn("Serve").call("1", "exec_command", json!({"cmd": "serve"}));
        let log = log.output("1", "Process running with session ID 7\nOutput:\n".into());
        let log = log.call("2", "write_stdin", json!({"session_id": 7})).output("2", answer.into());
        detail(&log).background.len()
    };
    assert_eq!(left("write_stdin failed: stdin is closed for this session"), 1);
    assert_eq!(left("write_stdin failed: Unknown process id 7"), 0);
}
