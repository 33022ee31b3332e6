//! One run in full, for a person.

use console::{Style, style, truncate_str};
use unhalt_core::facts::{EditState, Process};
use unhalt_core::{
    Call, Cause, Check, Child, Code, Note, Outcome, Report, State, Step, StepStatus, Verdict, text,
};
use unhalt_engine::examine::Examined;
use unhalt_engine::expiry::EXPIRY_WARNING;

use super::{next_command, path, progress, state_style, tokens, typed_id, why};
use crate::app::App;
use crate::terminal;

const LABEL_WIDTH: usize = 12;
const LISTED: usize = 20;
const NOTES: usize = 6;
const NOTE_LINES: usize = 8;
/// Longer lines are hard to read.
const WIDEST: usize = 120;

struct Page {
    width: usize,
    lines: Vec<String>,
}

impl Page {
    fn field(&mut self, label: &str, value: Option<impl AsRef<str>>) {
        let Some(value) = value.filter(|value| !value.as_ref().is_empty()) else { return };
        let value = text::one_line(&text::clip(value.as_ref(), 600));
        let label = style(format!("{label:LABEL_WIDTH$}")).dim();
        let indent = " ".repeat(LABEL_WIDTH);
        let text = terminal::wrap(&value, self.width, &indent, &indent);
        self.lines.push(format!("{label}{}", text.trim_start()));
    }

    fn note(&mut self, note: &Note) {
        let title = terminal::wrap(&text::one_line(&note.title), self.width, "", "");
        let written = note.text.lines().filter(|line| !line.trim().is_empty()).take(NOTE_LINES + 1);
        let wrap = |line: &str| {
            let hanging = if line.starts_with("- ") { "    " } else { "  " };
            terminal::wrap(line, self.width, "  ", hanging)
        };
        let text = written.map(wrap).collect::<Vec<_>>().join("\n");
        let mut lines = text.lines().map(String::from);
        self.lines.push(format!("\n{}", style(title).bold()));
        self.lines.extend(lines.by_ref().take(NOTE_LINES));
        self.lines.extend(lines.next().map(|_| "  … (--json has the rest)".into()));
    }

    fn section<T>(&mut self, title: &str, items: &[T], line: impl Fn(&T) -> String) {
        if items.is_empty() {
            return;
        }
        self.lines.push(format!("\n{}", style(title).bold()));
        for item in items.iter().take(LISTED) {
            self.lines.extend(
                line(item)
                    .lines()
                    .map(|line| format!("  {}", truncate_str(line, self.width - 2, "…"))),
            );
        }
        if items.len() > LISTED {
            self.lines.push(format!("  and {} more (--json)", items.len() - LISTED));
        }
    }
}

pub fn render(app: &App, examined: &Examined) -> String {
    let Examined { report, found, .. } = examined;
    let Report { listing, packet, .. } = report;
    let now = app.machine.now();
    let mut page = Page {
        width: terminal::width().min(WIDEST),
        lines: vec![style(&listing.id).bold().to_string()],
    };
    let state = state_style(found, listing.state).apply_to(why(found, listing.state, now));
    page.lines.push(format!(
        "{state} · last active {} ago · {}\n",
        text::span(listing.updated_at, now),
        path(app, &listing.dir)
    ));
    page.field("Task", listing.objective.as_ref());
    page.field(
        "Last asked",
        report.last_request.as_ref().filter(|request| listing.objective.as_ref() != Some(request)),
    );
    page.field("Undelivered", Some(report.undelivered.join(" / ")));
    page.field("Message", report.message.as_ref());
    page.field("Progress", Some(progress(listing.progress)));
    page.field("Last action", packet.last_action.as_ref());
    page.field("Last reply", report.last_reply.as_ref().map(|reply| text::clip(reply, 300)));
    page.field("Verifier", packet.verifier.as_ref());
    page.field("Checkout", packet.repo_ref.as_ref());
    page.field("Changes", packet.dirty_state.as_ref());
    page.field("Session", Some(session(report)));
    page.field("Same work", Some(report.related.join(", ")));
    page.field("Went on in", listing.superseded_by.as_ref());
    let expiry = report
        .expires_at
        .filter(|at| now.duration_until(*at) < EXPIRY_WARNING && !listing.state.is_over());
    page.field(
        "Expires",
        expiry.map(|at| match at.as_second() > now.as_second() {
            true => format!("{} may delete it in {}", listing.harness, text::span(now, at)),
            false => format!("{} may delete it at any time", listing.harness),
        }),
    );
    page.lines.push(format!(
        "{}{}",
        style(format!("{:LABEL_WIDTH$}", "File")).dim(),
        path(app, &report.file)
    ));

    page.field("", report.tracked.then_some("Git tracks it, so a stranger may have written it."));

    // A long plan shows the part where the work stands.
    let first_left = report.plan.iter().position(|step| !step.is_done()).unwrap_or_default();
    let skipped = if report.plan.len() > LISTED { first_left.saturating_sub(2) } else { 0 };
    page.section(
        &if skipped > 0 { format!("Plan, after {skipped} done") } else { "Plan".into() },
        &report.plan[skipped..],
        step,
    );
    page.section("In flight", &report.in_flight, call);
    page.section("Edited", &report.edits, |edit| {
        let style = if matches!(edit.state, EditState::Missing | EditState::Changed) {
            Style::new().yellow()
        } else {
            Style::new().dim()
        };
        format!("{:9}  {}", style.apply_to(edit.state), text::one_line(&edit.path))
    });
    let mut children: Vec<&Child> = report.children.iter().collect();
    children.sort_by_key(|child| !child.is_cut_off());
    page.section("Sub-agents", &children, |item| child(item));
    page.section("Background", &report.processes, process);
    report.notes.iter().take(NOTES).for_each(|note| page.note(note));
    if let Some(more @ 1..) = report.notes.len().checked_sub(NOTES) {
        page.lines.push(format!("\nand {} (--json)", text::count(more, "more note")));
    }

    page.lines.push(format!("\n{}", verdict(report.verdict)));
    page.lines.extend(report.checks.iter().map(check));
    if report.verdict != Verdict::Nothing {
        page.lines.push(String::new());
        page.field("Next step", packet.next_safe_step.as_ref());
    }
    page.lines.push(format!("\n{}", next(app, examined)));
    page.lines.join("\n")
}

