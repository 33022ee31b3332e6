//! Reads one thread whole, in one pass over each of its files.

use std::collections::{BTreeMap, VecDeque};
use std::ops::ControlFlow;
use std::path::PathBuf;

use unhalt_core::{Child, Result, State, Step, text};

use super::action::ToolCall;
use super::calls::Calls;
use super::history::{Head, History};
use super::mode::Mode;
use super::record::{Fields, Kind, Record};
use super::rollout::Reader;

/// How far back a legacy rewind is followed. A longer one leaves no request and no plan.
const KEPT_TURNS: usize = 100;

/// What a rewind takes back. Edits and commands have happened, and stay.
#[derive(Default)]
struct Recollection {
    last_request: Option<String>,
    last_reply: Option<String>,
    plan: Vec<Step>,
}

/// What one thread did.
pub struct Work<'a> {
    /// That of the file being read.
    head: &'a Head,
    pub calls: Calls,
    pub dir: PathBuf,
    pub goal: Option<String>,
    pub summary: Option<String>,
    /// The model's last words, held back since they may turn out to be a compaction's summary.
    reply: Option<String>,
    /// The sub-agents that it started, by id.
    pub spawned: BTreeMap<String, Child>,
    /// A legacy error comes before the end of its turn.
    failed: bool,
    /// The records are those that a fork inherited.
    in_origin: bool,
    /// The records are a legacy sub-agent's copy of its parent's.
    in_copy: bool,
    /// How things stood before each of the last prompts.
    before_prompts: VecDeque<Recollection>,
}

impl<'a> Work<'a> {
    pub fn read_all(history: &'a History) -> Result<Self> {
        let own = &history.own.head;
        let mut work = Self {
            head: own,
            calls: Calls::default(),
            dir: PathBuf::new(),
            goal: None,
            summary: None,
            reply: None,
            spawned: BTreeMap::new(),
            failed: false,
            in_origin: false,
            in_copy: false,
            before_prompts: VecDeque::new(),
        };
        for part in history.newest_first().rev() {
            let head = &part.head;
            (work.head, work.in_origin) = (head, head.thread != own.thread);
            work.dir = head.dir.clone().unwrap_or_default();
            let checkout = &mut work.calls.ledger.detail.checkout;
            (checkout.branch, checkout.start_commit) = (head.branch.clone(), head.commit.clone());
            let damage = part.rollout.forward(0..part.end, &mut work)?;
            work.calls.ledger.detail.checks.extend(damage.check(&part.rollout.path));
            if part.end != u64::MAX && !work.in_origin {
                part.rollout.forward(part.end..u64::MAX, &mut Rewound(&mut work.calls))?;
            }
        }
        work.deliver_reply();
        Ok(work)
    }

    fn settings(&mut self, record: &Record) {
        let settings = &record.fields;
        let detail = &mut self.calls.ledger.detail;
        detail.model = settings.text("model").or(detail.model.take());
        detail.permissions = Mode::read(settings).map(|mode| mode.permissions());
        if let Some(dir) = record.dir() {
            self.dir = dir;
        }
    }

    fn prompt(&mut self, request: &str) {
        let ledger = &mut self.calls.ledger;
        if self.before_prompts.len() == KEPT_TURNS {
            self.before_prompts.pop_front();
        }
        self.before_prompts.push_back(Recollection {
            last_request: ledger.detail.last_request.clone(),
            last_reply: ledger.detail.last_reply.clone(),
            plan: ledger.detail.plan.clone(),
        });
        ledger.prompt(request);
    }

    fn roll_back(&mut self, turns: usize) {
        let kept = self.before_prompts.len().saturating_sub(turns);
        let before = self.before_prompts.split_off(kept).pop_front();
        if turns > 0 {
            let Recollection { last_request, last_reply, plan } = before.unwrap_or_default();
            let ledger = &mut self.calls.ledger;
            let detail = &mut ledger.detail;
            (detail.last_request, detail.last_reply, detail.plan) =
                (last_request, last_reply, plan);
            ledger.settle();
        }
    }

    fn message(&mut self, record: &Record) {
        if record.is_reply() {
            self.failed = false;
            self.deliver_reply();
            self.reply = text::keep(&record.content());
        } else if record.fields.word("role") == "developer"
            && let Some(list) = record.content().strip_prefix("<command_sessions>")
        {
            self.calls.terminal_list(list);
        }
    }

