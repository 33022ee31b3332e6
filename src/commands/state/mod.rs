mod save;
pub mod show;

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;
use unhalt_adapters::claude_state::{FILE, Saved};
use unhalt_core::{Edit, text};
use unhalt_engine::Result;
use unhalt_engine::store::Store;

use crate::app::App;
use crate::views;

/// Show, save or clear a session's place in .claude-state.md
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  unhalt state save --prompt 'Move the tax rates' --step 'edit tax.py' --step 'make check'
  unhalt state save --done 1
  unhalt state show")]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show the state that can be recovered from the file
    #[command(after_help = "Example:\n  unhalt state show --json")]
    Show,
    #[command(after_help = "Example:\n  unhalt state save --done 1 --ask 'Drop the old table?'")]
    Save(save::Args),
    /// Remove the file; `unhalt undo` brings it back
    #[command(after_help = "Example:\n  unhalt state clear")]
    Clear,
}

#[derive(Serialize, JsonSchema)]
pub struct Cleared {
    path: PathBuf,
    /// False if there was no file.
    removed: bool,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let here = app.project().cwd.join(FILE);
    let path = if here.exists() { here } else { app.project().root.join(FILE) };
    match args.command.unwrap_or(Command::Show) {
        Command::Show => show::run(app, path),
        Command::Save(args) => save::run(app, path, args),
        Command::Clear => clear(app, path),
    }
}

/// The state in a file that a session wrote for itself; `None` for someone's own note.
fn sessions_own(exact: &str) -> Option<Saved> {
    Saved::read(&text::normalize(exact))
        .filter(|saved| saved.prompt.is_some() || saved.timestamp.is_some())
}

fn is_someones_note(exact: &str) -> bool {
    !exact.trim().is_empty() && sessions_own(exact).is_none()
}

fn clear(app: &App, path: PathBuf) -> Result<()> {
    let name = views::path(app, &path);
    let was = app.machine.source().exact_text(&path)?;
    let output = Cleared { path: path.clone(), removed: was.is_some() };
    if let Some(was) = was {
        if is_someones_note(&was) {
            app.confirm(&format!(
                "{name} is someone's own note, not a session's state. Remove it?"
            ))?;
        }
        Store::of(&app.machine, app.project())
            .apply("state clear", &[Edit::Remove { path, was }])?;
    }
    app.print(&output, || match output.removed {
        true => format!("Removed {name}. `unhalt undo` brings it back."),
        false => format!("There is no {name}."),
    })
}
