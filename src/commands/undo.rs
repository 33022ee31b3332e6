use unhalt_core::text::span;
use unhalt_engine::{Result, own_writes, store};

use crate::app::App;
use crate::views;

/// Revert the last change that an unhalt command made here
#[derive(clap::Args)]
#[command(after_help = "Run it again to go further back. It never overwrites later work.\n\n\
    Example:\n  unhalt state clear && unhalt undo")]
pub struct Args {}

pub type Output = store::Undone;

pub fn run(app: &App, Args {}: Args) -> Result<()> {
    let (machine, project) = (&app.machine, app.project());
    let undone: Output =
        own_writes::noting_any(machine, project, || store::undo(machine, project))?;
    app.print(&undone, || {
        let what = format!("`{}` of {} ago", undone.label, span(undone.at, app.machine.now()));
        let kept = undone.replaced.as_ref().map(|kept| format!("\nWhat was there is in {kept}."));
        match &undone.changes[..] {
            [] => format!("Undid {what}. Its files were as before already."),
            changes => format!(
                "Undid {what}:{}{}",
                views::files::changes(changes),
                kept.unwrap_or_default()
            ),
        }
    })
}
