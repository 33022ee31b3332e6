//! The list of runs: what broke lately comes first, and the rest is folded into one line.

use console::{Style, style};
use jiff::Timestamp;
use unhalt_core::facts::Owner;
use unhalt_core::{Cause, Problem, State, text};
use unhalt_engine::catalog::{Found, ShortIds, without_companions};
use unhalt_engine::expiry;
use unhalt_engine::processes::Processes;

use super::{next_command, path, progress, state_style, typed_id, why};
use crate::app::App;
use crate::terminal::{self, Cell, Table};

const LEADING_BREAKS: usize = 12;
const LEADING_OTHERS: usize = 3;
/// Below this, a row keeps only its most telling columns.
const NARROW: usize = 100;

pub struct Layout {
    pub all_projects: bool,
    pub unfolded: bool,
}

/// One plain line for each run, to choose from.
pub fn lines(app: &App, runs: &[Found]) -> Vec<String> {
    let rows: Vec<&Found> = runs.iter().collect();
    let lines = table(app, &rows, &app.short_ids(runs)).lines(terminal::width() - 4);
    lines[1..].iter().map(|line| console::strip_ansi_codes(line).into()).collect()
}

pub fn render(app: &App, runs: &[&Found], ids: &ShortIds, layout: &Layout) -> String {
    let (now, width) = (app.machine.now(), terminal::width());
    let rows = leading(app, runs, layout);
    let processes = Processes::new(&app.machine.env);
    let mut folded: Vec<&Found> = if layout.unfolded { Vec::new() } else { runs.to_vec() };
    let mut lines =
        table(app, &rows, ids).lines(width - 2).into_iter().map(|line| format!("  {line}"));
    let mut out: Vec<String> = lines.next().into_iter().collect();
    for (run, line) in rows.iter().zip(lines) {
        folded.retain(|other| other.id != run.id);
        let companions = folded.extract_if(.., |other| run.is_session() && run.goes_with(other));
        let mut remarks = remarks(run);
        remarks.extend(run.is_break(now).then(|| orphans(&processes, run)).flatten());
        remarks.extend(companions.map(|file| {
            let (format, progress) = (&file.format.info.name, progress(file.summary.progress));
            format!("with {format} {} {progress}", ids.of(file)).trim_end().to_owned()
        }));
        out.push(line);
        if !remarks.is_empty() {
            let remarks = terminal::wrap(&remarks.join(" · "), width, "    └ ", "      ");
            out.push(style(remarks).dim().to_string());
        }
    }
    if !folded.is_empty() {
        let all = if layout.all_projects { " --all" } else { "" };
        let line = format!("and {} (unhalt status{all} --everything)", counts(&folded, now));
        out.push(style(terminal::wrap(&line, width, "  ", "  ")).dim().to_string());
    }
    if let Some(warning) = deletion_warning(app, runs, ids) {
        out.push(style(terminal::wrap(&warning, width, "  ", "  ")).yellow().to_string());
    }
    let first = rows.iter().find(|run| run.state().can_go_on()).unwrap_or(&rows[0]);
    let id = typed_id(ids, first);
    // A spent loop needs a new limit, and only its detail says which.
    let is_spent_loop = !first.is_session() && first.summary.ending.cause == Some(Cause::Budget);
    let next = if is_spent_loop {
        terminal::next(&format!("unhalt show {id}"))
    } else {
        next_command(app, first, first.state(), &id)
    };
    out.push(format!("\n{next}"));
    out.join("\n")
}

/// The runs that get a line: the breaks, this worktree's first, or else the newest of the others.
fn leading<'a, 'm>(app: &App, runs: &[&'a Found<'m>], layout: &Layout) -> Vec<&'a Found<'m>> {
    let (now, project) = (app.machine.now(), app.project());
    let mut rows = runs.to_vec();
    rows.retain(|run| layout.unfolded || run.is_break(now));
    rows.sort_by_cached_key(|run| (!run.is_break(now), !project.is_here(&run.summary.dir)));
    match &rows[..] {
        _ if layout.unfolded => rows,
        [] => without_companions(runs).take(LEADING_OTHERS).collect(),
        breaks => without_companions(breaks).take(LEADING_BREAKS).collect(),
    }
}

fn table(app: &App, rows: &[&Found], ids: &ShortIds) -> Table {
    let now = app.machine.now();
    let elsewhere = rows.iter().any(|run| run.summary.dir != app.project().root);
    let is_narrow = terminal::width() < NARROW;
    let mut table = Table::new(&[
        "RUN",
        "HARNESS",
        "FOLDER",
        if is_narrow { "AGE" } else { "STOPPED" },
        "WHY",
        if is_narrow { "DONE" } else { "PROGRESS" },
        "TASK",
    ]);
    for run in rows {
        let (summary, state) = (&run.summary, run.state());
        let folder = match summary.dir.strip_prefix(&app.project().root) {
            _ if !elsewhere => String::new(),
            Ok(inside) if inside.as_os_str().is_empty() => ".".into(),
            _ => path(app, summary.dir.file_name().unwrap_or(summary.dir.as_os_str())),
        };
        let age = text::span(summary.updated_at, now) + if is_narrow { "" } else { " ago" };
        table.push(vec![
            Cell::styled(ids.of(run), Style::new().bold()).whole(),
            if is_narrow && elsewhere { "" } else { &run.format.info.name }.into(),
            folder.into(),
            age.into(),
            Cell::styled(why(run, state, now), state_style(run, state)).whole(),
            progress(summary.progress).into(),
            text::one_line(&text::clip(summary.objective.as_deref().unwrap_or_default(), 400))
                .into(),
        ]);
    }
    table
}

