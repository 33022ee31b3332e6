//! AIWG's Ralph loops: a task that an agent attempts again and again, until its criteria are met.

mod change;
mod document;
mod external;
mod keys;
mod new_file;
mod phase;
mod place;
mod run;
mod state;
mod steps;
#[cfg(test)]
mod tests;
mod wording;

use std::collections::HashSet;

use unhalt_core::state_file::native_id;
use unhalt_core::summary::run_id;
use unhalt_core::{
    Adapter, Context, Detail, Info, Location, Problem, Report, Request, Result, Resumption, Run,
    Scope, State, StateFile, Summary, Written,
};

pub use change::{Attempt, Editor};
pub use phase::Phase;
pub use place::{Layout, Place, SINGLE_FILE};
pub use state::{Iteration, Loop};

pub const NAME: &str = "aiwg-ralph";

pub struct AiwgRalph;

impl Adapter for AiwgRalph {
    fn info(&self) -> Info {
        Info::state_file(NAME)
    }

    fn discover(&self, cx: &Context, scope: &Scope) -> Result<Vec<Location>> {
        let places = scope.dirs.iter().flat_map(|dir| Place::all_in(cx.source, dir));
        let registries = [change::REGISTRY, external::REGISTRY, external::LAUNCHER_REGISTRY];
        let registries = registries.iter().flat_map(|registry| scope.locate(cx.source, registry));
        Ok(places.map(Location::from).chain(registries).collect())
    }

    fn summarize(&self, cx: &Context, location: &Location) -> Result<Vec<Summary>> {
        let path = location.path.clone();
        let Some(id) = location.part.clone() else {
            // A registry holds no run, but one that cannot be read is a problem.
            return state::read_json(cx.source, &path).map(|_| Vec::new());
        };
        let state = Loop::read(cx.source, &Place { id, path })?;
        Ok(state.iter().map(|state| state.summary(cx.source)).collect())
    }

    fn link(&self, cx: &Context, runs: &mut Vec<Summary>) {
        supersede_copied(runs);
        // A loop that was committed has the same folder name in every checkout.
        let mut taken = HashSet::new();
        for run in runs {
            if !taken.insert(run.native_id.clone()) {
                run.native_id = native_id(cx.source, "loop", &run.path);
            }
        }
    }

    fn inspect(&self, cx: &Context, run: &Summary) -> Result<Detail> {
        Ok(Loop::of_run(cx, run)?.detail())
    }

    /// Always a new session: `aiwg ralph-resume` would start an agent that skips permission prompts.
    fn resume(&self, cx: &Context, run: &Run, request: &Request) -> Result<Resumption> {
        let place = Place::from(&run.summary);
        if place.layout() == Layout::External {
            return Ok(Resumption::default());
        }
        let mut editor = Editor::open(cx, &place)?;
        editor.resume(request.lift);
        Ok(Resumption { edits: editor.close()?.1, ..Resumption::default() })
    }

    fn parse(&self, cx: &Context, file: &StateFile) -> Result<Option<Run>> {
        let is_loop = |fields: &_| {
            [keys::COUNTER, keys::LIMIT].iter().any(|key| key.number(fields).is_some())
                && keys::TASK.text(fields).is_some()
        };
        let is_json = file.text.trim_start().starts_with('{')
            || file.path.extension().is_some_and(|extension| extension == "json");
        let Some(fields) =
            document::parse(&file.text).ok().filter(|fields| is_json && is_loop(fields))
        else {
            return Ok(None);
        };
        let place = Place { id: native_id(cx.source, "loop", &file.path), path: file.path.clone() };
        Ok(Loop::of(&place, fields)?.map(|state| Run {
            summary: Summary {
                dir: file.dir.clone(),
                updated_at: file.modified,
                ..state.bare_summary()
            },
            detail: state.detail(),
        }))
    }

    fn write(&self, cx: &Context, run: &Report) -> Result<Option<Written>> {
        Ok(Some(new_file::write(cx, run)))
    }
}

/// An external loop goes on in its copy, unless its supervisor has written since.
fn supersede_copied(runs: &mut [Summary]) {
    let copies: Vec<Summary> = runs.iter().filter(|run| run.private.is_string()).cloned().collect();
    for run in runs.iter_mut().filter(|run| run.is_read_only && !run.ending.state.is_over()) {
        let is_copy = |copy: &&Summary| {
            copy.private == run.native_id
                && copy.dir == run.dir
                && copy.updated_at >= run.updated_at
        };
        if let Some(copy) = copies.iter().find(is_copy) {
            run.ending = State::Superseded.into();
            run.superseded_by = Some(run_id(NAME, &copy.native_id));
        }
    }
}

impl Loop {
    /// The loop that a summary of this adapter's is of, as it is now.
    pub fn of_run(cx: &Context, run: &Summary) -> Result<Self> {
        let state = Self::read(cx.source, &Place::from(run))?;
        state.ok_or_else(|| Problem::new(&run.path, "it holds no loop any more"))
    }
}
