//! What a patch leaves in its files, from the patch's own text or from Codex's record of it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use unhalt_core::FileEdit;

use super::record::Fields;
use crate::session::diff;

pub const BEGIN: &str = "*** Begin Patch";

/// One file's entry under `changes`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Change {
    r#type: String,
    content: String,
    unified_diff: String,
    move_path: Option<PathBuf>,
}

impl Change {
    fn edits(self, path: PathBuf) -> Vec<FileEdit> {
        let gone = |path| FileEdit { path, deleted: true, ..FileEdit::default() };
        let updated = |path| diff::edit(path, &self.unified_diff);
        match (self.r#type.as_str(), self.move_path) {
            ("add", _) => {
                vec![FileEdit { path, whole: Some(self.content), ..FileEdit::default() }]
            }
            ("delete", _) => vec![gone(path)],
            (_, Some(moved)) => vec![gone(path), updated(moved)],
            (_, None) => vec![updated(path)],
        }
    }
}

/// The edits of a record that lists a patch's `changes`.
pub fn recorded_edits(patch: &Fields) -> Vec<FileEdit> {
    let changes: BTreeMap<PathBuf, Change> = patch.get("changes").unwrap_or_default();
    changes.into_iter().flat_map(|(path, change)| change.edits(path)).collect()
}

/// The edits that a patch's text asks for. Its paths start at `dir`.
pub fn requested_edits(text: &str, dir: &Path) -> Vec<FileEdit> {
    let mut changes: Vec<(PathBuf, Change)> = Vec::new();
    let path = |name: &str| dir.join(name.trim()).components().collect();
    let body = text.find(BEGIN).map_or("", |start| &text[start..]);
    for line in body.lines().take_while(|line| !line.starts_with("*** End Patch")) {
        let header = line.strip_prefix("*** ").and_then(|line| line.split_once(": "));
        match (header, changes.last_mut()) {
            (Some(("Move to", name)), Some((_, change))) => change.move_path = Some(path(name)),
            (Some((verb, name)), _) if verb.ends_with(" File") => {
                let r#type = verb.trim_end_matches(" File").to_lowercase();
                changes.push((path(name), Change { r#type, ..Change::default() }));
            }
            (_, Some((_, change))) if change.r#type == "add" => {
                change.content.extend([line.strip_prefix('+').unwrap_or(line), "\n"]);
            }
            (_, Some((_, change))) => change.unified_diff.extend([line, "\n"]),
            (_, None) => {}
        }
    }
    changes.into_iter().flat_map(|(path, change)| change.edits(path)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_hunk_becomes_an_edit() {
        let text = "apply_patch <<'E'\n*** Begin Patch\n*** Add File: ./new.txt\n+one\n+two\n\
                    *** Delete File: old.txt\n*** Update File: a.txt\n*** Move to: /b.txt\n\
                    @@\n+}\n keep\n-was\n+is\n+now\n*** End Patch\nE";
        let edit = |path: &str| FileEdit { path: path.into(), ..FileEdit::default() };
        let expected = [
            FileEdit { whole: Some("one\ntwo\n".into()), ..edit("/app/new.txt") },
            FileEdit { deleted: true, ..edit("/app/old.txt") },
            FileEdit { deleted: true, ..edit("/app/a.txt") },
            diff::edit("/b.txt".into(), "+}\n keep\n-was\n+is\n+now"),
        ];
        assert_eq!(requested_edits(text, Path::new("/app")), expected);
    }
}
