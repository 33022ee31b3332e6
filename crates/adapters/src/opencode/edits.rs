//! What the edit tools' calls left in their files.

use std::path::{Path, PathBuf};

use unhalt_core::{FileEdit, Replacement};

use super::call::{PatchedFile, ToolState};
use crate::session::diff;

/// The edits of a call that was completed. Its paths may start at `dir`.
pub fn of(tool: &str, state: &ToolState, dir: &Path) -> Vec<FileEdit> {
    let edits = match tool {
        "write" | "edit" | "multiedit" => written(state).into_iter().collect(),
        "apply_patch" => state.metadata().files.into_iter().flat_map(patched).collect(),
        _ => Vec::new(),
    };
    let absolute =
        |edit: FileEdit| FileEdit { path: dir.join(&edit.path).components().collect(), ..edit };
    edits.into_iter().map(absolute).collect()
}

fn written(state: &ToolState) -> Option<FileEdit> {
    let (input, recorded) = (state.input(), state.metadata().filediff);
    let asked = input.old_string.zip(input.new_string.clone());
    let edit = changed(input.file_path?.into(), recorded);
    let replacements = match asked {
        Some((old, new)) if edit.replacements.is_empty() => vec![Replacement { old, new }],
        _ => edit.replacements,
    };
    Some(FileEdit {
        whole: input.content.or(edit.whole),
        fragment: input.new_string.filter(|text| !text.is_empty()),
        replacements,
        ..edit
    })
}

fn patched(mut file: PatchedFile) -> Vec<FileEdit> {
    let removed = FileEdit { path: file.file_path.clone(), deleted: true, ..FileEdit::default() };
    match file.move_path.take() {
        _ if file.change == "delete" => vec![removed],
        Some(target) => vec![removed, changed(target, file)],
        None => vec![changed(removed.path, file)],
    }
}

fn changed(path: PathBuf, file: PatchedFile) -> FileEdit {
    let patch = file.patch.unwrap_or_default();
    let hunks = patch.find("@@").map_or("", |start| &patch[start..]);
    FileEdit { whole: file.after, ..diff::edit(path, hunks) }
}
