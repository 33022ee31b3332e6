//! One agent's records, in order, turned into what it did.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;
use serde_json::Value;
use unhalt_core::jsonl::{Field, parse_document};
use unhalt_core::text::keep;
use unhalt_core::{Background, Cause, Child, Timestamp};

use super::edits::file_edit;
use super::notice::{Notice, Status};
use super::record::{Block, Content, Record};
use super::speaker::Input;
use super::stop::{Stop, refuses_conversation};
use super::tasks::TaskList;
use super::tools::{self, Arguments, Fate, Report, Tool};
use crate::session::checkout;
use crate::session::ledger::Ledger;

/// A call that started a sub-agent.
pub struct Spawn {
    pub call_id: String,
    /// What the call and its result say of it. The id is empty until a result names one.
    pub child: Child,
    /// The result of a call that waited for it.
    pub outcome: Option<Notice>,
}

pub struct Shell {
    pub id: String,
    call_id: String,
    pub background: Background,
}

pub struct OfferedPlan {
    pub text: String,
    pub approved: bool,
}

/// A call whose result will need its arguments.
struct Awaited {
    tool: Tool,
    input: String,
}

#[derive(Default)]
pub struct Conversation {
    pub ledger: Ledger,
    pub tasks: TaskList,
    pub spawns: Vec<Spawn>,
    /// Background commands of whose end nothing was heard.
    pub shells: Vec<Shell>,
    /// The last word on each background command and sub-agent.
    pub notices: BTreeMap<String, Notice>,
    pub plan: Option<OfferedPlan>,
    pub first_prompt: Option<String>,
    pub stop: Option<Stop>,
    /// The last error objects to the conversation itself.
    pub refused: bool,
    /// The model has had its say on everything before this.
    pub dealt_with: Option<Timestamp>,
    turn_started: Option<Timestamp>,
    /// Why the work stopped, if nothing more were to follow.
    cause: Option<Cause>,
    awaited: HashMap<String, Awaited>,
}

impl Conversation {
    pub fn take(&mut self, record: &Record) {
        if let Some(stop) = Stop::of(record) {
            self.stop = Some(stop);
            // Prompts and notifications can pile up behind a stop, and say nothing about it.
            if stop != Stop::Cut || record.is("assistant") {
                self.cause = stop.cause(record);
            }
            self.refused = stop == Stop::Error && refuses_conversation(record);
        }
        match record.kind.word() {
            "user" => self.input(record, Input::of(record)),
            "assistant" if record.is_from_model() => self.reply(record),
            "attachment" if record.attachment.command_mode.word() == "prompt" => {
                let prompt = Content::of(record.attachment.prompt);
                if let Input::Prompt(text) = Input::from_content(&prompt, record.attachment.origin)
                {
                    self.ledger.request(&text);
                }
            }
            "system" if record.subtype.word() == "compact_boundary" => {
                self.ledger.detail.context_tokens =
                    record.compact_metadata.value()["postTokens"].as_u64();
            }
            "declined-call" => {
                self.ledger.refused(record.call.value()["id"].as_str().unwrap_or_default());
            }
            _ => {}
        }
        Notice::ends(record).into_iter().for_each(|notice| self.hear(notice));
    }

    fn input(&mut self, record: &Record, input: Input) {
        match input {
            Input::Prompt(text) => {
                self.ledger.prompt(&text);
                self.first_prompt = self.first_prompt.take().or_else(|| keep(&text));
            }
            Input::Wake => self.ledger.new_turn(),
            Input::Results => {
                return record.blocks("tool_result").for_each(|block| self.result(record, block));
            }
            Input::Interruption | Input::Aside => return,
        }
        self.ledger.detail.earlier_stop = self.cause;
        self.ledger.detail.turn_began_at = record.timestamp.time();
        self.turn_started = record.timestamp.time();
    }

    fn reply(&mut self, record: &Record) {
        let message = &record.message;
        let detail = &mut self.ledger.detail;
        detail.model = keep(message.model.word()).or(detail.model.take());
        detail.context_tokens = context_tokens(message.usage).or(detail.context_tokens);
        self.dealt_with = self.turn_started;
        message.content.texts().for_each(|text| self.ledger.reply(&text));
        record.blocks("tool_use").for_each(|call| self.call(call));
        if self.stop == Some(Stop::Answered) && message.stop_reason.exists() {
            self.ledger.settle();
            self.turn_started = record.timestamp.time();
            self.dealt_with = self.turn_started;
        }
    }

    fn call(&mut self, call: &Block) {
        let (id, name) = (call.id.word(), call.name.word());
        let tool = Tool::named(name);
        self.ledger.call(id, name, &tools::describe(tool, call.input), tool.effect());
        let arguments = || Arguments::of(call.input);
        let kept = |field: Field| keep(&field.text()?);
        match tool {
            Tool::Harmless | Tool::Stop | Tool::Unknown => return,
            Tool::WriteTodos => return self.tasks.replace(&call.input.value()),
            Tool::OfferPlan => {
                self.plan =
                    kept(arguments().plan).map(|text| OfferedPlan { text, approved: false });
            }
            Tool::Agent => {
                let arguments = arguments();
                let child = Child {
                    task: kept(arguments.prompt),
                    title: kept(arguments.description),
                    kind: kept(arguments.subagent_type),
                    model: kept(arguments.model),
                    ..Child::default()
                };
                self.spawns.push(Spawn { call_id: id.into(), child, outcome: None });
            }
            _ => {}
        }
        self.awaited.insert(id.into(), Awaited { tool, input: call.input.json().into() });
    }

