//! These use the old files, which share all logic but the queries with the database.

mod launches;
mod rules;

use proptest::prelude::*;
use serde_json::{Value, json};
use unhalt_core::memory::MemorySource;
use unhalt_core::{Cause, Code, Outcome, Run, State};

use super::OpenCode;
use crate::state_file::testing::{runs, seeded};

const DATA: &str = ".local/share/opencode";
const TASK: &str = "Add shipping rates";
/// 2027-01-15T08:00:00Z.
const START: i64 = 1_800_000_000_000;

/// Storage being written, at one message a second.
#[derive(Clone, Default)]
struct Storage {
    source: MemorySource,
    session: String,
    prompt: String,
    seconds: i64,
}

fn merged(mut record: Value, fields: Value) -> Value {
    record.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    record
}

impl Storage {
    fn asked() -> Self {
        Self::default().session("ses_1", json!({})).user(&[text(TASK)])
    }

    fn file(self, name: String, content: Value) -> Self {
        let source = self.source.with(format!("{DATA}/storage/{name}.json"), content.to_string());
        Self { source, ..self }
    }

    fn now(&self) -> i64 {
        START + self.seconds * 1000
    }

    fn session(self, id: &str, fields: Value) -> Self {
        let common = json!({
            "directory": "/shop", "title": "Rates", "version": "1.1.65", "time": {"created": self.now()},
        });
        Self { session: id.into(), ..self }
            .file(format!("session/project/{id}"), merged(common, fields))
    }

    fn next_id(&self) -> String {
        format!("msg_{}_{:02}", self.session, self.seconds)
    }

    fn message(self, message: Value, parts: &[Value]) -> Self {
        let (id, session) = (self.next_id(), self.session.clone());
        let next = Self { seconds: self.seconds + 1, ..self };
        parts.iter().enumerate().fold(
            next.file(format!("message/{session}/{id}"), message),
            |storage, (number, part)| storage.file(format!("part/{id}/prt_{number}"), part.clone()),
        )
    }

    fn user(self, parts: &[Value]) -> Self {
        let message = json!({"role": "user", "time": {"created": self.now()}});
        Self { prompt: self.next_id(), ..self }.message(message, parts)
    }

    fn ended(self, fields: Value, parts: &[Value]) -> Self {
        let time = json!({"created": self.now(), "completed": self.now()});
        let common =
            json!({"role": "assistant", "parentID": self.prompt, "agent": "build", "time": time});
        self.message(merged(common, fields), parts)
    }

    fn finish(self, reason: &str, parts: &[Value]) -> Self {
        self.ended(json!({"finish": reason}), parts)
    }

    fn killed(self, parts: &[Value]) -> Self {
        let time = json!({"time": {"created": self.now()}});
        self.ended(time, parts)
    }

    fn failed(self, name: &str, data: Value) -> Self {
        self.ended(json!({"error": {"name": name, "data": data}}), &[])
    }

    fn compacted(self) -> Self {
        let summary = json!({"summary": true, "finish": "stop"});
        self.user(&[json!({"type": "compaction"})]).ended(summary, &[text("So far")])
    }

    fn run(&self) -> Run {
        runs(&OpenCode, &self.source).remove(0)
    }
}

fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

fn tool(name: &str, status: &str, fields: Value) -> Value {
    json!({"type": "tool", "tool": name, "callID": name, "state": merged(json!({"status": status}), fields)})
}

fn shell(status: &str, fields: Value) -> Value {
    tool("bash", status, merged(json!({"input": {"command": "npm test"}}), fields))
}

fn write() -> Value {
    tool("write", "completed", json!({"input": {"filePath": "rates.txt", "content": "2"}}))
}

