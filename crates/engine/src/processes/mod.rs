//! Holds signs of life against the process table.

pub mod offspring;
mod view;

use std::cell::OnceCell;
use std::path::Path;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use unhalt_core::facts::{Holder, Owner};
use unhalt_core::sign::RecordedPid;
use unhalt_core::{Activity, Environment, Sign};

use self::view::{View, runs};
use crate::patience::wait_until;
use crate::platform::processes::{self, Lock, Process, Signal};
use crate::project::real;

/// Start times are whole seconds, and are counted from a boot time that is rounded too.
const START_SLACK: SignedDuration = SignedDuration::from_secs(2);
/// How long after a call's record its command may take to start.
const SPAWN_DELAY: SignedDuration = SignedDuration::from_secs(8);

pub struct Processes {
    view: View,
    own_line: OnceCell<Vec<u32>>,
}

/// What one sign shows.
enum Sighting {
    Nobody,
    Found(Option<u32>, Activity),
    Perhaps(u32),
    Untold,
}

impl Processes {
    pub fn new(env: &Environment) -> Self {
        let table = processes::table(env.variable("UNHALT_PROCESS_TABLE") == Some("portable"));
        Self { view: View::new(table), own_line: OnceCell::new() }
    }

    /// Whether that is this process or one of its ancestors.
    fn is_own(&self, pid: u32) -> bool {
        let own_line = || self.lineage(std::process::id()).map(|process| process.pid).collect();
        self.own_line.get_or_init(own_line).contains(&pid)
    }

    /// A process, then its ancestors.
    fn lineage(&self, pid: u32) -> impl Iterator<Item = Process> {
        let parent = |child: &Process| {
            self.view.table.process(child.parent).filter(|parent| parent.pid != child.pid)
        };
        std::iter::successors(self.view.table.process(pid), parent).take(64)
    }

    /// What will tell a process from a later one with its pid.
    pub fn record(&self, pid: u32) -> Option<RecordedPid> {
        let process = self.view.table.process(pid)?;
        Some(RecordedPid {
            pid,
            start_ticks: process.start_ticks,
            recorded_at: Some(process.started_at),
            ..Default::default()
        })
    }

    /// The recorded process, if it still lives.
    pub fn living(&self, recorded: &RecordedPid) -> Option<Process> {
        self.view.table.process(recorded.pid).filter(|process| {
            let same_start = match (recorded.start_ticks, process.start_ticks) {
                (Some(recorded), Some(actual)) => recorded == actual,
                _ => recorded
                    .recorded_at
                    .is_none_or(|at| process.started_at.duration_since(at) <= START_SLACK),
            };
            same_start
                && recorded.program.as_ref().is_none_or(|program| runs(&process.argv, program))
                && recorded
                    .command_has
                    .as_ref()
                    .is_none_or(|text| process.argv.join(" ").contains(text))
        })
    }

    /// When the owner started, if it is among this process's ancestors.
    pub fn own_start(&self, signs: &[Sign]) -> Option<Timestamp> {
        signs.iter().find_map(|sign| match (sign, self.probe(sign, Path::new(""))) {
            (_, Sighting::Found(Some(pid), _)) if !self.is_own(pid) => None,
            // The harness's own record is finer than the process table's whole seconds.
            (Sign::Pid(RecordedPid { recorded_at: Some(at), .. }), Sighting::Found(..)) => {
                Some(*at)
            }
            (_, Sighting::Found(pid, _)) => Some(self.view.table.process(pid?)?.started_at),
            _ => None,
        })
    }

    /// Who owns a run that works in `dir`. Proof outranks a guess.
    pub fn owner(&self, signs: &[Sign], dir: &Path) -> Owner {
        let mut owner = Owner::Gone;
        for sign in signs {
            match self.probe(sign, dir) {
                Sighting::Found(Some(pid), _) if self.is_own(pid) => owner = Owner::Caller,
                Sighting::Found(pid, activity) => {
                    let terminal = pid.and_then(|pid| self.view.table.terminal(pid));
                    return Owner::Alive(Holder { pid, terminal, activity, resumed: false });
                }
                Sighting::Perhaps(pid) if matches!(owner, Owner::Gone | Owner::Untold) => {
                    owner = Owner::Perhaps(pid)
                }
                Sighting::Untold if owner == Owner::Gone => owner = Owner::Untold,
                _ => {}
            }
        }
        owner
    }

