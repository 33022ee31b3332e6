use jiff::SignedDuration;
use schemars::JsonSchema;
use serde::Serialize;
use unhalt_core::{Listing, Problem};
use unhalt_engine::Result;
use unhalt_engine::catalog::{Catalog, Found, Query, ShortIds};

use crate::app::App;
use crate::terminal;
use crate::views::list::{self, Layout};

/// List the runs that are not over, and why they stopped (the default)
#[derive(clap::Args, Default)]
#[command(after_help = "Example:\n  unhalt status --all --since 2d")]
pub struct Args {
    /// Every project, not only this one
    #[arg(short, long)]
    pub all: bool,
    /// Give every run a line, instead of folding the less urgent ones
    #[arg(short, long)]
    pub everything: bool,
    /// Add the runs that are over
    #[arg(long)]
    pub finished: bool,
    /// Add the runs that were dismissed
    #[arg(long)]
    pub dismissed: bool,
    /// Only this harness or format
    #[arg(long, value_name = "NAME")]
    pub harness: Option<String>,
    /// Only runs that were active within this time, such as 12h or 3d
    #[arg(long, value_name = "DURATION", value_parser = crate::cli::duration)]
    pub since: Option<SignedDuration>,
}

#[derive(Serialize, JsonSchema)]
pub struct Output {
    /// The version of this layout.
    schema: u32,
    /// Newest first.
    runs: Vec<Listing>,
    /// The files that could not be read.
    problems: Vec<Problem>,
}

impl Args {
    pub fn catalog<'m>(&self, app: &'m App) -> Result<Catalog<'m>> {
        self.harness.as_deref().map(|name| app.machine.format(name)).transpose()?;
        let query =
            Query { everywhere: self.all, harness: self.harness.as_deref(), ..Query::default() };
        Ok(terminal::busy("Looking for runs", || {
            Catalog::list(&app.machine, app.project(), &query)
        }))
    }

    fn select<'c, 'm>(&self, app: &App, catalog: &'c Catalog<'m>) -> Vec<&'c Found<'m>> {
        let now = app.machine.now();
        let wanted = |run: &&Found| {
            (self.finished || !run.state().is_over())
                && (self.dismissed || !run.dismissed)
                && self
                    .since
                    .is_none_or(|since| now.duration_since(run.summary.updated_at) <= since)
        };
        catalog.runs.iter().filter(wanted).collect()
    }

    pub fn output(&self, app: &App, catalog: &Catalog) -> Output {
        let runs = self.select(app, catalog).into_iter().map(Found::listing).collect();
        Output { schema: 1, runs, problems: catalog.problems.clone() }
    }
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let catalog = args.catalog(app)?;
    if app.global.json {
        return terminal::print_json(&args.output(app, &catalog));
    }
    list::warn_of(app, &catalog.problems);
    let layout = Layout {
        all_projects: args.all,
        unfolded: args.everything || args.finished || args.dismissed,
    };
    terminal::print(&match &args.select(app, &catalog)[..] {
        [] => list::nothing_found(app, catalog.runs.len(), &layout),
        // A typed id is looked for among the other harnesses' runs too.
        runs if args.harness.is_some() => {
            list::render(app, runs, &app.short_ids(&catalog.runs), &layout)
        }
        runs => list::render(app, runs, &ShortIds::among(&catalog.runs), &layout),
    })
}
