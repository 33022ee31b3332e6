//! Keeps a text from being read as Markdown's blocks, and gets it back.

use crate::state_file::lines::{indent, map_lines};

/// Where a line's indentation and the number that it starts with end.
fn first_mark(line: &str) -> usize {
    line.len() - line[indent(line)..].trim_start_matches(|c: char| c.is_ascii_digit()).len()
}

/// Puts a backslash before whatever would make a line a heading, a list, a fence or the like.
pub fn escape(text: &str) -> String {
    map_lines(text, |line| {
        let (start, rest) = line.split_at(first_mark(line));
        let is_markup = if start.len() > indent(line) {
            rest.starts_with(['.', ')', '\\']) && !rest[1..].starts_with(char::is_numeric)
        } else {
            rest.starts_with(|c| "#>-+*=_~<|[:\\".contains(c)) || rest.starts_with("```")
        };
        if is_markup { format!("{start}\\{rest}") } else { line.into() }
    })
}

pub fn unescape(text: &str) -> String {
    map_lines(text, |line| {
        let (start, rest) = line.split_at(first_mark(line));
        match rest.strip_prefix('\\') {
            Some(rest) if rest.starts_with(|c: char| c.is_ascii_punctuation()) => {
                [start, rest].concat()
            }
            _ => line.into(),
        }
    })
}
