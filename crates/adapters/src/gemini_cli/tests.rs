use std::path::PathBuf;

use proptest::prelude::*;
use serde_json::{Value, json};
use unhalt_core::memory::MemorySource;
use unhalt_core::{
    Access, Adapter, Cause, Delivery, Launch, Outcome, Permissions, Request, Result, Run, Scope,
    State, Summary, Via, Want,
};

use super::GeminiCli;
use crate::state_file::testing::{runs, seeded, with_context};

const ID: &str = "0a1b2c3d-1111-4222-8333-444455556666";
const FILE: &str = ".gemini/tmp/shop/chats/session-2027-02-28T09-00-0a1b2c3d.jsonl";
const TIME: &str = "2027-02-28T09:00:00Z";
const TASK: &str = "Add shipping rates";

fn message(id: &str, author: &str, content: impl Into<Value>) -> Value {
    json!({"id": id, "timestamp": TIME, "type": author, "content": content.into()})
}

fn reply(id: &str, text: &str, calls: &[Value]) -> Value {
    json!({"id": id, "type": "gemini", "content": text, "model": "gemini-3", "toolCalls": calls})
}

fn call(name: &str, args: Value, status: &str, output: &str) -> Value {
    let result = json!([{"functionResponse": {"response": {"output": output}}}]);
    json!({"id": name, "name": name, "args": args, "status": status, "result": result, "timestamp": TIME})
}

fn shell(status: &str, output: &str) -> Value {
    reply("shell", "", &[call("run_shell_command", json!({"command": "npm test"}), status, output)])
}

fn write(status: &str) -> Value {
    let args = json!({"file_path": "./rates.txt", "content": "2"});
    reply("write", "", &[call("write_file", args, status, "")])
}

fn results(id: &str) -> Value {
    message(id, "user", json!([{"functionResponse": {"id": "write_file"}}]))
}

