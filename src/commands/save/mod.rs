mod back_end;

use unhalt_core::Packet;
use unhalt_engine::Result;

pub use self::back_end::{Output, newest_packet, save};
use crate::app::App;
use crate::{terminal, views};

/// Write down what another run needs in order to go on, in resume-packet.yaml
///
/// Fields that are not given are kept, and an empty text removes one.
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  unhalt save --objective 'Move the tax rates into a table' --verifier 'make check' \\
              --next-safe-step 'Load rates.csv in tax.py'")]
pub struct Args {
    /// The goal of the work
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    objective: Option<String>,
    /// BRANCH @ COMMIT [default: from git]
    #[arg(long, value_name = "TEXT")]
    repo_ref: Option<String>,
    /// The changed files, and whether they are committed [default: from git]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    dirty_state: Option<String>,
    /// The files and systems that the work is meant to touch
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    scope: Option<String>,
    /// What was left alone on purpose
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    skipped: Option<String>,
    /// The last command or edit
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    last_action: Option<String>,
    /// The check to run again, with its last result in brackets
    #[arg(long, value_name = "COMMAND")]
    verifier: Option<String>,
    /// What is still unproven
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    open_risks: Option<String>,
    /// The first thing to do, for a reader who knows nothing else
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    next_safe_step: Option<String>,
    /// When to stop or to ask a person
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    exit_condition: Option<String>,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let given = Packet {
        objective: args.objective,
        repo_ref: args.repo_ref,
        dirty_state: args.dirty_state,
        scope: args.scope,
        skipped: args.skipped,
        last_action: args.last_action,
        verifier: args.verifier,
        open_risks: args.open_risks,
        next_safe_step: args.next_safe_step,
        exit_condition: args.exit_condition,
    };
    let output = save(&app.machine, app.project(), given)?;
    app.print(&output, || {
        let why =
            if output.in_store { ", since a run here would fail over a new file" } else { "" };
        let lack = match &output.missing[..] {
            [] => "It has all ten fields.".into(),
            missing @ [first, ..] => format!(
                "A next run would still lack: {}.\n{}",
                missing.join(", "),
                terminal::next(&format!("unhalt save --{} TEXT", first.replace('_', "-")))
            ),
        };
        let kept = match output.kept.join(", ") {
            names if names.is_empty() => names,
            names => {
                format!("Kept from the earlier objective: {names}. An empty text removes one.\n")
            }
        };
        format!("Saved {}{why}.\n{kept}{lack}", views::path(app, &output.path))
    })
}