    fn result(&mut self, record: &Record, result: &Block) {
        let id = result.tool_use_id.word();
        let awaited = self.awaited.remove(id);
        let output = || Content::of(result.content).text();
        let fate = tools::fate(record, result);
        if awaited.as_ref().is_some_and(|call| call.tool == Tool::Agent) {
            self.agent_result(record, id, fate, &output());
        }
        match (fate, awaited) {
            (Fate::Unknown, _) => {}
            (Fate::NeverRan, _) => self.ledger.refused(id),
            (Fate::Denied, _) => {
                self.ledger.refused(id);
                self.ledger.close(id);
            }
            (Fate::Succeeded, Some(call)) if call.tool == Tool::Shell => {
                self.shell_result(record, id, output);
            }
            (Fate::Succeeded, Some(call)) => {
                self.ledger.close(id);
                self.succeeded(record, &call);
            }
            _ => self.ledger.result(id, fate == Fate::Succeeded, output),
        }
    }

    fn succeeded(&mut self, record: &Record, call: &Awaited) {
        let arguments = || parse_document::<Value>(call.input.as_bytes()).unwrap_or_default();
        match call.tool {
            Tool::Edit => {
                if let Some(edit) = file_edit(&call.input, record.tool_use_result) {
                    self.ledger.edit(edit);
                }
            }
            Tool::CreateTask => {
                self.tasks.set(&Report::of(record).task.value()["id"], &arguments())
            }
            Tool::UpdateTask => self.tasks.set(&arguments()["taskId"], &arguments()),
            Tool::OfferPlan => self.plan.iter_mut().for_each(|plan| plan.approved = true),
            Tool::Poll => {
                let report = Report::of(record);
                let task = report.task.value();
                let status = match task["status"].as_str().unwrap_or(report.status.word()) {
                    "completed" => Status::Completed,
                    "failed" => Status::Failed,
                    "killed" => Status::Dismissed,
                    _ => return,
                };
                let asked: Arguments = serde_json::from_str(&call.input).unwrap_or_default();
                self.hear(Notice::new(record, asked.task_id.word(), status));
            }
            _ => {}
        }
    }

    fn shell_result(&mut self, record: &Record, call_id: &str, output: impl Fn() -> String) {
        let report = Report::of(record);
        if let Some(commit) = report.git_operation.value()["commit"]["sha"].as_str() {
            checkout::add_commit(&mut self.ledger.detail.checkout, commit);
        }
        if let Some((id, output)) = tools::backgrounded(record, &report, &output) {
            let call = self.ledger.open_call(call_id);
            let command = call.map(|call| call.input.clone()).unwrap_or_default();
            // A quick command's end can be queued before its start is recorded.
            if !self.notices.contains_key(&id) {
                let background = Background { command, output, process: None };
                self.shells.push(Shell { id, call_id: call_id.into(), background });
            }
            self.ledger.close(call_id);
        } else if !report.interrupted.is_true() {
            self.ledger.result(call_id, true, output);
        }
    }

    fn agent_result(&mut self, record: &Record, call_id: &str, fate: Fate, output: &str) {
        let Some(index) = self.spawns.iter().rposition(|spawn| spawn.call_id == call_id) else {
            return;
        };
        let spawn = &mut self.spawns[index];
        spawn.child.id = Report::of(record).agent_id.word().into();
        spawn.child.background = Notice::launch(record).is_some();
        let status = match fate {
            Fate::Succeeded if spawn.child.background => return,
            Fate::Succeeded => Status::Completed,
            Fate::Failed => Status::Failed,
            Fate::Unknown => return,
            Fate::NeverRan | Fate::Denied => return drop(self.spawns.remove(index)),
        };
        spawn.outcome = Some(Notice { text: keep(output), ..Notice::new(record, call_id, status) });
    }

    fn hear(&mut self, notice: Notice) {
        if let Some(index) = self.shells.iter().position(|shell| shell.id == notice.id) {
            let shell = self.shells.remove(index);
            if matches!(notice.status, Status::Completed | Status::Failed) {
                let succeeded = notice.status == Status::Completed;
                self.ledger.result(&shell.call_id, succeeded, String::new);
            }
        }
        self.notices.insert(notice.id.clone(), notice);
    }
}

/// The size of the conversation with this reply.
fn context_tokens(usage: Field) -> Option<u64> {
    #[derive(Deserialize)]
    struct Usage {
        input_tokens: Option<u64>,
        cache_creation_input_tokens: Option<u64>,
        cache_read_input_tokens: Option<u64>,
        output_tokens: Option<u64>,
    }
    let usage: Usage = usage.parse()?;
    let cached = [usage.cache_creation_input_tokens, usage.cache_read_input_tokens];
    let counts = [usage.input_tokens, usage.output_tokens].into_iter().chain(cached);
    Some(counts.flatten().fold(0, u64::saturating_add)).filter(|total| *total > 0)
}
