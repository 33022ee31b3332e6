//! What resuming a run would start. Planning changes nothing.

use std::path::PathBuf;

use unhalt_core::{Access, Cause, Delivery, Edit, Launch, Lift, Request, Run, Via};

use super::files::BRIEFS_DIR;
use crate::catalog::{self, Found};
use crate::config::Config;
use crate::examine::{Examined, inspect};
use crate::machine::Format;
use crate::store::Store;
use crate::{Error, ErrorKind, Machine, Project, Result};

/// Harnesses need about ten times a transcript's size in memory to load it.
const HUGE_TRANSCRIPT_BYTES: u64 = 200 << 20;

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub fresh: bool,
    /// Go on in a new session of this harness.
    pub harness: Option<String>,
    pub headless: bool,
    /// The user's choice, instead of the recorded mode.
    pub access: Option<Access>,
    pub extra_args: Vec<String>,
    pub lift: Lift,
    /// Where to go on if the run's own folder is gone.
    pub elsewhere: Option<PathBuf>,
}

impl Options {
    /// The work is to go on in another harness, where a limit of this one does not hold.
    pub fn leaves_harness_of(&self, run: &Found) -> bool {
        self.harness.as_ref().is_some_and(|name| *name != run.format.info.name)
    }
}

pub struct Plan<'m> {
    pub launch: Launch,
    pub dir: PathBuf,
    /// Changes to the run's own files, made just before the launch.
    pub edits: Vec<Edit>,
    /// The format whose command it is.
    pub harness: &'m Format,
    /// A new session starts, and no old one goes on.
    pub is_new_session: bool,
    /// The session that goes on, if it is not the run itself.
    pub through: Option<String>,
    pub request: Request,
    /// What the user should know about this launch.
    pub notices: Vec<String>,
    /// Nobody has said what the agent may do.
    pub(super) lacks_permissions: bool,
}

impl<'m> Plan<'m> {
    pub fn make(machine: &'m Machine, examined: &Examined<'m>, options: &Options) -> Result<Self> {
        Self::make_as(machine, examined, options, uuid::Uuid::new_v4().to_string())
    }

    pub(super) fn make_as(
        machine: &'m Machine,
        examined: &Examined<'m>,
        options: &Options,
        new_session_id: String,
    ) -> Result<Self> {
        let Examined { found, run, .. } = examined;
        let chosen = options.harness.as_deref();
        let starts_anew = options.fresh || chosen.is_some();
        let mut plan = Self {
            launch: Launch::default(),
            dir: examined.dir.clone(),
            edits: Vec::new(),
            harness: found.format,
            is_new_session: false,
            through: None,
            request: Request {
                dir: examined.dir.clone(),
                headless: options.headless,
                fresh: starts_anew,
                replaces: None,
                permissions: None,
                brief_file: Store::of_user(machine)
                    .dir()
                    .join(BRIEFS_DIR)
                    .join(format!("{new_session_id}.md")),
                new_session_id,
                extra_args: options.extra_args.clone(),
                lift: options.lift,
            },
            notices: Vec::new(),
            lacks_permissions: false,
        };
        if found.is_session() {
            let obstacle = obstacle(run);
            plan.notices.extend(obstacle.filter(|_| !starts_anew).map(starting_anew));
            if starts_anew || obstacle.is_some() {
                let harness = chosen.unwrap_or(&found.format.info.name);
                return plan.start(machine, harness, examined, options);
            }
            let path = &run.summary.path;
            let size = machine.source().stat(path).map_or(0, |file| file.len);
            if size > HUGE_TRANSCRIPT_BYTES && path.extension().is_some_and(|kind| kind == "jsonl")
            {
                plan.notices
                    .push("Its transcript is huge; `--fresh` needs far less memory.".into());
            }
            plan.permit(found.format, found.format, run, options)?;
        }

        let resumption = found.format.adapter.resume(&machine.context(), run, &plan.request)?;
        plan.edits = resumption.edits;
        match resumption.via {
            Via::Command(launch) if chosen.is_none() => Ok(Self { launch, ..plan }),
            Via::Session(id) if !starts_anew => plan.go_through(machine, id, examined, options),
            Via::NewSessionIn(harness) => {
                plan.start(machine, chosen.unwrap_or(&harness), examined, options)
            }
            _ => {
                let own = found.is_session().then_some(found.format.info.name.as_str());
                let harness = chosen
                    .or(own)
                    .map_or_else(|| preferred_harness(machine, examined), |name| Ok(name.into()))?;
                plan.start(machine, &harness, examined, options)
            }
        }
    }

