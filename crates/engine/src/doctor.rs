//! Looks over the machine: the harnesses, what is set up in them, and what needs attention.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use jiff::Timestamp;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;
use unhalt_core::setup::{Part, Setup};
use unhalt_core::text::{excerpt, list, span};
use unhalt_core::{Problem, State};

use crate::catalog::{Catalog, Found, Query};
use crate::examine::inspect;
use crate::expiry::EXPIRY_WARNING;
use crate::install::{Action, Plan, Skill, is_in_use};
use crate::machine::Format;
use crate::patience::ask;
use crate::project::real;
use crate::{Machine, Project, Result, kept};

const VERSION_PATIENCE: Duration = Duration::from_secs(10);

#[derive(Serialize, JsonSchema)]
pub struct Diagnosis {
    /// unhalt's own.
    pub version: &'static str,
    /// Where unhalt keeps what belongs to no project.
    pub store: PathBuf,
    pub harnesses: Vec<Harness>,
    /// The interrupted runs that their harness will soon delete, and of which there is no copy.
    pub expiring: Vec<Expiring>,
    pub findings: Vec<Finding>,
}

#[derive(Serialize, JsonSchema)]
pub struct Harness {
    pub name: String,
    /// `null` if it is not on PATH.
    pub program: Option<PathBuf>,
    pub version: Option<String>,
    /// Where its runs are looked for.
    pub places: Vec<PathBuf>,
    pub runs: usize,
    /// Whether unhalt's plugin is enabled in it.
    pub plugin: bool,
    /// What it has of unhalt, for the user or for this project.
    pub installed: Vec<Part>,
}

#[derive(Serialize, JsonSchema)]
pub struct Expiring {
    pub id: String,
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub expires_at: Timestamp,
}

#[derive(Serialize, JsonSchema)]
pub struct Finding {
    pub message: String,
    pub fix: String,
}

pub struct Doctor<'a> {
    pub machine: &'a Machine,
    pub project: &'a Project,
    pub for_user: &'a [Setup],
    pub for_project: &'a [Setup],
    pub skills: &'a [Skill],
}

/// What the settings of the user, or of the project, hold for one harness.
#[derive(Default)]
struct Installed {
    parts: Vec<Part>,
    missing: Vec<Part>,
    /// `install` would replace or remove something.
    outdated: bool,
    problems: Vec<Problem>,
}

