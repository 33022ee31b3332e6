//! What the state files' adapters share.

pub mod carry;
pub mod edit;
pub mod lines;
pub mod spelling;
#[cfg(test)]
pub mod testing;

use std::path::{Component, Path};

use unhalt_core::{Check, Context, FileEdit, Location, Problem, Run, Scope, StateFile, Timestamp};

/// In each of the scope's folders, the first of these spellings of one name that exists.
pub fn locate(cx: &Context, scope: &Scope, spellings: &[&str]) -> Vec<Location> {
    let in_dir = |dir: &Path| {
        spellings.iter().map(|name| dir.join(name)).find(|path| cx.source.exists(path))
    };
    scope.dirs.iter().filter_map(|dir| in_dir(dir)).map(Location::from).collect()
}

/// Reads `file` with `read`, past pasted colour codes and the blocks of NUL that a crash can leave.
pub fn read_past_holes(mut file: StateFile, read: impl FnOnce(&StateFile) -> Run) -> Run {
    let holes = file.clean();
    let mut run = read(&file);
    run.detail.checks.extend(holes.map(Check::from));
    run
}

pub fn damaged(path: &Path, fault: &str) -> Check {
    Problem::new(path, format!("{fault}. Read the file, and repair or remove it.")).into()
}

/// The edits that a file lists by name. A name that leads out of its folder `dir` is no edit of its.
pub fn listed_edits<'a>(dir: &Path, names: impl IntoIterator<Item = &'a str>) -> Vec<FileEdit> {
    let stays_inside = |path: &&Path| {
        let mut parts = path.strip_prefix(dir).unwrap_or(path).components();
        parts.all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
    };
    let paths = names.into_iter().map(Path::new).filter(stays_inside);
    paths.map(|path| FileEdit { path: path.into(), ..FileEdit::default() }).collect()
}

/// A time as JavaScript writes it.
pub fn script_time(time: Timestamp) -> String {
    format!("{time:.3}")
}
