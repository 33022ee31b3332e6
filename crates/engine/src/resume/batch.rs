//! Resumes every run that a limit cut off: worktrees side by side, one run at a time in each.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;
use unhalt_core::{Cause, Check, Report, State, text};

use super::{Attendant, Clearing, Event, Options, Ran, Resume, Resumed, files, signals};
use crate::catalog::{Catalog, Found, Query};
use crate::examine::inspect;
use crate::store::Store;
use crate::{Error, Machine, Project, Result};

const LOGS_DIR: &str = "logs";
const LOG_RETENTION: jiff::SignedDuration = jiff::SignedDuration::from_hours(30 * 24);

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// The work reached its end, with no call refused.
    Finished,
    /// Its calls were refused for want of an approval.
    NeedsUser,
    /// It was started, and stopped before its end.
    Stopped,
    NotStarted,
}

/// What became of one run.
#[derive(Serialize, JsonSchema)]
pub struct Row {
    pub id: String,
    pub outcome: Outcome,
    /// Why it did not finish.
    pub reason: Option<String>,
    /// The size of the conversation that was loaded again.
    pub context_tokens: Option<u64>,
    /// The harness's output; `null` if it was not started.
    pub log: Option<String>,
}

/// The recent breaks of all projects whose cause is a limit, soonest to lift first.
pub fn cut_off_by_a_limit<'m>(machine: &'m Machine, project: &Project) -> Vec<Found<'m>> {
    let mut runs =
        Catalog::list(machine, project, &Query { everywhere: true, ..Query::default() }).runs;
    runs.retain(|run| {
        run.is_break(machine.now()) && run.summary.ending.cause.is_some_and(Cause::is_limit)
    });
    runs.sort_by_key(|run| run.summary.ending.resets_at);
    runs
}

pub fn resume_all<'m>(
    machine: &'m Machine,
    runs: Vec<Found<'m>>,
    options: &Options,
    take_over: bool,
    tell: &(dyn Fn(&str, Event) + Sync),
) -> Result<Vec<Row>> {
    let logs = Store::of_user(machine).open_dir(LOGS_DIR)?;
    files::remove_older(machine, &logs, LOG_RETENTION);
    let mut queues: BTreeMap<PathBuf, Vec<Found>> = BTreeMap::new();
    for run in runs {
        queues.entry(Project::around(&run.summary.dir).root).or_default().push(run);
    }
    let one = |run: Found<'m>| {
        let name = format!(
            "{}-{}.log",
            machine.now().strftime("%Y%m%dT%H%M%S"),
            run.id.replace(|c: char| !c.is_ascii_alphanumeric(), "-")
        );
        let attendant = Unattended { id: run.id.clone(), log: logs.join(name), tell };
        let context_tokens = inspect(machine, &run).ok().and_then(|run| run.detail.context_tokens);
        let options = Options { headless: true, ..options.clone() };
        let resume = Resume {
            machine,
            options,
            clearing: Clearing { wait: true, take_over },
            attendant: &attendant,
        };
        let result = match signals::stop_requested() {
            true => Err(Error::needs_person("The command was interrupted.")),
            false => resume.run(run),
        };
        let log = attendant.log.exists().then(|| attendant.log.display().to_string());
        let unfinished = if log.is_some() { Outcome::Stopped } else { Outcome::NotStarted };
        let (outcome, reason) = match result {
            Ok(Resumed::Ran(ran)) => outcome(&ran),
            Ok(Resumed::Brief(_)) => (unfinished, Some("It is the calling session.".into())),
            Err(Error { message, hint, .. }) => {
                let why = hint.iter().flat_map(|hint| hint.lines()).next().unwrap_or_default();
                let reason = format!("{} {why}", message.replace(&attendant.id, "It"));
                (unfinished, Some(text::excerpt(&reason, 1_000)))
            }
        };
        let context_tokens = context_tokens.filter(|_| log.is_some());
        Row { id: attendant.id, outcome, reason, context_tokens, log }
    };
    Ok(std::thread::scope(|scope| {
        let workers: Vec<_> = queues
            .into_values()
            .map(|queue| scope.spawn(|| queue.into_iter().map(one).collect::<Vec<_>>()))
            .collect();
        workers
            .into_iter()
            .flat_map(|worker| worker.join().expect("a worker does not panic"))
            .collect()
    }))
}

fn outcome(ran: &Ran) -> (Outcome, Option<String>) {
    let reason = match (ran.after.as_ref().map(|after| &after.report.listing), ran.refused_calls())
    {
        (_, refused @ 1..) => {
            let calls = text::count(refused as usize, "call");
            return (Outcome::NeedsUser, Some(format!("{calls} needed an approval.")));
        }
        (Some(run), _) if run.state == State::Finished => return (Outcome::Finished, None),
        (Some(run), _) => format!("Now: {}.", run.cause.map_or(run.state.word(), Cause::phrase)),
        (None, _) => format!("The harness ended with status {}, and did nothing.", ran.status),
    };
    (Outcome::Stopped, Some(reason))
}

/// Nobody is there to review a run, so one that needs it is left.
struct Unattended<'a> {
    id: String,
    log: PathBuf,
    tell: &'a (dyn Fn(&str, Event) + Sync),
}

impl Attendant for Unattended<'_> {
    fn tell(&self, event: Event) {
        (self.tell)(&self.id, event);
    }

    fn accepts(&self, _: &Report, _: &[&Check]) -> Result<bool> {
        Ok(false)
    }

    fn log(&self) -> Option<&Path> {
        Some(&self.log)
    }
}
