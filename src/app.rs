//! What every command is given.

use std::path::PathBuf;
use std::sync::OnceLock;

use serde::Serialize;
use unhalt_core::source::At;
use unhalt_engine::catalog::{self, Choice, Found, ShortIds};
use unhalt_engine::examine::{Examined, examine};
use unhalt_engine::{Error, ErrorKind, Machine, Project, Result, machine};

use crate::cli::Global;
use crate::{terminal, views};

pub struct App {
    pub machine: Machine,
    pub global: Global,
    /// The current folder, or the one that `-C` names.
    pub cwd: PathBuf,
    project: OnceLock<Project>,
}

impl App {
    pub fn new(global: Global) -> Result<Self> {
        let env = machine::environment()?;
        let adapters = unhalt_adapters::built_in();
        #[cfg(feature = "plugins")]
        let adapters = crate::plugins::added_to(adapters, &env);
        Self::on(Machine::new(env, adapters)?, global)
    }

    pub fn on(mut machine: Machine, global: Global) -> Result<Self> {
        let dir = global.dir.as_deref().unwrap_or(".".as_ref());
        let cwd = std::path::absolute(dir).at(dir)?;
        if !cwd.is_dir() {
            return Err(Error::new(ErrorKind::Usage, format!("{} is no folder.", dir.display()))
                .hint("Give `-C` a project's folder."));
        }
        machine.cwd.clone_from(&cwd);
        Ok(Self { machine, global, cwd, project: OnceLock::new() })
    }

    pub fn project(&self) -> &Project {
        self.project.get_or_init(|| Project::around(&self.cwd))
    }

    /// The run that the user means; where several fit, the one picked on a terminal.
    pub fn choose(&self, id: Option<&str>) -> Result<Found<'_>> {
        match terminal::busy("Looking for runs", || {
            catalog::find(&self.machine, self.project(), id)
        })? {
            Choice::One(run) => Ok(*run),
            Choice::Several(mut runs) => {
                let lines = views::list::lines(self, &runs);
                if terminal::can_ask() && !self.global.json {
                    return Ok(runs.swap_remove(terminal::pick("Which run?", lines)?));
                }
                let hint = format!("{}\nName one by its id.", lines.join("\n"));
                Err(Error::needs_person(format!("{} runs fit:", runs.len())).hint(hint))
            }
        }
    }

    pub fn short_ids(&self, runs: &[Found]) -> ShortIds {
        ShortIds::look_up(&self.machine, self.project(), runs)
    }

    pub fn examine(&self, id: Option<&str>) -> Result<Examined<'_>> {
        let found = self.choose(id)?;
        terminal::busy("Reading the run", || examine(&self.machine, found))
    }

    /// Prints the data under `--json`, and else the text for people.
    pub fn print(&self, data: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
        if self.global.json { terminal::print_json(data) } else { terminal::print(&text()) }
    }

    /// Shows what is about to be asked; under `--json`, beside the data.
    pub fn preview(&self, text: &str) -> Result<()> {
        if self.global.json {
            terminal::notice(text);
            return Ok(());
        }
        terminal::print(text)
    }

    /// Goes on only with `--yes`, or a yes on a terminal.
    pub fn confirm(&self, question: &str) -> Result<()> {
        if self.global.yes || terminal::can_ask() && terminal::ask(question)? {
            return Ok(());
        }
        Err(Error::needs_person("Nothing was done.")
            .hint(format!("{question} Pass `--yes` to agree.")))
    }
}
