use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;
use unhalt_core::conformance::{Failure, Rule, Sample};
use unhalt_core::{FileKind, text};
use unhalt_engine::{Error, Result};
use unhalt_plugin_host::{Package, Plugin};

use crate::app::App;
use crate::terminal;

#[derive(Serialize, JsonSchema)]
pub struct Tested {
    sample: String,
    runs: usize,
    failures: Vec<Failure>,
}

pub fn run(app: &App, path: &Path, samples: Option<PathBuf>) -> Result<()> {
    let source = app.machine.source();
    let package = Package::read(source, &app.cwd.join(path))?;
    let folder = samples.map_or(package.path.with_file_name("samples"), |dir| app.cwd.join(dir));
    let mut samples = source.list(&folder);
    samples.retain(|sample| sample.kind == FileKind::Dir);
    samples.sort_by(|a, b| a.path.cmp(&b.path));
    if samples.is_empty() {
        return Err(Error::failed(format!("{} holds no sample.", folder.display()))
            .hint("Each folder in it is a home folder, with the project in `project`."));
    }
    let plugin = terminal::busy("Compiling", || Plugin::load(&package, &app.machine.dirs.cache))?;
    let tested: Vec<Tested> =
        samples.iter().map(|sample| test(app, &plugin, &sample.path)).collect();
    app.print(&tested, || tested.iter().map(describe).collect::<Vec<_>>().join("\n"))?;
    match tested.iter().filter(|tested| !tested.failures.is_empty()).count() {
        0 => Ok(()),
        failed => Err(Error::failed(format!("{} failed.", text::count(failed, "sample")))),
    }
}

fn test(app: &App, plugin: &Plugin, sample: &Path) -> Tested {
    let source = app.machine.source();
    let mut outcome = Sample::new(source, &source.real_path(sample)).check(plugin);
    if let Some(problem) = app.machine.disk.take_problems().first() {
        outcome.failures.insert(0, Failure { rule: Rule::Reads, message: problem.to_string() });
    }
    for failure in &mut outcome.failures {
        failure.message = text::excerpt(&failure.message, 1_000);
    }
    Tested {
        sample: text::excerpt(&sample.file_name().unwrap_or_default().to_string_lossy(), 100),
        runs: outcome.runs.len(),
        failures: outcome.failures,
    }
}

fn describe(Tested { sample, runs, failures }: &Tested) -> String {
    if failures.is_empty() {
        return format!(
            "ok      {sample}: {}, {} rules kept",
            text::count(*runs, "run"),
            Rule::ALL.len()
        );
    }
    let lines = failures.iter().map(|failure| format!("\n  {}: {}", failure.rule, failure.message));
    format!("FAILED  {sample}{}", lines.collect::<String>())
}
