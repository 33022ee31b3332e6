//! One run of the controller, in unhalt's words.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;
use unhalt_core::launch::is_plain_id;
use unhalt_core::{
    Context, Environment, Launch, Problem, Progress, Result, Sign, Summary, Timestamp, Via, text,
};

use super::controller::{Controller, Invocation};
use super::event::Kind;
use super::files::{Files, LOG, RUN_FILE, git_dir_of};
use super::log::Log;
use super::output;
use super::status::Status;

/// The controller takes itself to be in Claude Code if any variable's name starts with this.
const HOST_PREFIX: &str = "CLAUDE";

/// The agent whose session drives a run. The controller refuses a run's commands on the other.
#[derive(Clone, Copy, PartialEq)]
enum Host {
    Claude,
    Codex,
}

impl Host {
    fn program(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
        }
    }

    fn harness(self) -> &'static str {
        match self {
            Self::Claude => crate::claude_code::NAME,
            Self::Codex => crate::codex::NAME,
        }
    }
}

pub struct PlanRun<'a> {
    pub files: Files<'a>,
    pub id: String,
    pub log_path: &'a Path,
    pub run_file: Value,
    pub repo: PathBuf,
    pub log: Log,
    pub status: Status,
    /// The run that its folder's pointer names.
    pub active: Option<String>,
}

impl<'a> PlanRun<'a> {
    pub fn read(cx: &Context<'a>, log_path: &'a Path) -> Result<Self> {
        let files = Files::holding(cx.source, log_path);
        let dir = log_path.parent().unwrap_or(log_path);
        let id = dir.file_name().and_then(|name| name.to_str()).filter(|id| is_plain_id(id));
        let id = id.ok_or_else(|| Problem::new(dir, "this is no run id; move the folder away"))?;
        let run_file = files.run_file(dir)?;
        let repo = run_file["repo"].as_str().map(PathBuf::from).filter(|repo| repo.is_absolute());
        let repo = repo.ok_or_else(|| {
            Problem::new(
                dir.join(RUN_FILE),
                "`repo` is no absolute path; set it to the run's folder",
            )
        })?;
        let log = Log::read(cx.source, &dir.join(LOG))?;
        let active = files.pointed_at(&files.pointer_of(&repo)).ok();
        Ok(Self {
            files,
            id: id.into(),
            log_path,
            run_file,
            repo,
            status: log.status(),
            log,
            active,
        })
    }

    /// The controller's commands reach only the run that the pointer names.
    pub fn is_active(&self) -> bool {
        self.active.as_ref() == Some(&self.id)
    }

    pub fn is_closed(&self) -> bool {
        self.status.ending(None).state.is_over()
    }

    pub fn summary(&self) -> Summary {
        let objective = ["request_text", "topic"].map(|field| self.run_file[field].as_str());
        let run_id = Sign::Variable { name: "OPTIM_PLANS_RUN_ID".into(), value: self.id.clone() };
        let has_started = self.log.newest_of(Kind::ExecutionStarted).is_some();
        Summary {
            native_id: self.id.clone(),
            path: self.log_path.to_owned(),
            dir: self.files.source.real_path(&self.repo),
            updated_at: self.updated_at(),
            ending: self.status.ending(self.log.outcome()),
            objective: objective.into_iter().flatten().find_map(text::keep),
            progress: Progress::of(&self.log.plan()),
            preserved: self.preserved(),
            owner: self.owner(),
            offspring: vec![run_id],
            refuses_stray_files: has_started && !self.is_closed() && self.is_active(),
            ..Summary::default()
        }
    }

    /// What the controller's `previous-run` would say of it.
    fn preserved(&self) -> Option<String> {
        let candidate = output::candidate(&self.run_file, &self.log)?;
        let field = |key: &str| candidate[key].as_str().unwrap_or("unknown");
        text::keep(&format!(
            "{} at {}, last event `{}`. Its plans in {} and its run worktree are preserved, but it \
             cannot be made active again.",
            field("status"),
            field("terminal_time"),
            field("last_event_type"),
            field("artifact_dir")
        ))
    }

