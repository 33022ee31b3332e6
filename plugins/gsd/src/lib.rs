//! GSD: a `.planning/` folder is a run. Its `status` word decides nothing unless it is `paused`.

mod document;
mod leftovers;
mod pause;

use std::path::Path;

use unhalt_plugin_sdk::{
    Adapter, Cause, Check, Context, Detail, Ending, Info, Location, Note, Problem, Progress,
    Result, Run, Scope, Sign, State, StateFile, Summary, state_file,
};

use document::Document;
use pause::Pause;

const GOING_ON: &str = "The prompt `/gsd-resume-work` restores GSD's own context and consumes the \
    pause (`$gsd-resume-work` in Codex, `/gsd:resume-work` in older installs).";

#[derive(Default)]
pub struct Gsd;

unhalt_plugin_sdk::export!(Gsd, reads_only);

impl Adapter for Gsd {
    fn info(&self) -> Info {
        Info::state_file("gsd")
    }

    fn discover(&self, cx: &Context, scope: &Scope) -> Result<Vec<Location>> {
        Ok(scope.locate(cx.source, ".planning"))
    }

    fn summarize(&self, cx: &Context, location: &Location) -> Result<Vec<Summary>> {
        Ok(read(cx, &location.path)?.into_iter().map(|run| run.summary).collect())
    }

    fn inspect(&self, cx: &Context, run: &Summary) -> Result<Detail> {
        let planning = run.dir.join(".planning");
        let mut detail = read(cx, &planning)?.unwrap_or_default().detail;
        if run.ending.state.is_resumable() {
            detail.notes.insert(0, Note::new("Going on with GSD", GOING_ON));
            detail.notes.extend(leftovers::notes(cx.source, &planning));
        }
        Ok(detail)
    }
}

fn read(cx: &Context, planning: &Path) -> Result<Option<Run>> {
    let mut unreadable: Vec<Problem> = Vec::new();
    let state_path = planning.join("STATE.md");
    let state = state_text(cx, &state_path, &mut unreadable);
    let document = Document::new(state.as_deref().unwrap_or_default());
    let state_time = document.value("last_updated").and_then(|time| document::time(&time));
    let pause = Pause::current(cx.source, planning, state_time, &mut unreadable);
    if state.is_none() && pause.is_none() {
        return unreadable.into_iter().next().map_or(Ok(None), Err);
    }

    let phases = phases(&document);
    let is_paused = pause.is_some()
        || document.value("paused_at").is_some()
        || document.value("status").is_some_and(|status| status.eq_ignore_ascii_case("paused"));
    let ending = match phases {
        _ if is_paused => Ending::interrupted(Cause::User),
        Some(Progress { done, total: Some(total) }) if done >= total => State::Finished.into(),
        _ => State::Open.into(),
    };

    let Pause { path, time, phase_name, mut detail } =
        pause.unwrap_or_else(|| Pause { path: state_path, ..Pause::default() });
    if ending.state.is_resumable() {
        detail.packet.next_safe_step.get_or_insert_with(|| next_step(&document));
        detail.notes.extend(position(&document));
    }
    detail.checks.extend(unreadable.into_iter().map(Check::from));

    // A time with no zone can seem to lie ahead, but no record is later than its file.
    let modified = cx.source.stat(&path).map(|stat| stat.modified).unwrap_or_default();
    let milestone =
        document.value("milestone_name").filter(|name| !name.eq_ignore_ascii_case("milestone"));
    let summary = Summary {
        native_id: state_file::native_id(cx.source, "planning", planning),
        path,
        dir: planning.parent().unwrap_or(planning).into(),
        updated_at: time.max(state_time).map_or(modified, |time| time.min(modified)),
        ending,
        objective: phase_name.or(milestone).or_else(|| document.labelled("Current focus")),
        progress: Progress::of(&detail.plan).or(phases),
        owner: vec![Sign::Untold],
        ..Summary::default()
    };
    Ok(Some(Run { summary, detail }))
}

fn state_text(cx: &Context, path: &Path, unreadable: &mut Vec<Problem>) -> Option<String> {
    let read = cx.source.exists(path).then(|| StateFile::read(cx.source, path, 1))?;
    let mut file = read.map_err(|problem| unreadable.push(problem)).ok()?;
    unreadable.extend(file.clean());
    if file.text.trim().is_empty() {
        unreadable.push(Problem::new(path, "it is empty; restore it from git, or remove it"));
        return None;
    }
    Some(file.text)
}

/// Plans are counted only once they are written, so only phases show how far the work is.
fn phases(state: &Document) -> Option<Progress> {
    let number = |key| state.value(key)?.parse().ok();
    let total = number("total_phases").filter(|total| *total > 0)?;
    Some(Progress { done: number("completed_phases")?, total: Some(total) })
}

fn next_step(state: &Document) -> String {
    let focus = state.labelled("Current focus").unwrap_or_else(|| "the current phase".into());
    match state.value("stopped_at").or_else(|| state.labelled("Stopped at")) {
        Some(stopped) => format!("Go on with {focus}. It stopped at: {stopped}"),
        None => format!("Go on with {focus}."),
    }
}

fn position(state: &Document) -> Option<Note> {
    let line = |label| Some(format!("{label}: {}", state.labelled(label)?));
    let lines: Vec<String> = ["Phase", "Plan", "Status"].into_iter().filter_map(line).collect();
    (!lines.is_empty()).then(|| Note::new("Position in STATE.md", lines.join("\n")))
}

#[cfg(test)]
mod tests;
