//! Native tests of a plugin, on the samples that `unhalt plugin test` uses too.

use std::path::Path;

use unhalt_core::memory::MemorySource;
use unhalt_core::{Adapter, Run, conformance};
use walkdir::WalkDir;

/// The files of a sample folder, as the home folder `/home/dev`.
///
/// # Panics
///
/// If the folder cannot be read.
pub fn load(sample: impl AsRef<Path>) -> MemorySource {
    let mut source = MemorySource::default();
    for entry in WalkDir::new(&sample) {
        let entry = entry.expect("a readable sample");
        if entry.file_type().is_file() {
            let relative = entry.path().strip_prefix(&sample).expect("a path in the sample");
            let content = std::fs::read(entry.path()).expect("a readable sample");
            source = source.with(Path::new(HOME).join(relative), content);
        }
    }
    source
}

/// A source with these files in the project `/home/dev/project`.
pub fn project(files: &[(&str, &str)]) -> MemorySource {
    let project = Path::new(HOME).join(conformance::PROJECT);
    files.iter().fold(MemorySource::default(), |source, (path, text)| {
        source.with(project.join(path), *text)
    })
}

/// The runs that an adapter finds, ordered by their files.
pub fn read(adapter: &dyn Adapter, source: &MemorySource) -> unhalt_core::Result<Vec<Run>> {
    conformance::Sample::new(source, Path::new(HOME)).read(adapter)
}

/// Runs the conformance suite, and returns the runs as [`read`] does.
///
/// # Panics
///
/// If the adapter breaks a rule.
#[track_caller]
pub fn conforming_runs(adapter: &dyn Adapter, source: &MemorySource) -> Vec<Run> {
    let outcome = conformance::Sample::new(source, Path::new(HOME)).check(adapter);
    assert!(outcome.failures.is_empty(), "{:#?}", outcome.failures);
    outcome.runs
}

const HOME: &str = "/home/dev";
