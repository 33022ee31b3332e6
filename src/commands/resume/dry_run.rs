//! `resume --dry-run`.

use schemars::JsonSchema;
use serde::Serialize;
use unhalt_core::report::Command;
use unhalt_core::{Check, Code, Edit, Verdict, text};
use unhalt_engine::catalog::Found;
use unhalt_engine::examine::{self, Examined, examine_for};
use unhalt_engine::resume::{Plan, Resume, needs_review};
use unhalt_engine::{Error, Result};

use crate::app::App;
use crate::views;

/// What `resume --dry-run` prints.
#[derive(Serialize, JsonSchema)]
pub struct DryRun {
    id: String,
    verdict: Verdict,
    checks: Vec<Check>,
    /// `null` if nothing would be started.
    command: Option<Command>,
    notices: Vec<String>,
}

/// Ends with the status with which a real resume would have been refused.
pub fn run<'m>(app: &App, resume: &Resume<'_, 'm>, found: Found<'m>) -> Result<()> {
    let examined = examine_for(resume.machine, found, &resume.options)?;
    let report = &examined.report;
    let mut output = DryRun {
        id: report.listing.id.clone(),
        verdict: report.verdict,
        checks: report.checks.clone(),
        command: None,
        notices: Vec::new(),
    };
    let mut rehearse = || {
        let is_for_the_caller = resume.is_for_the_caller(&examined);
        let review = match is_for_the_caller && examined.found.is_session() {
            true => Vec::new(),
            // The checks are printed, and an error's hint would only repeat them.
            false => resume.review(&examined).map_err(|error| match report.verdict {
                Verdict::Nothing => error,
                _ => Error { hint: None, ..error },
            })?,
        };
        if is_for_the_caller {
            output.notices.push("Would print the brief, for the calling agent to go on.".into());
        } else {
            let plan = Plan::make(resume.machine, &examined, &resume.options)?;
            plan.require_permissions()?;
            output.command = Some(examine::command(&plan.launch.argv, &plan.dir));
            output.notices = notices(app, &examined, &plan);
        }
        if review.is_empty() || app.global.yes { Ok(()) } else { Err(needs_review(report, &[])) }
    };
    let outcome = rehearse();
    app.print(&output, || output.text(app, outcome.is_ok()))?;
    outcome
}

/// What would happen before the start.
fn notices(app: &App, examined: &Examined, plan: &Plan) -> Vec<String> {
    let clearing = examined.report.checks.iter().filter_map(|check| match check.code {
        Code::LimitNotReset => Some("Would first wait for the limit to lift.".into()),
        Code::OwnerAlive => Some("Would first end its stalled owner.".into()),
        _ => None,
    });
    let edits = plan.edits.iter().filter_map(|edit| match edit {
        Edit::Write { path, .. } => Some(format!("Would write {}.", views::path(app, path))),
        Edit::Remove { path, .. } => Some(format!("Would remove {}.", views::path(app, path))),
        Edit::MakeDir { .. } => None,
    });
    let program = plan.launch.argv.first().filter(|name| app.machine.which(name).is_none());
    let missing = program.map(|name| format!("`{name}` is not on PATH."));
    let all = clearing.chain(plan.notices.iter().cloned()).chain(edits).chain(missing);
    all.map(|notice| text::excerpt(&notice, 500)).collect()
}

impl DryRun {
    fn text(&self, app: &App, is_agreed: bool) -> String {
        let mut lines = vec![format!("{}: {}", self.id, views::detail::verdict(self.verdict))];
        lines.extend(self.checks.iter().map(views::detail::check));
        lines.extend(self.notices.iter().cloned());
        lines.extend(self.command.as_ref().map(|Command { argv, dir }| {
            let start = if is_agreed { "Would start" } else { "After a yes, would start" };
            format!("{start}, in {}:\n  {}", views::path(app, dir), views::command_line(argv))
        }));
        lines.join("\n")
    }
}
