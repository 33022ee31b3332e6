//! What the hunks of a diff say of the file that they changed.

use std::path::PathBuf;

use unhalt_core::{FileEdit, Replacement};

/// `hunks` is a diff without its header.
pub fn edit(path: PathBuf, hunks: &str) -> FileEdit {
    let lines: Vec<&str> = hunks.lines().collect();
    let hunks = lines.split(|line| line.starts_with("@@")).filter(|hunk| !hunk.is_empty());
    let replacement = |hunk| Replacement { old: side(hunk, '-'), new: side(hunk, '+') };
    FileEdit {
        path,
        fragment: longest_addition(&lines),
        replacements: hunks.map(replacement).collect(),
        ..FileEdit::default()
    }
}

/// A hunk's lines of context, and those with that sign.
fn side(hunk: &[&str], sign: char) -> String {
    let lines = hunk.iter().filter_map(|line| line.strip_prefix([' ', sign]));
    lines.flat_map(|line| [line, "\n"]).collect()
}

/// The longest run of added lines is the least likely to be in the file by chance.
fn longest_addition(lines: &[&str]) -> Option<String> {
    let runs = lines.split(|line| !line.starts_with('+')).map(|run| side(run, '+'));
    let longest = runs.max_by_key(String::len).filter(|text| !text.trim().is_empty())?;
    Some(longest.trim_end_matches('\n').into())
}

#[cfg(test)]
mod tests {
    #[test]
    fn hunks_turn_the_old_text_into_the_new() {
        let edit = super::edit("f".into(), "@@ -1 +1,2 @@\n+}\n a\n@@\n b\n-c\n+one\n+two\n");
        assert_eq!(edit.fragment.as_deref(), Some("one\ntwo"));
        assert_eq!(edit.replay("a\nb\nc\n").as_deref(), Some("}\na\nb\none\ntwo\n"));
        assert_eq!(edit.replay("a\na\nb\nc\n"), None, "the first hunk fits in two places");
    }
}
