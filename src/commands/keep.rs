use std::time::Duration;

use unhalt_engine::{Result, kept};

use crate::app::App;
use crate::terminal;

/// A harness writes its last records a moment after it has called a hook.
const SETTLING: Duration = Duration::from_millis(300);

/// Keep a session resumable after its harness has deleted the transcript
#[derive(clap::Args)]
#[command(after_help = "Example:\n  unhalt keep 7f3a21c9")]
pub struct Args {
    /// Any unambiguous part of the run's id
    id: Option<String>,
    #[arg(long, hide = true)]
    after_hook: bool,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    if args.after_hook {
        std::thread::sleep(SETTLING);
    }
    let found = app.choose(args.id.as_deref())?;
    let kept = terminal::busy("Reading the run", || kept::keep(&app.machine, found))?;
    app.print(&kept, || {
        let run = match kept.file {
            Some(_) => format!("{} stays resumable without its transcript.", kept.id),
            None => format!("{} has no work left to keep.", kept.id),
        };
        let snapshot =
            kept.snapshot.map(|id| format!(" The uncommitted work is in snapshot {id}."));
        run + &snapshot.unwrap_or_default()
    })
}
