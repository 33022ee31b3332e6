use jiff::SignedDuration;
use schemars::JsonSchema;
use serde::Serialize;
use unhalt_core::text;
use unhalt_engine::catalog::{Catalog, Found};
use unhalt_engine::{Result, marks};

use crate::app::App;

/// Hide runs from the list until they change
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  unhalt dismiss 7f3a21c9\n  unhalt dismiss --older-than 2w")]
pub struct Args {
    /// Any unambiguous part of the run's id
    id: Option<String>,
    /// Every run of this project that has been still for this long, such as 3d
    #[arg(long, value_name = "DURATION", value_parser = crate::cli::duration, conflicts_with = "id")]
    older_than: Option<SignedDuration>,
    /// Show the run again
    #[arg(long, requires = "id")]
    undo: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Output {
    ids: Vec<String>,
    /// False with `--undo`.
    dismissed: bool,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let runs = match args.older_than {
        Some(age) => {
            let is_old =
                |run: &Found| app.machine.now().duration_since(run.summary.updated_at) > age;
            let runs = Catalog::of_project(&app.machine, app.project()).runs.into_iter();
            runs.filter(|run| is_old(run) && !run.dismissed && !run.state().is_over()).collect()
        }
        None => vec![app.choose(args.id.as_deref())?],
    };
    marks::dismiss(&app.machine, &runs, !args.undo)?;
    let output = Output {
        ids: runs.into_iter().map(|run| text::printable(&run.id).into()).collect(),
        dismissed: !args.undo,
    };
    app.print(&output, || match &output.ids[..] {
        [id] if args.undo => format!("{id} is listed again."),
        [id] => format!("{id} is hidden until it changes. `unhalt status --dismissed` lists it."),
        [] => "No run is that old.".into(),
        ids => format!(
            "{} runs are hidden until they change. `unhalt status --dismissed` lists them.",
            ids.len()
        ),
    })
}
