use std::io::{self, Read};
use std::path::{Path, PathBuf};

use unhalt_core::Problem;
use unhalt_core::source::{At, MAX_TEXT_BYTES};
use unhalt_core::{Written, text};
use unhalt_engine::catalog::Catalog;
use unhalt_engine::convert::{Destination, Input, JSON};
use unhalt_engine::own_writes::{self, Purpose};
use unhalt_engine::{Error, Result};

use crate::app::App;
use crate::{terminal, views};

const STDIN: &str = "standard input";

/// Write a run in another format, and say what that format cannot hold
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  unhalt convert 7f3a21c9 --to packet -o .
  unhalt convert HANDOFF.md --to claude-state
  unhalt optim-plans status --repo . | unhalt convert - --to handoff")]
pub struct Args {
    /// Any unambiguous part of a run's id, a file, or `-` for standard input
    #[arg(value_name = "ID|FILE|-")]
    source: Option<String>,
    /// packet, claude-state, aiwg-ralph, ralph-loop, handoff, optim-plans or json
    #[arg(long, value_name = "FORMAT")]
    to: String,
    /// Write to FILE instead of standard output; in a folder, under the format's own name
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let target = args.to.to_lowercase();
    let input = input(app, args.source.as_deref())?;
    let mut written = input.convert(&app.machine, &target)?;
    if !written.lost.is_empty() {
        terminal::notice(&format!("{target} cannot hold: {}.", written.lost.join(", ")));
    }
    match args.output.filter(|path| path != "-") {
        Some(path) => {
            written.path = write(app, app.cwd.join(path), &written, input.purpose())?;
            app.print(&written, || format!("Wrote {}.", views::path(app, &written.path)))
        }
        None if app.global.json && target != JSON => terminal::print_json(&written),
        None => terminal::print_file(&written.text),
    }
}

fn input(app: &App, source: Option<&str>) -> Result<Input> {
    let file = app.cwd.join(source.unwrap_or_default());
    match source {
        Some("-") => {
            let mut bytes = Vec::new();
            io::stdin().take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes).at(STDIN)?;
            if bytes.len() as u64 > MAX_TEXT_BYTES {
                return Err(Problem::too_large(STDIN, MAX_TEXT_BYTES).into());
            }
            let text = String::from_utf8(bytes).at(STDIN)?;
            Input::from_text(&app.machine, app.project(), Path::new(STDIN), text)
        }
        _ if file.is_file() => Input::from_file(&app.machine, app.project(), &file),
        Some(name) if name.contains(std::path::is_separator) => {
            Err(Error::failed(format!("{} is no regular file.", text::excerpt(name, 200)))
                .hint("Check the path, or pipe the text to `unhalt convert -`."))
        }
        id => Ok(app.examine(id)?.into()),
    }
}

fn write(app: &App, path: PathBuf, written: &Written, purpose: Purpose) -> Result<PathBuf> {
    let destination = Destination::at(&app.machine, path, written)?;
    let path = destination.path.clone();
    if destination.was.as_ref().is_some_and(|was| !was.is_empty() && *was != written.text) {
        app.confirm(&format!("{} exists. Replace it?", views::path(app, &path)))?;
    }
    if destination.is_in(app.project())
        && let Some(run) = Catalog::of_project(&app.machine, app.project()).guard()
    {
        let id = &run.id;
        app.confirm(&format!(
            "{id} fails if a file in the project changes. Write it all the same?"
        ))?;
    }
    let write = || destination.write(&app.machine, app.project(), written);
    own_writes::noting(&app.machine, &path, purpose, write)?;
    Ok(path)
}
