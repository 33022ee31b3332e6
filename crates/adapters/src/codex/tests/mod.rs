//! The adapter as the engine uses it, on rollouts written here.

mod bare;
mod calls;
mod endings;
mod families;
mod launches;

use std::path::PathBuf;

use serde_json::{Value, json};
use unhalt_core::memory::MemorySource;
use unhalt_core::{Adapter, Context, Detail, Environment, Scope, Summary, Timestamp, Want};

use super::Codex;

/// Each record is one second younger than the one before, counted from here.
const START: i64 = 1_798_900_000;

fn time(second: i64) -> Timestamp {
    Timestamp::from_second(START + second).unwrap()
}

/// A version 7 UUID made at that second.
fn id(second: i64) -> String {
    let digits = format!("{:012x}", time(second).as_millisecond());
    format!("{}-{}-7000-8000-000000000000", &digits[..8], &digits[8..])
}

#[derive(Clone)]
struct Log {
    path: PathBuf,
    text: String,
    second: i64,
    /// `None` in the generations before the paginated one.
    ordinal: Option<u64>,
}

impl Log {
    /// `meta` adds to the first line.
    fn new(second: i64, ordinal: Option<u64>, meta: Value) -> Self {
        let version = if ordinal.is_some() { "0.177.4" } else { "0.118.0" };
        let mut payload = json!({"id": id(second), "timestamp": time(second), "cwd": "/app", "cli_version": version});
        payload.as_object_mut().unwrap().extend(meta.as_object().cloned().unwrap_or_default());
        let name = format!(
            "/home/.codex/sessions/2027/01/02/rollout-2027-01-02T14-26-40-{}.jsonl",
            id(second)
        );
        Self { path: name.into(), text: String::new(), second, ordinal }
            .record("session_meta", payload)
    }

    fn paginated() -> Self {
        Self::new(0, Some(0), json!({"git": {"branch": "main"}}))
    }

    fn legacy() -> Self {
        Self::new(0, None, json!({}))
    }

    fn record(mut self, kind: &str, payload: Value) -> Self {
        let mut record = json!({"timestamp": time(self.second)});
        if let Some(ordinal) = &mut self.ordinal {
            record["ordinal"] = json!(ordinal);
            *ordinal += 1;
        }
        (record["type"], record["payload"]) = (kind.into(), payload);
        self.text += &format!("{record}\n");
        self.second += 1;
        self
    }

    fn event(self, payload: Value) -> Self {
        self.record("event_msg", payload)
    }

    fn item(self, item: Value) -> Self {
        self.event(json!({"type": "item_completed", "item": item}))
    }

    fn started(self) -> Self {
        self.event(json!({"type": "task_started"}))
    }

    fn prompt(self, text: &str) -> Self {
        match self.ordinal {
            Some(_) => self.item(json!({"type": "UserMessage", "content": [{"text": text}]})),
            None => self.event(json!({"type": "user_message", "message": text})),
        }
    }

    fn turn(self, prompt: &str) -> Self {
        self.started().prompt(prompt)
    }

    fn says(self, role: &str, text: &str) -> Self {
        self.record(
            "response_item",
            json!({"type": "message", "role": role, "content": [{"text": text}]}),
        )
    }

    /// The turn is taken to have begun just before.
    fn complete(self, answer: Option<&str>, error: Value) -> Self {
        let turn = id(self.second - 3);
        self.event(json!({"type": "task_complete", "turn_id": turn, "last_agent_message": answer, "error": error}))
    }

    fn answered(self) -> Self {
        self.says("assistant", "Done.").complete(Some("Done."), Value::Null)
    }

    fn silent(self) -> Self {
        self.complete(None, Value::Null)
    }

    fn fails(self, code: Value, message: &str) -> Self {
        self.complete(None, json!({"message": message, "codex_error_info": code}))
    }

    fn aborted(self) -> Self {
        self.event(json!({"type": "turn_aborted", "reason": "interrupted", "completed_at": 1}))
    }

    fn call(self, id: &str, tool: &str, arguments: Value) -> Self {
        let arguments = arguments.to_string();
        self.record(
            "response_item",
            json!({"type": "function_call", "name": tool, "arguments": arguments, "call_id": id}),
        )
    }

    fn script(self, id: &str, source: &str) -> Self {
        self.record(
            "response_item",
            json!({"type": "custom_tool_call", "name": "exec", "input": source, "call_id": id}),
        )
    }

    fn output(self, id: &str, output: Value) -> Self {
        self.record(
            "response_item",
            json!({"type": "function_call_output", "call_id": id, "output": output}),
        )
    }

    fn ran(self, command: &str, terminal: &str, exit_code: i64) -> Self {
        self.item(json!({
            "type": "CommandExecution", "id": "exec-1", "process_id": terminal,
            "command": ["bash", "-lc", command], "exit_code": exit_code,
        }))
    }

    fn added(self, path: &str) -> Self {
        let changes = json!({path: {"type": "add", "content": "new\n"}});
        self.item(json!({"type": "FileChange", "id": "exec-2", "status": "completed", "changes": changes}))
    }
}

struct Home {
    source: MemorySource,
    env: Environment,
}

impl Home {
    fn of(logs: &[&Log]) -> Self {
        let files =
            logs.iter().map(|log| (log.path.clone(), log.text.clone().into_bytes())).collect();
        let env = Environment { home: "/home".into(), ..Environment::default() };
        Self { source: MemorySource { files, modified: time(0) }, env }
    }

    fn cx(&self) -> Context<'_> {
        Context { source: &self.source, env: &self.env, now: time(1_000) }
    }

    /// Oldest first.
    fn runs(&self, want: Want) -> Vec<Summary> {
        let locations = Codex.discover(&self.cx(), &Scope { want, ..Scope::default() }).unwrap();
        let mut runs =
            locations.iter().flat_map(|at| Codex.summarize(&self.cx(), at).unwrap()).collect();
        Codex.link(&self.cx(), &mut runs);
        runs
    }

    fn only_run(&self) -> (Summary, Detail) {
        let [run] = &self.runs(Want::All)[..] else { panic!("one run was expected") };
        (run.clone(), Codex.inspect(&self.cx(), run).unwrap())
    }
}

fn summary(log: &Log) -> Summary {
    Home::of(&[log]).only_run().0
}

fn detail(log: &Log) -> Detail {
    Home::of(&[log]).only_run().1
}

fn edited(detail: &Detail) -> Vec<&str> {
    detail.edits.iter().filter_map(|edit| edit.path.to_str()).collect()
}
