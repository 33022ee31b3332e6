//! Works out what an edit left in its file.

use serde::Deserialize;
use unhalt_core::jsonl::Field;
use unhalt_core::{FileEdit, Replacement};

/// The arguments of `Write`, `Edit`, `MultiEdit` and `NotebookEdit`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Change<'a> {
    #[serde(borrow, alias = "notebook_path")]
    file_path: Field<'a>,
    content: Field<'a>,
    old_string: Field<'a>,
    new_string: Field<'a>,
    replace_all: Field<'a>,
    edits: Vec<Change<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Applied<'a> {
    #[serde(borrow, alias = "originalFileContents")]
    original_file: Field<'a>,
    user_modified: Field<'a>,
}

/// The file after a call that succeeded. `report` is the call's `toolUseResult`, if it has one.
pub fn file_edit(input: &str, report: Field) -> Option<FileEdit> {
    let change: Change = serde_json::from_str(input).ok()?;
    let applied: Applied = report.parse().unwrap_or_default();
    let mut edit =
        FileEdit { path: change.file_path.text()?.into_owned().into(), ..FileEdit::default() };
    if applied.user_modified.is_true() {
        return Some(edit);
    }
    let steps = if change.edits.is_empty() { std::slice::from_ref(&change) } else { &change.edits };
    edit.whole = change.content.text().map(String::from).or_else(|| {
        steps
            .iter()
            .try_fold(applied.original_file.text()?.into_owned(), |text, step| step.apply(&text))
    });
    edit.fragment = steps.last()?.new_string.text().filter(|text| !text.is_empty()).map(Into::into);
    if edit.whole.is_none() {
        edit.replacements =
            steps.iter().map(Change::replacement).collect::<Option<_>>().unwrap_or_default();
    }
    Some(edit)
}

impl Change<'_> {
    fn replacement(&self) -> Option<Replacement> {
        Some(Replacement {
            old: self.old_string.text()?.into(),
            new: self.new_string.text()?.into(),
        })
    }

    /// `None` where Claude Code matched more loosely than by the exact text.
    fn apply(&self, text: &str) -> Option<String> {
        let (mut old, new) = (self.old_string.text()?, self.new_string.text()?);
        if old.is_empty() {
            return Some(new.into());
        }
        // Deleting a line's text takes its line break too.
        if new.is_empty() && !old.ends_with('\n') && text.contains(&format!("{old}\n")) {
            old.to_mut().push('\n');
        }
        let times = if self.replace_all.is_true() { usize::MAX } else { 1 };
        text.contains(&*old).then(|| text.replacen(&*old, &new, times))
    }
}
