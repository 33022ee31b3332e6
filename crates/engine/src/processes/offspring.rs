//! The processes that a run started and that still live. Only evidence ties one to a run: never
//! its name or its port.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use unhalt_core::facts::{Holder, Owner, Process as Listed};
use unhalt_core::sign::RecordedPid;
use unhalt_core::{Background, Run, Sign, Summary};

use super::{Processes, Sighting, runs};
use crate::platform::processes::{Process, Signal};

const GRACE: Duration = Duration::from_secs(3);

/// A command's processes: a pipeline, or a shell with all below it.
pub struct Job {
    pub listed: Listed,
    members: Vec<RecordedPid>,
}

/// Who may still be looking after a run's commands.
#[derive(Clone, Copy)]
enum Keeper {
    Nobody,
    Unnamed,
    Process(u32),
}

impl Processes {
    /// The run's unfinished background commands, living or not, then its other living processes.
    pub fn jobs(&self, run: &Run, owner: &Owner) -> Vec<Job> {
        let mut jobs = self.jobs_without_ports(run, owner);
        add_ports(&mut jobs);
        jobs
    }

    fn keeper(&self, run: &Summary, owner: &Owner) -> Keeper {
        let seen = run.owner.iter().find_map(|sign| match (sign, self.probe(sign, &run.dir)) {
            (_, Sighting::Found(Some(pid), _)) => Some(Keeper::Process(pid)),
            // A pid is untold if it is recorded for another process table, such as a container's.
            (_, Sighting::Found(None, _)) | (Sign::Pid(_), Sighting::Untold) => {
                Some(Keeper::Unnamed)
            }
            _ => None,
        });
        match owner {
            Owner::Alive(Holder { pid: Some(pid), .. }) => Keeper::Process(*pid),
            Owner::Alive(_) | Owner::Caller => seen.unwrap_or(Keeper::Unnamed),
            Owner::Perhaps(pid) => seen.unwrap_or(Keeper::Process(*pid)),
            Owner::Gone | Owner::Untold => seen.unwrap_or(Keeper::Nobody),
        }
    }

    fn jobs_without_ports(&self, run: &Run, owner: &Owner) -> Vec<Job> {
        let keeper = self.keeper(&run.summary, owner);
        // Beside an owner that may live, only what is older than that owner was left behind.
        let is_orphan = |top: &Process| match keeper {
            Keeper::Nobody => true,
            Keeper::Unnamed => false,
            Keeper::Process(pid) => {
                self.view.table.process(pid).is_some_and(|it| age(top) < age(&it))
            }
        };
        let mut groups = self.groups(run);
        let mut jobs = Vec::new();
        let mut add = |command: String, group: &[Process]| {
            let (pid, orphan) =
                (group.first().map(|top| top.pid), group.first().is_some_and(is_orphan));
            let members = group.iter().filter_map(|process| self.record(process.pid)).collect();
            jobs.push(Job {
                listed: Listed { command, alive: pid.is_some(), orphan, pid, ports: Vec::new() },
                members,
            });
        };
        for background in &run.detail.background {
            let found = groups
                .iter()
                .position(|group| group.iter().any(|process| self.belongs_to(process, background)));
            add(
                background.command.clone(),
                &found.map(|index| groups.remove(index)).unwrap_or_default(),
            );
        }
        for group in groups.iter().filter(|group| is_orphan(&group[0])) {
            add(command_of(group, run), group);
        }
        jobs
    }

    /// What a summary alone shows of a run's orphans.
    pub fn orphan_pids(&self, summary: &Summary, owner: &Owner) -> Vec<u32> {
        let run = Run { summary: summary.clone(), ..Run::default() };
        let jobs = self.jobs_without_ports(&run, owner);
        jobs.iter().filter_map(|job| job.listed.pid).collect()
    }

