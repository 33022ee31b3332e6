//! Which loop a command means, and why one cannot be used.

use unhalt_adapters::aiwg_ralph::{Layout, Loop, NAME, Place, SINGLE_FILE};
use unhalt_core::{State, text};
use unhalt_engine::catalog::{Catalog, Choice, Found, Query};
use unhalt_engine::{Error, ErrorKind, Machine, Project, Result};

pub const NO_LOOP: &str = "There is no loop in this project.";
pub const START_ONE: &str = "Start one with `/ralph \"TASK\" --completion \"CRITERIA\"`.";

/// The project's loops that `id` is a part of.
pub fn loops<'m>(machine: &'m Machine, project: &Project, id: Option<&str>) -> Result<Catalog<'m>> {
    let query = Query { harness: Some(NAME), ..Query::default() };
    let mut catalog = Catalog::list(machine, project, &query);
    let Some(id) = id else { return Ok(catalog) };
    catalog.runs.retain(|run| run.id.contains(id));
    prefer(&mut catalog.runs, |run| run.id == id || run.summary.native_id == id);
    if catalog.runs.is_empty() && catalog.problems.is_empty() {
        let message = format!("No loop has `{}` in its id.", text::excerpt(id, 100));
        return Err(Error::failed(message).hint("`unhalt ralph status` lists the loops."));
    }
    Ok(catalog)
}

/// The loop that `id` names; without one, this worktree's loop that can go on. That it is over or
/// cannot be read is an error.
pub fn unfinished<'m>(
    machine: &'m Machine,
    project: &Project,
    id: Option<&str>,
) -> Result<Found<'m>> {
    let Catalog { mut runs, problems } = loops(machine, project, id)?;
    if id.is_none() {
        runs.retain(|run| project.is_here(&run.summary.dir));
        prefer(&mut runs, has_work);
        prefer(&mut runs, |run| !run.dismissed);
        prefer(&mut runs, |run| Place::from(&run.summary).layout() != Layout::External);
    }
    // The file that cannot be read may be the very loop that is meant.
    let is_meant = |path: &str| {
        runs.is_empty()
            || id.is_none() && (path.ends_with(SINGLE_FILE) || !runs.iter().any(has_work))
    };
    if let Some(problem) = problems.into_iter().find(|problem| is_meant(&problem.path)) {
        return Err(problem.into());
    }
    let found = match &runs[..] {
        [] => return Err(Error::new(ErrorKind::NothingToResume, NO_LOOP).hint(START_ONE)),
        [first, _, ..] if id.is_some() || has_work(first) => Choice::Several(runs).only()?,
        _ => runs.swap_remove(0),
    };
    if !has_work(&found) {
        return Err(over(
            machine,
            &Loop::of_run(&machine.context(), &found.summary)?,
            found.state(),
        ));
    }
    Ok(found)
}

fn has_work(run: &Found) -> bool {
    run.state().has_work()
}

/// Keeps the wanted runs, if there are any.
fn prefer(runs: &mut Vec<Found>, wanted: impl Fn(&Found) -> bool) {
    if runs.iter().any(&wanted) {
        runs.retain(wanted);
    }
}

/// Why a loop in this state does not go on.
pub fn over(machine: &Machine, state: &Loop, ended: State) -> Error {
    let id = &state.place.id;
    let again = format!(
        "A fresh loop can take the same task: `/ralph {:?} --completion {:?}`.",
        text::excerpt(&state.task, 200),
        text::excerpt(&state.criteria.join("; "), 200)
    );
    let (message, hint) = match ended {
        State::Finished => {
            let report = state.report_file(machine.source());
            let report =
                report.map_or(String::new(), |path| format!("Its report is {}.\n", path.display()));
            let iterations = text::count(state.done as usize, "iteration");
            (format!("The loop {id} has completed successfully, in {iterations}."), report + &again)
        }
        State::Aborted => (format!("The loop {id} was aborted, and does not go on."), again),
        State::Superseded => (
            format!("The work of the loop {id} went on in another run."),
            format!("`unhalt show {id}` names it."),
        ),
        _ => (
            format!(
                "The loop {id} is not active, and its status (`{}`) does not say that work is left.",
                text::excerpt(&state.status().unwrap_or("none".into()), 60)
            ),
            format!("If there is, set `status` to `paused` in {}.", state.place.path.display()),
        ),
    };
    Error::new(ErrorKind::NothingToResume, message).hint(hint)
}
