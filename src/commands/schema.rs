use clap::builder::PossibleValuesParser;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, json_schema};
use serde_json::Map;
use unhalt_core::{Listing, Report, Written};
use unhalt_engine::Result;
use unhalt_engine::doctor::Diagnosis;
use unhalt_engine::kept::Kept;
use unhalt_engine::resume::batch::Row;

use super::*;
use crate::terminal;

type Named = (&'static str, fn() -> Schema);

/// Each is named after the command that prints it.
const SCHEMAS: &[Named] = &[
    ("status", output::<status::Output>),
    ("show", output::<Report>),
    ("brief", output::<brief::Output>),
    ("resume", output::<brief::Output>),
    ("resume-dry-run", output::<resume::DryRun>),
    ("resume-all", output::<Vec<Row>>),
    ("resume-all-dry-run", output::<Vec<Listing>>),
    ("dismiss", output::<dismiss::Output>),
    ("keep", output::<Kept>),
    ("reap", output::<reap::Output>),
    ("snapshot", output::<snapshot::Output>),
    ("snapshots", output::<snapshots::Output>),
    ("restore", output::<restore::Output>),
    ("undo", output::<undo::Output>),
    ("save", output::<save::Output>),
    ("verify", output::<verify::Output>),
    ("convert", output::<Written>),
    ("state-show", output::<state::show::Output>),
    ("state-save", output::<state::show::Output>),
    ("state-clear", output::<state::Cleared>),
    ("ralph-status", output::<ralph::output::Status>),
    ("ralph-resume", output::<ralph::output::Changed>),
    ("ralph-record", output::<ralph::output::Changed>),
    ("ralph-finish", output::<ralph::output::Changed>),
    ("ralph-abort", output::<ralph::output::Changed>),
    ("optim-plans-status", || controllers(&["run_id", "status", "events", "legacy_active"])),
    ("optim-plans-previous-run", || controllers(&["candidate"])),
    #[cfg(feature = "plugins")]
    ("plugin-new", output::<plugin::new::Output>),
    #[cfg(feature = "plugins")]
    ("plugin-test", output::<Vec<plugin::test::Tested>>),
    #[cfg(feature = "plugins")]
    ("plugin-add", output::<plugin::list::Listed>),
    #[cfg(feature = "plugins")]
    ("plugin-list", output::<plugin::list::Output>),
    #[cfg(feature = "plugins")]
    ("plugin-remove", output::<plugin::Removed>),
    ("install", output::<install::Output>),
    ("uninstall", output::<install::Output>),
    ("doctor", output::<Diagnosis>),
    // The file `resume-packet.yaml`, in which any field may be left out.
    ("packet", || unhalt_adapters::packet::schema().try_into().expect("it is an object")),
];

/// Print the JSON Schema of a command's `--json` output, or of resume-packet.yaml
#[derive(clap::Args)]
#[command(after_help = "Example:\n  unhalt schema status")]
pub struct Args {
    /// Which one [default: all, in an object by name]
    #[arg(value_parser = PossibleValuesParser::new(SCHEMAS.iter().map(|(name, _)| name)))]
    name: Option<String>,
}

pub fn run(args: Args) -> Result<()> {
    match SCHEMAS.iter().find(|(name, _)| args.name.as_deref() == Some(name)) {
        Some((_, schema)) => terminal::print_json(&schema()),
        None => {
            let all = SCHEMAS.iter().map(|(name, schema)| (name.to_string(), schema().into()));
            terminal::print_json(&all.collect::<Map<_, _>>())
        }
    }
}

fn output<T: JsonSchema>() -> Schema {
    SchemaSettings::default().for_serialize().into_generator().into_root_schema_for::<T>()
}

fn controllers(required: &[&str]) -> Schema {
    json_schema!({
        "description": "The optim-plans controller's own format, whose other keys depend on the run's status.",
        "type": "object",
        "required": required,
    })
}
