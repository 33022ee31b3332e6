use std::path::PathBuf;

use clap::CommandFactory;
use unhalt_core::source::At;
use unhalt_engine::Result;

use crate::cli::Cli;

/// Write a man page for each command
#[derive(clap::Args)]
#[command(hide = true, after_help = "Example:\n  unhalt man target/man")]
pub struct Args {
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

pub fn run(Args { folder }: Args) -> Result<()> {
    std::fs::create_dir_all(&folder).at(&folder)?;
    Ok(clap_mangen::generate_to(Cli::command(), &folder).at(&folder)?)
}
