//! Sessions are written record by record, then read as the engine reads them.

mod agents;
mod detail;
mod endings;
mod launching;
mod listing;
mod workflows;

use serde_json::{Value, json};
use unhalt_core::memory::MemorySource;
use unhalt_core::{
    Adapter, Cause, Context, Detail, Environment, Run, Scope, State, Summary, Timestamp,
};

use super::ClaudeCode;

const DIR: &str = "/work/shop";
const FOLDER: &str = "/home/.claude/projects/-work-shop";
const START: i64 = 1_800_000_000;

fn time(second: i64) -> Timestamp {
    Timestamp::from_second(START + second).unwrap()
}

/// A transcript being written, at one record a second.
#[derive(Clone)]
struct Log {
    name: String,
    records: Vec<Value>,
    parent: Value,
    clock: i64,
}

impl Log {
    fn named(name: &str) -> Self {
        Self { name: name.into(), records: Vec::new(), parent: Value::Null, clock: 0 }
    }

    /// The session `one`, which has just been asked for something.
    fn asked() -> Self {
        Self::named("one").prompt("Add shipping rates")
    }

    fn at(self, clock: i64) -> Self {
        Self { clock, ..self }
    }

    /// A record outside the tree.
    fn note(mut self, record: Value) -> Self {
        self.records.push(record);
        self
    }

    fn record(mut self, fields: Value) -> Self {
        self.clock += 1;
        let uuid = json!(format!("{}-{}", self.name, self.records.len()));
        let common = json!({
            "parentUuid": std::mem::replace(&mut self.parent, uuid.clone()), "uuid": uuid,
            "timestamp": time(self.clock), "cwd": DIR, "gitBranch": "main", "version": "2.1.300",
        });
        self.note(common).with(fields)
    }

    /// Adds fields to the last record.
    fn with(mut self, fields: Value) -> Self {
        let Value::Object(fields) = fields else { panic!("fields are an object") };
        self.records.last_mut().unwrap().as_object_mut().unwrap().extend(fields);
        self
    }

    fn user(self, content: Value) -> Self {
        self.record(json!({"type": "user", "message": {"content": content}}))
    }

    fn prompt(self, text: &str) -> Self {
        self.user(text.into()).with(json!({"origin": {"kind": "human"}}))
    }

    fn escape(self) -> Self {
        self.user(json!([{"type": "text", "text": "[Request interrupted by user]"}]))
    }

    fn attach(self, attachment: Value) -> Self {
        self.record(json!({"type": "attachment", "attachment": attachment}))
    }

    fn assistant(self, block: Value, stop_reason: Value) -> Self {
        let message = json!({
            "id": format!("msg_{}", self.records.len()), "model": "sonnet", "content": [block],
            "stop_reason": stop_reason,
            "usage": {"input_tokens": 5, "cache_read_input_tokens": 900, "output_tokens": 95},
        });
        self.record(json!({"type": "assistant", "message": message}))
    }

    fn answer(self) -> Self {
        self.assistant(json!({"type": "text", "text": "Done."}), "end_turn".into())
    }

    fn synthetic(self, text: &str) -> Self {
        let message = json!({"model": "<synthetic>", "content": [{"type": "text", "text": text}]});
        self.record(json!({"type": "assistant", "message": message}))
    }

    fn error(self, kind: &str, text: &str) -> Self {
        self.synthetic(text).with(json!({"isApiErrorMessage": true, "error": kind}))
    }

    fn call(self, id: &str, tool: &str, input: Value) -> Self {
        let block = json!({"type": "tool_use", "id": id, "name": tool, "input": input});
        self.assistant(block, "tool_use".into())
    }

    fn bash(self, id: &str, command: &str) -> Self {
        self.call(id, "Bash", json!({"command": command}))
    }

    fn result(self, id: &str, report: Value) -> Self {
        self.user(json!([{"type": "tool_result", "tool_use_id": id, "content": "ok"}]))
            .with(json!({"toolUseResult": report}))
    }

    fn failure(self, id: &str, text: &str) -> Self {
        self.user(
            json!([{"type": "tool_result", "tool_use_id": id, "content": text, "is_error": true}]),
        )
    }

    fn write(self, file: &str) -> Self {
        let input = json!({"file_path": format!("{DIR}/{file}"), "content": "text\n"});
        self.call(file, "Write", input).result(file, Value::Null)
    }

    fn notify(self, id: &str, status: &str, summary: &str) -> Self {
        let text = format!(
            "<task-notification>\n<task-id>{id}</task-id>\n<status>{status}</status>\n\
             <summary>{summary}</summary>\n</task-notification>"
        );
        self.user(text.into()).with(json!({"origin": {"kind": "task-notification"}}))
    }

    fn text(&self) -> String {
        self.records.iter().map(|record| format!("{record}\n")).collect()
    }

    fn path(&self) -> String {
        format!("{FOLDER}/{}.jsonl", self.name)
    }

    /// A machine with only this transcript.
    fn saved(&self) -> MemorySource {
        MemorySource::default().with(self.path(), self.text())
    }

    fn detail(&self) -> Detail {
        read(&self.saved()).detail
    }
}

fn with_context<T>(source: &MemorySource, work: impl FnOnce(&Context) -> T) -> T {
    let env = Environment { home: "/home".into(), ..Environment::default() };
    work(&Context { source, env: &env, now: time(0) })
}

fn list(source: &MemorySource, scope: &Scope) -> Vec<Summary> {
    with_context(source, |cx| {
        let locations = ClaudeCode.discover(cx, scope).unwrap();
        let found = locations.iter().flat_map(|at| ClaudeCode.summarize(cx, at).unwrap());
        let mut runs = found.collect();
        ClaudeCode.link(cx, &mut runs);
        runs
    })
}

/// The machine's one run.
fn read(source: &MemorySource) -> Run {
    let [summary] = list(source, &Scope::default()).try_into().unwrap();
    let detail = with_context(source, |cx| ClaudeCode.inspect(cx, &summary).unwrap());
    Run { summary, detail }
}

const FINISHED: (State, Option<Cause>) = (State::Finished, None);

fn interrupted(cause: Cause) -> (State, Option<Cause>) {
    (State::Interrupted, Some(cause))
}

fn ending(source: &MemorySource) -> (State, Option<Cause>) {
    let ending = read(source).summary.ending;
    (ending.state, ending.cause)
}

fn edited(detail: &Detail) -> Vec<&str> {
    let relative = detail.edits.iter().map(|edit| edit.path.strip_prefix(DIR).unwrap());
    relative.map(|path| path.to_str().unwrap()).collect()
}

fn in_flight(detail: &Detail) -> Vec<(&str, &str)> {
    detail.in_flight.iter().map(|call| (call.input.as_str(), call.outcome.word())).collect()
}
