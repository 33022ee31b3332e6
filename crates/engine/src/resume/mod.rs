//! Resuming: check, wait, claim, check again, keep the uncommitted work, launch.

pub mod batch;
mod caller;
mod files;
mod launch;
mod permissions;
mod plan;
mod program;
mod signals;
mod successor;
mod take_over;
mod waiting;

use std::path::Path;

use jiff::Timestamp;
use unhalt_core::{Cause, Check, Code, Report, State, Verdict};

pub use plan::{Options, Plan, obstacle};
pub use successor::Successor;

use self::program::Program;
use self::waiting::Tries;
use crate::catalog::{self, Found};
use crate::examine::{Examined, examine_for};
use crate::ownership::Claim;
use crate::processes::Processes;
use crate::processes::offspring::Job;
use crate::{Error, ErrorKind, Machine, Project, Result};

/// Which obstacles the user has asked to have cleared.
#[derive(Clone, Copy, Debug, Default)]
pub struct Clearing {
    pub wait: bool,
    pub take_over: bool,
}

pub enum Event<'a> {
    Notice(&'a str),
    /// Sent about once a second.
    Waiting {
        now: Timestamp,
        until: Timestamp,
    },
    Launching(&'a Plan<'a>),
}

/// Whoever asked for the resume, and is told and asked on the way.
pub trait Attendant {
    fn tell(&self, event: Event);

    /// Whether to go on in spite of checks that call for a review.
    fn accepts(&self, report: &Report, checks: &[&Check]) -> Result<bool>;

    fn ends_orphans(&self, _orphans: &[Job]) -> Result<bool> {
        Ok(false)
    }

    /// Whether a harness that it starts can be typed into.
    fn has_terminal(&self) -> bool {
        false
    }

    /// The file for the harness's output, instead of the terminal.
    fn log(&self) -> Option<&Path> {
        None
    }

    /// Calls `work` once. It may take long, and `label` says what it does.
    fn attend(&self, _label: &'static str, work: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        work()
    }
}

impl dyn Attendant + '_ {
    fn waits_for<T: Default>(
        &self,
        label: &'static str,
        work: impl Fn() -> Result<T>,
    ) -> Result<T> {
        let mut result = T::default();
        self.attend(label, &mut || work().map(|done| result = done))?;
        Ok(result)
    }
}

pub enum Resumed<'m> {
    /// The caller is an agent, and goes on with this brief itself.
    Brief(String),
    Ran(Box<Ran<'m>>),
}

pub struct Ran<'m> {
    /// The harness's exit status.
    pub status: u8,
    /// After a headless launch, the run in which the work went on, if the harness left a trace.
    pub after: Option<Examined<'m>>,
}

impl Ran<'_> {
    pub fn refused_calls(&self) -> u64 {
        self.after.as_ref().map_or(0, |after| after.run.detail.refused_calls)
    }
}

pub struct Resume<'a, 'm> {
    pub machine: &'m Machine,
    pub options: Options,
    pub clearing: Clearing,
    pub attendant: &'a dyn Attendant,
}