    fn probe(&self, sign: &Sign, dir: &Path) -> Sighting {
        match sign {
            Sign::Pid(recorded)
                if recorded
                    .domain
                    .as_ref()
                    .is_some_and(|domain| !self.view.table.is_domain(domain)) =>
            {
                Sighting::Untold
            }
            Sign::Pid(recorded) => self.living(recorded).map_or(Sighting::Nobody, |process| {
                Sighting::Found(Some(process.pid), recorded.activity)
            }),
            Sign::HeldLock { path } => match self.view.table.lock(path) {
                Lock::Held(pid) => Sighting::Found(pid, Activity::Unknown),
                Lock::Free => Sighting::Nobody,
            },
            Sign::Untold => Sighting::Untold,
            _ => match self.proven_by(sign).first() {
                Some(process) => Sighting::Found(Some(process.pid), Activity::Unknown),
                None => self.candidate(sign, dir).map_or(Sighting::Nobody, Sighting::Perhaps),
            },
        }
    }

    fn proven_by(&self, sign: &Sign) -> Vec<Process> {
        let running = |program, fits: &dyn Fn(&&Process) -> bool| {
            self.view.running(program).iter().filter(fits).cloned().collect()
        };
        match sign {
            // A bare pid may be anyone's by now.
            Sign::Pid(recorded) => {
                let is_ours =
                    recorded.domain.as_ref().is_none_or(|domain| self.view.table.is_domain(domain));
                let is_dated = recorded.start_ticks.is_some() || recorded.recorded_at.is_some();
                self.living(recorded).filter(|_| is_ours && is_dated).into_iter().collect()
            }
            Sign::OpenFile { program, path } => {
                running(program, &|process| self.view.writes_to(process.pid, path) == Some(true))
            }
            Sign::Arguments { program, with, without } => running(program, &|process| {
                with.iter().all(|word| self.has_argument(process, word))
                    && !without.iter().any(|word| self.has_argument(process, word))
            }),
            Sign::Variable { name, value } => self.view.carrying(name, Some(value)),
            Sign::Stray { program, variable, dir, started } => {
                let mut strays = self.view.carrying(variable, None);
                strays.retain(|process| {
                    (-START_SLACK..SPAWN_DELAY)
                        .contains(&process.started_at.duration_since(*started))
                        && self.view.cwd(process.pid).is_some_and(|cwd| cwd.starts_with(real(dir)))
                        && !self.lineage(process.pid).any(|above| runs(&above.argv, program))
                });
                strays
            }
            Sign::HeldLock { .. } | Sign::Candidate { .. } | Sign::Untold => Vec::new(),
        }
    }

    fn candidate(&self, sign: &Sign, dir: &Path) -> Option<u32> {
        let (program, file) = match sign {
            Sign::Candidate { program } => (program, None),
            Sign::OpenFile { program, path } => (program, Some(path)),
            _ => return None,
        };
        self.view.running(program).iter().map(|process| process.pid).find(|&pid| {
            file.is_none_or(|file| self.view.writes_to(pid, file).is_none())
                && !self.is_own(pid)
                && self.view.cwd(pid).is_some_and(|cwd| cwd == real(dir))
        })
    }

    fn has_argument(&self, process: &Process, word: &str) -> bool {
        let mut arguments =
            process.argv.iter().skip(1).flat_map(|argument| match argument.split_once('=') {
                Some((flag, value)) if flag.starts_with('-') => vec![flag, value],
                _ => vec![argument.as_str()],
            });
        let place = Path::new(word)
            .is_absolute()
            .then(|| (real(word.as_ref()), self.view.cwd(process.pid).unwrap_or_default()));
        arguments.any(|argument| {
            argument == word
                || place.as_ref().is_some_and(|(path, cwd)| real(&cwd.join(argument)) == *path)
        })
    }

    /// Signals processes that are still the recorded ones, and gives those that outlast `patience`.
    pub fn end(
        &self,
        mut targets: Vec<RecordedPid>,
        signal: Signal,
        patience: Duration,
    ) -> Vec<RecordedPid> {
        targets
            .iter()
            .filter_map(|target| self.living(target))
            .for_each(|process| processes::signal(process.pid, signal));
        wait_until(patience, || {
            targets.retain(|target| self.living(target).is_some());
            targets.is_empty()
        });
        targets
    }
}