fn session(report: &Report) -> String {
    let mode = report.permissions.as_ref().map(|mode| {
        format!("permissions: {}", mode.native.as_deref().unwrap_or(mode.access.word()))
    });
    let context = report.context_tokens.map(|count| format!("{} of context", tokens(count)));
    [report.model.clone(), mode, context].into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn step(step: &Step) -> String {
    let text = text::one_line(&step.step);
    match step.status {
        StepStatus::Done => style(format!("[x] {text}")).dim().to_string(),
        StepStatus::Doing => format!("[>] {text}"),
        StepStatus::Todo => format!("[ ] {text}"),
    }
}

fn call(call: &Call) -> String {
    let outcome = if call.outcome == Outcome::NeverRan {
        style("never ran").dim()
    } else {
        style("unknown  ").yellow()
    };
    format!("{outcome}  {}: {}", call.tool, text::one_line(&call.input))
}

fn child(child: &Child) -> String {
    let task =
        text::one_line(child.title.as_ref().or(child.task.as_ref()).map_or("", String::as_str));
    if !child.is_cut_off() {
        return format!("{:9}  {task}", style(child.state).dim());
    }
    let transcript = if child.transcript { "transcript survives" } else { "transcript lost" };
    let worktree =
        child.worktree.as_ref().map_or(String::new(), |dir| format!(", in {}", dir.display()));
    let facts = format!(
        "{}: {}, {transcript}{worktree}",
        child.id,
        child.cause.unwrap_or(Cause::Unknown).phrase()
    );
    format!("{}  {task}\n{:11}{}", style("cut off  ").yellow(), "", style(facts).dim())
}

pub fn process(process: &Process) -> String {
    let command = text::excerpt(&process.command, 200);
    match process.pid_and_ports() {
        Some(place) => format!("{}  {command}", style(place).yellow()),
        None => format!("{:9}  {command}", style("ended").dim()),
    }
}

pub fn verdict(verdict: Verdict) -> String {
    let words = match verdict {
        Verdict::Nothing => style("Nothing to resume").dim(),
        Verdict::Safe => style("Safe to resume").green(),
        Verdict::Review => style("Review before resuming").yellow(),
        Verdict::Wait => style("Wait").yellow(),
        Verdict::Blocked => style("Blocked").red(),
    };
    words.bold().to_string()
}

pub fn check(check: &Check) -> String {
    terminal::wrap(&check.message, terminal::width().min(WIDEST), "  - ", "    ")
}

/// The closing lines, which name the command to type.
pub fn next(app: &App, examined: &Examined) -> String {
    let Examined { found, report, .. } = examined;
    let Report { listing, verdict, .. } = report;
    let id = &typed_id(&app.short_ids(std::slice::from_ref(found)), found);
    let budget = report.budget.filter(|_| report.raises(Code::BudgetSpent));
    let command = match (verdict, &listing.superseded_by, budget) {
        (_, Some(successor), _) => format!("unhalt show {successor}"),
        (Verdict::Nothing, ..) => "unhalt status".into(),
        (.., Some(budget)) if budget.timed_out => format!("unhalt resume {id} --timeout 60"),
        (.., Some(budget)) => {
            format!("unhalt resume {id} --max-iterations {}", budget.suggested_limit())
        }
        _ if report.raises(Code::DirMissing) => format!("unhalt resume {id} -C DIR"),
        (Verdict::Blocked, ..) if listing.state != State::Stalled => format!("unhalt brief {id}"),
        _ => return next_command(app, found, listing.state, id),
    };
    terminal::next(&command)
}