impl<'m> Resume<'_, 'm> {
    /// Resumes a run, and with `wait` a headless one again each time that a limit stops it.
    pub fn run(mut self, found: Found<'m>) -> Result<Resumed<'m>> {
        let mut examined = examine_for(self.machine, found, &self.options)?;
        if self.is_for_the_caller(&examined) {
            return self.hand_to_caller(&examined);
        }
        let mut tries = Tries::default();
        loop {
            let mut ran = self.once(examined, &mut tries)?;
            let repeats = self.clearing.wait && self.options.headless && !signals::stop_requested();
            match ran
                .after
                .take_if(|after| repeats && tries.deserves_another(after, self.attendant))
            {
                Some(after) => examined = after,
                None => return Ok(Resumed::Ran(ran.into())),
            }
            (self.options.fresh, self.options.harness) = (false, None);
        }
    }

    /// The checks that call for a review. An obstacle that nothing will clear is an error.
    pub fn review<'e>(&self, examined: &'e Examined) -> Result<Vec<&'e Check>> {
        let Report { listing, verdict, checks, .. } = &examined.report;
        if *verdict == Verdict::Nothing {
            let hint = match (&listing.superseded_by, &examined.run.summary.preserved) {
                (Some(id), _) => format!("Its work went on in {id}."),
                (None, Some(preserved)) => format!("It ended: {preserved}"),
                (None, None) => "`unhalt status` lists what is left.".into(),
            };
            let state = if listing.state == State::Unknown {
                "in no known state".into()
            } else {
                listing.state.to_string()
            };
            return Err(Error::new(
                ErrorKind::NothingToResume,
                format!("{} is {state}: there is nothing to resume.", listing.id),
            )
            .hint(hint));
        }
        let cleared = |check: &&Check| match check.code {
            Code::LimitNotReset => self.clearing.wait,
            Code::OwnerAlive => self.clearing.take_over && listing.state == State::Stalled,
            _ => false,
        };
        let (review, obstacles): (Vec<_>, Vec<_>) = checks
            .iter()
            .filter(|check| !cleared(check))
            .partition(|check| check.code.verdict() == Verdict::Review);
        if obstacles.is_empty() {
            return Ok(review);
        }
        let reasons: Vec<&str> = obstacles.iter().map(|check| &*check.message).collect();
        Err(Error::needs_person(format!("{} cannot be resumed now.", listing.id))
            .hint(reasons.join("\n")))
    }

    /// Asks about each check that is not among those accepted already.
    fn confirm(&self, examined: &Examined, accepted: &mut Vec<Code>) -> Result<()> {
        let mut checks = self.review(examined)?;
        checks.retain(|check| !accepted.contains(&check.code));
        if !checks.is_empty() && !self.attendant.accepts(&examined.report, &checks)? {
            return Err(needs_review(&examined.report, &checks));
        }
        accepted.extend(checks.iter().map(|check| check.code));
        Ok(())
    }

    fn once(&self, mut examined: Examined<'m>, tries: &mut Tries) -> Result<Ran<'m>> {
        let Self { machine, attendant, .. } = *self;
        // What is bound to fail does so before anyone is asked or made to wait.
        self.review(&examined)?;
        let early = Plan::make(machine, &examined, &self.options)?;
        early.require_permissions()?;
        early.require_terminal(attendant.has_terminal())?;
        Program::of(machine, &early)?;
        let mut accepted = Vec::new();
        if !examined.orphans.is_empty() && attendant.ends_orphans(&examined.orphans)? {
            Processes::new(&machine.env).reap(&examined.orphans);
            examined = self.look_again(&examined.found)?;
        }
        self.confirm(&examined, &mut accepted)?;
        if self.clearing.wait || self.clearing.take_over {
            early.secure(machine, attendant)?;
        }

        if self.clearing.wait {
            examined = self.wait(examined, tries, &mut accepted)?;
        }
        if self.clearing.take_over {
            let Found { summary, id, .. } = &examined.found;
            take_over::free(machine, &find(machine, &summary.dir, id)?, attendant)?;
        }
        let launch_id = &early.request.new_session_id;
        let same_work = examined.companions.iter().chain([&examined.found]).map(|run| &run.id);
        let mut claim = Claim::take(machine, same_work.chain(&early.through).collect(), launch_id)?;

        // The harness may have gone on by itself meanwhile, or the checkout have moved.
        let examined = self.look_again(&examined.found)?;
        let strict =
            Resume { clearing: Clearing::default(), options: self.options.clone(), ..*self };
        strict.confirm(&examined, &mut accepted)?;
        let plan = Plan::make_as(machine, &examined, &self.options, launch_id.clone())?;
        plan.notices.iter().for_each(|notice| attendant.tell(Event::Notice(notice)));
        let supersedes = examined.found.is_session()
            || examined.found.summary.is_read_only
            || self.options.harness.is_some();
        let launched =
            launch::launch(machine, &examined, &plan, &mut claim, supersedes, attendant)?;
        drop(claim);

        tries.record(&examined);
        let id = launched.successor.or(plan.through).unwrap_or(examined.found.id.clone());
        let has_changed = |found: &Found| {
            found.id != examined.found.id
                || found.summary.updated_at != examined.found.summary.updated_at
        };
        let options = Options { fresh: false, harness: None, ..self.options.clone() };
        // Whoever sat at the harness's screen has seen how it ended.
        let after = self
            .options
            .headless
            .then(|| find(machine, &examined.dir, &id).ok())
            .flatten()
            .filter(has_changed);
        let after = after.and_then(|found| examine_for(machine, found, &options).ok());
        Ok(Ran { status: launched.status, after })
    }

    /// Sits out a limit, and the next one if the run has gone on by itself and met that.
    fn wait(
        &self,
        mut before: Examined<'m>,
        tries: &Tries,
        accepted: &mut Vec<Code>,
    ) -> Result<Examined<'m>> {
        let is_limited = |run: &Examined| run.report.listing.cause.is_some_and(Cause::is_limit);
        while is_limited(&before) {
            if !self.options.leaves_harness_of(&before.found) {
                tries.sit_out(self.machine, &before.report.listing, self.attendant)?;
            }
            let now = self.look_again(&before.found)?;
            if now.found.summary.updated_at == before.found.summary.updated_at {
                return Ok(now);
            }
            self.review(&now)?;
            if !is_limited(&now) {
                let Report { listing, .. } = &now.report;
                let why = listing.cause.map_or("work left", Cause::phrase);
                return Err(Error::needs_person(format!("{} has gone on meanwhile.", listing.id))
                    .hint(format!("No limit holds it now ({why}), so it is left to you.")));
            }
            accepted.clear();
            before = now;
        }
        Ok(before)
    }

    fn look_again(&self, found: &Found) -> Result<Examined<'m>> {
        examine_for(self.machine, find(self.machine, &found.summary.dir, &found.id)?, &self.options)
    }
}

pub fn needs_review(report: &Report, checks: &[&Check]) -> Error {
    let reasons: String = checks.iter().map(|check| format!("{}\n", check.message)).collect();
    Error::needs_person(format!("{} needs a review first.", report.listing.id))
        .hint(format!("{reasons}Pass `--yes` to resume it all the same."))
}

fn find<'m>(machine: &'m Machine, dir: &Path, id: &str) -> Result<Found<'m>> {
    catalog::find(machine, &Project::around(dir), Some(id))?.only()
}
