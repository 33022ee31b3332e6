//! Editing a file as plain text, while its own line ends and byte order mark stay.

use std::collections::HashMap;

use unhalt_core::Result;
use unhalt_core::text::{exact_lines, normalize};

/// Changes a file's text with `edit`, which sees it as [`normalize`] gives it.
pub fn edit_text(exact: &str, edit: impl FnOnce(&str) -> Result<String>) -> Result<String> {
    Ok(saved_like(exact, &edit(&normalize(exact))?))
}

/// An edited plain text in the bytes of the file that it came from. Every line that was left alone
/// keeps its bytes, and any other ends as the one that stood in its place.
pub fn saved_like(exact: &str, edited: &str) -> String {
    let body = exact.trim_start_matches('\u{feff}');
    let plain = normalize(body);
    let originals: Vec<_> = plain.split_inclusive('\n').zip(exact_lines(body)).collect();
    let lines: Vec<&str> = edited.split_inclusive('\n').collect();
    // The end is matched first, so that a new blank line does not take a later one's bytes.
    let pairs = originals.iter().rev().zip(lines.iter().rev());
    let same_end = pairs.take_while(|((plain, _), line)| plain == *line).count();
    let (start, end) = originals.split_at(originals.len() - same_end);

    let mut unused = HashMap::<&str, Vec<&str>>::new();
    for (plain, original) in start.iter().rev() {
        unused.entry(plain).or_default().push(original);
    }
    let mut text = exact[..exact.len() - body.len()].to_owned();
    let mut line_end = exact_lines(body).next().and_then(end_of).unwrap_or("\n");
    for (at, line) in lines[..lines.len() - same_end].iter().enumerate() {
        line_end = start.get(at).and_then(|(_, original)| end_of(original)).unwrap_or(line_end);
        match unused.get_mut(line).and_then(Vec::pop) {
            Some(original) => text.push_str(original),
            None => text.push_str(&line.replace('\n', line_end)),
        }
    }
    text.extend(end.iter().map(|(_, original)| *original));
    text
}

fn end_of(line: &str) -> Option<&str> {
    Some(&line[line.find(['\r', '\n'])?..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_keeps_the_mark_and_each_line_end() {
        for (exact, edited, saved) in [
            ("\u{feff}a\r\nb\nc\r\nd", "a\nb\nx\ny\nd", "\u{feff}a\r\nb\nx\r\ny\r\nd"),
            ("a\r-\u{a0}b\rc", "a\n- b\nc\nx\n", "a\r-\u{a0}b\rc\rx\r"),
            ("a\nb\n\r\nc\n", "a\n\nb\n\nc\n", "a\n\nb\n\r\nc\n"),
            ("a\nb\r\nc\n", "a\nx\nc\n", "a\nx\r\nc\n"),
            ("", "a\n", "a\n"),
        ] {
            assert_eq!(saved_like(exact, &normalize(exact)), exact);
            assert_eq!(saved_like(exact, edited), saved);
        }
    }
}
