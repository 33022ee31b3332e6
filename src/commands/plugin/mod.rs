mod add;
pub mod list;
pub mod new;
pub mod test;

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;
use unhalt_core::{
    Detail, Launch, Location, Report, Request, Resumption, Run, Scope, StateFile, Summary, Written,
    text,
};
use unhalt_engine::store::Store;
use unhalt_engine::{Error, Result};
use unhalt_plugin_host::Manifest;
use unhalt_plugin_host::installed::Installed;

use crate::app::App;
use crate::plugins::Plugins;
use crate::terminal;

/// Write, test and install WebAssembly plugins for other harnesses
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  unhalt plugin new pi    start a plugin in the folder pi
  unhalt plugin test pi   check it on its samples
  unhalt plugin add pi    show what it may do, and ask")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Write a working plugin in Rust, with a sample and a test
    #[command(after_help = "Example:\n  unhalt plugin new pi")]
    New {
        /// The harness's name, which is also the new folder's
        name: String,
    },
    /// Run the conformance suite on a built plugin's samples
    #[command(after_help = "Example:\n  unhalt plugin test pi")]
    Test {
        /// The folder that holds its plugin.toml
        #[arg(default_value = ".")]
        path: PathBuf,
        /// The folder of samples, instead of `samples` beside the manifest
        #[arg(long, value_name = "DIR")]
        samples: Option<PathBuf>,
    },
    /// Install or update a plugin, after showing what it may do
    #[command(after_help = "Example:\n  unhalt plugin add pi")]
    Add {
        /// The folder that holds its plugin.toml
        path: PathBuf,
    },
    /// List the bundled and the installed plugins
    #[command(after_help = "Example:\n  unhalt plugin list --json")]
    List,
    /// Remove an installed plugin
    #[command(after_help = "Example:\n  unhalt plugin remove pi")]
    Remove { name: String },
    /// Print the JSON Schema of the values that cross the plugin interface
    #[command(after_help = "Example:\n  unhalt plugin schema > model.json")]
    Schema,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    match args.command {
        Command::New { name } => new::run(app, &name),
        Command::Test { path, samples } => test::run(app, &path, samples),
        Command::Add { path } => add::run(app, &path),
        Command::List => list::run(app),
        Command::Remove { name } => remove(app, name),
        Command::Schema => schema(),
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Removed {
    removed: String,
}

fn remove(app: &App, name: String) -> Result<()> {
    let shown = text::excerpt(&name, 60);
    if Installed::of(&app.machine.dirs).remove(&Store::of_user(&app.machine), &name)? {
        return app.print(&Removed { removed: name }, || format!("Removed the plugin {shown}."));
    }
    let why = match plugins(app).bundled.iter().any(|plugin| plugin.manifest.name == name) {
        true => format!("{shown} is part of unhalt, and starts only where its files are."),
        false => format!("No plugin is called {shown}."),
    };
    Err(Error::failed(why).hint("`unhalt plugin list` shows the installed ones."))
}

fn schema() -> Result<()> {
    type Model = (Scope, Location, Summary, Detail, Run, Request, Resumption, Launch);
    let mut generator = schemars::SchemaGenerator::default();
    generator.subschema_for::<(Model, StateFile, Report, Written)>();
    terminal::print_json(&serde_json::json!({ "$defs": generator.definitions() }))
}

fn plugins(app: &App) -> Plugins {
    Plugins::find(&unhalt_adapters::built_in(), &app.machine.dirs)
}

/// Refuses a plugin that claims what is another adapter's. Gives the version that it would replace.
fn check_claims(app: &App, manifest: &Manifest) -> Result<Option<Manifest>> {
    let mut installed = plugins(app).installed.into_iter();
    let earlier =
        installed.find(|(name, _)| *name == manifest.name).and_then(|(_, plugin)| plugin.ok());
    let infos = app.machine.formats.iter().map(|format| &format.info);
    let others = infos.filter(|info| earlier.is_none() || info.name != manifest.name);
    manifest.check_against(others).map_err(|why| {
        Error::failed(format!("The plugin is refused: {why}.")).hint("Choose another.")
    })?;
    Ok(earlier.map(|plugin| plugin.manifest))
}
