//! Reads a thread and its sub-agents whole, in one pass over each file.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::PathBuf;

use unhalt_core::{
    Cause, Check, Child, Code, Context, Detail, Note, Result, State, Step, StepStatus, Summary,
    text,
};

use super::action::ToolCall;
use super::calls::Calls;
use super::family::{Descendant, Private};
use super::history::{Head, History, Role};
use super::mode::Mode;
use super::record::{Fields, Kind, Record};
use super::rollout::Reader;
use super::{ending, files};
use crate::session::brief;
use crate::session::ledger::Ledger;

pub fn inspect(cx: &Context, run: &Summary) -> Result<Detail> {
    let history = History::open(cx.source, &run.path)?;
    let Work { calls, mut spawned, goal, summary, dir, .. } = Work::read_all(&history)?;
    let mut ledger = calls.finish();
    let private = Private::of(run);
    for descendant in private.descendants {
        let announced = spawned.remove(&descendant.id).unwrap_or_default();
        adopt(cx, &mut ledger, descendant, announced);
    }
    spawned.into_values().for_each(|child| ledger.adopt(child, None));

    let mut detail = ledger.finish();
    if run.ending.cause == Some(Cause::Killed) && history.own.head.marks_turns {
        let earlier = ending::before_last_turn(cx.source, &history)?;
        detail.turn_began_at = earlier.skipped_from;
        detail.earlier_stop = earlier.ending.and_then(|ending| ending.cause);
    }
    if history.own.head.dir.as_ref() != Some(&dir) {
        // Git's state is recorded once, for the folder in which the thread began.
        (detail.checkout.branch, detail.checkout.start_commit) = (None, None);
    }
    if let Some(goal) = goal {
        add_goal(cx, &mut detail, &run.native_id, goal);
    }
    detail
        .notes
        .extend(summary.map(|text| Note::new("Its own summary at the last compaction", text)));
    let revivable = detail.children.iter().any(|child| child.transcript && child.title.is_some());
    detail.revive_with = revivable.then(|| {
        "Call `followup_task` with its path, which starts with `/root/`. Resuming it by id fails.".into()
    });
    detail.cannot_continue = private
        .permanent_failure
        .then(|| "The API refuses its conversation, and would refuse it again.".into());
    if let Some(base) = history.lost_base {
        let lost =
            format!("Its earlier history is in the rollout {base}, which is gone or unreadable.");
        detail
            .checks
            .push(Check::new(Code::Damaged, format!("{lost} Restore that file if you can.")));
        detail.cannot_continue = Some(lost);
    }
    Ok(detail)
}

/// `announced` is what the parent recorded of the sub-agent.
fn adopt(cx: &Context, ledger: &mut Ledger, descendant: Descendant, announced: Child) {
    let Descendant { id, path, ending, updated_at, dealt_with } = descendant;
    let mut child = Child {
        id,
        state: ending.state,
        cause: ending.cause,
        background: true,
        updated_at: Some(updated_at),
        ..announced
    };
    let read = History::open(cx.source, &path).and_then(|history| {
        if let Role::SubAgent { path, kind, .. } = &history.own.head.role {
            (child.title, child.kind) = (path.clone(), kind.clone());
        }
        Ok(Work::read_all(&history)?.calls.finish().finish())
    });
    let mut work = read
        .map_err(|problem| {
            ledger.detail.checks.push(Check::new(Code::Damaged, problem.to_string()))
        })
        .ok();
    if let Some(work) = &mut work {
        child.transcript = true;
        // Where the task's text is encrypted, its name is all that can be read.
        child.task = child.task.or(work.last_request.take()).or(child.title.clone());
        work.in_flight.retain(|_| !dealt_with);
    }
    ledger.adopt(child, work);
}

/// Whether a goal was reached is kept only in a database, which may be missing.
fn add_goal(cx: &Context, detail: &mut Detail, thread: &str, goal: String) {
    let folder =
        cx.env.variable("CODEX_SQLITE_HOME").map_or_else(|| files::home(cx), PathBuf::from);
    let rows = cx.source.database(&folder.join("goals_1.sqlite")).and_then(|goals| {
        goals.query("SELECT status FROM thread_goals WHERE thread_id = ?", &[thread])
    });
    let status = rows.iter().flatten().flatten().find_map(|status| status.as_str());
    let title = match status {
        Some("complete") => return,
        None => "Its goal".into(),
        Some(status) => {
            if detail.plan.iter().all(|step| step.status == StepStatus::Done) {
                detail.plan.push(Step { step: goal.clone(), status: StepStatus::Doing });
            }
            format!("Its goal ({status}; typing `/goal resume` in Codex takes it up again)")
        }
    };
    detail.notes.push(Note::new(title, goal));
}

/// What one thread did.
struct Work<'a> {
    /// That of the file being read.
    head: &'a Head,
    calls: Calls,
    dir: PathBuf,
    goal: Option<String>,
    summary: Option<String>,
    /// The model's last words, held back since they may turn out to be a compaction's summary.
    reply: Option<String>,
    /// The sub-agents that it started, by id.
    spawned: BTreeMap<String, Child>,
    /// A legacy error comes before the end of its turn.
    failed: bool,
    /// The records are those that a fork inherited.
    in_origin: bool,
}

impl<'a> Work<'a> {
    fn read_all(history: &'a History) -> Result<Self> {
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

    fn settings(&mut self, settings: &Fields) {
        let detail = &mut self.calls.ledger.detail;
        detail.model = settings.text("model").or(detail.model.take());
        detail.permissions = Mode::read(settings).map(|mode| mode.permissions());
        if let Some(dir) = settings.get("cwd") {
            self.dir = dir;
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

    fn command_ended(&mut self, record: &Record) {
        let request = &mut self.calls.ledger.detail.last_request;
        if request.as_deref().is_some_and(brief::is_brief)
            && let Some(text) = record.printed_brief()
        {
            *request = brief::last_request(&text);
        }
        self.calls.command_ended(&record.fields);
    }

    fn sub_agent(&mut self, item: &Fields) {
        let ids: Vec<String> = match item.word("tool") {
            "spawn_agent" => item.get("receiver_thread_ids").unwrap_or_default(),
            _ => item.text("agent_thread_id").into_iter().collect(),
        };
        for id in ids {
            let child = self.spawned.entry(id.clone()).or_insert_with(|| Child {
                id,
                task: item
                    .text("prompt")
                    .or(item.text("agent_path"))
                    .and_then(|task| text::keep(&task)),
                title: item.text("agent_path"),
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
        if matches!(record.kind, Kind::Call | Kind::Prompt | Kind::Goal | Kind::TurnStarted) {
            self.deliver_reply();
        }
        let (fields, calls) = (&record.fields, &mut self.calls);
        match record.kind {
            _ if self.head.inherited(record) => {}
            Kind::Settings => self.settings(fields),
            Kind::TurnStarted => calls.new_turn(),
            Kind::Prompt if let Some(request) = record.request() => calls.ledger.prompt(&request),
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
            Kind::CommandEnded => self.command_ended(record),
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
