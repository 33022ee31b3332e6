//! `resume --all`.

use std::collections::HashSet;
use std::process::ExitCode;
use std::sync::Mutex;

use unhalt_core::text;
use unhalt_engine::catalog::Found;
use unhalt_engine::resume::batch::{self, Row};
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

    let announced = Mutex::new(HashSet::new());
    let tell = |id: &str, event: Event| match event {
        Event::Notice(message) => terminal::notice(&format!("{id}: {message}")),
        Event::Launching(_) => terminal::notice(&format!("{id}: started")),
        Event::Waiting { until, .. } => {
            if announced.lock().expect("no panic while it is held").insert((id.to_owned(), until)) {
                terminal::notice(&format!("{id}: {}", waiting_until(app, until)));
            }
        }
    };
    let rows = batch::resume_all(&app.machine, runs, options, take_over, &tell)?;
    app.print(&rows, || table(app, &rows))?;
    match rows.iter().filter(|row| !row.finished).count() {
        0 => Ok(ExitCode::SUCCESS),
        left => Err(Error::needs_person(format!("{} did not finish.", text::count(left, "run")))
            .hint("`unhalt show ID` says what each needs.")),
    }
}

fn table(app: &App, rows: &[Row]) -> String {
    let mut table = Table::new(&["RUN", "CONTEXT", "OUTCOME"]);
    for row in rows {
        let context = row
            .context_tokens
            .map_or(String::new(), |tokens| format!("{}k tokens", tokens.div_ceil(1_000)));
        table.push(vec![
            Cell::from(text::printable(&row.id)).whole(),
            context.into(),
            text::excerpt(&row.outcome, 300).into(),
        ]);
    }
    let logs = rows.iter().map(|row| {
        row.log.as_ref().map_or(String::new(), |log| format!("\n  log: {}", views::path(app, log)))
    });
    let lines =
        table.lines(terminal::width()).into_iter().zip([String::new()].into_iter().chain(logs));
    lines.map(|(line, log)| line + &log).collect::<Vec<_>>().join("\n")
}
