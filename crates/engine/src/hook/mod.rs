//! What a session is told by its hooks.

mod memory;

use jiff::Timestamp;
use unhalt_core::facts::Owner;
use unhalt_core::setup::{HookCall, Moment, Reminder};
use unhalt_core::text::{count, excerpt, list, span};
use unhalt_core::{Cause, Sign, Want};

use self::memory::Memory;
use crate::brief::{Reader, brief};
use crate::catalog::{Catalog, Found, Query, without_companions};
use crate::examine::{Examined, examine};
use crate::ownership::{Claims, LAUNCH_VARIABLE};
use crate::processes::Processes;
use crate::{Machine, Project, Result};

const NAMED_RUNS: usize = 2;

pub struct Message {
    pub for_agent: String,
    pub for_user: String,
}

pub struct Hook<'a> {
    pub machine: &'a Machine,
    pub project: &'a Project,
    pub call: &'a HookCall,
    pub reminders: &'a [Reminder],
    /// The skill for a run whose format has no reminder.
    pub skill: &'a str,
}

impl Hook<'_> {
    pub fn answer(&self) -> Result<Option<Message>> {
        let memory = Memory::open(self.machine, self.call);
        // Every later session of that process inherits the variable too, and has had no brief.
        let was_briefed = || match self.machine.env.variable(LAUNCH_VARIABLE) {
            Some(launch) => memory.is_first_start_of(launch),
            None => Ok(false),
        };
        let once = |message: Option<Message>| message.filter(|_| memory.is_first_to_tell(&[]));
        match self.call.moment {
            Moment::New if was_briefed()? => Ok(None),
            Moment::New => self.announce(&memory),
            Moment::Resumed => {
                // The first prompt must not bring the brief once more.
                let _ = memory.take_failure();
                if was_briefed()? { Ok(None) } else { self.own_brief(has_work_left).map(once) }
            }
            Moment::Compacted => self.own_brief(|_| true).map(once),
            Moment::Prompted if memory.take_failure()? => self.own_brief(|run| cut_off(run) > 0),
            Moment::Failed => memory.note_failure().map(|()| None),
            Moment::Prompted | Moment::Closing => Ok(None),
        }
    }

    /// A session can be resumed from any folder, so its run may be another project's.
    fn own_run(&self) -> Option<Found<'_>> {
        let mut places = [false, true].into_iter().flat_map(|everywhere| {
            self.machine.harnesses().map(move |format| (everywhere, format))
        });
        places.find_map(|(everywhere, format)| {
            let want = Want::Id(self.call.session.clone());
            let query = Query { everywhere, harness: Some(&format.info.name), want };
            let mut runs = Catalog::list(self.machine, self.project, &query).runs.into_iter();
            runs.find(|run| run.summary.native_id == self.call.session)
        })
    }

    fn own_brief(&self, is_needed: impl Fn(&Examined) -> bool) -> Result<Option<Message>> {
        let Some(mut found) = self.own_run() else { return Ok(None) };
        if self.call.moment == Moment::Resumed {
            if let Some(successor) = &found.summary.superseded_by {
                let line = format!(
                    "unhalt: this session's work went on in {}. Going on here may do it twice.",
                    excerpt(successor, 200)
                );
                return Ok(Some(Message { for_agent: line.clone(), for_user: line }));
            }
            if !found.summary.ending.state.is_resumable() || self.is_launched_elsewhere(&found) {
                return Ok(None);
            }
            // A recorded start may lie before this resume: one process can serve several sessions.
            found.summary.owner.retain(|sign| !matches!(sign, Sign::Pid(_)));
        }
        let examined = examine(self.machine, Found { owner: Owner::Caller, ..found })?;
        if !is_needed(&examined) {
            return Ok(None);
        }
        let children = match cut_off(&examined) {
            0 => String::new(),
            number => format!(", with {}", count(number, "cut-off sub-agent")),
        };
        Ok(Some(Message {
            for_agent: brief(self.machine, &examined, Reader::SameSession)?,
            for_user: format!("unhalt: the agent has this session's brief{children}."),
        }))
    }

    /// A harness may run its hooks in a server that is older than the launch, and lacks its variable.
    fn is_launched_elsewhere(&self, run: &Found) -> bool {
        let owner = Claims::read(self.machine).owner(&run.id, &Processes::new(&self.machine.env));
        matches!(owner, Some(Owner::Alive(_)))
    }

    /// Names the project's recent breaks. A stopped session is named once.
    fn announce(&self, memory: &Memory) -> Result<Option<Message>> {
        let now = self.machine.now();
        let runs = Catalog::of_project(self.machine, self.project).runs;
        let announced = memory.announced()?;
        let is_lasting = |run: &Found| self.reminder(run).is_some_and(|reminder| reminder.lasting);
        let is_news = |run: &&Found| {
            run.is_break(now)
                && !is_lasting(run)
                && run.summary.native_id != self.call.session
                && announced.get(&run.id) != Some(&run.summary.updated_at)
        };
        let breaks: Vec<&Found> = runs.iter().filter(is_news).collect();
        let is_here = |run: &Found| self.project.is_here(&run.summary.dir);
        let lasting = runs.iter().filter(|run| is_lasting(run) && is_here(run) && !run.dismissed);
        let news: Vec<&Found> = lasting.chain(without_companions(&breaks)).collect();
        if news.is_empty() || !memory.is_first_to_tell(&breaks) {
            return Ok(None);
        }

        let named = &news[..news.len().min(NAMED_RUNS)];
        let lines: Vec<String> = named.iter().map(|run| self.describe(run, now)).collect();
        let mut skills: Vec<String> =
            named.iter().map(|run| format!("`{}`", self.skill_for(run))).collect();
        skills.dedup();
        let more = match news.len() - named.len() {
            0 => String::new(),
            more => format!(" `unhalt status` lists {more} more."),
        };
        let (lines, skills) = (lines.join("\n"), list(skills, NAMED_RUNS));
        Ok(Some(Message {
            for_agent: format!(
                "{lines}\nTell the user in one sentence, and pick it up only if they want that \
                 (skill: {skills}).{more}"
            ),
            for_user: format!(
                "{lines}\nAsk the agent to pick it up, or hide it with `unhalt dismiss`.{more}"
            ),
        }))
    }

    fn reminder(&self, run: &Found) -> Option<&Reminder> {
        self.reminders.iter().find(|reminder| reminder.format == run.format.info.name)
    }

    fn skill_for(&self, run: &Found) -> &str {
        self.reminder(run).map_or(self.skill, |reminder| reminder.skill)
    }

    /// A state file may be a stranger's, so it is only named.
    fn describe(&self, run: &Found, now: Timestamp) -> String {
        let summary = &run.summary;
        let age = span(summary.updated_at, now);
        if !run.is_session() {
            let path = summary.path.strip_prefix(&self.project.root).unwrap_or(&summary.path);
            let path = excerpt(&path.to_string_lossy(), 120);
            return format!("unhalt: `{path}` holds earlier work ({}, {age} ago).", run.state());
        }
        let why = summary.ending.cause.unwrap_or(Cause::Unknown).phrase();
        let children =
            summary.cut_off_children_phrase().map_or(String::new(), |it| format!(", {it}"));
        let task = excerpt(summary.objective.as_deref().unwrap_or("not recorded"), 100);
        let id = excerpt(&run.id, 200);
        format!("unhalt: {id} stopped {age} ago ({why}{children}). Its task: \"{task}\"")
    }
}

fn has_work_left(examined: &Examined) -> bool {
    examined.run.summary.ending.cause.is_some() || examined.report.next_step.is_some()
}

fn cut_off(examined: &Examined) -> usize {
    examined.report.cut_off_children().count()
}