fn lines(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

/// The file of a session that was given [`TASK`].
fn asked(records: &[Value]) -> String {
    lines(&[json!({"sessionId": ID}), message("ask", "user", json!([{"text": TASK}]))])
        + &lines(records)
}

fn machine(file: impl Into<Vec<u8>>) -> MemorySource {
    MemorySource::default().with(".gemini/tmp/shop/.project_root", "/shop").with(FILE, file)
}

fn only_run(source: &MemorySource) -> Run {
    let [run] = runs(&GeminiCli, source).try_into().expect("one run");
    run
}

fn run(records: &[Value]) -> Run {
    only_run(&machine(asked(records)))
}

#[test]
fn only_a_reply_sets_the_todo_list() {
    let todos = json!({"todos": [{"description": "Add rates", "status": "pending"}]});
    let mut record = reply("r", "", &[call("write_todos", todos, "success", "")]);
    assert!(run(std::slice::from_ref(&record)).summary.progress.is_some());
    record["type"] = "of a later release".into();
    let Run { summary, detail } = run(&[record]);
    assert_eq!((summary.progress, detail.plan), (None, Vec::new()));
}

#[test]
fn each_ending_has_its_cause() {
    let error = |text: &str| message("e", "error", format!("[API Error: {text}]"));
    let (cancelled, done) = (message("i", "info", "Request cancelled."), reply("r", "Done.", &[]));
    let rewind = json!({"$rewindTo": "ask"});
    let table = [
        (vec![], Some(Cause::Killed)),
        (vec![rewind.clone()], Some(Cause::Unknown)),
        (vec![cancelled, rewind.clone()], Some(Cause::User)),
        (vec![error("You have exhausted your daily quota")], Some(Cause::UsageLimit)),
        (vec![error("Over your quota; check your plan and billing")], Some(Cause::UsageLimit)),
        (vec![error(r#"{"code":400,"message":"API key not valid"}"#)], Some(Cause::Auth)),
        (vec![error(r#"{"code": 503, "message": "No quota server"}"#)], Some(Cause::ApiError)),
        (vec![shell("scheduled", "")], Some(Cause::Killed)),
        (
            vec![shell("cancelled", "Reason: Operation cancelled by user"), results("t")],
            Some(Cause::User),
        ),
        (vec![shell("success", "[API Error: quota]"), results("t")], Some(Cause::Killed)),
        (vec![reply("r", "", &[])], Some(Cause::Killed)),
        (vec![write("success"), results("t"), message("s", "gemini", "")], None),
        (
            vec![write("success"), results("write_response"), message("s", "gemini", "")],
            Some(Cause::Killed),
        ),
        (
            vec![message("m", "gemini", "[The previous response was interrupted]")],
            Some(Cause::Killed),
        ),
        (vec![done.clone(), rewind], None),
        (vec![done.clone(), message("e", "error", "Unknown command: /x")], None),
        (vec![done.clone(), message("u", "user", "I ran the following shell command: ls")], None),
        (
            vec![done.clone(), message("c", "user", "<scratchpad>x</scratchpad><state_snapshot>")],
            None,
        ),
        (
            vec![done.clone(), message("u", "user", "What is a <state_snapshot> for?")],
            Some(Cause::Killed),
        ),
        (vec![done, json!({"$set": {"messages": [message("copy", "user", TASK)]}})], None),
    ];
    for (records, cause) in table {
        let ending = run(&records).summary.ending;
        let state = if cause.is_some() { State::Interrupted } else { State::Finished };
        assert_eq!((ending.state, ending.cause), (state, cause), "{}", lines(&records));
    }
}

#[test]
fn a_rewind_undoes_no_edit_but_can_leave_nothing_to_resume() {
    let denied = shell("cancelled", "[Operation Cancelled] Reason: User denied execution.");
    let detail =
        run(&[write("success"), denied.clone(), denied, json!({"$rewindTo": "ask"})]).detail;
    assert_eq!(detail.edits[0].path.to_str(), Some("/shop/rates.txt"));
    assert_eq!(detail.edits[0].whole.as_deref(), Some("2"));
    assert_eq!((detail.in_flight[0].outcome, detail.refused_calls), (Outcome::NeverRan, 1));
    assert!(detail.cannot_continue.is_some());
    assert!(
        run(&[write("success"), json!({"$rewindTo": "write"})]).detail.cannot_continue.is_none()
    );
}

#[test]
fn injected_text_is_no_part_of_a_prompt() {
    let parts = json!([{"text": "<hook_context>a</hook_context>\n\nAsk @helper"}, {"text": "<system_note>b"}]);
    let first = json!({"$set": {"messages": [message("c", "user", "<session_context>"), message("p", "user", parts)]}});
    let Run { summary, detail } = only_run(&machine(lines(&[json!({"sessionId": ID}), first])));
    assert_eq!(summary.objective.as_deref(), Some("Ask @helper"));
    assert_eq!(detail.last_request, summary.objective);
}

#[test]
fn a_session_that_began_with_an_attached_brief_has_that_briefs_objective() {
    let texts = [
        crate::session::brief::pointer("@/briefs/1.md"),
        "\n--- Content from referenced files ---".into(),
        format!("{}\nobjective: {TASK}", unhalt_core::launch::BRIEF_TITLE),
    ];
    let first = message("p", "user", json!(texts.map(|text| json!({"text": text}))));
    let file = lines(&[json!({"sessionId": ID}), first, message("q", "user", "/quit")]);
    let Run { summary, detail } = only_run(&machine(file));
    assert_eq!(summary.objective.as_deref(), Some(TASK));
    assert_eq!(detail.last_request, summary.objective);
}

#[test]
fn a_command_is_judged_by_its_output() {
    let passed = |output| run(&[shell("success", output)]).detail.verifier.unwrap().passed;
    assert_eq!(passed("Output: ok\nProcess Group PGID: 7"), Some(true));
    assert_eq!(
        passed("<untrusted_context>\nOutput: no\nExit Code: 1\n</untrusted_context>"),
        Some(false)
    );
    let moved = "Command moved to background (PID: 43). Output hidden.";
    assert_eq!(passed(moved), None);
    let background = run(&[shell("success", moved)]).detail.background;
    assert_eq!(background[0].process.as_ref().unwrap().pid, 43);
}

#[test]
fn tracked_tasks_leave_a_run_open() {
    let task = |name| format!(".gemini/tmp/shop/{ID}/tracker/{name}.json");
    let source = machine(asked(&[reply("r", "Later.", &[])]))
        .with(task("a"), r#"{"title": "Parcels", "status": "blocked"}"#)
        .with(task("b"), r#"{"title": "Letters", "status": "closed"}"#);
    let Run { summary, detail } = only_run(&source);
    assert_eq!((summary.ending.state, summary.progress.unwrap().done), (State::Open, 1));
    assert_eq!(detail.plan[1].step, "Parcels");
}

#[test]
fn a_subagent_is_linked_by_its_prompt_until_its_call_ends() {
    let child =
        lines(&[message("p", "user", "Check it"), write("success"), shell("scheduled", "")]);
    let with_call = |status, output| {
        let invoke = call(
            "invoke_agent",
            json!({"agent_name": "generalist", "prompt": "Check it"}),
            status,
            output,
        );
        let source = machine(asked(&[reply("r", "", &[invoke])]));
        only_run(&source.with(format!(".gemini/tmp/shop/chats/{ID}/kid.jsonl"), &*child))
    };
    let Run { summary, detail } = with_call("scheduled", "");
    assert_eq!((summary.children.unwrap().done, summary.offspring.len()), (0, 1));
    assert_eq!((detail.children.len(), detail.edits.len()), (1, 1));
    assert_eq!(detail.children[0].kind.as_deref(), Some("generalist"));
    assert_eq!(detail.in_flight[1].child.as_deref(), Some("kid"));

    let detail =
        with_call("success", "Finished.\nTermination Reason: TIMEOUT\nResult:\nHalf").detail;
    assert_eq!((detail.children[0].cause, detail.in_flight.len()), (Some(Cause::Budget), 0));
}

#[test]
fn an_old_document_is_found_by_its_hash_until_it_is_converted() {
    // The SHA-256 of `/shop`.
    let store = "26315ce1e9356d671a112ad44afb5efc7678f0a2e1333a26fbe5a8e8fe6e5483";
    let file = format!(".gemini/tmp/{store}/chats/session-old-0a1b2c3d.json");
    let document =
        json!({"sessionId": ID, "messages": [message("p", "user", TASK), write("success")]});
    let source =
        MemorySource::default().with(&file, format!("\u{feff}{document:#}").replace('\n', "\r\n"));
    let Run { summary, detail } = only_run(&source);
    assert_eq!((summary.dir.to_str(), detail.edits.len()), (Some("/shop"), 1));

    let converted = source.with(file + "l", asked(&[reply("r", "Done.", &[])]));
    assert_eq!(only_run(&converted).summary.ending.state, State::Finished);
}

#[test]
fn expiry_follows_the_settings_and_a_stray_twin() {
    let expiry =
        |source: MemorySource| only_run(&source).detail.expires_at.map(|at| at.to_string());
    let with = |retention: &str| {
        let settings = format!("// mine\n{{\"general\": {{\"sessionRetention\": {retention}}}}}");
        machine(asked(&[])).with(".gemini/settings.json", settings)
    };
    assert_eq!(expiry(with("{}")).unwrap(), "2027-03-30T09:00:00Z");
    assert_eq!(expiry(with(r#"{"maxAge": "1w"}"#)).unwrap(), "2027-03-07T09:00:00Z");
    assert_eq!(expiry(with(r#"{"enabled": false}"#)), None);
    let stray =
        with("{}").with(FILE.replace("-0a1b", "-1-0a1b"), lines(&[message("p", "user", "Go on")]));
    assert_eq!(expiry(stray).unwrap(), "2027-03-01T10:00:00Z");
}

#[test]
fn an_error_report_counts_only_for_the_request_that_it_holds() {
    let cause = |minute: &str, call: &str| {
        let name = format!(
            "/tmp/gemini-client-error-Turn.run-sendMessageStream-2027-02-28T{minute}-00-250Z.json"
        );
        let context = json!([{"parts": [{"functionResponse": {"id": call}}]}]);
        let report = json!({"error": {"message": "You have exhausted your daily quota"}, "context": context});
        let source =
            machine(asked(&[write("success"), results("t")])).with(name, report.to_string());
        only_run(&source).summary.ending.cause.unwrap()
    };
    assert_eq!(cause("09-05", "write_file"), Cause::UsageLimit);
    assert_eq!([cause("09-05", "another"), cause("08-55", "write_file")], [Cause::Killed; 2]);
}

#[test]
fn a_prompt_with_a_secret_finds_its_error_report_and_keeps_the_secret_out_of_the_cache() {
    let secret = format!("ghp_{}", "a1B2".repeat(9));
    let prompt = json!([{"text": format!("Deploy with {secret}. {}", "Then test. ".repeat(30))}]);
    let report = json!({"error": {"message": "You have exhausted your daily quota"}, "context": [{"parts": prompt}]});
    let name = "/tmp/gemini-client-error-Turn.run-sendMessageStream-2027-02-28T09-05-00-250Z.json";
    let source = machine(asked(&[message("again", "user", prompt)])).with(name, report.to_string());
    let summary = only_run(&source).summary;
    assert_eq!(summary.ending.cause, Some(Cause::UsageLimit));
    assert!(!summary.private.to_string().contains(&secret[..12]));
}

#[test]
fn any_part_of_an_id_finds_its_file() {
    let found = |id: &str| {
        let scope = Scope { want: Want::Id(id.into()), ..Scope::default() };
        with_context(&machine(asked(&[])), |cx| GeminiCli.discover(cx, &scope).unwrap().len())
    };
    assert_eq!([found(ID), found("0a1b"), found("8333-4444"), found("ffff")], [1, 1, 1, 0]);
}

fn resume(headless: bool, access: Access, extra_args: &[&str]) -> Result<Launch> {
    let request = Request {
        headless,
        permissions: Some(Permissions { access, native: None }),
        brief_file: "/my briefs/1.md".into(),
        extra_args: extra_args.iter().map(|word| word.to_string()).collect(),
        ..Request::default()
    };
    let run = run(&[write("success")]);
    match with_context(&MemorySource::default(), |cx| GeminiCli.resume(cx, &run, &request))?.via {
        Via::Command(launch) => Ok(launch),
        other => panic!("{other:?} is no command"),
    }
}

#[test]
fn an_interactive_resume_never_carries_a_prompt() {
    let launch = resume(false, Access::ReadOnly, &[]).unwrap();
    assert_eq!(
        launch.argv,
        ["gemini", "--resume", ID, "--approval-mode", "plan", "--model", "gemini-3"]
    );
    assert!(matches!(launch.brief, Delivery::Typed(_)));
    for words in [&["-i", "Go"][..], &["Go"], &["--debug", "Go"], &["--model=x", "Go"]] {
        assert!(resume(false, Access::Ask, words).is_err(), "{words:?}");
    }
    assert!(!resume(false, Access::Ask, &["-m", "x"]).unwrap().argv.contains(&"--model".into()));
}

#[test]
fn a_headless_resume_is_kept_out_of_plan_mode_and_keeps_the_users_policies() {
    let launch = resume(true, Access::ReadOnly, &[]).unwrap();
    let options = "--approval-mode default --policy .gemini/policies --policy /my briefs/1.toml";
    assert!(launch.argv.join(" ").contains(options), "{:?}", launch.argv);
    assert_eq!((launch.brief, launch.files.len()), (Delivery::Stdin, 1));
}

#[test]
fn a_policy_that_cannot_be_passed_on_stops_a_headless_launch() {
    let start = |file: &str, path: &str, words: &[&str]| {
        let source = MemorySource::default().with(file, json!({"policyPaths": [path]}).to_string());
        let request = Request {
            dir: "/shop".into(),
            headless: true,
            permissions: Some(Permissions { access: Access::Edit, native: None }),
            extra_args: words.iter().map(|word| word.to_string()).collect(),
            ..Request::default()
        };
        with_context(&source, |cx| GeminiCli.start(cx, &request)).map(|launch| launch.unwrap().argv)
    };
    let (user, project) = (".gemini/settings.json", "/shop/.gemini/settings.json");
    for file in [user, "/etc/gemini-cli/settings.json"] {
        assert!(start(file, "/rules", &[]).unwrap().contains(&"/rules".into()));
    }
    assert_eq!(start(user, "$HOME/rules", &[]).unwrap_err().path, user);
    assert_eq!(start(project, "/rules", &[]).unwrap_err().path, project);
    assert!(!start(project, "/rules", &["--policy", "own"]).unwrap().contains(&"/rules".into()));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_cut_file_reads_like_its_whole_lines(cut in any::<prop::sample::Index>()) {
        let file = asked(&[
            write("scheduled"),
            write("success"),
            results("t"),
            shell("scheduled", ""),
            shell("success", "Output: größe"),
            reply("r", "Done.", &[]),
        ]);
        let cut = cut.index(file.len() + 1);
        let ends = file.match_indices('\n').map(|(end, _)| end);
        let whole = ends.take_while(|end| *end <= cut).last().unwrap_or(0);
        let read = |end: usize| runs(&GeminiCli, &machine(&file.as_bytes()[..end]));
        prop_assert_eq!(read(cut), read(whole));
        let finished = read(cut).iter().any(|run| run.summary.ending.state == State::Finished);
        prop_assert_eq!(finished, whole == file.len() - 1);
    }
}

#[test]
fn its_own_commit_is_known_and_its_plan_file_is_no_edit() {
    let commit = json!({"command": "git commit -m Rates"});
    let commit = call("run_shell_command", commit, "success", "Output: [main 1a2b3c4] Rates");
    let plan = json!({"file_path": "/home/tmp/shop/id/plans/rates.md", "content": "1"});
    let file = asked(&[reply("r", "", &[commit, call("write_file", plan, "success", "")])]);
    let path = PathBuf::from("/home/tmp/shop/chats/session.jsonl");
    let source = MemorySource::default().with(&path, file);
    let summary = Summary { path, native_id: ID.into(), ..Summary::default() };
    let detail = with_context(&source, |cx| GeminiCli.inspect(cx, &summary)).unwrap();
    assert_eq!((detail.checkout.own_commits, detail.edits), (vec!["1a2b3c4".into()], vec![]));
}
