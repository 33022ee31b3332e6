use schemars::JsonSchema;
use serde::Serialize;
use unhalt_core::text::{count, span};
use unhalt_engine::store::{Restoration, Snapshot, Store};
use unhalt_engine::{Result, own_writes};

use crate::app::App;
use crate::{terminal, views};

/// Bring back a snapshot's files, after keeping what is there now
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  unhalt restore          show what would change, and ask\n  unhalt restore 3 --yes"
)]
pub struct Args {
    /// Its number in `unhalt snapshots`; by default this worktree's newest
    snapshot: Option<u64>,
}

#[derive(Serialize, JsonSchema)]
pub struct Output {
    #[serde(flatten)]
    restored: Restoration,
    /// The snapshot of the uncommitted work that was there before.
    replaced: Option<Snapshot>,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let store = Store::of(&app.machine, app.project());
    let plan = store.plan_restore(args.snapshot)?;
    let id = plan.snapshot.id;
    if plan.changes.is_empty() {
        let left_out = views::files::left_out(&plan.snapshot);
        let output = Output { restored: plan, replaced: None };
        return app.print(&output, || {
            format!(
                "The files are as in snapshot {id} already. `unhalt snapshots` lists all.{left_out}"
            )
        });
    }
    app.preview(&preview(app, &plan))?;
    app.confirm("Restore it?")?;
    let restore = || own_writes::noting_any(&app.machine, app.project(), || store.restore(&plan));
    let replaced = terminal::busy("Restoring", restore)?;
    let output = Output { restored: plan, replaced };
    app.print(&output, || {
        let files = count(output.restored.changes.len(), "file");
        let kept = output.replaced.as_ref().map(|kept| format!(" What was there is in {kept}."));
        format!("Restored {files}.{} `unhalt undo` reverts this.", kept.unwrap_or_default())
    })
}

fn preview(app: &App, plan: &Restoration) -> String {
    let snapshot = &plan.snapshot;
    let mut text = format!(
        "Restoring snapshot {} ({} ago, {}) in {} will:{}{}",
        snapshot.id,
        span(snapshot.at, app.machine.now()),
        snapshot.reason,
        plan.into,
        views::files::changes(&plan.changes),
        views::files::left_out(snapshot),
    );
    if plan.into != snapshot.worktree {
        text += &format!("\nIt was taken in {}, which is gone.", snapshot.worktree);
    }
    if plan.head != snapshot.head {
        let [then, now] =
            [&snapshot.head, &plan.head].map(|head| head.as_deref().unwrap_or("no commit"));
        text +=
            &format!("\nHEAD was at {then} and is at {now}. Files are put back whole, not merged.");
    }
    text
}
