//! Takes an adapter through all that the engine asks of it, and holds it to its promises.

use std::collections::HashSet;
use std::path::{Component, Path};
use std::sync::LazyLock;

use serde_json::Value;
use unhalt_core::facts::Facts;
use unhalt_core::launch::is_plain_id;
use unhalt_core::memory::MemorySource;
use unhalt_core::{
    Adapter, Context, Edit, Environment, Kind, Lift, Report, Request, Run, Scope, State, StateFile,
    Summary, Via, conformance, judge, text,
};

use crate::files::{HOME, PROJECT, unpack};

static ENV: LazyLock<Environment> =
    LazyLock::new(|| Environment { home: HOME.into(), ..Environment::default() });

pub fn check(adapter: &dyn Adapter, main_file: &str, input: &[u8]) {
    let source = unpack(main_file, input);
    let runs = read(adapter, &source);
    let ids: HashSet<&str> = runs.iter().map(|run| &*run.summary.native_id).collect();
    assert_eq!(ids.len(), runs.len(), "two runs have one id: {ids:?}");

    // Every writer for every input would be slow, so the input's length picks one.
    let writers = unhalt_adapters::built_in();
    let writer = &*writers[input.len() % writers.len()];
    for run in &runs {
        // A file may call its work finished whatever its plan says.
        if run.summary.ending.state != State::Finished {
            conformance::sound(run).unwrap();
        }
        let report = judged(adapter, run);
        resumes(adapter, &source, run, input.len().is_multiple_of(2));
        reads_back(adapter, &source, &report);
        reads_back(writer, &source, &report);
    }

    // `convert` offers a text with no name to every format.
    let text = text::normalize(&String::from_utf8_lossy(input));
    let file = StateFile { path: "-".into(), dir: PROJECT.into(), text, ..StateFile::default() };
    if let Ok(Some(run)) = adapter.parse(&context(&source), &file) {
        judged(adapter, &run);
    }
}

fn context(source: &MemorySource) -> Context<'_> {
    Context { source, env: &ENV, now: "2027-01-02T12:00:00Z".parse().unwrap() }
}

/// The runs that can be read. A problem is a right answer to bad input.
fn read(adapter: &dyn Adapter, source: &MemorySource) -> Vec<Run> {
    let cx = context(source);
    let git_dirs = vec![Path::new(PROJECT).join(".git")];
    let scope = Scope { dirs: vec![PROJECT.into()], git_dirs, ..Scope::default() };
    let locations = adapter.discover(&cx, &scope).unwrap_or_default();
    let mut summaries: Vec<Summary> =
        locations.iter().flat_map(|at| adapter.summarize(&cx, at).unwrap_or_default()).collect();
    let cached: Vec<Summary> =
        serde_json::from_slice(&serde_json::to_vec(&summaries).unwrap()).unwrap();
    assert_eq!(cached, summaries, "the cache would change a summary");
    adapter.link(&cx, &mut summaries);
    let inspect = |summary| Some(Run { detail: adapter.inspect(&cx, &summary).ok()?, summary });
    summaries.into_iter().filter_map(inspect).collect()
}

fn judged(adapter: &dyn Adapter, run: &Run) -> Report {
    let info = adapter.info();
    let facts = Facts { is_session: info.kind == Kind::Harness, ..Facts::default() };
    let report = judge::report(&info.name, run, &facts);
    assert_printable(&serde_json::to_value(&report).unwrap());
    let next_step = report.packet.next_safe_step.as_deref().and_then(text::keep);
    assert!(!report.listing.resumable || next_step.is_some(), "no next step");
    report
}

fn assert_printable(value: &Value) {
    match value {
        Value::String(text) => assert_eq!(text::printable(text), *text),
        Value::Array(items) => items.iter().for_each(assert_printable),
        Value::Object(fields) => fields.values().for_each(assert_printable),
        _ => {}
    }
}

/// No file chooses the program or an option, and edits stay in the project and keep the run.
fn resumes(adapter: &dyn Adapter, source: &MemorySource, run: &Run, headless: bool) {
    if !run.summary.ending.state.is_resumable() {
        return;
    }
    let request = Request {
        dir: PROJECT.into(),
        headless,
        permissions: run.detail.permissions.clone(),
        brief_file: Path::new(HOME).join("brief.md"),
        lift: Lift { max_iterations: headless.then_some(50), timeout_minutes: None },
        ..Request::default()
    };
    let Ok(resumption) = adapter.resume(&context(source), run, &request) else { return };
    let id = &run.summary.native_id;
    if let Via::Command(launch) = resumption.via {
        assert!(adapter.info().program.is_none_or(|program| program == launch.argv[0]));
        assert!(is_plain_id(id) || !launch.argv.contains(id), "{id:?} is in a command line");
        assert_printable(&launch.argv.into());
    }
    if resumption.edits.is_empty() {
        return;
    }
    let mut edited = source.clone();
    resumption.edits.into_iter().for_each(|edit| apply(edit, &mut edited));
    let is_kept = read(adapter, &edited).iter().any(|after| after.summary.native_id == *id);
    assert!(is_kept, "resuming {id} makes it unreadable");
}

fn apply(edit: Edit, source: &mut MemorySource) {
    let (path, was, before) = match edit {
        Edit::Write { path, was, text } => {
            (path.clone(), was, source.files.insert(path, text.into()))
        }
        Edit::Remove { path, was } => (path.clone(), Some(was), source.files.remove(&path)),
        Edit::MakeDir { path } => (path, None, None),
    };
    let climbs = path.components().any(|part| part == Component::ParentDir);
    assert!(path.starts_with(PROJECT) && !climbs, "{path:?} is outside the project");
    assert_eq!(was.map(String::into_bytes), before, "{path:?} does not hold what it was");
}

/// What a format writes is one run of that format, with the same objective.
fn reads_back(writer: &dyn Adapter, source: &MemorySource, report: &Report) {
    let Ok(Some(written)) = writer.write(&context(source), report) else { return };
    // That format is a command's output, and has no place in a project.
    if writer.info().name == "optim-plans" {
        return;
    }
    let project =
        MemorySource::default().with(Path::new(PROJECT).join(written.path), &*written.text);
    let [back] = &read(writer, &project)[..] else { panic!("no run in:\n{}", written.text) };
    if let Some(objective) = report.packet.objective.as_deref().and_then(text::keep) {
        let read = back.summary.objective.as_deref().unwrap_or_default();
        assert_eq!(text::one_line(read), text::one_line(&objective), "in:\n{}", written.text);
    }
}
