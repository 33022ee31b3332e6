//! What the state files' adapters share.

pub mod carry;
pub mod spelling;
#[cfg(test)]
pub mod testing;

use std::collections::HashMap;
use std::path::{Component, Path};

use unhalt_core::text::{normalize, printable};
use unhalt_core::{
    Check, Code, Context, FileEdit, Location, Result, Run, Scope, StateFile, Timestamp,
};

/// In each of the scope's folders, the first of these spellings of one name that exists.
pub fn locate(cx: &Context, scope: &Scope, spellings: &[&str]) -> Vec<Location> {
    let in_dir = |dir: &Path| {
        spellings.iter().map(|name| dir.join(name)).find(|path| cx.source.exists(path))
    };
    scope.dirs.iter().filter_map(|dir| in_dir(dir)).map(Location::from).collect()
}

/// Reads `file` with `read`, past pasted colour codes and the blocks of NUL that a crash can leave.
pub fn read_past_holes(mut file: StateFile, read: impl FnOnce(&StateFile) -> Run) -> Run {
    let has_holes = file.text.contains('\0');
    file.text = printable(&file.text).into_owned();
    let mut run = read(&file);
    if has_holes {
        run.detail.checks.push(damaged(&file.path, "it holds NUL bytes, so text may be missing"));
    }
    run
}

pub fn damaged(path: &Path, fault: &str) -> Check {
    let message = format!("{}: {fault}. Read the file, and repair or remove it.", path.display());
    Check::new(Code::Damaged, message)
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

/// Changes a file's text with `edit`, which sees LF line ends only and no byte order mark.
/// Every line that it leaves alone keeps its bytes, and new lines end as the first one does.
pub fn edit_text(exact: &str, edit: impl FnOnce(&str) -> Result<String>) -> Result<String> {
    let body = exact.trim_start_matches('\u{feff}');
    let plain = normalize(body);
    let edited = edit(&plain)?;
    let mut originals = HashMap::<&str, Vec<&str>>::new();
    for (line, original) in plain.split_inclusive('\n').rev().zip(body.split_inclusive('\n').rev())
    {
        originals.entry(line).or_default().push(original);
    }
    let crlf = body.split_inclusive('\n').next().is_some_and(|line| line.ends_with("\r\n"));
    let mut text = exact[..exact.len() - body.len()].to_owned();
    for line in edited.split_inclusive('\n') {
        match originals.get_mut(line).and_then(Vec::pop) {
            Some(original) => text.push_str(original),
            None if crlf => text.push_str(&line.replace('\n', "\r\n")),
            None => text.push_str(line),
        }
    }
    Ok(text)
}

/// Each line with its offset, without its line end.
pub fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.split_inclusive('\n').scan(0, |offset, line| {
        let start = std::mem::replace(offset, *offset + line.len());
        Some((start, line.strip_suffix('\n').unwrap_or(line)))
    })
}

/// How many spaces and tabs a line starts with.
pub fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

/// The line with at most `width` of its indentation taken off.
pub fn dedent(line: &str, width: usize) -> &str {
    &line[indent(line).min(width)..]
}

/// The text with all its lines but the first indented by `width`.
pub fn hang(text: &str, width: usize) -> String {
    let pad = " ".repeat(width);
    map_lines(text, |line| if line.is_empty() { String::new() } else { format!("{pad}{line}") })
        .trim_start_matches(' ')
        .to_owned()
}

pub fn map_lines(text: &str, change: impl Fn(&str) -> String) -> String {
    text.split('\n').map(change).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_keeps_the_mark_and_each_line_end() {
        let exact = "\u{feff}a\r\nb\nc\r\nd";
        assert_eq!(edit_text(exact, |text| Ok(text.into())).unwrap(), exact);
        let edited = edit_text(exact, |text| Ok(text.replace("c\n", "x\ny\n")));
        assert_eq!(edited.unwrap(), "\u{feff}a\r\nb\nx\r\ny\r\nd");
    }
}
