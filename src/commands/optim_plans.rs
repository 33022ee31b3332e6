use std::path::PathBuf;
use std::process::ExitCode;

use unhalt_adapters::optim_plans::stand_in;
use unhalt_core::text;
use unhalt_engine::Result;

use crate::app::App;
use crate::terminal;

/// The status with which the controller ends on any error.
const CONTROLLER_ERROR: u8 = 2;

const EXAMPLES: &str = "\
Examples:
  unhalt optim-plans status --repo .
  unhalt optim-plans previous-run --repo .

Both print the controller's JSON. OPTIM_PLANS_CONTROLLER names its script in the printed commands.";

/// Read-only stand-ins for the optim-plans controller's commands
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// The worktree's active run, and how it goes on
    #[command(after_help = "Example:\n  unhalt optim-plans status --repo .")]
    Status(Repo),
    /// The newest run that was closed with its work preserved
    #[command(after_help = "Example:\n  unhalt optim-plans previous-run --repo .")]
    PreviousRun(Repo),
}

#[derive(clap::Args)]
struct Repo {
    /// A folder in the worktree
    #[arg(long, value_name = "DIR")]
    repo: PathBuf,
}

pub fn run(app: &App, args: Args) -> Result<ExitCode> {
    let cx = app.machine.context();
    let absolute = |Repo { repo }| app.cwd.join(repo).components().collect::<PathBuf>();
    let answer = match args.command {
        Command::Status(repo) => stand_in::status(&cx, &absolute(repo)),
        Command::PreviousRun(repo) => stand_in::previous_run(&cx, &absolute(repo)),
    };
    match answer {
        Ok(json) => terminal::print(&json).map(|()| ExitCode::SUCCESS),
        Err(message) => {
            terminal::notice(&format!("optim-plans: {}", text::one_line(&message)));
            Ok(CONTROLLER_ERROR.into())
        }
    }
}