impl Doctor<'_> {
    pub fn diagnose(&self) -> Result<Diagnosis> {
        let Self { machine, project, .. } = *self;
        let everywhere = Query { everywhere: true, ..Query::default() };
        let Catalog { runs, mut problems } = Catalog::list(machine, project, &everywhere);
        let formats: Vec<&Format> = machine.harnesses().collect();
        let mut harnesses: Vec<Harness> =
            formats.par_iter().map(|format| self.harness(format, &runs)).collect();

        let mut findings = Vec::new();
        if machine.which("unhalt").is_none() {
            findings.push(Finding {
                message: "`unhalt` is not on PATH, so the skills and the plugin cannot call it."
                    .into(),
                fix: "Add its folder to PATH.".into(),
            });
        }
        for harness in &mut harnesses {
            findings.extend(self.check_setup(harness, &mut problems)?);
        }
        problems.sort();
        problems.dedup();
        findings.extend(problems.into_iter().map(|problem| Finding {
            message: excerpt(&problem.to_string(), 1_000),
            fix: "It is left out until it is readable again, or moved away.".into(),
        }));

        let copies = kept::Index::read(machine).unwrap_or_default();
        let expiring: Vec<Expiring> =
            formats.iter().flat_map(|format| self.expiring(format, &runs, &copies)).collect();
        findings.extend(expiring.iter().map(|Expiring { id, expires_at }| {
            let now = machine.now();
            let when = if *expires_at > now {
                format!("in {}", span(now, *expires_at))
            } else {
                "any day now".into()
            };
            Finding {
                message: format!("{id} is interrupted, and its harness will delete it {when}."),
                fix: format!("Keep it resumable: `unhalt keep {id}`"),
            }
        }));
        let (version, store) = (env!("CARGO_PKG_VERSION"), machine.dirs.state.clone());
        Ok(Diagnosis { version, store, harnesses, expiring, findings })
    }

    fn harness(&self, format: &Format, runs: &[Found]) -> Harness {
        let name = format.info.name.clone();
        let program = format.info.program.as_ref().and_then(|program| self.machine.which(program));
        let setup = self.for_user.iter().find(|setup| setup.harness == name);
        Harness {
            version: program
                .as_ref()
                .zip(setup)
                .and_then(|(program, setup)| version(program, setup)),
            program,
            places: format.adapter.places(&self.machine.context()),
            runs: runs.iter().filter(|run| run.format.info.name == name).count(),
            plugin: false,
            installed: Vec::new(),
            name,
        }
    }

    /// Fills in what the harness has of unhalt.
    fn check_setup(
        &self,
        harness: &mut Harness,
        problems: &mut Vec<Problem>,
    ) -> Result<Option<Finding>> {
        let name = &harness.name;
        let mut setups = self.for_user.iter().zip(self.for_project);
        let Some((users, projects)) =
            setups.find(|(setup, _)| setup.harness == name && is_in_use(setup))
        else {
            return Ok(None);
        };
        let (user, project) =
            (self.installed(users, None)?, self.installed(projects, Some(self.project))?);
        harness.plugin = users.has_plugin || projects.has_plugin;
        let has = |part: &&Part| {
            harness.plugin || user.parts.contains(part) || project.parts.contains(part)
        };
        harness.installed = Part::ALL.iter().filter(has).copied().collect();
        problems.extend(user.problems.into_iter().chain(project.problems));

        let missing = user.missing.iter().filter(|part| !has(part));
        let missing = list(missing.map(|part| part.word()), Part::ALL.len());
        let message = match (user.outdated || project.outdated, harness.plugin) {
            (true, true) => format!("{name} has both the plugin and what `unhalt install` adds."),
            (true, false) => format!("{name} has skills or settings from another unhalt."),
            _ if missing.is_empty() => return Ok(None),
            _ => format!("{name} is not set up for unhalt: it lacks {missing}."),
        };
        let option = if project.outdated && !user.outdated { " --project" } else { "" };
        Ok(Some(Finding { message, fix: format!("Run `unhalt install{option}`.") }))
    }

    fn installed(&self, setup: &Setup, project: Option<&Project>) -> Result<Installed> {
        let plan = Plan::install(self.machine, project, std::slice::from_ref(setup), self.skills)?;
        let mut installed = Installed { problems: plan.problems, ..Installed::default() };
        for &part in Part::ALL {
            let actions: Vec<Action> = plan
                .steps
                .iter()
                .filter(|step| step.part == part)
                .map(|step| step.action)
                .collect();
            installed.outdated |=
                actions.contains(&Action::Update) || actions.contains(&Action::Remove);
            if actions.contains(&Action::Add) {
                installed.missing.push(part);
            } else if !actions.is_empty() {
                installed.parts.push(part);
            }
        }
        Ok(installed)
    }

    /// A harness deletes its oldest runs first, so only those are read.
    fn expiring(&self, format: &Format, runs: &[Found], copies: &kept::Index) -> Vec<Expiring> {
        let at_risk = |run: &&Found| {
            run.format.info.name == format.info.name
                && run.state() == State::Interrupted
                && !(run.dismissed || copies.holds(run))
        };
        let oldest_first = runs.iter().rev().filter(at_risk);
        let read = oldest_first
            .filter_map(|run| Some((run, inspect(self.machine, run).ok()?.detail.expires_at)));
        let horizon = self.machine.now() + EXPIRY_WARNING;
        read.map_while(|(run, at)| {
            Some(Expiring { id: excerpt(&run.id, 200), expires_at: at.filter(|at| *at < horizon)? })
        })
        .collect()
    }
}

/// Some harnesses write to their folders even for this, so they are given a temporary one.
fn version(program: &Path, setup: &Setup) -> Option<String> {
    let folder = tempfile::tempdir().ok()?;
    let mut command = Command::new(program);
    command.arg("--version").current_dir(folder.path());
    command.envs(setup.folder_variables.iter().map(|name| (name, real(folder.path()))));
    let printed = ask(&mut command, VERSION_PATIENCE).ok()?.stdout;
    let is_version =
        |word: &&str| word.starts_with(|c: char| c.is_ascii_digit()) && word.contains('.');
    printed.split_whitespace().find(is_version).map(|word| excerpt(word, 40))
}
