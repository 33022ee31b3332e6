//! Asks the adapters for their runs, on all cores.

use std::collections::HashMap;
use std::path::PathBuf;

use rayon::prelude::*;
use unhalt_core::{Context, Location, Problem, Scope, Source, Summary, Want};

use super::cache::{Cache, shards};
use crate::guard::guarded;
use crate::machine::Format;
use crate::project::real;
use crate::{Machine, kept};

#[derive(Default)]
pub struct Scanned<'m> {
    pub runs: Vec<(&'m Format, Summary)>,
    /// The sessions of which only a copy in the store is left.
    pub kept: Vec<(&'m Format, Summary)>,
    pub problems: Vec<Problem>,
}

pub fn scan<'m>(
    machine: &'m Machine,
    scope: &Scope,
    wanted: impl Fn(&Format) -> bool + Sync,
) -> Scanned<'m> {
    let each = machine
        .formats
        .par_iter()
        .filter(|format| wanted(format))
        .map(|format| scan_one(machine, format, scope));
    let mut all = each.reduce(Scanned::default, |mut all, more| {
        all.runs.extend(more.runs);
        all.problems.extend(more.problems);
        all
    });
    let index = kept::Index::read(machine).unwrap_or_else(|error| {
        all.problems.push(Problem::new(&machine.dirs.state, error));
        kept::Index::default()
    });
    for format in machine.formats.iter().filter(|format| wanted(format)) {
        for copy in index.outliving(machine, format, scope) {
            match copy {
                // A transcript that has only moved outranks its copy.
                Ok(summary)
                    if all.runs.iter().any(|(_, run)| run.native_id == summary.native_id) => {}
                Ok(summary) => all.kept.push((format, summary)),
                Err(problem) => all.problems.push(problem),
            }
        }
    }
    all
}

fn scan_one<'m>(machine: &'m Machine, format: &'m Format, scope: &Scope) -> Scanned<'m> {
    let cx = machine.context();
    let locations = match guarded(&format.info.name, || format.adapter.discover(&cx, scope)) {
        Ok(locations) if !locations.is_empty() => locations,
        none => {
            return Scanned { problems: none.err().into_iter().collect(), ..Scanned::default() };
        }
    };
    let summarize = |source: &dyn Source, location: &Location| {
        let cx = Context { source, ..cx };
        let mut runs = guarded(&location.path, || format.adapter.summarize(&cx, location))?;
        // Before caching, so that the cache holds no secret and a later listing need not look for one.
        runs.iter_mut().for_each(Summary::make_fit_to_show);
        Ok(runs)
    };
    let is_harness = format.is_harness();
    let results: Vec<_> = if is_harness {
        let dir = machine.dirs.cache.join("summaries").join(&format.info.name);
        let shard = |(name, locations): (String, Vec<&Location>)| {
            let path = dir.join(name);
            let file = std::fs::read(&path).unwrap_or_default();
            let cache = Cache::over(&file);
            let cached =
                |location| cache.get_or(cx.source, location, |source| summarize(source, location));
            let results: Vec<_> = locations.into_par_iter().map(cached).collect();
            if scope.want == Want::All {
                // A read-only home is no reason to fail a listing.
                let _ = cache.save(&path);
            }
            results
        };
        shards(&locations).into_par_iter().flat_map_iter(shard).collect()
    } else {
        locations.par_iter().map(|location| summarize(cx.source, location)).collect()
    };

    let (mut runs, mut problems) = (Vec::new(), Vec::new());
    for result in results {
        match result {
            Ok(found) => runs.extend(found),
            Err(problem) => problems.push(problem),
        }
    }
    let linked = guarded(&format.info.name, || {
        format.adapter.link(&cx, &mut runs);
        Ok(())
    });
    if let Err(problem) = linked {
        // Without their signs of life, running sessions would pass for interrupted ones.
        runs.clear();
        problems.push(problem);
    }
    if is_harness {
        // One folder can have several spellings, by a link or by letter case.
        let mut by_real_path: HashMap<PathBuf, bool> = HashMap::new();
        runs.retain(|run| {
            scope.covers(&run.dir)
                || *by_real_path
                    .entry(run.dir.clone())
                    .or_insert_with(|| scope.covers(&real(&run.dir)))
        });
    }
    Scanned {
        runs: runs.into_iter().map(|run| (format, run)).collect(),
        problems,
        kept: Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use unhalt_core::{Adapter, Detail, Environment, Info, Result};

    use super::*;

    /// Has the files `good` and `bad`, and panics at the step that it is named after.
    struct Faulty(&'static str);

    impl Adapter for Faulty {
        fn info(&self) -> Info {
            Info::state_file(self.0)
        }

        fn discover(&self, _: &Context, _: &Scope) -> Result<Vec<Location>> {
            assert_ne!(self.0, "discover");
            Ok(["good", "bad"].map(|name| PathBuf::from(name).into()).into())
        }

        fn summarize(&self, _: &Context, location: &Location) -> Result<Vec<Summary>> {
            assert!(self.0 != "summarize" || location.path.ends_with("good"), "its text");
            Ok(vec![Summary { path: location.path.clone(), ..Summary::default() }])
        }

        fn link(&self, _: &Context, _: &mut Vec<Summary>) {
            assert_ne!(self.0, "link");
        }

        fn inspect(&self, _: &Context, _: &Summary) -> Result<Detail> {
            Ok(Detail::default())
        }
    }

    #[test]
    fn a_panic_costs_one_problem_and_no_other_run() {
        let adapters = ["discover", "summarize", "link"].map(|step| Box::new(Faulty(step)) as _);
        let machine = Machine::new(Environment::default(), adapters.into()).unwrap();
        let Scanned { runs, problems, .. } = scan(&machine, &Scope::default(), |_| true);
        let runs: Vec<_> =
            runs.iter().map(|(format, run)| (&*format.info.name, &*run.path)).collect();
        assert_eq!(runs, [("summarize", "good".as_ref())]);
        let named: Vec<_> = problems.iter().map(|problem| &problem.path).collect();
        assert_eq!(named, ["discover", "bad", "link"]);
        let message = &problems[1].message;
        assert!(message.contains("scan.rs") && !message.contains("its text"), "{message}");
    }
}
