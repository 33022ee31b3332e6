//! A thread's whole history. After a fork or a rewind it starts in another file.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use unhalt_core::{Problem, Result, Source, Timestamp};

use super::files;
use super::record::{Kind, Record};
use super::rollout::{Reader, Rollout};
use crate::session::{brief, harness};

/// What a rollout says up to its first prompt.
#[derive(Default)]
pub struct Head {
    pub thread: String,
    pub dir: Option<PathBuf>,
    pub created: Option<Timestamp>,
    pub branch: Option<String>,
    pub commit: Option<String>,
    pub role: Role,
    pub forked_from: Option<String>,
    pub base: Option<Base>,
    /// A sub-agent's file may start with a copy of its parent's history, which ends here.
    pub first_own_ordinal: Option<u64>,
    pub objective: Option<String>,
    /// False for the early releases, which record no turn's start or normal end.
    pub marks_turns: bool,
    /// It was begun by a legacy release, which may leave a turn's failure unrecorded.
    pub hides_failures: bool,
    pub is_bare: bool,
    has_meta: bool,
}

#[derive(Default, PartialEq)]
pub enum Role {
    #[default]
    Main,
    SubAgent {
        parent: String,
        /// Its task's name, such as `/root/survey`.
        path: Option<String>,
        kind: Option<String>,
    },
    /// Codex's own helper, such as a reviewer of approvals.
    Internal,
}

/// The start of another rollout, which this one continues.
#[derive(Clone, Deserialize)]
pub struct Base {
    /// In spite of its name this is a file's id, which a rewind makes differ from the thread's.
    #[serde(rename = "thread_id")]
    pub file: String,
    pub end_ordinal_exclusive: u64,
    end_byte_offset: u64,
}

impl Head {
    fn meta(&mut self, record: &Record) {
        /// The first release that is known to record every failure.
        const RECORDS_FAILURES: [u32; 2] = [0, 150];
        let meta = &record.fields;
        let version = meta.word("cli_version");
        self.hides_failures =
            !version.is_empty() && !harness::is_at_least(version, &RECORDS_FAILURES);
        self.has_meta = true;
        (self.dir, self.is_bare) = (record.dir(), record.is_bare);
        self.created = meta.get("timestamp");
        let git = meta.object("git");
        (self.branch, self.commit) = (git.text("branch"), git.text("commit_hash"));
        self.forked_from = meta.text("forked_from_id");
        self.base = meta.get("history_base");
        self.first_own_ordinal = meta.get("subagent_history_start_ordinal");
        let source = meta.object("source");
        let spawn = source.object("subagent").object("thread_spawn");
        self.role = match spawn.text("parent_thread_id") {
            Some(parent) => Role::SubAgent {
                parent,
                path: spawn.text("agent_path"),
                kind: spawn.text("agent_role"),
            },
            None if source.has("subagent") || source.has("internal") => Role::Internal,
            None => Role::Main,
        };
    }

    /// Whether it starts with a copy of its parent's history whose end no ordinal marks.
    fn has_unmarked_copy(&self) -> bool {
        self.role != Role::Main
            && self.forked_from.is_some()
            && self.first_own_ordinal.is_none()
            && self.base.is_none()
    }

    /// Whether a record starts a turn that is older than the thread, and so its parent's.
    pub fn starts_copied_turn(&self, record: &Record) -> bool {
        let began = files::time_of(record.fields.word("turn_id"));
        self.has_unmarked_copy() && began.is_some() && began < files::time_of(&self.thread)
    }

    /// Whether a record is only a copy of one of its parent's.
    pub fn inherited(&self, record: &Record) -> bool {
        record.ordinal.zip(self.first_own_ordinal).is_some_and(|(ordinal, first)| ordinal < first)
    }
}

impl Reader for Head {
    fn wants(&self, kind: Kind) -> bool {
        match kind {
            Kind::Meta => !self.has_meta,
            Kind::Settings => self.dir.is_none(),
            _ => matches!(kind, Kind::TurnStarted | Kind::Prompt | Kind::Goal | Kind::Item),
        }
    }

    fn read(&mut self, record: &Record) -> ControlFlow<()> {
        match record.kind {
            Kind::Meta => self.meta(record),
            Kind::Settings => self.dir = record.dir(),
            Kind::TurnStarted => self.marks_turns = true,
            _ => {
                self.objective =
                    self.objective.take().or_else(|| brief::objective(&record.request()?))
            }
        }
        // Only the main thread is sure to have a prompt; all others are younger than turn marks.
        self.marks_turns |= record.ordinal.is_some() || self.role != Role::Main;
        if self.dir.is_some() && (self.objective.is_some() || self.role != Role::Main) {
            return ControlFlow::Break(());
        }
        ControlFlow::Continue(())
    }
}

pub struct Part<'a> {
    pub rollout: Rollout<'a>,
    pub head: Head,
    /// The byte at which the history leaves this file.
    pub end: u64,
}

impl<'a> Part<'a> {
    fn open(source: &'a dyn Source, path: &Path, end: u64) -> Result<Self> {
        let rollout = Rollout::open(source, path)?;
        let thread = files::Name::of(path).map_or("", |name| name.thread).into();
        let mut head = Head { thread, ..Head::default() };
        let damage = rollout.forward(0..end, &mut head)?;
        if head.dir.is_none() && damage.lines > 0 {
            return Err(Problem::new(
                path,
                "no readable record names its folder; restore or remove it",
            ));
        }
        Ok(Self { rollout, head, end })
    }
}

pub struct History<'a> {
    pub own: Part<'a>,
    /// The files that it builds on, newest first.
    pub bases: Vec<Part<'a>>,
    /// The id of a file that it builds on and that is gone or unreadable.
    pub lost_base: Option<String>,
}

impl<'a> History<'a> {
    pub fn open(source: &'a dyn Source, path: &Path) -> Result<Self> {
        let own = Part::open(source, path, u64::MAX)?;
        let mut next = own.head.base.clone();
        let mut history = Self { own, bases: Vec::new(), lost_base: None };
        while let Some(base) = next.take() {
            let part = files::find(source, path, &base.file)
                .filter(|found| history.newest_first().all(|part| part.rollout.path != *found))
                .and_then(|found| Part::open(source, &found, base.end_byte_offset).ok());
            match part {
                Some(part) => {
                    next = part.head.base.clone();
                    history.bases.push(part);
                }
                None => history.lost_base = Some(base.file),
            }
        }
        Ok(history)
    }

    pub fn newest_first(&self) -> impl DoubleEndedIterator<Item = &Part<'a>> {
        std::iter::once(&self.own).chain(&self.bases)
    }

    pub fn objective(&self) -> Option<String> {
        self.newest_first().rev().find_map(|part| part.head.objective.clone())
    }
}
