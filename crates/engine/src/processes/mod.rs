//! Holds signs of life against the process table.

pub mod offspring;

use std::path::Path;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use jiff::SignedDuration;
use unhalt_core::facts::{Holder, Owner};
use unhalt_core::sign::RecordedPid;
use unhalt_core::{Activity, Environment, Sign};

use crate::platform::processes::{self, Lock, Process, Signal, Table};
use crate::project::real;

/// Start times are whole seconds, and are counted from a boot time that is rounded too.
const START_SLACK: SignedDuration = SignedDuration::from_secs(2);
/// How long after a call's record its command may take to start.
const SPAWN_DELAY: SignedDuration = SignedDuration::from_secs(8);
const INTERPRETERS: [&str; 6] = ["node", "bun", "deno", "python", "sh", "bash"];

/// One look at the process table, taken only as far as a question needs it.
pub struct Processes {
    table: Box<dyn Table>,
    all: OnceLock<Vec<Process>>,
    own_line: OnceLock<Vec<u32>>,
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
        Self { table, all: OnceLock::new(), own_line: OnceLock::new() }
    }

    fn all(&self) -> &[Process] {
        self.all.get_or_init(|| {
            self.table.pids().into_iter().filter_map(|pid| self.table.process(pid)).collect()
        })
    }

    /// Whether that is this process or one of its ancestors.
    fn is_own(&self, pid: u32) -> bool {
        let own_line = || self.lineage(std::process::id()).map(|process| process.pid).collect();
        self.own_line.get_or_init(own_line).contains(&pid)
    }

    /// A process, then its ancestors.
    fn lineage(&self, pid: u32) -> impl Iterator<Item = Process> {
        let parent = |child: &Process| {
            self.table.process(child.parent).filter(|parent| parent.pid != child.pid)
        };
        std::iter::successors(self.table.process(pid), parent).take(64)
    }

    /// What will tell a process from a later one with its pid.
    pub fn record(&self, pid: u32) -> Option<RecordedPid> {
        let process = self.table.process(pid)?;
        Some(RecordedPid {
            pid,
            start_ticks: process.start_ticks,
            recorded_at: Some(process.started_at),
            ..Default::default()
        })
    }

    /// The recorded process, if it still lives.
    pub fn living(&self, recorded: &RecordedPid) -> Option<Process> {
        self.table.process(recorded.pid).filter(|process| {
            let same_start = match (recorded.start_ticks, process.start_ticks) {
                (Some(recorded), Some(actual)) => recorded == actual,
                _ => recorded
                    .recorded_at
                    .is_none_or(|at| process.started_at.duration_since(at) <= START_SLACK),
            };
            same_start
                && recorded.program.as_ref().is_none_or(|program| runs(process, program))
                && recorded
                    .command_has
                    .as_ref()
                    .is_none_or(|text| process.argv.join(" ").contains(text))
        })
    }

    /// Who owns a run that works in `dir`. Proof outranks a guess.
    pub fn owner(&self, signs: &[Sign], dir: &Path) -> Owner {
        let mut owner = Owner::Gone;
        for sign in signs {
            match self.probe(sign, dir) {
                Sighting::Found(Some(pid), _) if self.is_own(pid) => owner = Owner::Caller,
                Sighting::Found(pid, activity) => {
                    let terminal = pid.and_then(|pid| self.table.terminal(pid));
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
                if recorded.domain.as_ref().is_some_and(|domain| !self.table.is_domain(domain)) =>
            {
                Sighting::Untold
            }
            Sign::Pid(recorded) => self.living(recorded).map_or(Sighting::Nobody, |process| {
                Sighting::Found(Some(process.pid), recorded.activity)
            }),
            Sign::HeldLock { path } => match self.table.lock(path) {
                Lock::Held(pid) => Sighting::Found(pid, Activity::Unknown),
                Lock::Free => Sighting::Nobody,
            },
            Sign::Untold => Sighting::Untold,
            _ => match self.all().iter().find(|process| self.proves(sign, process)) {
                Some(process) => Sighting::Found(Some(process.pid), Activity::Unknown),
                None => self.candidate(sign, dir).map_or(Sighting::Nobody, Sighting::Perhaps),
            },
        }
    }

    fn proves(&self, sign: &Sign, process: &Process) -> bool {
        match sign {
            // A bare pid may be anyone's by now.
            Sign::Pid(recorded) => {
                let is_ours =
                    recorded.domain.as_ref().is_none_or(|domain| self.table.is_domain(domain));
                let is_dated = recorded.start_ticks.is_some() || recorded.recorded_at.is_some();
                recorded.pid == process.pid
                    && is_ours
                    && is_dated
                    && self.living(recorded).is_some()
            }
            Sign::OpenFile { program, path } => {
                runs(process, program) && self.table.writes_to(process.pid, path) == Some(true)
            }
            Sign::Arguments { program, with, without } => {
                runs(process, program)
                    && with.iter().all(|word| self.has_argument(process, word))
                    && !without.iter().any(|word| self.has_argument(process, word))
            }
            Sign::Variable { name, value } => {
                self.table.environment(process.pid).contains(&format!("{name}={value}"))
            }
            Sign::Stray { program, variable, dir, started } => {
                let is_marker = |entry: &String| entry.split('=').next() == Some(variable);
                (-START_SLACK..SPAWN_DELAY).contains(&process.started_at.duration_since(*started))
                    && self.table.environment(process.pid).iter().any(is_marker)
                    && self.table.cwd(process.pid).is_some_and(|cwd| cwd.starts_with(real(dir)))
                    && !self.lineage(process.pid).any(|above| runs(&above, program))
            }
            Sign::HeldLock { .. } | Sign::Candidate { .. } | Sign::Untold => false,
        }
    }

    fn candidate(&self, sign: &Sign, dir: &Path) -> Option<u32> {
        let could_be = |process: &Process| match sign {
            Sign::Candidate { program } => runs(process, program),
            Sign::OpenFile { program, path } => {
                runs(process, program) && self.table.writes_to(process.pid, path).is_none()
            }
            _ => false,
        };
        let works_there =
            |pid| !self.is_own(pid) && self.table.cwd(pid).is_some_and(|cwd| cwd == real(dir));
        self.all()
            .iter()
            .find(|process| could_be(process) && works_there(process.pid))
            .map(|process| process.pid)
    }

    fn has_argument(&self, process: &Process, word: &str) -> bool {
        let mut arguments =
            process.argv.iter().skip(1).flat_map(|argument| match argument.split_once('=') {
                Some((flag, value)) if flag.starts_with('-') => vec![flag, value],
                _ => vec![argument.as_str()],
            });
        let place = Path::new(word)
            .is_absolute()
            .then(|| (real(word.as_ref()), self.table.cwd(process.pid).unwrap_or_default()));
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
        let deadline = Instant::now() + patience;
        targets
            .iter()
            .filter_map(|target| self.living(target))
            .for_each(|process| processes::signal(process.pid, signal));
        loop {
            targets.retain(|target| self.living(target).is_some());
            if targets.is_empty() || Instant::now() > deadline {
                return targets;
            }
            std::thread::sleep(Duration::from_millis(20));
        }
    }
}

/// Whether `program` is the process's executable, or the script that its interpreter was given.
fn runs(process: &Process, program: &str) -> bool {
    let is_program = |word: &str| {
        file_name(word) == program
            || file_name(word).rsplit_once('.').is_some_and(|(stem, _)| stem == program)
    };
    let Some((executable, arguments)) = process.argv.split_first() else { return false };
    let interprets =
        INTERPRETERS.iter().any(|name| file_name(executable).to_lowercase().starts_with(name));
    is_program(executable)
        || interprets
            && arguments
                .iter()
                .find(|word| !word.starts_with('-'))
                .is_some_and(|script| is_program(script))
}

fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}