    /// A state file goes on in the session that it names, if that one can.
    fn go_through(
        mut self,
        machine: &'m Machine,
        id: String,
        examined: &Examined<'m>,
        options: &Options,
    ) -> Result<Self> {
        let anew = |why: &str| {
            let options = Options { fresh: true, ..options.clone() };
            let launch = self.request.new_session_id.clone();
            let mut plan = Self::make_as(machine, examined, &options, launch)?;
            plan.notices.push(starting_anew(why));
            Ok(plan)
        };
        let session = catalog::find(machine, &Project::around(&self.dir), Some(&id));
        let Ok(session) = session.and_then(catalog::Choice::only) else {
            return anew(&format!("{id} is not on this machine."));
        };
        let refusal = |why: String| {
            Error::needs_person(format!("Its session {id} {why}."))
                .hint("Start a new one for it with `--fresh`.")
        };
        if let Some(successor) = &session.summary.superseded_by {
            return Err(refusal(format!("has gone on in {successor}")));
        }
        let run = inspect(machine, &session)?;
        if let Some(why) = obstacle(&run) {
            return anew(why);
        }
        self.permit(session.format, session.format, &run, options)?;
        match session.format.adapter.resume(&machine.context(), &run, &self.request)?.via {
            Via::Command(launch) => {
                Ok(Self { launch, harness: session.format, through: Some(id), ..self })
            }
            _ => Err(refusal("cannot go on".into())),
        }
    }

    fn start(
        mut self,
        machine: &'m Machine,
        harness: &str,
        examined: &Examined,
        options: &Options,
    ) -> Result<Self> {
        let format = machine.format(harness)?;
        let Examined { found, run, .. } = examined;
        self.permit(format, found.format, run, options)?;
        self.request.replaces = (found.format.info.name == harness).then(|| run.summary.clone());
        let launch = format.adapter.start(&machine.context(), &self.request)?.ok_or_else(|| {
            let harnesses = machine.formats.iter().filter(|format| format.info.program.is_some());
            let names: Vec<&str> = harnesses.map(|format| &*format.info.name).collect();
            Error::new(ErrorKind::Usage, format!("`{harness}` cannot start a session."))
                .hint(format!("Choose one of: {}.", names.join(", ")))
        })?;
        Ok(Self { launch, harness: format, is_new_session: true, ..self })
    }

    /// A brief that has to be typed needs a terminal. Without one, such a harness may even take its
    /// empty input for a fault and lose the session.
    pub fn require_terminal(&self, has_terminal: bool) -> Result<()> {
        if matches!(self.launch.brief, Delivery::Typed(_)) && !has_terminal {
            return Err(Error::needs_person("This session can only be opened on a terminal.")
                .hint("Run the command on one, or add `--headless`."));
        }
        Ok(())
    }
}

fn starting_anew(why: &str) -> String {
    format!("Starting a new session, since the old one cannot go on: {why}")
}

/// Why a run's own session cannot go on.
pub fn obstacle(run: &Run) -> Option<&str> {
    let full =
        (run.summary.ending.cause == Some(Cause::ContextFull)).then_some("its context is full.");
    run.detail.cannot_continue.as_deref().or(full)
}

/// The configured harness, else the one last used in the project, else the first that is installed.
fn preferred_harness(machine: &Machine, examined: &Examined) -> Result<String> {
    let configured = Config::load(machine)?.harness;
    let first = || {
        machine
            .installed_harnesses()
            .next()
            .or(machine.formats.first())
            .map(|format| format.info.name.clone())
    };
    let harness = configured.or(examined.last_harness.clone()).or_else(first);
    harness
        .ok_or_else(|| Error::failed("No harness is known.").hint("Name one with `--in HARNESS`."))
}
