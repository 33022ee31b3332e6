//! Reads a transcript from its two ends, no further than a summary needs.

use std::io;
use std::path::PathBuf;

use unhalt_core::jsonl::{Backward, Forward};
use unhalt_core::source::Span;
use unhalt_core::{Ending, ReadAt, Source, Timestamp};

use super::record::Record;
use super::speaker::Input;
use super::stop::{Stop, budget_ending};
use super::tools::{self, Tool};
use crate::session::brief;
use crate::session::ledger::Effect;

/// Whose records count: version 1.0 keeps its sub-agents' records in the session's own file.
#[derive(Clone, Copy, PartialEq)]
pub enum Whose {
    Session,
    SubAgent,
}

impl Whose {
    pub fn owns(self, record: &Record) -> bool {
        self == Self::SubAgent || !record.is_sidechain.is_true()
    }
}

/// What the records up to the first prompt show.
#[derive(Default)]
pub struct Head {
    pub dir: Option<PathBuf>,
    pub session_id: String,
    pub prompt: Option<String>,
    pub prompted_at: Option<Timestamp>,
    /// The first message's id, which a fork shares with its original.
    pub root: String,
    /// It starts from another session's compacted conversation.
    pub starts_compacted: bool,
    /// The name of the approved plan that it was started with.
    pub from_plan: Option<String>,
}

impl Head {
    pub fn read(file: &dyn ReadAt, whose: Whose) -> io::Result<Self> {
        let mut head = Self::default();
        let mut lines = Forward::new(Span::whole(file));
        while let Some(line) = lines.next_line()? {
            let Some(record) = Record::skim(&line).filter(|record| whose.owns(record)) else {
                continue;
            };
            head.dir = head.dir.or_else(|| Some(record.cwd.text()?.into_owned().into()));
            if !record.is("user") {
                continue;
            }
            if head.root.is_empty() {
                head.root = record.uuid.word().into();
                head.session_id = record.session_id.word().into();
                head.starts_compacted = record.is_compact_summary.is_true();
            }
            if let Input::Prompt(prompt) = Input::of(&record) {
                head.prompt = brief::objective(&prompt);
                head.prompted_at = record.timestamp.time();
                head.from_plan = record.plan_content.exists().then(|| record.slug.word().into());
                break;
            }
        }
        Ok(head)
    }
}

/// What the records from the deciding one on show.
pub struct Tail {
    pub ending: Ending,
    /// The deciding record's id and time.
    pub last: String,
    pub stopped_at: Timestamp,
    /// The deciding record was copied from another session.
    pub copied: bool,
    pub updated_at: Timestamp,
    pub version: String,
    /// Where its shell was.
    pub cwd: PathBuf,
    /// How many background sub-agents were at work when the last turn ended.
    pub pending_agents: usize,
    /// So was a workflow, whose end would have started another turn.
    pub pending_workflow: bool,
    pub during: Option<String>,
    /// The name of the plan that it had put up for approval.
    pub offered_plan: Option<String>,
}

impl Tail {
    /// `None` if nothing was asked.
    pub fn read(source: &dyn Source, file: &dyn ReadAt, whose: Whose) -> io::Result<Option<Self>> {
        let mut lines = Backward::new(file);
        let mut exchange = LastExchange::default();
        let (mut newest, mut pending) = (None, None);
        let (stop, mut tail) = loop {
            let Some(line) = lines.next_line()? else { return Ok(None) };
            let Some(record) = Record::skim(&line) else { continue };
            let time = record.timestamp.time();
            newest = newest.max(time);
            if !whose.owns(&record) {
                continue;
            }
            if record.subtype.word() == "turn_duration" {
                let counts = [record.pending_background_agent_count, record.pending_workflow_count];
                pending.get_or_insert(counts.map(|count| count.parse().unwrap_or(0)));
            }
            let stop = Stop::of(&record);
            if stop != Some(Stop::Answered) {
                exchange.take(&record);
            }
            let Some(stop) = stop else { continue };
            let stopped_at = time.unwrap_or(file.stat().modified);
            let requested_by = record.request_session_id.word();
            let [pending_agents, workflows] = pending.unwrap_or_default();
            let tail = Self {
                ending: stop.ending(source, &record, stopped_at),
                last: record.uuid.word().into(),
                stopped_at,
                copied: record.forked_from.exists()
                    || !requested_by.is_empty() && requested_by != record.session_id.word(),
                updated_at: newest.unwrap_or(stopped_at),
                version: record.version.word().into(),
                cwd: record.cwd.text().unwrap_or_default().into_owned().into(),
                pending_agents,
                pending_workflow: workflows > 0,
                during: None,
                offered_plan: None,
            };
            break (stop, tail);
        };
        if matches!(stop, Stop::Cut | Stop::User) {
            while !exchange.complete
                && let Some(line) = lines.next_line()?
            {
                if let Some(record) = Record::skim(&line).filter(|record| whose.owns(record)) {
                    exchange.take(&record);
                }
            }
            if stop == Stop::Cut && exchange.spent_budget() {
                tail.ending = budget_ending("--max-budget-usd");
            }
            (tail.during, tail.offered_plan) = (exchange.during, exchange.offered_plan);
        }
        Ok(Some(tail))
    }
}

/// The model's last reply and what surrounds it, taken in from last to first.
#[derive(Default)]
struct LastExchange {
    reply: Option<String>,
    /// Calls that have a real result, or are proven not to have run.
    closed: Vec<String>,
    during: Option<String>,
    offered_plan: Option<String>,
    cost: Option<f64>,
    budget: Option<f64>,
    complete: bool,
}

impl LastExchange {
    fn take(&mut self, record: &Record) {
        match record.kind.word() {
            "cost-state" => self.cost = self.cost.or(record.total_cost_usd.parse()),
            "attachment" if record.attachment.kind.word() == "budget_usd" => {
                self.budget = self.budget.or(record.attachment.total.parse());
            }
            // A call can start before its reply is recorded, and is then the last thing known.
            "call-started" if self.reply.is_none() && self.closed.is_empty() => {
                self.during = Some(tools::headline(record.name.word(), record.input));
            }
            "user" => match Input::of(record) {
                Input::Results => {
                    let closed = record
                        .blocks("tool_result")
                        .filter(|block| tools::fate(record, block) != tools::Fate::Unknown);
                    self.closed.extend(closed.map(|block| block.tool_use_id.word().to_owned()));
                }
                Input::Prompt(_) | Input::Wake => self.complete = true,
                Input::Interruption | Input::Aside => {}
            },
            "assistant" if record.is_from_model() => self.take_reply(record),
            _ => {}
        }
    }

    fn take_reply(&mut self, record: &Record) {
        let id = record.message.id.word();
        self.complete = self.reply.get_or_insert_with(|| id.into()) != id;
        for call in record.blocks("tool_use").filter(|_| !self.complete) {
            let tool = Tool::named(call.name.word());
            if tool == Tool::OfferPlan {
                self.offered_plan = Some(record.slug.word().into());
            }
            let open = !self.closed.iter().any(|closed| closed == call.id.word());
            if open && (self.during.is_none() || tool.effect() != Effect::Harmless) {
                self.during = Some(tools::headline(call.name.word(), call.input));
            }
        }
    }

    fn spent_budget(&self) -> bool {
        self.cost.zip(self.budget).is_some_and(|(cost, budget)| cost >= budget)
    }
}