#[test]
fn each_ending_has_its_cause() {
    let asked = Storage::asked;
    let api = |status: u32, message: &str, body: &str| {
        asked().failed(
            "APIError",
            json!({"statusCode": status, "message": message, "responseBody": body}),
        )
    };
    let rejected = shell("error", json!({"error": "The user rejected permission to use this"}));
    let users_command = [merged(text("The user ran a tool"), json!({"synthetic": true}))];
    let table = [
        (asked(), Some(Cause::Killed)),
        (asked().killed(&[]), Some(Cause::Killed)),
        (asked().finish("tool-calls", &[write()]), Some(Cause::Killed)),
        (asked().finish("tool-calls", &[rejected]), Some(Cause::User)),
        (asked().finish("length", &[]), Some(Cause::Unknown)),
        (asked().failed("MessageAbortedError", json!({})), Some(Cause::User)),
        (asked().failed("ProviderAuthError", json!({})), Some(Cause::Auth)),
        (asked().failed("ContextOverflowError", json!({})), Some(Cause::ContextFull)),
        (asked().failed("ContextOverflowError", json!({})).compacted(), Some(Cause::Unknown)),
        (asked().failed("ContentFilterError", json!({"message": "quota"})), Some(Cause::Unknown)),
        (api(429, "Slow down", ""), Some(Cause::RateLimit)),
        (api(429, "Rate limit exceeded", "FreeUsageLimitError"), Some(Cause::UsageLimit)),
        (api(429, "Subscription quota exceeded", ""), Some(Cause::UsageLimit)),
        (api(401, "No", ""), Some(Cause::Auth)),
        (api(402, "No", ""), Some(Cause::Billing)),
        (api(503, "The quota server is down", ""), Some(Cause::ApiError)),
        (asked().finish("stop", &[text("usage limit")]), None),
        (asked().finish("stop", &[]).compacted(), None),
        (asked().finish("tool-calls", &[]).compacted(), Some(Cause::Killed)),
        (
            asked()
                .finish("stop", &[])
                .user(&users_command)
                .ended(json!({}), &[shell("completed", json!({}))]),
            None,
        ),
    ];
    for (row, (storage, cause)) in table.into_iter().enumerate() {
        let Run { summary, detail } = storage.run();
        let state = if cause.is_some() { State::Interrupted } else { State::Finished };
        assert_eq!((summary.ending.state, summary.ending.cause), (state, cause), "row {row}");
        assert_eq!(detail.last_request.as_deref(), Some(TASK), "row {row}");
    }
}

#[test]
fn a_reset_time_comes_from_the_headers_first() {
    for (headers, expected) in [
        (json!({"retry-after": "60"}), "08:01:01"),
        (json!({"retry-after": "60", "retry-after-ms": "2000"}), "08:00:03"),
        (json!({"retry-after": "Fri, 15 Jan 2027 12:00:00 GMT"}), "12:00:00"),
        (json!({"retry-after": "1e99"}), "08:45:01"),
    ] {
        let data = json!({"statusCode": 429, "message": "Retry in 45 minutes.", "responseHeaders": headers});
        let ending = Storage::asked().failed("APIError", data).run().summary.ending;
        assert_eq!(ending.resets_at.unwrap().to_string(), format!("2027-01-15T{expected}Z"));
    }
}

#[test]
fn the_log_explains_a_wait_only_by_its_last_word_on_that_request() {
    let error = r#" error.error="AI_APICallError: The usage limit has been reached""#;
    let line =
        |time, error| format!("timestamp=2027-01-15T{time}Z session.id=ses_1 small=false{error}\n");
    let cause = |log: String| {
        let mut storage = Storage::asked().killed(&[]);
        storage.source = storage.source.with(format!("{DATA}/log/opencode.log"), log);
        storage.run().summary.ending.cause.unwrap()
    };
    assert_eq!(cause(line("08:00:02", error)), Cause::UsageLimit);
    assert_eq!(cause(line("07:00:00", error)), Cause::Killed);
    assert_eq!(cause(line("08:00:02", error) + &line("10:00:02", "")), Cause::Killed);
}

#[test]
fn a_call_is_in_flight_until_the_model_has_answered_it() {
    let outcomes = |storage: Storage| -> Vec<Outcome> {
        storage.run().detail.in_flight.iter().map(|call| call.outcome).collect()
    };
    let cut_off = |call| Storage::asked().killed(&[call]);
    let aborted =
        json!({"output": "<shell_metadata>\nUser aborted the command\n</shell_metadata>\n"});
    assert_eq!(outcomes(cut_off(shell("pending", json!({})))), [Outcome::NeverRan]);
    assert_eq!(outcomes(cut_off(shell("completed", aborted))), [Outcome::Unknown]);
    assert_eq!(
        outcomes(cut_off(shell("error", json!({"error": "Tool execution aborted"})))),
        [Outcome::Unknown]
    );
    assert_eq!(outcomes(cut_off(shell("error", json!({"error": "No shell"})))), []);
    let resumed = cut_off(shell("running", json!({}))).user(&[text("Go on")]);
    assert_eq!(outcomes(resumed.clone().failed("APIError", json!({}))), [Outcome::Unknown]);
    assert_eq!(outcomes(resumed.finish("stop", &[])), []);
}