    /// Each group has its oldest process first.
    fn groups(&self, run: &Run) -> Vec<Vec<Process>> {
        let recorded = run
            .detail
            .background
            .iter()
            .filter_map(|background| background.process.clone().map(Sign::Pid));
        let signs: Vec<Sign> = run.summary.offspring.iter().cloned().chain(recorded).collect();
        let pids = |sign| self.proven_by(sign).into_iter().map(|process| process.pid);
        let proven: BTreeSet<u32> =
            signs.iter().flat_map(pids).filter(|pid| !self.is_own(*pid)).collect();
        if proven.is_empty() {
            return Vec::new();
        }
        let mut by_age = self.view.table.all();
        by_age.sort_by_key(|process| (age(process), process.pid));
        // Each member's pid, with the process group of the top of its tree.
        let mut tops: BTreeMap<u32, u32> = BTreeMap::new();
        let mut groups: BTreeMap<u32, Vec<Process>> = BTreeMap::new();
        for process in by_age.into_iter().filter(|process| !self.is_own(process.pid)) {
            let own_top = proven.contains(&process.pid).then_some(process.group);
            if let Some(top) = tops.get(&process.parent).copied().or(own_top) {
                tops.insert(process.pid, top);
                groups.entry(top).or_default().push(process);
            }
        }
        // A variable is inherited. Where an agent started tmux or an editor, the user's own work
        // there carries it too, and a terminal gives that away.
        let recorded = signs.iter().filter(|sign| matches!(sign, Sign::Pid(_)));
        let recorded: BTreeSet<u32> = recorded.flat_map(pids).collect();
        let is_the_users = |group: &[Process]| {
            !recorded.contains(&group[0].pid)
                && group.iter().any(|process| self.view.table.terminal(process.pid).is_some())
        };
        groups
            .into_values()
            .filter(|group| !is_the_users(group) && !runs(&group[0].argv, "unhalt"))
            .collect()
    }

    fn belongs_to(&self, process: &Process, background: &Background) -> bool {
        background.process.as_ref().is_some_and(|recorded| recorded.pid == process.pid)
            || background
                .output
                .as_ref()
                .is_some_and(|file| self.view.writes_to(process.pid, file) == Some(true))
            || resembles(process, &background.command)
    }

    /// Ends the jobs' processes, by force after a grace, and gives the pids that survive even that.
    pub fn reap(&self, jobs: &[Job]) -> Vec<u32> {
        let members = jobs.iter().flat_map(|job| job.members.clone()).collect();
        let stubborn = self.end(members, Signal::Terminate, GRACE);
        self.end(stubborn, Signal::Kill, GRACE).iter().map(|process| process.pid).collect()
    }
}

/// Oldest first.
fn age(process: &Process) -> impl Ord + use<> {
    (process.started_at, process.start_ticks)
}

/// Whether the process is the command's wrapper or one of its parts. This only labels a process
/// that evidence has tied to the run already.
fn resembles(process: &Process, command: &str) -> bool {
    let unquoted = |text: &str| text.replace(['\'', '"', '\\'], "");
    let (line, command) = (unquoted(&process.argv.join(" ")), unquoted(command));
    !line.is_empty() && !command.is_empty() && (line.contains(&command) || command.contains(&line))
}

/// The cut-off call that a group came from says more than its wrapper's command line.
fn command_of(group: &[Process], run: &Run) -> String {
    let call = run
        .detail
        .in_flight
        .iter()
        .find(|call| group.iter().any(|process| resembles(process, &call.input)));
    call.map_or_else(|| group[0].argv.join(" "), |call| call.input.clone())
}

fn add_ports(jobs: &mut [Job]) {
    if !jobs.iter().any(|job| job.listed.alive) {
        return;
    }
    let sockets = listeners::get_all().unwrap_or_default();
    for job in jobs {
        let own = sockets.iter().filter(|socket| {
            socket.state == listeners::SocketState::Listen
                && job.members.iter().any(|member| member.pid == socket.process.pid)
        });
        job.listed.ports =
            own.map(|socket| socket.socket.port()).collect::<BTreeSet<_>>().into_iter().collect();
    }
}
