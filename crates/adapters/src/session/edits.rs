//! The last word on each file that a run edited, in bounded memory.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use unhalt_core::FileEdit;

use super::removal::may_cover;

/// How much of the edited files' text is kept in all. Further files are known by name only.
const TEXT_BYTES: usize = 12 << 20;
/// So many changes to one file are not worth replaying.
const REPLACEMENTS: usize = 200;

#[derive(Default)]
pub struct Edits {
    files: BTreeMap<PathBuf, FileEdit>,
    text_bytes: usize,
}

impl Edits {
    /// An edit builds on the earlier ones of its file.
    pub fn add(&mut self, mut edit: FileEdit) {
        let earlier = self.take(&edit.path);
        if let Some(earlier) = earlier.filter(|_| edit.whole.is_none()) {
            edit.whole = earlier.whole.and_then(|text| edit.replay(&text));
            if earlier.replacements.is_empty() || edit.replacements.is_empty() {
                edit.replacements.clear();
            } else {
                edit.replacements.splice(..0, earlier.replacements);
            }
        }
        if edit.whole.is_some() || edit.replacements.len() > REPLACEMENTS {
            edit.replacements.clear();
        }
        if size(&edit) > TEXT_BYTES - self.text_bytes {
            edit = FileEdit { path: edit.path, deleted: edit.deleted, ..FileEdit::default() };
        }
        self.text_bytes += size(&edit);
        self.files.insert(edit.path.clone(), edit);
    }

    /// Which of two agents wrote a file last is not known, so neither text is proof.
    pub fn add_anothers(&mut self, edit: FileEdit) {
        match self.take(&edit.path) {
            Some(_) => self.add(FileEdit { path: edit.path, ..FileEdit::default() }),
            None => self.add(edit),
        }
    }

    /// A shell command may have removed this path.
    pub fn removed(&mut self, path: &Path) {
        let covered = self.files.values_mut().filter(|edit| may_cover(path, &edit.path));
        covered.for_each(|edit| edit.deleted = true);
    }

    pub fn into_list(self) -> Vec<FileEdit> {
        self.files.into_values().collect()
    }

    fn take(&mut self, path: &Path) -> Option<FileEdit> {
        self.files.remove(path).inspect(|edit| self.text_bytes -= size(edit))
    }
}

fn size(edit: &FileEdit) -> usize {
    let replaced = edit.replacements.iter().flat_map(|change| [&change.old, &change.new]);
    edit.whole.iter().chain(&edit.fragment).chain(replaced).map(String::len).sum()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::session::diff;

    fn after(list: impl IntoIterator<Item = FileEdit>) -> Vec<FileEdit> {
        let mut edits = Edits::default();
        list.into_iter().for_each(|edit| edits.add(edit));
        edits.into_list()
    }

    fn written(path: &str, text: &str) -> FileEdit {
        FileEdit { path: path.into(), whole: Some(text.into()), ..FileEdit::default() }
    }

    #[test]
    fn edited_text_is_kept_only_up_to_a_total() {
        let half = "x".repeat(TEXT_BYTES / 2);
        let edits = after(["a", "a", "a", "b", "c"].map(|path| written(path, &half)));
        let kept: Vec<bool> = edits.iter().map(|edit| edit.whole.is_some()).collect();
        assert_eq!(kept, [true, true, false]);
    }

    #[test]
    fn changes_add_up_until_one_is_unknown() {
        let changed = |hunks| diff::edit("a".into(), hunks);
        let (first, second) = (changed("-1\n+2"), changed("-2\n+3"));
        let whole = after([written("a", "1\n"), first.clone(), second.clone()]).remove(0).whole;
        assert_eq!(whole.as_deref(), Some("3\n"));
        assert_eq!(after([first.clone(), second.clone()])[0].replay("1\n").as_deref(), Some("3\n"));
        assert_eq!(after([first, changed(""), second])[0].replacements, []);
    }
}
