//! Reads one agent's file whole.

use std::collections::{BTreeSet, HashMap};
use std::ops::ControlFlow;
use std::path::Path;

use unhalt_core::Result;
use unhalt_core::text::keep;

use super::call::{Status, ToolCall};
use super::record::{Event, Record};
use super::tools::{self, INVOKE_AGENT, SHELL};
use super::transcript::{Head, Transcript};
use crate::session::ledger::Ledger;

pub struct Replay<'a> {
    dir: &'a Path,
    pub ledger: Ledger,
    pub delegations: Vec<Delegation>,
    pub conversation: Conversation,
    last_reply_id: String,
}

/// A call of a sub-agent.
pub struct Delegation {
    pub call_id: String,
    pub prompt: Option<String>,
    pub agent_name: Option<String>,
    /// Known once the call has ended.
    pub agent_id: Option<String>,
    pub status: Status,
    pub output: String,
}

impl<'a> Replay<'a> {
    pub fn of(transcript: &Transcript, head: &Head, path: &Path, dir: &'a Path) -> Result<Self> {
        let (ledger, delegations, conversation, last_reply_id) = Default::default();
        let mut replay = Self { dir, ledger, delegations, conversation, last_reply_id };
        let damage = transcript.forward(|record, offset| {
            if let Some(messages) = record.replacement() {
                replay.conversation = Conversation::default();
                for message in messages {
                    replay.take(message, head.seed != Some(offset));
                }
            }
            replay.take(record, false);
            ControlFlow::Continue(())
        })?;
        replay.ledger.detail.checks.extend(damage.check(path));
        Ok(replay)
    }

    fn take(&mut self, record: &Record, is_copy: bool) {
        let event = record.event();
        self.conversation.take(record, &event);
        match event {
            _ if is_copy => {}
            Event::Prompt(text) => self.ledger.prompt(&text),
            Event::Reply(text) => self.reply(record, &text),
            _ => {}
        }
    }

    /// A reply is written again whenever its calls change.
    fn reply(&mut self, record: &Record, text: &str) {
        if record.id != self.last_reply_id {
            self.last_reply_id.clone_from(&record.id);
            self.ledger.settle();
        }
        self.ledger.reply(text);
        let detail = &mut self.ledger.detail;
        detail.model = record.model.clone().or(detail.model.take());
        let tokens = record.tokens.as_ref().and_then(|tokens| tokens.total);
        detail.context_tokens = tokens.or(detail.context_tokens);
        record.tool_calls.iter().for_each(|call| self.call(call));
    }

    fn call(&mut self, call: &ToolCall) {
        if self.ledger.open_call(&call.id).is_none() {
            self.ledger.call(&call.id, &call.name, &call.input(), tools::effect(&call.name));
        }
        let status = call.status();
        match status {
            Status::Open | Status::Cancelled => {}
            Status::Denied => self.ledger.refused(&call.id),
            Status::Failed if tools::was_forbidden(call, &call.output()) => {
                self.ledger.refused(&call.id);
            }
            Status::Failed => self.ledger.result(&call.id, false, || call.output()),
            Status::Succeeded if call.name == SHELL => self.command_ended(call),
            Status::Succeeded => {
                self.ledger.close(&call.id);
                if let Some(edit) = tools::edit(call, self.dir) {
                    self.ledger.edit(edit);
                }
                if let Some(plan) = tools::todos(call) {
                    self.ledger.detail.plan = plan;
                }
            }
        }
        if call.name == INVOKE_AGENT {
            self.delegations.retain(|delegation| delegation.call_id != call.id);
            self.delegations.push(Delegation {
                call_id: call.id.clone(),
                prompt: call.arguments().prompt.text().and_then(|prompt| keep(&prompt)),
                agent_name: call.arguments().agent_name.text().map(Into::into),
                agent_id: call.agent_id.clone(),
                status,
                output: call.output(),
            });
        }
    }

    fn command_ended(&mut self, call: &ToolCall) {
        let output = call.output();
        if let Some(background) = tools::background(call, &output) {
            self.ledger.close(&call.id);
            if !self.ledger.detail.background.contains(&background) {
                self.ledger.detail.background.push(background);
            }
        } else if !output.starts_with("Command was cancelled by user") {
            let passed = tools::command_passed(&output);
            self.ledger.result(&call.id, passed, || output.trim_start_matches("Output: ").into());
        }
    }
}

/// What is left of the conversation after its rewinds and compactions.
#[derive(Default)]
pub struct Conversation {
    positions: HashMap<String, usize>,
    /// The positions of the messages that make the session worth keeping.
    substance: BTreeSet<usize>,
}

impl Conversation {
    /// Gemini CLI refuses to resume such a session, and deletes it at its next start.
    pub fn is_empty(&self) -> bool {
        self.substance.is_empty()
    }

    fn take(&mut self, record: &Record, event: &Event) {
        if let Some(id) = &record.rewind_to {
            self.substance.split_off(self.positions.get(id).unwrap_or(&0));
        } else if let Some(patch) = &record.patch {
            for position in patch.remove_ids.iter().filter_map(|id| self.positions.get(id)) {
                self.substance.remove(position);
            }
        } else if !record.id.is_empty() {
            let next = self.positions.len();
            let position = *self.positions.entry(record.id.clone()).or_insert(next);
            if record.keeps_session(event) {
                self.substance.insert(position);
            }
        }
    }
}
