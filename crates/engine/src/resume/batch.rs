//! Resumes every run that a limit cut off: worktrees side by side, one run at a time in each.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;
use unhalt_core::{Cause, Check, Report, State};

use super::{Attendant, Clearing, Event, Options, Ran, Resume, Resumed, signals};
use crate::catalog::{Catalog, Found, Query};
use crate::store::Store;
use crate::{Machine, Project, Result};

const LOGS_DIR: &str = "logs";
const LOG_RETENTION: jiff::SignedDuration = jiff::SignedDuration::from_hours(30 * 24);

/// What became of one run.
#[derive(Serialize, JsonSchema)]
pub struct Row {
    pub id: String,
    /// The work reached its end, with no call refused.
    pub finished: bool,
    pub outcome: String,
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
    remove_old_logs(machine, &logs);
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
        let context_tokens = run
            .format
            .adapter
            .inspect(&machine.context(), &run.summary)
            .ok()
            .and_then(|detail| detail.context_tokens);
        let options = Options { headless: true, ..options.clone() };
        let resume = Resume {
            machine,
            options,
            clearing: Clearing { wait: true, take_over },
            attendant: &attendant,
        };
        let (finished, outcome) = match (!signals::stop_requested()).then(|| resume.run(run)) {
            Some(Ok(Resumed::Ran(ran))) => outcome(&ran),
            Some(Ok(Resumed::Brief(_))) => (false, "left: it is the calling session".into()),
            Some(Err(error)) => (
                false,
                format!(
                    "left: {}",
                    error.hint.as_deref().and_then(|hint| hint.lines().next()).map_or(
                        error.message.clone(),
                        |reason| format!("{} {reason}", error.message)
                    )
                ),
            ),
            None => (false, "left: interrupted".into()),
        };
        let log = attendant.log.exists().then(|| attendant.log.display().to_string());
        Row {
            id: attendant.id,
            finished,
            outcome,
            context_tokens: context_tokens.filter(|_| log.is_some()),
            log,
        }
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

fn outcome(ran: &Ran) -> (bool, String) {
    let listing = ran.after.as_ref().map(|after| &after.report.listing);
    match (ran.refused_calls(), listing.map(|run| (run.state, run.cause))) {
        (refused @ 1.., _) => (
            false,
            format!("needs you: {} refused", unhalt_core::text::count(refused as usize, "call")),
        ),
        (_, Some((State::Finished, _))) => (true, "finished".into()),
        (_, Some((state, cause))) => (
            false,
            cause.map_or(state.to_string(), |cause| format!("stopped again: {}", cause.phrase())),
        ),
        (_, None) => (false, format!("the harness ended with status {}", ran.status)),
    }
}

fn remove_old_logs(machine: &Machine, dir: &Path) {
    let source = machine.source();
    for entry in source.list(dir) {
        if source
            .stat(&entry.path)
            .is_some_and(|log| jiff::Timestamp::now().duration_since(log.modified) > LOG_RETENTION)
        {
            // One that stays is tried again next time.
            let _ = std::fs::remove_file(entry.path);
        }
    }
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
