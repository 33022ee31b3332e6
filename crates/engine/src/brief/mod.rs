//! The brief: a report as text for the next agent, within what a hook may hand over.

mod template;

use std::cell::Cell;
use std::sync::LazyLock;

use serde_json::{Value, json};
use unhalt_core::facts::Owner;
use unhalt_core::launch::BRIEF_TITLE;
use unhalt_core::source::At;
use unhalt_core::{Cause, Child, Outcome, Report, StepStatus, Verdict, text};

use self::template::{BUILT_IN, Template};
use crate::examine::Examined;
use crate::resume::obstacle;
use crate::{Machine, Result};

pub const LIMIT: usize = 10_000;

/// Compiles the template on another core while the run is looked for, which takes as long.
pub fn prepare() {
    crate::cores::start();
    rayon::spawn(|| _ = LazyLock::force(&BUILT_IN));
}

#[derive(Clone, Copy, PartialEq)]
pub enum Reader {
    /// The run's own session, which has its history and can revive its sub-agents.
    SameSession,
    NewSession,
}

impl Reader {
    /// Who asks for a brief by itself: any other agent than the run's own has no history of it.
    pub fn of(machine: &Machine, examined: &Examined) -> Self {
        let is_another_agent =
            machine.calling_harness().is_some() && examined.found.owner != Owner::Caller;
        let can_go_on = examined.found.is_session() && obstacle(&examined.run).is_none();
        if can_go_on && !is_another_agent { Self::SameSession } else { Self::NewSession }
    }
}

pub fn brief(machine: &Machine, examined: &Examined, reader: Reader) -> Result<String> {
    let own = machine.dirs.config.join("templates/brief.md.hbs");
    let text = machine.source().exists(&own).then(|| machine.source().text(&own)).transpose()?;
    let users_own = text.map(|text| Template::compile(&text).at(&own)).transpose()?;
    let template = users_own.as_ref().unwrap_or_else(|| &BUILT_IN);

    // Everything gives way together, so that no one long text or list crowds out the rest.
    let mut room = 8_000;
    loop {
        let brief = template
            .render(Fitter { room, cut: Cell::new(false) }.data(examined, reader))
            .at(&own)?;
        // JavaScript counts UTF-16 units, of which there are never fewer than characters.
        if brief.encode_utf16().count() <= LIMIT {
            return Ok(brief);
        }
        room = room * 3 / 4;
        if room < 40 {
            return Ok(text::clip(&brief, LIMIT / 2).into());
        }
    }
}

/// Cuts texts and lists to a common scale.
struct Fitter {
    /// Characters for a long text.
    room: usize,
    cut: Cell<bool>,
}

impl Fitter {
    fn clip(&self, text: &str, limit: usize) -> String {
        let clipped = text::clip(text, limit);
        self.cut.set(self.cut.get() || clipped != text);
        clipped.into()
    }

    fn line(&self, text: &str) -> String {
        self.clip(&text::one_line(text), (self.room / 2).clamp(60, 400))
    }

    /// Later lines are indented, so that they cannot pass for the brief's own.
    fn field(&self, text: &str) -> String {
        self.clip(text, self.room.max(300)).replace('\n', "\n  ")
    }

    fn quote(&self, text: &str, limit: usize) -> String {
        format!("> {}", self.clip(text, limit.min(self.room)).replace('\n', "\n> "))
    }

    /// The first items, with the count of the others; `null` for none.
    fn list<T>(&self, items: impl IntoIterator<Item = T>, show: impl Fn(T) -> Value) -> Value {
        let mut items = items.into_iter();
        let shown: Vec<Value> =
            items.by_ref().take((self.room / 12).clamp(3, 60)).map(show).collect();
        let more = items.count();
        self.cut.set(self.cut.get() || more > 0);
        if shown.is_empty() { Value::Null } else { json!({"items": shown, "more": more}) }
    }

