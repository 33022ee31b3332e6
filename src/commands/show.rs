use unhalt_engine::Result;

use crate::app::App;
use crate::views;

/// Show one run in full: what it did, what is uncertain, and whether resuming is safe
#[derive(clap::Args)]
#[command(after_help = "Example:\n  unhalt show 7f3a21c9")]
pub struct Args {
    /// Any unambiguous part of the run's id
    id: Option<String>,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let examined = app.examine(args.id.as_deref())?;
    app.print(&examined.report, || views::detail::render(app, &examined))
}
