use unhalt_core::setup::Part;
use unhalt_core::text;
use unhalt_engine::Result;
use unhalt_engine::doctor::{Diagnosis, Doctor, Harness};

use crate::app::App;
use crate::terminal::{self, Cell, Table};
use crate::{setup, views};

/// Check the harnesses, the set-up and the files, and say how to fix what is wrong
#[derive(clap::Args)]
#[command(after_help = "Example:\n  unhalt doctor")]
pub struct Args {}

pub fn run(app: &App, _: Args) -> Result<()> {
    let doctor = Doctor {
        machine: &app.machine,
        project: app.project(),
        for_user: &setup::setups(app, None),
        for_project: &setup::setups(app, Some(app.project())),
        skills: &setup::skills(),
    };
    let diagnosis = terminal::busy("Looking over the harnesses", || doctor.diagnose())?;
    app.print(&diagnosis, || render(app, &diagnosis))
}

fn render(app: &App, diagnosis: &Diagnosis) -> String {
    let mut table = Table::new(&["HARNESS", "VERSION", "SET UP", "RUNS", "STATE IN"]);
    diagnosis.harnesses.iter().for_each(|harness| table.push(row(app, harness)));
    let wrap = |text: &str, first| terminal::wrap(text, terminal::width(), first, "  ");
    let findings = diagnosis.findings.iter();
    let findings: Vec<String> = findings
        .flat_map(|finding| [wrap(&finding.message, "! "), wrap(&finding.fix, "  ")])
        .collect();
    format!(
        "unhalt {}, with its own state in {}\n\n{}\n\n{}",
        diagnosis.version,
        views::path(app, &diagnosis.store),
        table.render(terminal::width()),
        if findings.is_empty() { "Nothing needs fixing.".into() } else { findings.join("\n") }
    )
}

fn row(app: &App, harness: &Harness) -> Vec<Cell> {
    let unknown = if harness.program.is_some() { "unknown" } else { "not on PATH" };
    let installed = match &harness.installed[..] {
        _ if harness.plugin => "plugin".into(),
        [] => "no".into(),
        parts => text::list(parts.iter().map(|part| part.word()), Part::ALL.len()),
    };
    vec![
        Cell::from(&harness.name).whole(),
        harness.version.as_deref().unwrap_or(unknown).into(),
        Cell::from(installed).whole(),
        harness.runs.to_string().into(),
        Cell::from(text::list(harness.places.iter().map(|place| views::path(app, place)), 3))
            .whole(),
    ]
}
