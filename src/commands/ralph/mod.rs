pub mod back_end;
mod choice;
pub mod output;

use unhalt_adapters::aiwg_ralph::{Attempt, Phase};
use unhalt_engine::Result;

use super::resume::{Limits, Person};
use crate::app::App;

const EXAMPLES: &str = "\
Examples:
  unhalt ralph resume --max-iterations 20
  unhalt ralph record --action 'Round once' --result '1 test fails' --learning 'Tax comes last'
  unhalt ralph record --action 'Fix the receipt' --result 'All tests pass' --verified
  unhalt ralph finish";

/// Keep the state of an AIWG Ralph loop
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show where the project's loops stand
    #[command(after_help = "Example:\n  unhalt ralph status --json")]
    Status(Which),
    /// Check that the loop can go on, mark it as running, and print all that it has learnt
    #[command(after_help = "Example:\n  unhalt ralph resume --max-iterations 20")]
    Resume {
        #[command(flatten)]
        which: Which,
        #[command(flatten)]
        limits: Limits,
    },
    /// Add an iteration
    #[command(after_help = "Example:\n  unhalt ralph record --action 'Fix it' --result OK")]
    Record {
        #[command(flatten)]
        which: Which,
        /// What was tried
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        action: String,
        /// What the check against the completion criteria showed
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        result: String,
        /// What later iterations should know
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        learning: Option<String>,
        /// The completion criteria are met now
        #[arg(long)]
        verified: bool,
    },
    /// Close the loop, and write its completion report
    #[command(after_help = "Example:\n  unhalt ralph finish --outcome failed")]
    Finish {
        #[command(flatten)]
        which: Which,
        /// How it ended, where its iterations and limits do not show that
        #[arg(long)]
        outcome: Option<Outcome>,
    },
    /// End the loop for good
    #[command(after_help = "Example:\n  unhalt ralph abort")]
    Abort(Which),
}

#[derive(clap::Args)]
struct Which {
    /// Any unambiguous part of the loop's id
    id: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Outcome {
    Success,
    Failed,
    #[value(alias = "max_iterations")]
    MaxIterations,
    Timeout,
}

impl From<Outcome> for Phase {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Success => Self::Succeeded,
            Outcome::Failed => Self::Failed,
            Outcome::MaxIterations => Self::AtLimit,
            Outcome::Timeout => Self::TimedOut,
        }
    }
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let (machine, project) = (&app.machine, app.project());
    let changed = match args.command {
        Command::Status(Which { id }) => {
            let status = back_end::status(machine, project, id.as_deref())?;
            return app.print(&status, || status.text());
        }
        Command::Resume { which, limits } => back_end::resume(
            machine,
            project,
            which.id.as_deref(),
            limits.into(),
            &Person::new(app),
        ),
        Command::Record { which, action, result, learning, verified } => {
            let attempt = Attempt { action, result, learning, verified };
            back_end::record(machine, project, which.id.as_deref(), &attempt)
        }
        Command::Finish { which, outcome } => {
            back_end::finish(machine, project, which.id.as_deref(), outcome.map(Phase::from))
        }
        Command::Abort(Which { id }) => back_end::abort(machine, project, id.as_deref()),
    }?;
    app.print(&changed, || changed.message.clone())
}
