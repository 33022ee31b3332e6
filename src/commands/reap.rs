use schemars::JsonSchema;
use serde::Serialize;
use unhalt_core::facts::Process;
use unhalt_core::text;
use unhalt_engine::processes::Processes;
use unhalt_engine::processes::offspring::Job;
use unhalt_engine::{Error, Result};

use crate::app::App;
use crate::{terminal, views};

/// End the processes that a run left behind, and no others
#[derive(clap::Args)]
#[command(after_help = "Example:\n  unhalt reap 7f3a21c9 --yes")]
pub struct Args {
    /// Any unambiguous part of the run's id
    id: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Output {
    ended: Vec<Process>,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let examined = app.examine(args.id.as_deref())?;
    if !examined.orphans.is_empty() {
        describe(&examined.orphans);
        app.confirm("End them?")?;
        let survivors = Processes::new(&app.machine.env).reap(&examined.orphans);
        if !survivors.is_empty() {
            let pids = text::list(survivors.iter().map(u32::to_string), 10);
            return Err(Error::failed(format!("These processes did not end: {pids}."))
                .hint("They may belong to another user."));
        }
    }
    let ended = examined.report.processes.into_iter().filter(|process| process.orphan);
    let output =
        Output { ended: ended.map(|process| Process { alive: false, ..process }).collect() };
    app.print(&output, || match output.ended.len() {
        0 => format!("{} left nothing running.", examined.report.listing.id),
        count => format!("Ended {}.", text::count(count, "command")),
    })
}

pub fn describe(orphans: &[Job]) {
    terminal::notice("The run left these running:");
    orphans
        .iter()
        .for_each(|job| terminal::notice(&format!("  {}", views::detail::process(&job.listed))));
}