fn orphans(processes: &Processes, run: &Found) -> Option<String> {
    let pids = processes.orphan_pids(&run.summary, &run.owner);
    let pids = text::list(pids.iter().map(u32::to_string), 3);
    (!pids.is_empty()).then(|| format!("left running: pid {pids}"))
}

fn remarks(run: &Found) -> Vec<String> {
    let (summary, stopped) = (&run.summary, run.state().is_stopped());
    let during = summary
        .during
        .as_ref()
        .filter(|_| stopped)
        .map(|call| format!("during `{}`", text::excerpt(call, 60)));
    let children = summary.cut_off_children_phrase().filter(|_| stopped);
    let owner = match &run.owner {
        Owner::Alive(holder) if stopped => {
            let pid = holder.pid.map(|pid| format!("pid {pid}"));
            Some(format!(
                "stalled, still open in {}",
                holder.terminal.clone().or(pid).unwrap_or("another process".into())
            ))
        }
        _ => None,
    };
    let successor =
        summary.superseded_by.as_ref().map(|id| format!("went on in {}", text::excerpt(id, 80)));
    [owner, during, children, successor].into_iter().flatten().collect()
}

/// One line for all, since a run that is about to go is usually too old to have a row.
fn deletion_warning(app: &App, runs: &[&Found], ids: &ShortIds) -> Option<String> {
    let expiring = expiry::at_risk(&app.machine, runs);
    let ((at, run), later) = expiring.split_first()?;
    let (now, harness, id) = (app.machine.now(), &run.format.info.name, typed_id(ids, run));
    let when = if *at > now { format!("in {}", text::span(now, *at)) } else { "any time".into() };
    let more = match later.len() {
        0 => String::new(),
        more => format!("; `unhalt doctor` names {more} more"),
    };
    Some(format!("{harness} may delete {id} {when} (`unhalt keep {id}` keeps its brief{more})"))
}

fn counts(folded: &[&Found], now: Timestamp) -> String {
    const GROUPS: [&str; 7] =
        ["more cut off", "running", "stopped by you", "with work left", "older", "unclear", "over"];
    let mut counts = [0; GROUPS.len()];
    for run in folded {
        counts[match run.state() {
            _ if run.is_break(now) => 0,
            State::Running | State::Stalled => 1,
            State::Interrupted if run.summary.ending.cause == Some(Cause::User) => 2,
            State::Open => 3,
            State::Interrupted => 4,
            State::Unknown => 5,
            _ => 6,
        }] += 1;
    }
    let groups = counts.iter().zip(GROUPS).filter(|(count, _)| **count > 0);
    groups.map(|(count, name)| format!("{count} {name}")).collect::<Vec<_>>().join(", ")
}

/// Where it looked, since an empty list could also mean the wrong place.
pub fn nothing_found(app: &App, over: usize, layout: &Layout) -> String {
    let place =
        if layout.all_projects { "any project".into() } else { path(app, &app.project().root) };
    let over = if over > 0 {
        format!(" {} over or hidden.", text::count(over, "run"))
    } else {
        String::new()
    };
    let cx = app.machine.context();
    let mut table = Table::new(&["LOOKED FOR", "IN"]);
    let mut in_project = Vec::new();
    for format in &app.machine.formats {
        match &format.adapter.places(&cx)[..] {
            [] => in_project.push(&*format.info.name),
            [place, ..] => {
                let missing = if cx.source.exists(place) { "" } else { " (not there)" };
                table.push(vec![
                    format.info.name.as_str().into(),
                    format!("{}{missing}", path(app, place)).into(),
                ]);
            }
        }
    }
    table
        .push(vec!["state files".into(), format!("the project: {}", in_project.join(", ")).into()]);
    let next = if layout.all_projects { "unhalt demo" } else { "unhalt status --all" };
    let looked = textwrap::indent(&table.render(terminal::width() - 2), "  ");
    format!("No unfinished agent work in {place}.{over}\n\n{looked}\n\n{}", terminal::next(next))
}

pub fn warn_of(app: &App, problems: &[Problem]) {
    const NAMED: usize = 5;
    for problem in problems.iter().take(NAMED) {
        terminal::notice(&format!("Cannot read {}: {}", path(app, &problem.path), problem.message));
    }
    if problems.len() > NAMED {
        terminal::notice(&format!("and {} more; `--json` lists them all", problems.len() - NAMED));
    }
}