#[test]
fn a_patch_names_what_it_moved_deleted_and_added() {
    let files = json!([
        {"filePath": "/shop/a", "type": "move", "movePath": "/shop/b", "patch": "+++ b\n@@\n+x\n y\n+1\n+2\n z"},
        {"filePath": "/shop/c", "type": "delete"},
    ]);
    let patch = tool("apply_patch", "completed", json!({"metadata": {"files": files}}));
    let edits = Storage::asked().finish("stop", &[patch]).run().detail.edits;
    let told: Vec<_> = edits.iter().map(|edit| (edit.deleted, edit.fragment.as_deref())).collect();
    assert_eq!(told, [(true, None), (false, Some("1\n2")), (true, None)]);
}

#[test]
fn what_the_user_undid_is_not_the_runs_work() {
    let first_turn = Storage::asked().finish("stop", &[]);
    let revert = json!({"revert": {"messageID": first_turn.next_id()}});
    let storage = first_turn.user(&[text("More")]).killed(&[write()]).session("ses_1", revert);
    let Run { summary, detail } = storage.run();
    assert_eq!((summary.ending.state, detail.edits.len()), (State::Finished, 0));
}

#[test]
fn a_fork_supersedes_its_origin_once_it_goes_on() {
    let origin = Storage::asked().killed(&[]);
    let fork = origin.session("ses_2", json!({"title": "Rates (fork #1)"}));
    let fork = Storage { seconds: 0, ..fork }.user(&[text(TASK)]).killed(&[]);
    assert_eq!(runs(&OpenCode, &fork.source).len(), 1);
    let origin = fork.user(&[text("Go on")]).run().summary;
    assert_eq!(origin.ending.state, State::Superseded);
    assert_eq!(origin.superseded_by.as_deref(), Some("opencode:ses_2"));
}

#[test]
fn a_cut_off_background_subagent_interrupts_only_its_own_turn() {
    let task =
        tool("task", "completed", json!({"metadata": {"sessionId": "ses_2", "background": true}}));
    let parent = Storage::asked().finish("tool-calls", &[task]).finish("stop", &[]);
    let child = parent.session("ses_2", json!({"parentID": "ses_1"})).user(&[text("Check it")]);
    let storage = child.killed(&[write(), shell("running", json!({}))]);
    let Run { summary, detail } = storage.run();
    assert_eq!((summary.ending.cause, summary.children.unwrap().done), (Some(Cause::Killed), 0));
    assert!(detail.children[0].background);
    assert_eq!((detail.edits.len(), detail.in_flight[0].child.as_deref()), (1, Some("ses_2")));

    let later = Storage { session: "ses_1".into(), ..storage }.user(&[text("Go on")]);
    let Run { summary, detail } = later.finish("stop", &[]).run();
    assert_eq!((summary.ending.state, detail.in_flight.len()), (State::Finished, 0));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_cut_message_or_part_is_damage_and_costs_no_other(
        file in any::<prop::sample::Index>(),
        cut in any::<prop::sample::Index>(),
    ) {
        let mut storage = Storage::asked()
            .finish("tool-calls", &[text("Größe"), write()])
            .killed(&[shell("running", json!({}))]);
        let files = storage.source.files.iter_mut();
        let mut records: Vec<_> = files.filter(|(path, _)| !path.ends_with("ses_1.json")).collect();
        let (_, bytes) = records.swap_remove(file.index(records.len()));
        let lost = String::from_utf8(bytes.clone()).unwrap();
        bytes.truncate(cut.index(bytes.len()));

        let Run { summary, detail } = storage.run();
        prop_assert_eq!(summary.ending.cause, Some(Cause::Killed));
        prop_assert_eq!(detail.checks[0].code, Code::Damaged);
        prop_assert_eq!(detail.edits.is_empty(), lost.contains("rates.txt"));
        prop_assert_eq!(detail.in_flight.is_empty(), lost.contains("npm test"));
    }
}

#[test]
fn a_limit_that_stops_a_sub_agent_after_its_parents_end_stops_the_run() {
    let limited = |storage: Storage| {
        let child = storage.session("ses_2", json!({"parentID": "ses_1"})).user(&[text("Survey")]);
        child.failed("APIError", json!({"statusCode": 429, "message": "Usage limit reached"}))
    };
    let after = limited(Storage::asked().finish("stop", &[]));
    assert_eq!(after.run().summary.ending.cause, Some(Cause::UsageLimit));
    let before = Storage { session: "ses_1".into(), ..limited(Storage::asked()) };
    assert_eq!(before.finish("stop", &[]).run().summary.ending.state, State::Finished);
}
