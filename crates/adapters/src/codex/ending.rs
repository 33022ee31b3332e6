//! Decides how a thread ended, reading its last turn backwards.

use std::ops::ControlFlow::{self, Break, Continue};
use std::path::PathBuf;

use unhalt_core::{Cause, Ending, Result, Source, State, Timestamp};

use super::action::ToolCall;
use super::failure::{Failure, Usage};
use super::files::time_of;
use super::history::{Head, History};
use super::record::{Kind, Record};
use super::rollout::Reader;

/// So far back, the ending is long decided, and the turn's folder is not worth more reading.
const ENOUGH_CALLS: usize = 200;

#[derive(Default)]
pub struct Tail {
    /// `None` if it has no turn.
    pub ending: Option<Ending>,
    /// Trying the same conversation again would fail the same way.
    pub permanent: bool,
    pub updated_at: Option<Timestamp>,
    /// The last record that is part of a turn, unlike those that opening a thread appends.
    pub last_work: Option<(Timestamp, Option<u64>)>,
    /// When its last turn began, if that turn came to an end by itself.
    pub turn_began: Option<Timestamp>,
    /// Its last turn's folder, where that was on the way.
    pub dir: Option<PathBuf>,
    pub during: Option<String>,
    /// When the turn began that was left out.
    pub skipped_from: Option<Timestamp>,
}

pub fn read(source: &dyn Source, history: &History) -> Result<Tail> {
    search(source, history, false)
}

/// As [`read`] would have had it before the last turn began, but with that turn's start.
pub fn before_last_turn(source: &dyn Source, history: &History) -> Result<Tail> {
    search(source, history, true)
}

fn search(source: &dyn Source, history: &History, skips_turn: bool) -> Result<Tail> {
    let mut search = Search {
        skips_turn,
        dropped: None,
        head: &history.own.head,
        modified: history.own.rollout.modified(),
        tail: Tail::default(),
        turn: Turn::default(),
    };
    for part in history.newest_first() {
        search.head = &part.head;
        if part.rollout.backward(part.end, &mut search)?.is_break() {
            break;
        }
    }
    let Search { head, tail, turn, dropped, .. } = search;
    // A rewind to before the first prompt leaves nothing to go on with.
    let ending = turn.ending(source, head).or(dropped.map(|_| State::Aborted.into()));
    let killed = ending.as_ref().is_some_and(|ending| ending.cause == Some(Cause::Killed));
    Ok(Tail {
        ending,
        permanent: turn.failure.as_ref().is_some_and(Failure::is_permanent),
        during: turn.during.filter(|_| killed),
        ..tail
    })
}

#[derive(Clone, Copy, PartialEq)]
enum End {
    Answered,
    /// Complete with no answer. `suspect` where a failure would look just so.
    Silent {
        suspect: bool,
    },
    Aborted(Cause),
}

/// What is known of a turn, from its end back to the record last read.
#[derive(Default)]
struct Turn {
    end: Option<End>,
    failure: Option<Failure>,
    usage: Option<Usage>,
    /// The last of its prompts, replies and calls.
    last_move: Option<Kind>,
    started: bool,
    prompted: bool,
    compacted: bool,
    calls: usize,
    has_output: bool,
    during: Option<String>,
}

impl Turn {
    fn ending(&self, source: &dyn Source, head: &Head) -> Option<Ending> {
        if let Some(failure) = &self.failure {
            return Some(failure.ending(source, self.usage.as_ref().unwrap_or(&Usage::default())));
        }
        let marked = self.started || head.marks_turns;
        Some(match self.end {
            Some(End::Aborted(cause)) => Ending::interrupted(cause),
            Some(End::Silent { suspect: true }) => {
                self.explanation().unwrap_or(Ending::interrupted(Cause::Unknown))
            }
            Some(_) => State::Finished.into(),
            None if !self.started && self.last_move.is_none() => return None,
            None if !marked && self.last_move == Some(Kind::Message) => State::Finished.into(),
            None => Ending::interrupted(Cause::Killed),
        })
    }

    fn is_blank(&self) -> bool {
        self.end.is_none() && self.last_move.is_none() && self.failure.is_none()
    }

    fn explanation(&self) -> Option<Ending> {
        self.usage.as_ref()?.explanation()
    }

    /// `/compact` and `!command` are turns too, but leave the work where the turn before left it.
    fn is_aside(&self) -> bool {
        let Some(End::Silent { suspect }) = self.end else { return false };
        let failed =
            self.failure.is_some() || suspect && !self.compacted && self.explanation().is_some();
        !self.prompted && self.calls == 0 && !failed
    }
}

struct Search<'a> {
    /// It has yet to reach the start of the turn that it leaves out.
    skips_turn: bool,
    /// After a rewind, how many of the prompts that it dropped are yet to be passed.
    dropped: Option<usize>,
    head: &'a Head,
    modified: Timestamp,
    tail: Tail,
    turn: Turn,
}

