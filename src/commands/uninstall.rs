use unhalt_engine::Result;
use unhalt_engine::install::Plan;

use super::install::Options;
use crate::app::App;

/// Take back what `install` added, and nothing else
#[derive(clap::Args)]
#[command(after_help = "Example:\n  unhalt uninstall --project")]
pub struct Args {
    #[command(flatten)]
    options: Options,
}

pub fn run(app: &App, Args { options }: Args) -> Result<()> {
    let plan = Plan::uninstall(&app.machine, options.project(app))?;
    options.carry_out(app, plan, "uninstall", Vec::new())
}
