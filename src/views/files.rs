//! Lists of files for `snapshot`, `restore` and `undo`. Each line starts with its line break.

use unhalt_engine::store::{Action, FileChange, Snapshot};

pub fn changes(changes: &[FileChange]) -> String {
    let line = |change: &FileChange| {
        let action = match change.action {
            Action::Create => "create",
            Action::Replace => "replace",
            Action::Delete => "delete",
            Action::Stage => "restage",
        };
        format!("\n  {action:8} {}", change.path)
    };
    changes.iter().map(line).collect()
}

pub fn left_out(snapshot: &Snapshot) -> String {
    snapshot.left_out.iter().map(|file| format!("\nNot in the snapshot: {file}")).collect()
}
