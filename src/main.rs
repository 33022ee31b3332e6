//! The command line: arguments in, terminal output out. The logic is in the crates, but for a few
//! back ends that need both the engine and one format.

mod app;
mod cli;
mod commands;
#[cfg(feature = "plugins")]
mod plugins;
mod setup;
mod terminal;
mod views;

use std::process::ExitCode;

use unhalt_engine::ErrorKind;

fn main() -> ExitCode {
    cli::Cli::from_arguments().run().unwrap_or_else(|error| {
        terminal::print_error(&error);
        ExitCode::from(match error.kind {
            ErrorKind::Failed => 1,
            ErrorKind::Usage => 2,
            ErrorKind::NothingToResume => 3,
            ErrorKind::NeedsPerson => 4,
        })
    })
}
