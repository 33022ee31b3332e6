use schemars::JsonSchema;
use serde::Serialize;
use unhalt_engine::Result;
use unhalt_engine::brief::{Reader, brief, prepare};
use unhalt_engine::examine::examine_for_caller;

use crate::app::App;
use crate::terminal;

/// Print a run's brief: what the next agent needs in order to go on
#[derive(clap::Args)]
#[command(after_help = "Example:\n  unhalt brief 7f3a21c9 > /tmp/brief.md")]
pub struct Args {
    /// Any unambiguous part of the run's id
    id: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Output {
    pub id: String,
    pub brief: String,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    prepare();
    let found = app.choose(args.id.as_deref())?;
    let examined = terminal::busy("Reading the run", || examine_for_caller(&app.machine, found))?;
    let text = brief(&app.machine, &examined, Reader::of(&app.machine, &examined))?;
    let output = Output { id: examined.report.listing.id, brief: text };
    app.print(&output, || output.brief.clone())
}
