use std::process::ExitCode;

use schemars::JsonSchema;
use serde::Serialize;
use unhalt_adapters::packet;
use unhalt_core::{Edit, Packet, Verifier};
use unhalt_engine::catalog::{Catalog, Found};
use unhalt_engine::store::Store;
use unhalt_engine::verification::Verification;
use unhalt_engine::{Machine, Project, Result, marks};

use crate::app::App;
use crate::{terminal, views};

/// Show a run's verifier, run it once you agree, and record the result
#[derive(clap::Args)]
#[command(after_help = "Example:\n  unhalt verify --yes\n\nExits with 1 if the verifier fails.")]
pub struct Args {
    /// Any unambiguous part of the run's id [default: this worktree's packet]
    id: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Output {
    id: String,
    command: String,
    passed: bool,
    /// `null` if a signal ended it.
    exit_status: Option<i32>,
}

pub fn run(app: &App, args: Args) -> Result<ExitCode> {
    let id = args.id.or_else(|| {
        let runs = Catalog::of_project(&app.machine, app.project()).runs;
        Some(super::save::newest_packet(&runs, app.project())?.id.clone())
    });
    let examined = app.examine(id.as_deref())?;
    let (report, verification) = (&examined.report, Verification::of(&examined)?);
    let command = verification.command;
    let place = views::path(app, verification.dir);
    terminal::notice(&format!(
        "The verifier of {}, in {place}:\n  {}",
        report.listing.id,
        command.replace('\n', "\n  ")
    ));
    if report.tracked {
        terminal::notice(&format!(
            "Git tracks {}, so a stranger may have written this.",
            views::path(app, &report.file)
        ));
    }
    app.confirm("Run it?")?;

    let status = verification.run(terminal::notice)?;
    let passed = status.success();
    let result = if passed {
        "passed".into()
    } else {
        format!("failed: {}", status.to_string().replace(':', ""))
    };
    let verifier =
        Verifier { command: command.into(), passed: Some(passed), output: None, outdated: false };
    record(&app.machine, &examined.found, verifier, &result)?;
    let output = Output {
        id: report.listing.id.clone(),
        command: command.into(),
        passed,
        exit_status: status.code(),
    };
    app.print(&output, || format!("The verifier {result}."))?;
    Ok(if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// A packet takes the result itself. For any other run, unhalt remembers it.
fn record(machine: &Machine, run: &Found, verifier: Verifier, result: &str) -> Result<()> {
    let (path, project) = (&run.summary.path, Project::around(&run.summary.dir));
    let mut store = Store::of(machine, &project);
    let is_stored = path.starts_with(store.dir());
    let is_guarded = || Catalog::of_project(machine, &project).guard().is_some();
    if run.format.info.name != packet::NAME || !is_stored && is_guarded() {
        return marks::record_verifier(machine, run, verifier);
    }
    let _lock = store.lock()?;
    // It is read again, since the verifier may have run for long.
    let was = machine.source().exact_text(path)?;
    let fields = packet::fields(was.as_deref().unwrap_or_default());
    let stated = fields.verifier.as_deref().and_then(packet::verifier::parse);
    if stated.is_none_or(|stated| stated.command != verifier.command) {
        terminal::notice(
            "The packet no longer names this verifier, so the result is not recorded.",
        );
        return Ok(());
    }
    let wanted = Packet {
        verifier: Some(packet::verifier::with_result(&verifier.command, result)),
        ..fields
    };
    let text = packet::rewrite(path, was.as_deref().unwrap_or_default(), &wanted)?;
    if is_stored {
        store = store.allowing(path);
    }
    store.apply("verify", &[Edit::Write { path: path.clone(), was, text }])
}
