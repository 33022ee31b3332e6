use schemars::JsonSchema;
use serde::Serialize;
use unhalt_core::text::{count, list, path_line, span};
use unhalt_engine::Result;
use unhalt_engine::store::{Snapshot, Store};

use crate::app::App;
use crate::terminal::{self, Cell, Table};

/// List this worktree's snapshots, newest first
#[derive(clap::Args)]
#[command(after_help = "Example:\n  unhalt snapshots --all")]
pub struct Args {
    /// Those of the project's other worktrees too, even of removed ones
    #[arg(long)]
    all: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Output {
    snapshots: Vec<Snapshot>,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let (all, damaged) = Store::of(&app.machine, app.project()).snapshots()?;
    damaged.iter().for_each(terminal::print_error);
    let here = path_line(&app.project().root);
    let (snapshots, others): (Vec<_>, Vec<_>) =
        all.into_iter().partition(|snapshot| args.all || snapshot.worktree == here);
    let output = Output { snapshots };
    app.print(&output, || {
        let elsewhere = match others.len() {
            0 => String::new(),
            more => format!(
                "\nand {} of other worktrees (unhalt snapshots --all)",
                count(more, "snapshot")
            ),
        };
        let Some(newest) = output.snapshots.first() else {
            return format!(
                "This worktree has no snapshot.{elsewhere}\n\n{}",
                terminal::next("unhalt snapshot")
            );
        };
        let mut table = Table::new(&["ID", "TAKEN", "WORKTREE", "BRANCH", "WHY", "FILES"]);
        for snapshot in &output.snapshots {
            table.push(vec![
                Cell::from(snapshot.id.to_string()).whole(),
                format!("{} ago", span(snapshot.at, app.machine.now())).into(),
                if args.all { &snapshot.worktree } else { "" }.into(),
                snapshot.branch.as_deref().unwrap_or_default().into(),
                snapshot.reason.as_str().into(),
                contents(snapshot).into(),
            ]);
        }
        let next = terminal::next(&format!("unhalt restore {}", newest.id));
        format!("{}{elsewhere}\n\n{next}", table.render(terminal::width()))
    })
}

fn contents(snapshot: &Snapshot) -> String {
    let left_out =
        (!snapshot.left_out.is_empty()).then(|| format!("({} not kept) ", snapshot.left_out.len()));
    left_out.unwrap_or_default() + &list(&snapshot.files, 3)
}
