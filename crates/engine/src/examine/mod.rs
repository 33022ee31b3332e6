//! Reads one run whole, gathers the facts around it, and has it judged.

mod neighbours;

use std::path::{Path, PathBuf};

use unhalt_core::facts::{Facts, Owner};
use unhalt_core::report::Command;
use unhalt_core::{Report, Run, judge, text};

use self::neighbours::{Neighbours, take_in};
use crate::catalog::Found;
use crate::guard::guarded;
use crate::marks::Marks;
use crate::processes::Processes;
use crate::processes::offspring::Job;
use crate::resume::{Options, Plan};
use crate::{Machine, Project, Result, caller, git, own_writes};

pub struct Examined<'m> {
    pub found: Found<'m>,
    pub run: Run,
    pub report: Report,
    /// Where it would go on.
    pub dir: PathBuf,
    /// Its living processes that no owner looks after.
    pub orphans: Vec<Job>,
    /// The sessions and state files that describe the same work.
    pub companions: Vec<Found<'m>>,
    /// The harness of its project's newest session, if that was looked for.
    pub last_harness: Option<String>,
}

/// Examines a run for resuming it as it is.
pub fn examine<'m>(machine: &'m Machine, found: Found<'m>) -> Result<Examined<'m>> {
    examine_for(machine, found, &Options::default())
}

/// Examines a run for whoever asks for its brief. One harness's limit does not hold another's agent.
pub fn examine_for_caller<'m>(machine: &'m Machine, found: Found<'m>) -> Result<Examined<'m>> {
    let caller = machine.calling_harness().map(|format| format.info.name.clone());
    let harness = caller.filter(|name| found.is_session() && *name != found.format.info.name);
    examine_for(machine, found, &Options { harness, ..Options::default() })
}

pub fn examine_for<'m>(
    machine: &'m Machine,
    found: Found<'m>,
    options: &Options,
) -> Result<Examined<'m>> {
    let own_dir = &found.summary.dir;
    let dir = options.elsewhere.as_ref().filter(|_| !own_dir.is_dir()).unwrap_or(own_dir).clone();
    let project = Project::around(&dir);
    let (inspected, (site, neighbours)) = rayon::join(
        || inspect(machine, &found),
        || (git::Site::open(&dir), Neighbours::of(machine, &project, &found)),
    );
    let mut run = inspected?;
    let (drift, mut jobs) = rayon::join(
        || git::drift(&run, site),
        || Processes::new(&machine.env).jobs(&run, &found.owner),
    );
    let companions = neighbours.companions();
    for companion in &companions {
        take_in(machine, companion, &mut run.detail);
    }

    let facts = Facts {
        now: machine.now(),
        is_session: found.is_session(),
        owner: own_writes::owner(machine, &found),
        dir_missing: !dir.is_dir(),
        drift,
        processes: jobs.iter().map(|job| job.listed.clone()).collect(),
        other_agents: neighbours.rivals(),
        capturing_loop: neighbours.capturing_loop(),
        lift: options.lift,
        changes_harness: options.leaves_harness_of(&found),
    };
    let mut report = judge::report(&found.format.info.name, &run, &facts);
    report.related = companions.iter().map(|companion| companion.id.clone()).collect();
    jobs.retain(|job| job.listed.orphan);
    let last_harness = neighbours.last_harness();
    let mut examined =
        Examined { found, run, report, dir, orphans: jobs, companions, last_harness };
    if examined.report.listing.state.can_go_on() {
        examined.report.command = Plan::make(machine, &examined, options)
            .ok()
            .map(|plan| command(&plan.launch.argv, &plan.dir));
    }
    Ok(examined)
}

pub fn command(argv: &[String], dir: &Path) -> Command {
    Command {
        argv: argv.iter().map(|word| text::shown(word, usize::MAX)).collect(),
        dir: text::printable(&dir.to_string_lossy()).into(),
    }
}

pub(crate) fn inspect(machine: &Machine, found: &Found) -> Result<Run> {
    let Found { format, summary, .. } = found;
    let mut detail = match found.kept {
        true => machine.source().json::<Run>(&summary.path)?.detail,
        false => guarded(&summary.path, || format.adapter.inspect(&machine.context(), summary))?,
    };
    // The catalog has named unreadable marks as a problem.
    Marks::read(machine).unwrap_or_default().complete(found, &mut detail);
    let mut run = Run { summary: found.summary.clone(), detail };
    if found.owner == Owner::Caller {
        caller::set_apart_live_work(machine, &mut run);
    }
    Ok(run)
}