impl Search<'_> {
    fn complete(&mut self, record: &Record, at: Timestamp) -> ControlFlow<()> {
        let fields = &record.fields;
        let suspect = record.ordinal.is_none() || self.head.hides_failures;
        let answered = fields.has("last_agent_message");
        self.tail.turn_began = time_of(fields.word("turn_id"));
        self.turn = Turn {
            end: Some(if answered { End::Answered } else { End::Silent { suspect } }),
            failure: fields.has("error").then(|| Failure::read(&fields.object("error"), at)),
            ..Turn::default()
        };
        let certain = answered && !suspect && self.turn.failure.is_none();
        if certain { Break(()) } else { Continue(()) }
    }

    /// A fork closes the turn that was open in its origin, though nobody interrupted that.
    fn is_made_up(&self, record: &Record) -> bool {
        record.kind == Kind::TurnAborted
            && self.head.base.is_some()
            && !record.fields.has("completed_at")
    }

    fn is_dropping(&self) -> bool {
        self.dropped.is_some_and(|prompts| prompts > 0)
    }

    /// Whether a record is a legacy rewind, or part of a turn that one dropped.
    fn drops(&mut self, record: &Record) -> bool {
        match (record.kind, &mut self.dropped) {
            (Kind::RolledBack, dropped) => {
                *dropped = Some(dropped.unwrap_or(0).saturating_add(record.dropped_turns()));
            }
            (kind, Some(prompts @ 1..)) => *prompts -= usize::from(kind == Kind::Prompt),
            // These come before their turn's prompt.
            (Kind::TurnStarted | Kind::Settings, Some(_)) => return self.turn.is_blank(),
            _ => return false,
        }
        true
    }

    /// A prompt, a reply or a call.
    fn moved(&mut self, record: &Record) -> ControlFlow<()> {
        let turn = &mut self.turn;
        // With no marks, a turn reaches back to its prompt.
        let turn_before = turn.prompted && !self.head.marks_turns;
        let ended_well = turn.end == Some(End::Answered) && turn.failure.is_none();
        if turn_before || ended_well || turn.calls > ENOUGH_CALLS {
            return Break(());
        }
        if record.kind == Kind::Call && turn.last_move.is_none() && !turn.has_output {
            turn.during = ToolCall::read(&record.fields).during();
        }
        turn.last_move.get_or_insert(record.kind);
        turn.prompted |= record.kind == Kind::Prompt;
        turn.calls += usize::from(record.kind == Kind::Call);
        Continue(())
    }
}

impl Reader for Search<'_> {
    fn wants(&self, kind: Kind) -> bool {
        let turn = &self.turn;
        match kind {
            _ if self.skips_turn => kind == Kind::TurnStarted,
            _ if self.tail.updated_at.is_none() => true,
            Kind::RolledBack => turn.is_blank(),
            _ if self.is_dropping() => matches!(kind, Kind::Prompt | Kind::Item),
            Kind::Tokens => turn.usage.is_none(),
            Kind::Output | Kind::Error => turn.last_move.is_none(),
            Kind::Message => turn.last_move.is_none() || !self.head.marks_turns,
            Kind::Item => turn.calls == 0,
            Kind::Settings => self.tail.dir.is_none(),
            Kind::TurnStarted | Kind::TurnComplete | Kind::TurnAborted => true,
            Kind::Prompt | Kind::Call | Kind::Presented | Kind::Compacted => true,
            _ => false,
        }
    }

    fn read(&mut self, record: &Record) -> ControlFlow<()> {
        if self.head.inherited(record) {
            return Break(());
        }
        let time = record.time();
        if self.skips_turn {
            (self.skips_turn, self.tail.skipped_from) = (record.kind != Kind::TurnStarted, time);
            return Continue(());
        }
        let at = time.unwrap_or(self.modified);
        self.tail.updated_at = self.tail.updated_at.or(time);
        if self.is_made_up(record) || self.drops(record) {
            return Continue(());
        }
        let is_move = matches!(record.kind, Kind::Prompt | Kind::Call) || record.is_reply();
        let is_end = matches!(record.kind, Kind::TurnComplete | Kind::TurnAborted);
        if is_move || is_end {
            self.tail.last_work.get_or_insert((at, record.ordinal));
        }
        let turn = &mut self.turn;
        match record.kind {
            _ if is_move => return self.moved(record),
            _ if is_end && turn.prompted => return Break(()),
            Kind::TurnComplete if turn.end.is_none() => return self.complete(record, at),
            Kind::TurnAborted => {
                let over_budget = record.fields.word("reason") == "budget_limited";
                turn.end =
                    Some(End::Aborted(if over_budget { Cause::Budget } else { Cause::User }));
            }
            Kind::TurnStarted if turn.is_aside() => *turn = Turn::default(),
            Kind::TurnStarted => {
                turn.started = true;
                return Break(());
            }
            Kind::Error => _ = turn.failure.get_or_insert(Failure::read(&record.fields, at)),
            Kind::Tokens => turn.usage = Some(Usage::read(record, at)),
            Kind::Presented if matches!(turn.end, Some(End::Silent { .. })) => {
                turn.end = Some(End::Answered);
            }
            Kind::Compacted => turn.compacted = true,
            Kind::Output => turn.has_output = true,
            Kind::Settings => self.tail.dir = record.dir(),
            _ => {}
        }
        Continue(())
    }
}