    /// A new goal is a request. Its record is repeated whenever its status changes.
    fn goal_updated(&mut self, record: &Record) {
        let goal = record.request().and_then(|goal| text::keep(&goal));
        if let Some(goal) = goal.filter(|goal| self.goal.as_ref() != Some(goal)) {
            self.calls.ledger.prompt(&goal);
            self.goal = Some(goal);
        }
    }

    fn sub_agent(&mut self, item: &Fields) {
        let ids: Vec<String> = match item.word("tool") {
            "spawn_agent" => item.get("receiver_thread_ids").unwrap_or_default(),
            _ => item.text("agent_thread_id").or(item.text("new_thread_id")).into_iter().collect(),
        };
        for id in ids {
            let child = self.spawned.entry(id.clone()).or_insert_with(|| Child {
                id,
                task: item
                    .text("prompt")
                    .or(item.text("agent_path"))
                    .and_then(|task| text::keep(&task)),
                title: item.text("agent_path"),
                kind: item.text("new_agent_role"),
                model: item.text("model"),
                background: true,
                ..Child::default()
            });
            child.state =
                if item.word("kind") == "completed" { State::Finished } else { State::Unknown };
        }
    }

    fn compacted(&mut self, compaction: &Fields) {
        // Codex's own preamble takes the first line.
        let message = compaction.text("message").unwrap_or_default();
        self.summary =
            text::keep(message.split_once('\n').map_or(&message, |(_, summary)| summary));
        self.reply.take_if(|reply| Some(&*reply) == self.summary.as_ref());
    }

    fn deliver_reply(&mut self) {
        if let Some(reply) = self.reply.take() {
            self.calls.ledger.reply(&reply);
        }
    }
}

impl Reader for Work<'_> {
    fn wants(&self, kind: Kind) -> bool {
        !matches!(kind, Kind::Other | Kind::Meta | Kind::TurnAborted)
    }

    fn read(&mut self, record: &Record) -> ControlFlow<()> {
        if matches!(
            record.kind,
            Kind::Call | Kind::Prompt | Kind::Goal | Kind::TurnStarted | Kind::RolledBack
        ) {
            self.deliver_reply();
        }
        if record.kind == Kind::TurnStarted {
            self.in_copy = self.head.starts_copied_turn(record);
        }
        let (fields, calls) = (&record.fields, &mut self.calls);
        match record.kind {
            _ if self.in_copy || self.head.inherited(record) => {}
            Kind::Settings => self.settings(record),
            Kind::TurnStarted => calls.new_turn(),
            Kind::Prompt if let Some(request) = record.request() => self.prompt(&request),
            Kind::RolledBack => self.roll_back(record.dropped_turns()),
            Kind::Goal => self.goal_updated(record),
            Kind::Error => self.failed = true,
            Kind::TurnComplete => {
                let failed = std::mem::take(&mut self.failed) || fields.has("error");
                if fields.has("last_agent_message") && !failed {
                    calls.ledger.settle();
                }
            }
            Kind::Tokens => {
                let tokens = fields.object("info").object("last_token_usage").get("total_tokens");
                calls.ledger.detail.context_tokens = tokens.or(calls.ledger.detail.context_tokens);
            }
            Kind::Message => self.message(record),
            Kind::Call => calls.begin(ToolCall::read(fields)),
            Kind::Output => calls.output(fields, &self.dir),
            Kind::CommandEnded => calls.command_ended(fields),
            Kind::PatchEnded => calls.patch_ended(fields),
            Kind::SubAgent if !self.in_origin => self.sub_agent(fields),
            Kind::Compacted => self.compacted(fields),
            _ => {}
        }
        ControlFlow::Continue(())
    }
}

/// A rewind drops turns from the conversation, but their edits stay in the folder.
struct Rewound<'a>(&'a mut Calls);

impl Reader for Rewound<'_> {
    fn wants(&self, kind: Kind) -> bool {
        matches!(kind, Kind::PatchEnded | Kind::Item)
    }

    fn read(&mut self, record: &Record) -> ControlFlow<()> {
        self.0.take_edits(&record.fields);
        ControlFlow::Continue(())
    }
}
