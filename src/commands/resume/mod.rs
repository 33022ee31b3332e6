mod all;
mod attendant;
mod dry_run;

use std::process::ExitCode;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::value_parser;
use unhalt_core::{Access, Lift, text};
use unhalt_engine::resume::{Clearing, Options, Ran, Resume, Resumed};
use unhalt_engine::{Error, Result};

pub use self::attendant::Person;
pub use self::dry_run::DryRun;
use crate::app::App;
use crate::{terminal, views};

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
    #[command(flatten)]
    limits: Limits,
    /// Options for the harness
    #[arg(last = true, value_name = "HARNESS OPTIONS")]
    extra_args: Vec<String>,
}

#[derive(clap::Args)]
pub struct Limits {
    /// A loop's new limit of iterations
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    max_iterations: Option<u32>,
    /// A loop's new time limit, counted from now
    #[arg(long, value_name = "MINUTES", value_parser = value_parser!(u32).range(1..))]
    timeout: Option<u32>,
}

impl From<Limits> for Lift {
    fn from(Limits { max_iterations, timeout }: Limits) -> Self {
        Self {
            max_iterations: max_iterations.map(u64::from),
            timeout_minutes: timeout.map(u64::from),
        }
    }
}

fn access() -> impl TypedValueParser<Value = Access> {
    PossibleValuesParser::new(Access::ALL.iter().map(|access| access.word()))
        .try_map(|word| serde_json::from_value(word.into()))
}

pub fn run(app: &App, args: Args) -> Result<ExitCode> {
    args.harness.as_deref().map(|name| app.machine.startable(name)).transpose()?;
    let options = Options {
        fresh: args.fresh,
        harness: args.harness,
        headless: args.headless,
        access: args.permissions,
        extra_args: args.extra_args,
        lift: args.limits.into(),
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
        return dry_run::run(app, &resume, found).map(|()| ExitCode::SUCCESS);
    }
    let id = found.id.clone();
    match resume.run(found)? {
        Resumed::Brief(brief) => {
            app.print(&super::brief::Output { id, brief: brief.clone() }, || brief)?;
            Ok(ExitCode::SUCCESS)
        }
        Resumed::Ran(ran) if args.headless => conclude(app, &ran),
        Resumed::Ran(ran) => Ok(ran.status.into()),
    }
}

/// Nobody has watched a headless run, so its end is put into words.
fn conclude(app: &App, ran: &Ran) -> Result<ExitCode> {
    if ran.status == 0 && ran.refused_calls() > 0 {
        let message = format!(
            "The run needs you: {} of its last turn needed an approval that nobody could give.",
            text::count(ran.refused_calls() as usize, "call")
        );
        return Err(Error::needs_person(message)
            .hint("Open the session to approve them, or go on with wider `--permissions`."));
    }
    if let Some(after) = &ran.after {
        let run = &after.report.listing;
        let why = views::why(&after.found, run.state, app.machine.now());
        terminal::notice(&format!("{}: {why}", run.id));
        if run.resumable {
            terminal::notice(&views::detail::next(app, after));
        }
    }
    Ok(ran.status.into())
}
