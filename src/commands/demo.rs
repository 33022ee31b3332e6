use std::fs;
use std::path::Path;
use std::time::{Duration, SystemTime};

use include_dir::{Dir, include_dir};
use unhalt_core::source::At;
use unhalt_core::{Environment, Timestamp};
use unhalt_engine::{Machine, Result, project};

use super::{brief, show, status};
use crate::app::App;
use crate::cli::Global;
use crate::terminal;

/// A home folder. `dot-` stands for a leading dot, so that no tool takes the samples for real.
static SAMPLES: Dir = include_dir!("$CARGO_MANIFEST_DIR/samples");
const NOW: &str = "2027-01-04T12:00:00Z";
const FILES_AGE: Duration = Duration::from_secs(3 * 24 * 3600);

/// Try unhalt on made-up runs, in a temporary folder
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  unhalt demo\n  unhalt demo show 7f3a")]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    Status(status::Args),
    Show(show::Args),
    Brief(brief::Args),
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let temp = tempfile::tempdir().at(std::env::temp_dir())?;
    let home = project::real(temp.path());
    let shop = home.join("shop");
    lay(&SAMPLES, &home, &shop)?;
    let env = Environment { home, variables: [("UNHALT_NOW".into(), NOW.into())].into() };
    let demo = &App::on(
        Machine::new(env, unhalt_adapters::built_in())?,
        Global { dir: Some(shop), ..app.global.clone() },
    )?;
    match args.command.unwrap_or_else(|| Command::Status(Default::default())) {
        Command::Status(args) => status::run(demo, args),
        Command::Show(args) => show::run(demo, args),
        Command::Brief(args) => brief::run(demo, args),
    }?;
    terminal::notice(
        "\nThese runs are made up. Try `unhalt demo show 7f3a` or `unhalt demo brief 7f3a`.",
    );
    Ok(())
}

fn lay(samples: &Dir, home: &Path, shop: &Path) -> Result<()> {
    let now: Timestamp = NOW.parse().expect("a valid time");
    let modified = SystemTime::UNIX_EPOCH + Duration::from_secs(now.as_second() as u64) - FILES_AGE;
    let in_json = serde_json::to_string(&shop.to_string_lossy()).at(shop)?;
    for sample in samples.files() {
        let path = home.join(sample.path().to_string_lossy().replace("dot-", "."));
        let text = String::from_utf8_lossy(sample.contents())
            .replace("@PROJECT@", in_json.trim_matches('"'));
        fs::create_dir_all(path.with_file_name(""))
            .and_then(|()| fs::write(&path, text))
            .at(&path)?;
        fs::File::options()
            .write(true)
            .open(&path)
            .and_then(|file| file.set_modified(modified))
            .at(&path)?;
    }
    samples.dirs().try_for_each(|dir| lay(dir, home, shop))
}
