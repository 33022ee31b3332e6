//! The list of commands. Each one's arguments are in its own file.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use unhalt_engine::Result;

use crate::app::App;
use crate::commands::*;

const AFTER_HELP: &str = "\
Examples:
  unhalt                    list what stopped in this project, and why
  unhalt resume             check it, keep the uncommitted work, and go on
  unhalt resume --in codex  go on in another harness

Exit status: 0 done, 1 failed, 2 wrong usage, 3 nothing to resume, 4 needs a person.";

/// Finds interrupted coding-agent work, says why it stopped, and resumes it safely
#[derive(Parser)]
#[command(name = "unhalt", version, after_help = AFTER_HELP, max_term_width = 100)]
pub struct Cli {
    #[command(flatten)]
    global: Global,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Options of every command")]
pub struct Global {
    /// Work on the project around DIR
    #[arg(short = 'C', value_name = "DIR", global = true)]
    pub dir: Option<PathBuf>,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Answer yes to what would be asked
    #[arg(short, long, global = true)]
    pub yes: bool,
}

#[derive(Subcommand)]
enum Command {
    Status(status::Args),
    Show(show::Args),
    Brief(brief::Args),
    Resume(resume::Args),
    Dismiss(dismiss::Args),
    Keep(keep::Args),
    Reap(reap::Args),
    Demo(demo::Args),
    Snapshot(snapshot::Args),
    Snapshots(snapshots::Args),
    Restore(restore::Args),
    Undo(undo::Args),
    #[cfg(feature = "plugins")]
    Plugin(plugin::Args),
    Save(save::Args),
    Verify(verify::Args),
    Convert(convert::Args),
    State(state::Args),
    Ralph(ralph::Args),
    OptimPlans(optim_plans::Args),
    Install(install::Args),
    Uninstall(uninstall::Args),
    Doctor(doctor::Args),
    Hook(hook::Args),
    Mcp(mcp::Args),
    Completions(completions::Args),
    Schema(schema::Args),
    Man(man::Args),
}

impl Cli {
    /// Exits on wrong usage, but from a hook never with 2, which would block the harness.
    pub fn from_arguments() -> Self {
        Self::try_parse().unwrap_or_else(|error| {
            let lenient = Self::command().ignore_errors(true).try_get_matches();
            if lenient.is_ok_and(|matches| matches.subcommand_name() == Some("hook")) {
                let _ = error.print();
                std::process::exit(0);
            }
            error.exit()
        })
    }

    pub fn run(self) -> Result<ExitCode> {
        let app = || App::new(self.global.clone());
        match self.command.unwrap_or_else(|| Command::Status(Default::default())) {
            Command::Status(args) => status::run(&app()?, args),
            Command::Show(args) => show::run(&app()?, args),
            Command::Brief(args) => brief::run(&app()?, args),
            Command::Resume(args) => return resume::run(&app()?, args),
            Command::Dismiss(args) => dismiss::run(&app()?, args),
            Command::Keep(args) => keep::run(&app()?, args),
            Command::Reap(args) => reap::run(&app()?, args),
            Command::Demo(args) => demo::run(&app()?, args),
            Command::Snapshot(args) => snapshot::run(&app()?, args),
            Command::Snapshots(args) => snapshots::run(&app()?, args),
            Command::Restore(args) => restore::run(&app()?, args),
            Command::Undo(args) => undo::run(&app()?, args),
            #[cfg(feature = "plugins")]
            Command::Plugin(args) => plugin::run(&app()?, args),
            Command::Save(args) => save::run(&app()?, args),
            Command::Verify(args) => return verify::run(&app()?, args),
            Command::Convert(args) => convert::run(&app()?, args),
            Command::State(args) => state::run(&app()?, args),
            Command::Ralph(args) => ralph::run(&app()?, args),
            Command::OptimPlans(args) => return optim_plans::run(&app()?, args),
            Command::Install(args) => install::run(&app()?, args),
            Command::Uninstall(args) => uninstall::run(&app()?, args),
            Command::Doctor(args) => doctor::run(&app()?, args),
            Command::Hook(args) => return Ok(hook::run(self.global, args)),
            Command::Mcp(args) => mcp::run(&app()?, args),
            Command::Completions(args) => completions::run(args),
            Command::Schema(args) => schema::run(args),
            Command::Man(args) => man::run(args),
        }
        .map(|()| ExitCode::SUCCESS)
    }
}

/// A length of time such as `90m`, `12h` or `2w`.
pub fn duration(text: &str) -> Result<jiff::SignedDuration, &'static str> {
    let span = text
        .parse::<jiff::Span>()
        .and_then(|span| span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()));
    span.ok().filter(|length| !length.is_negative()).ok_or("write it as 90m, 12h, 3d or 2w")
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn every_help_has_an_example() {
        let mut commands = vec![super::Cli::command()];
        while let Some(command) = commands.pop() {
            let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            assert!(help.contains("Example") || command.is_hide_set(), "{}", command.get_name());
            commands.extend(command.get_subcommands().cloned());
        }
    }
}