    fn updated_at(&self) -> Timestamp {
        let times = self.log.events.iter().rev().map(|event| &event.time);
        let recorded = times
            .chain([&self.run_file["created_at"]])
            .find_map(|time| time.as_str()?.parse().ok());
        let modified = || self.files.source.stat(&self.log_path.with_file_name(RUN_FILE));
        recorded.or_else(|| Some(modified()?.modified)).unwrap_or_default()
    }

    fn owner(&self) -> Vec<Sign> {
        let folder_serves_another = self.active.is_some() && !self.is_active();
        if self.is_closed() || folder_serves_another {
            return Vec::new();
        }
        let mut signs = vec![Sign::Arguments {
            program: "optim_plans.py".into(),
            with: vec!["--repo".into(), self.repo.to_string_lossy().into()],
            without: vec!["status".into(), "previous-run".into()],
        }];
        if self.is_in_session() {
            let hosts = self.host().map_or(vec![Host::Claude, Host::Codex], |host| vec![host]);
            signs.extend(
                hosts.iter().map(|host| Sign::Candidate { program: host.program().into() }),
            );
            signs.push(Sign::Untold);
        }
        signs
    }

    /// The work is done in the host's session, which the state does not name.
    fn is_in_session(&self) -> bool {
        matches!(self.status, Status::Initialized | Status::Planning)
            || self.log.wait().is_some()
            || self.status.is_at_work() && !self.has_command_line_worker()
    }

    pub fn has_command_line_worker(&self) -> bool {
        self.log.manifest()["worker"]["argv"].is_array()
    }

    fn host(&self) -> Option<Host> {
        let worker = &self.log.manifest()["worker"];
        let names = |host: &Host| {
            worker["adapter"] == host.program() || worker["platform"] == host.program()
        };
        [Host::Claude, Host::Codex].into_iter().find(names)
    }

    /// The worktree in which its items are done, and which a retry resets.
    pub fn worktree(&self) -> Option<&Path> {
        self.log.newest_of(Kind::ExecutionStarted)?.text("run_worktree").map(Path::new)
    }

    /// Whether a folder that the state names is a worktree of the repository that holds the state.
    pub fn owns(&self, folder: &Path) -> bool {
        let Files { source, git_dir } = self.files;
        folder.is_absolute() && git_dir_of(source, folder) == Some(source.real_path(git_dir))
    }

    /// What in the state makes it unsafe to run `call`.
    pub fn objection(&self, call: &Invocation) -> Option<String> {
        if let Some(value) = call.unsafe_value() {
            return Some(format!("`{}` is no plain id", text::excerpt(value, 60)));
        }
        let repo = self.files.source.real_path(&self.repo);
        let stranger = if repo.ancestors().any(|top| self.owns(top)) {
            self.worktree().filter(|worktree| !self.owns(worktree))?
        } else {
            &self.repo
        };
        Some(format!("{} is no worktree of this repository", stranger.display()))
    }

    /// While a decision is due, nothing is started: neither the controller nor an agent.
    pub fn via(&self, env: &Environment) -> Result<Via> {
        if let Some(decision) = self.decision(env) {
            return Err(Problem::new(self.log_path, decision));
        }
        Ok(match (self.launch(env), self.host()) {
            (Some(launch), _) => Via::Command(launch),
            (None, Some(host)) => Via::NewSessionIn(host.harness().into()),
            (None, None) => Via::NewSession,
        })
    }

    fn launch(&self, env: &Environment) -> Option<Launch> {
        let call = self.log.resume_call().filter(|_| !self.log.is_damaged())?;
        let mut launch =
            Launch { argv: Controller::named(env, &self.repo)?.argv(&call), ..Launch::default() };
        match self.host() {
            Some(Host::Claude) => {
                launch.env =
                    BTreeMap::from([(format!("{HOST_PREFIX}_OPTIM_PLANS_HOST"), "1".into())]);
            }
            Some(Host::Codex) => {
                let names = env.variables.keys();
                launch.unset =
                    names.filter(|name| name.starts_with(HOST_PREFIX)).cloned().collect();
            }
            None => {}
        }
        Some(launch)
    }
}
