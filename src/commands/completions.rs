use clap::CommandFactory;
use clap_complete::Shell;
use unhalt_engine::Result;

use crate::cli::Cli;
use crate::{setup, terminal};

/// Print the completion script for a shell
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  unhalt completions fish > ~/.config/fish/completions/unhalt.fish"
)]
pub struct Args {
    shell: Shell,
}

pub fn run(args: Args) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), setup::PROGRAM, &mut script);
    terminal::print(&String::from_utf8_lossy(&script))
}