    fn child(&self, child: &Child) -> Value {
        let traits = [&child.kind, &child.model].into_iter().flatten().map(|word| self.line(word));
        json!({
            "id": self.line(&child.id),
            "title": child.title.as_ref().map(|title| self.line(title)),
            "traits": text::list(traits, 2),
            "state": child.state,
            "why": child.cause.map(Cause::phrase),
            "transcript": child.transcript,
            "worktree": child.worktree.as_ref().map(text::path_line),
            "task": child.task.as_ref().map(|task| self.field(task)),
            "edited": self.line(&text::list(child.edited.iter().map(|path| path.to_string_lossy()), 8)),
            "last_action": child.last_action.as_ref().map(|action| self.line(action)),
            "last_reply": child.last_reply.as_ref().map(|reply| self.line(reply)),
        })
    }

    fn data(&self, examined: &Examined, reader: Reader) -> Value {
        let Examined { report, run, found, .. } = examined;
        let Report { listing, packet, .. } = report;
        let children = |cut_off: bool| {
            report.children.iter().filter(move |child| child.is_cut_off() == cut_off)
        };
        let steps = |done: bool| report.plan.iter().filter(move |step| step.is_done() == done);
        let last_request = report
            .last_request
            .as_ref()
            .filter(|request| Some(*request) != packet.objective.as_ref());
        let verifier_output = report
            .verifier
            .as_ref()
            .filter(|verifier| verifier.passed != Some(true))
            .and_then(|verifier| verifier.output.as_ref());
        let revive_with = run.detail.revive_with.as_ref().filter(|_| reader == Reader::SameSession);
        // A turn that is under way looks like a kill. The caller's own have been told apart.
        let why =
            if found.owner == Owner::Caller { run.summary.ending.cause } else { listing.cause };
        let mut data = json!({
            "title": BRIEF_TITLE,
            "id": listing.id,
            "dir": text::path_line(&examined.dir),
            "state": listing.state,
            "has_work": report.verdict != Verdict::Nothing,
            "successor": listing.superseded_by,
            "is_owned": matches!(found.owner, Owner::Alive(_)) && !listing.state.is_over(),
            "why": why.map(Cause::phrase),
            "message": report.message.as_ref().map(|message| self.line(message)),
            "updated_at": text::minute(listing.updated_at),
            "file": text::path_line(&report.file),
            "own": found.owner == Owner::Caller && !listing.state.is_over(),
        "is_session": found.is_session(),
            "new_session": reader == Reader::NewSession,
            "tracked": report.tracked,
            "packet": packet.fields().map(|(name, value)| json!({"name": name, "value": value.map(|value| self.field(value))})),
            "last_request": last_request.map(|request| self.quote(request, 4_000)),
            "undelivered": self.list(&report.undelivered, |prompt| self.quote(prompt, 2_000).into()),
            "last_reply": report.last_reply.as_ref().map(|reply| self.quote(reply, 1_200)),
            "verifier_output": verifier_output.map(|output| self.quote(output, 1_200)),
            "checks": self.list(&report.checks, |check| json!({"code": check.code, "message": self.field(&check.message)})),
            "in_flight": self.list(&report.in_flight, |call| json!({
                "tool": self.line(&call.tool),
                "input": self.line(&call.input),
                "child": call.child.as_ref().map(|id| self.line(id)),
                "never_ran": call.outcome == Outcome::NeverRan,
            })),
            "edits": self.list(&report.edits, |edit| json!({"path": self.line(&edit.path), "state": edit.state})),
            "done": self.list(steps(true), |step| self.line(&step.step).into()),
            "left": self.list(steps(false), |step| json!({"step": self.line(&step.step), "doing": step.status == StepStatus::Doing})),
            "cut_off": self.list(children(true), |child| self.child(child)),
            "other_children": self.list(children(false), |child| self.child(child)),
            "revive_with": revive_with.filter(|_| children(true).any(|child| child.transcript)).map(|how| text::excerpt(how, 400)),
            "respawn": children(true).any(|child| !child.transcript || revive_with.is_none()),
            "processes": self.list(&report.processes, |process| json!({
                "command": self.line(&process.command),
                "pid": process.pid,
                "ports": text::list(process.ports.iter().map(u16::to_string), 5),
            })),
            "notes": self.list(&report.notes, |note| json!({"title": self.line(&note.title), "text": self.quote(&note.text, usize::MAX)})),
        });
        data["cut"] = self.cut.get().into();
        data
    }
}
