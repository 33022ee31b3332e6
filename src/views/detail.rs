//! One run in full, for a person.

use console::{Style, style, truncate_str};
use unhalt_core::facts::{EditState, Process};
use unhalt_core::{
    Call, Cause, Check, Child, Code, Outcome, Report, State, Step, StepStatus, Verdict, text,
};
use unhalt_engine::examine::Examined;

use super::{next_command, path, progress, state_style, why};
use crate::app::App;
use crate::terminal;

const LABEL_WIDTH: usize = 12;
const LISTED: usize = 20;
/// An expiry is worth a warning from this long before it.
const EXPIRY_WARNING: jiff::SignedDuration = jiff::SignedDuration::from_hours(7 * 24);

struct Page {
    width: usize,
    lines: Vec<String>,
}

impl Page {
    fn field(&mut self, label: &str, value: Option<impl AsRef<str>>) {
        let Some(value) = value.filter(|value| !value.as_ref().is_empty()) else { return };
        let value = text::one_line(&text::clip(value.as_ref(), 600));
        for (index, line) in textwrap::wrap(&value, self.width - LABEL_WIDTH).iter().enumerate() {
            let label = if index == 0 { label } else { "" };
            self.lines.push(format!("{}{line}", style(format!("{label:LABEL_WIDTH$}")).dim()));
        }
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
        width: terminal::width().min(120),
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
        expiry.map(|at| format!("{} may delete it in {}", listing.harness, text::span(now, at))),
    );
    page.lines.push(format!(
        "{}{}",
        style(format!("{:LABEL_WIDTH$}", "File")).dim(),
        path(app, &report.file)
    ));

    // A long plan shows the part where the work stands.
    let first_left =
        report.plan.iter().position(|step| step.status != StepStatus::Done).unwrap_or_default();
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
    children.sort_by_key(|child| child.state != State::Interrupted);
    page.section("Sub-agents", &children, |item| child(item));
    page.section("Background", &report.processes, process);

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
    let context = report
        .context_tokens
        .map(|tokens| format!("{}k tokens of context", tokens.div_ceil(1_000)));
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
    if child.state != State::Interrupted {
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
    let ports: String = process.ports.iter().map(|port| format!(", port {port}")).collect();
    let command = text::excerpt(&process.command, 200);
    match process.pid {
        Some(pid) => format!("{}  {command}", style(format!("pid {pid}{ports}")).yellow()),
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
    let layout = textwrap::Options::new(terminal::width().min(120))
        .initial_indent("  - ")
        .subsequent_indent("    ");
    textwrap::fill(&check.message, layout.break_words(false))
}

fn next(app: &App, examined: &Examined) -> String {
    let Report { listing, checks, verdict, .. } = &examined.report;
    let native = &examined.found.summary.native_id;
    // Shorter would do in most projects, but ids that start with a time need this much.
    let id = if native.len() > 24 && examined.found.is_session() {
        &native[..native.floor_char_boundary(13)]
    } else {
        native
    };
    let id = &*text::printable(id);
    let raised = |code| checks.iter().any(|check| check.code == code);
    let budget = examined.run.detail.budget.filter(|_| raised(Code::BudgetSpent));
    let command = match (verdict, &listing.superseded_by, budget) {
        (_, Some(successor), _) => format!("unhalt show {successor}"),
        (Verdict::Nothing, ..) => "unhalt status".into(),
        (.., Some(budget)) if budget.timed_out => format!("unhalt resume {id} --timeout 60"),
        (.., Some(budget)) => {
            format!("unhalt resume {id} --max-iterations {}", budget.iterations.saturating_add(10))
        }
        _ if raised(Code::DirMissing) => format!("unhalt resume {id} -C DIR"),
        (Verdict::Blocked, ..) if listing.state != State::Stalled => format!("unhalt brief {id}"),
        _ => return next_command(app, &examined.found, listing.state, id),
    };
    terminal::next(&command)
}
