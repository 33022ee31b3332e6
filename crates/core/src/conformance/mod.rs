//! The rules that every adapter keeps, built in or a plugin, checked on a sample of its files.

mod overlay;
mod rules;

use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

pub use self::rules::sound;
use crate::{Adapter, Context, Environment, Result, Run, Scope, Source, Timestamp, words};

/// The project's folder within a sample.
pub const PROJECT: &str = "project";

words! {
    Rule {
        /// The sample holds a run, and reading it meets no problem.
        Reads = "reads",
        /// Ids are plain and unique, and depend on neither the clock nor what is asked for.
        StableIds = "stable ids",
        Agreement = "summary agrees with detail",
        /// A cut or empty file gives sound runs, or a problem that names it.
        CutFiles = "cut and empty files",
        /// A byte order mark and CRLF change no run.
        Encodings = "BOM and CRLF",
        /// Work that is left can be resumed, or is refused with a problem that names its file.
        Resumes = "resumes",
        /// A run that the adapter writes reads back with its objective and its plan, unless it
        /// names them as lost.
        RoundTrip = "round trip",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Failure {
    pub rule: Rule,
    pub message: String,
}

#[derive(Clone, Debug)]
pub struct Outcome {
    pub runs: Vec<Run>,
    /// At most one for each rule.
    pub failures: Vec<Failure>,
}

/// A home folder with a harness's sessions in it, or with state files in its [`PROJECT`].
#[derive(Clone)]
pub struct Sample<'a> {
    source: &'a dyn Source,
    env: Environment,
    now: Timestamp,
    scope: Scope,
}

impl<'a> Sample<'a> {
    pub fn new(source: &'a dyn Source, home: &Path) -> Self {
        let project = home.join(PROJECT);
        let scope =
            Scope { git_dirs: vec![project.join(".git")], dirs: vec![project], ..Scope::default() };
        let env = Environment { home: home.into(), ..Environment::default() };
        Self { source, env, now: Timestamp::UNIX_EPOCH, scope }
    }

    /// Every run at both depths, ordered by its file.
    pub fn read(&self, adapter: &dyn Adapter) -> Result<Vec<Run>> {
        let cx = self.context();
        let mut summaries = Vec::new();
        for location in adapter.discover(&cx, &self.scope)? {
            summaries.extend(adapter.summarize(&cx, &location)?);
        }
        adapter.link(&cx, &mut summaries);
        summaries.sort_by(|a, b| (&a.path, &a.native_id).cmp(&(&b.path, &b.native_id)));
        let inspect = |summary| Ok(Run { detail: adapter.inspect(&cx, &summary)?, summary });
        summaries.into_iter().map(inspect).collect()
    }

    pub fn check(&self, adapter: &dyn Adapter) -> Outcome {
        let watched = overlay::Overlay::on(self.source);
        let runs = match self.with_source(&watched).read(adapter) {
            Ok(runs) if runs.is_empty() => Err("no run was found".into()),
            read => read.map_err(|problem| problem.to_string()),
        };
        let runs = match runs {
            Ok(runs) => runs,
            Err(message) => {
                let failures = vec![Failure { rule: Rule::Reads, message }];
                return Outcome { runs: Vec::new(), failures };
            }
        };
        let trial = rules::Trial { adapter, sample: self, runs: &runs, files: watched.opened() };
        let results = [
            (Rule::StableIds, trial.stable_ids()),
            (Rule::Agreement, runs.iter().try_for_each(rules::sound)),
            (Rule::CutFiles, trial.cut_files()),
            (Rule::Encodings, trial.encodings()),
            (Rule::Resumes, trial.resumes()),
            (Rule::RoundTrip, trial.round_trip()),
        ];
        let failure =
            |(rule, result): (_, rules::Kept)| Some(Failure { rule, message: result.err()? });
        Outcome { failures: results.into_iter().filter_map(failure).collect(), runs }
    }

    fn context(&self) -> Context<'_> {
        Context { source: self.source, env: &self.env, now: self.now }
    }

    fn with_source<'b>(&self, source: &'b dyn Source) -> Sample<'b> {
        Sample { source, env: self.env.clone(), now: self.now, scope: self.scope.clone() }
    }
}

#[cfg(test)]
mod tests;
