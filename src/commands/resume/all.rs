//! `resume --all`.

use std::collections::{HashMap, HashSet};
use std::process::ExitCode;
use std::sync::Mutex;

use unhalt_core::text;
use unhalt_engine::catalog::Found;
use unhalt_engine::resume::batch::{self, Outcome, Row};
use unhalt_engine::resume::{Event, Options};
use unhalt_engine::{Error, ErrorKind, Result};

use super::attendant::waiting_until;
use crate::app::App;
use crate::terminal::{self, Cell, Table};
use crate::views;

pub fn run(app: &App, options: &Options, take_over: bool, dry_run: bool) -> Result<ExitCode> {
    let runs = terminal::busy("Looking for runs", || {
        batch::cut_off_by_a_limit(&app.machine, app.project())
    });
    if runs.is_empty() {
        return Err(Error::new(
            ErrorKind::NothingToResume,
            "No run has been cut off by a limit lately.",
        )
        .hint("`unhalt status --all` lists the others."));
    }
    let listed = format!("Cut off by a limit:\n  {}", views::list::lines(app, &runs).join("\n  "));
    if dry_run {
        app.print(&runs.iter().map(Found::listing).collect::<Vec<_>>(), || listed)?;
        return Ok(ExitCode::SUCCESS);
    }
    terminal::notice(&listed);
    if terminal::can_ask() {
        app.confirm("Resume those that need no review?")?;
    }

    let short = app.short_ids(&runs);
    let ids: HashMap<_, _> = runs.iter().map(|run| (run.id.clone(), short.of(run))).collect();
    let announced = Mutex::new(HashSet::new());
    let tell = |id: &str, event: Event| {
        let news = match event {
            Event::Notice(message) => message.into(),
            Event::Launching(_) => "started".into(),
            Event::Waiting { until, .. } => {
                let mut announced = announced.lock().expect("no panic while it is held");
                if !announced.insert((id.to_owned(), until)) {
                    return;
                }
                waiting_until(app, until)
            }
        };
        terminal::notice(&format!("{}: {news}", ids[id]));
    };
    let rows = batch::resume_all(&app.machine, runs, options, take_over, &tell)?;
    app.print(&rows, || table(app, &rows, &ids))?;
    match rows.iter().filter(|row| row.outcome != Outcome::Finished).count() {
        0 => Ok(ExitCode::SUCCESS),
        left => Err(Error::needs_person(format!("{} did not finish.", text::count(left, "run")))
            .hint("`unhalt show ID` says what each needs.")),
    }
}

fn table(app: &App, rows: &[Row], ids: &HashMap<String, String>) -> String {
    let mut table = Table::new(&["RUN", "CONTEXT", "OUTCOME"]);
    let (mut remarks, width) = (Vec::new(), terminal::width());
    for row in rows {
        let outcome = match row.outcome {
            Outcome::Finished => "finished",
            Outcome::NeedsUser => "needs you",
            Outcome::Stopped => "stopped again",
            Outcome::NotStarted => "not started",
        };
        let context = row.context_tokens.map(views::tokens).unwrap_or_default();
        table.push(vec![Cell::from(ids[&row.id].as_str()).whole(), context.into(), outcome.into()]);
        let reason = row.reason.as_ref().map(|why| terminal::wrap(why, width, "  ", "  "));
        let log = row.log.as_ref().map(|log| format!("  log: {}", views::path(app, log)));
        remarks.push(reason.into_iter().chain(log));
    }
    let mut lines = table.lines(width).into_iter();
    let heading = lines.next();
    let rows = lines.zip(remarks).flat_map(|(line, remarks)| [line].into_iter().chain(remarks));
    heading.into_iter().chain(rows).collect::<Vec<_>>().join("\n")
}
