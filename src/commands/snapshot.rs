use schemars::JsonSchema;
use serde::Serialize;
use unhalt_core::text::count;
use unhalt_engine::Result;
use unhalt_engine::store::{Snapshot, Store};

use crate::app::App;
use crate::{terminal, views};

/// Keep a copy of this worktree's uncommitted work
#[derive(clap::Args)]
#[command(after_help = "Example:\n  unhalt snapshot -m 'before the refactoring'")]
pub struct Args {
    /// A few words by which to know it in `unhalt snapshots`
    #[arg(short, long, value_name = "TEXT", default_value = "on request")]
    message: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Output {
    /// The snapshot that holds the work; `null` if nothing is uncommitted.
    snapshot: Option<Snapshot>,
    /// False if nothing has changed since that snapshot.
    created: bool,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let store = Store::of(&app.machine, app.project());
    let snapshot =
        terminal::busy("Keeping the work", || store.snapshot(&app.project().root, &args.message))?;
    let output =
        Output { created: snapshot.as_ref().is_some_and(|snapshot| snapshot.is_new), snapshot };
    app.print(&output, || {
        let Some(snapshot) = &output.snapshot else {
            return "Nothing is uncommitted, so no snapshot was made.".into();
        };
        let (id, files) = (snapshot.id, count(snapshot.files.len(), "file"));
        let outcome = match (snapshot.files.is_empty(), snapshot.is_new) {
            (true, _) => "Nothing could be kept.".into(),
            (_, true) => {
                format!("Kept {files} as snapshot {id}. `unhalt restore {id}` brings that back.")
            }
            (_, false) => format!("Nothing has changed since snapshot {id} ({files})."),
        };
        outcome + &views::files::left_out(snapshot)
    })
}
