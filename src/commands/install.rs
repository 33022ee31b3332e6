use schemars::JsonSchema;
use serde::Serialize;
use unhalt_core::setup::{Part, Setup};
use unhalt_core::{Problem, text};
use unhalt_engine::install::{Action, Plan, Step, is_in_use};
use unhalt_engine::{Error, Project, Result};

use crate::app::App;
use crate::terminal::{self, Cell, Table};
use crate::{setup, views};

/// Set up the skills, hooks and MCP server in each harness that you use
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  unhalt install\n  unhalt install --project --yes")]
pub struct Args {
    #[command(flatten)]
    pub options: Options,
}

#[derive(clap::Args)]
pub struct Options {
    /// In this project's files, instead of for the user
    #[arg(long)]
    project: bool,
    /// Only show what would change
    #[arg(long)]
    dry_run: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Output {
    steps: Vec<Step>,
    /// Whether any file was changed.
    changed: bool,
    /// What the user should know, or still has to do.
    notes: Vec<String>,
    /// The files that were left out.
    problems: Vec<Problem>,
}

pub fn run(app: &App, Args { options }: Args) -> Result<()> {
    let project = options.project(app);
    let (setups, unused): (Vec<_>, Vec<_>) =
        setup::setups(app, project).into_iter().partition(is_in_use);
    if setups.is_empty() {
        let folders = unused.iter().filter_map(|setup| setup.folders.first());
        let folders = text::list(folders.map(|folder| views::path(app, folder)), 10);
        return Err(Error::failed(format!("No harness has a folder here. Looked for {folders}."))
            .hint("Start your harness once, then run this again."));
    }
    let plan = Plan::install(&app.machine, project, &setups, &setup::skills())?;
    let mut notes: Vec<String> = setups.iter().filter_map(|setup| note(setup, &plan)).collect();
    if app.machine.which(setup::PROGRAM).is_none() {
        notes.push("`unhalt` is not on PATH. Add its folder, or the skills cannot call it.".into());
    }
    options.carry_out(app, plan, "install", notes)
}

fn note(setup: &Setup, plan: &Plan) -> Option<String> {
    if setup.has_plugin {
        return Some(format!("{} has unhalt's plugin, and needs nothing more.", setup.harness));
    }
    let adds_hook = |step: &Step| {
        (step.action, step.part) == (Action::Add, Part::Hooks)
            && setup.settings.iter().any(|setting| setting.file == step.path)
    };
    setup.hook_approval.filter(|_| plan.steps.iter().any(adds_hook)).map(String::from)
}

impl Options {
    pub fn project<'a>(&self, app: &'a App) -> Option<&'a Project> {
        self.project.then(|| app.project())
    }

    /// Shows the plan, asks, and applies it.
    pub fn carry_out(&self, app: &App, plan: Plan, label: &str, notes: Vec<String>) -> Result<()> {
        let (steps, problems, needed) =
            (plan.steps.clone(), plan.problems.clone(), plan.changes_files());
        if !app.global.json && !steps.is_empty() {
            terminal::print(&table(app, &steps))?;
        }
        let changed = needed && !self.dry_run;
        if changed {
            app.confirm("Make these changes?")?;
            plan.apply(label)?;
        }
        let output = Output { steps, changed, notes, problems };
        app.print(&output, || {
            let result = match (needed, changed) {
                (_, true) => "Done. Sessions that start from now on see the change.",
                (true, false) => "Nothing was changed.",
                (false, false) => "There is nothing to change.",
            };
            output.notes.iter().fold(result.to_owned(), |text, note| text + "\n" + note)
        })?;
        if output.problems.is_empty() {
            return Ok(());
        }
        let lines: Vec<String> = output.problems.iter().map(Problem::to_string).collect();
        Err(Error::failed(format!("Left out {}:", text::count(lines.len(), "file")))
            .hint(lines.join("\n")))
    }
}

fn table(app: &App, steps: &[Step]) -> String {
    let mut table = Table::new(&["CHANGE", "IN", "WHAT"]);
    for step in steps {
        let action = match step.action {
            Action::Add => "add",
            Action::Update => "update",
            Action::Remove => "remove",
            Action::Have => "none",
            Action::Keep => "keep yours",
        };
        let what = format!("{}: {}", step.part, text::printable(&step.names.join(", ")));
        table.push(vec![
            action.into(),
            Cell::from(views::path(app, &step.path)).whole(),
            what.into(),
        ]);
    }
    table.render(terminal::width())
}
