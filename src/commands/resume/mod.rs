mod all;
mod attendant;

use std::process::ExitCode;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use schemars::JsonSchema;
use serde::Serialize;
use unhalt_core::report::Command;
use unhalt_core::{Access, Check, Lift, Verdict, text};
use unhalt_engine::catalog::Found;
use unhalt_engine::examine::{self, examine_for};
use unhalt_engine::resume::{Clearing, Options, Plan, Resume, Resumed, needs_review};
use unhalt_engine::{Error, Result};

pub use self::attendant::Person;
use crate::app::App;
use crate::views;

const EXAMPLES: &str = "\
Examples:
  unhalt resume                          the one run that was cut off
  unhalt resume 7f3a21c9 --in codex      in another harness, from the brief
  unhalt resume --wait --headless        once the limit has lifted
  unhalt resume 7f3a21c9 -- --model opus pass options to the harness";

/// Check a run, keep the uncommitted work, and start its harness again with the brief
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Any unambiguous part of the run's id
    id: Option<String>,
    /// Show what would be started, and change nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
    /// Start a new session from the brief, instead of going on in the old one
    #[arg(long)]
    fresh: bool,
    /// Start a new session from the brief in this harness
    #[arg(long = "in", value_name = "HARNESS")]
    harness: Option<String>,
    /// Run the harness without its interactive screen
    #[arg(long)]
    headless: bool,
    /// Sit out a limit first; with --headless, again if it comes back
    #[arg(long)]
    wait: bool,
    /// Every run that a limit cut off lately, in all projects: headless, waiting as needed
    #[arg(long, conflicts_with = "id")]
    all: bool,
    /// First end the stalled, idle session that still owns the run
    #[arg(long)]
    take_over: bool,
    /// What the agent may do unasked, instead of the recorded mode
    #[arg(long, value_name = "MODE", value_parser = access())]
    permissions: Option<Access>,
    /// A loop's new limit of iterations
    #[arg(long, value_name = "N")]
    max_iterations: Option<u64>,
    /// A loop's new time limit, counted from now
    #[arg(long, value_name = "MINUTES")]
    timeout: Option<u64>,
    /// Options for the harness
    #[arg(last = true, value_name = "HARNESS OPTIONS")]
    extra_args: Vec<String>,
}

fn access() -> impl TypedValueParser<Value = Access> {
    PossibleValuesParser::new(Access::ALL.iter().map(|access| access.word()))
        .try_map(|word| serde_json::from_value(word.into()))
}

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

pub fn run(app: &App, args: Args) -> Result<ExitCode> {
    args.harness.as_deref().map(|name| app.machine.format(name)).transpose()?;
    let options = Options {
        fresh: args.fresh,
        harness: args.harness,
        headless: args.headless,
        access: args.permissions,
        extra_args: args.extra_args,
        lift: Lift { max_iterations: args.max_iterations, timeout_minutes: args.timeout },
        elsewhere: app.global.dir.as_ref().map(|_| app.project().cwd.clone()),
    };
    if args.all {
        return all::run(
            app,
            &Options { elsewhere: None, ..options },
            args.take_over,
            args.dry_run,
        );
    }
    let found = app.choose(args.id.as_deref())?;
    let clearing = Clearing { wait: args.wait, take_over: args.take_over };
    let resume = Resume { machine: &app.machine, options, clearing, attendant: &Person::new(app) };
    if args.dry_run {
        return dry_run(app, &resume, found).map(|()| ExitCode::SUCCESS);
    }
    let id = found.id.clone();
    match resume.run(found)? {
        Resumed::Brief(brief) => {
            app.print(&super::brief::Output { id, brief: brief.clone() }, || brief)?;
            Ok(ExitCode::SUCCESS)
        }
        Resumed::Ran(ran) if args.headless && ran.status == 0 && ran.refused_calls() > 0 => {
            let calls = text::count(ran.refused_calls() as usize, "call");
            Err(Error::needs_person(format!("The run needs you: {calls} of its last turn needed an approval that nobody could give."))
                .hint("Open the session to approve them, or go on with wider `--permissions`."))
        }
        Resumed::Ran(ran) => Ok(ran.status.into()),
    }
}

/// Ends with the status with which a real resume would have been refused.
fn dry_run<'m>(app: &App, resume: &Resume<'_, 'm>, found: Found<'m>) -> Result<()> {
    let examined = examine_for(resume.machine, found, &resume.options)?;
    let report = &examined.report;
    let review = resume.review(&examined);
    let plan = Plan::make(resume.machine, &examined, &resume.options);
    let shown = plan
        .as_ref()
        .ok()
        .filter(|_| report.verdict != Verdict::Nothing && !resume.is_for_the_caller(&examined));
    let output = DryRun {
        id: report.listing.id.clone(),
        verdict: report.verdict,
        checks: report.checks.clone(),
        command: shown.map(|plan| examine::command(&plan.launch.argv, &plan.dir)),
        notices: shown
            .iter()
            .flat_map(|plan| &plan.notices)
            .map(|notice| text::excerpt(notice, 500))
            .collect(),
    };
    app.print(&output, || {
        let mut lines = vec![format!("{}: {}", output.id, views::detail::verdict(output.verdict))];
        lines.extend(output.checks.iter().map(views::detail::check));
        lines.extend(output.notices.iter().cloned());
        let start = |command: &Command| {
            format!(
                "Would start, in {}:\n  {}",
                views::path(app, &command.dir),
                views::command_line(&command.argv)
            )
        };
        lines.extend(output.command.as_ref().map(start));
        lines.join("\n")
    })?;
    let review = review.map_err(|error| Error { hint: None, ..error })?;
    plan?.require_permissions()?;
    if !review.is_empty() && !app.global.yes {
        return Err(needs_review(report, &[]));
    }
    Ok(())
}
