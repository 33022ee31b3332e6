//! Cutting and cleaning text that came from a file.

use std::borrow::Cow;
use std::path::Path;

use jiff::Timestamp;
use serde_json::Value;

/// How much of one text an adapter keeps. It is more than any output shows, so a secret that this
/// cut leaves unrecognisable is cut off again later.
pub const KEPT_CHARS: usize = 16_000;

const NO_BREAK_SPACE: char = '\u{a0}';

/// The text without what editors and browsers add: no byte order mark, LF for CRLF and CR, and
/// plain spaces in the indentation and markers that a line starts with.
pub fn normalize(text: &str) -> String {
    let text = text.trim_start_matches('\u{feff}');
    // Nearly every text is plain already.
    if !text.contains('\r') && !text.contains(NO_BREAK_SPACE) {
        return text.into();
    }
    let mut plain = String::with_capacity(text.len());
    for line in exact_lines(text) {
        let content = line.trim_end_matches(['\r', '\n']);
        let (markers, rest) = content.split_at(markers_len(content));
        plain.extend(markers.chars().map(|c| if c == NO_BREAK_SPACE { ' ' } else { c }));
        plain.extend([rest, if content.len() < line.len() { "\n" } else { "" }]);
    }
    plain
}

/// Each line with its end, which is LF, CRLF or CR.
pub fn exact_lines(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let end = match memchr::memchr2(b'\r', b'\n', text.as_bytes()) {
            Some(at) if text[at..].starts_with("\r\n") => at + 2,
            Some(at) => at + 1,
            None => text.len(),
        };
        let line;
        (line, text) = text.split_at(end);
        (end > 0).then_some(line)
    })
}

/// The length of a line's indentation, with any bullets, numbers, boxes and `#` after it.
fn markers_len(line: &str) -> usize {
    let is_marker = |word: &&str| {
        let word = word.trim_end();
        word.chars().all(|c| "#>*+-[]".contains(c))
            || word.eq_ignore_ascii_case("[x]")
            || word.strip_suffix(['.', ')']).is_some_and(|number| number.parse::<u32>().is_ok())
    };
    line.split_inclusive([' ', '\t', NO_BREAK_SPACE]).take_while(is_marker).map(str::len).sum()
}

/// The part of a prompt, a command or a reply that is worth keeping; `None` if it would be
/// shown as a blank.
pub fn keep(text: &str) -> Option<String> {
    let text = text.trim();
    let is_blank = text.starts_with(is_hidden) && printable(text).trim().is_empty();
    (!text.is_empty() && !is_blank).then(|| clip(text, KEPT_CHARS).into_owned())
}

/// As [`keep`], for a JSON string or number.
pub fn keep_value(value: &Value) -> Option<String> {
    match value {
        Value::Number(number) => Some(number.to_string()),
        _ => keep(value.as_str()?),
    }
}

/// Whether a JSON value says yes. A model that writes one may quote it.
pub fn is_true(value: &Value) -> bool {
    value == true || value.as_str().is_some_and(|word| word.eq_ignore_ascii_case("true"))
}

/// At most `limit` characters, the last of them an ellipsis if any were cut.
pub fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return text.into();
    }
    let mut starts = text.char_indices().map(|(start, _)| start).skip(limit.saturating_sub(1));
    match (starts.next(), starts.next()) {
        (Some(cut), Some(_)) => format!("{}…", &text[..cut]).into(),
        _ => text.into(),
    }
}

/// The text with each run of white space as one space.
pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The text as it may be shown: no secrets, no control characters, at most `limit` characters.
pub fn shown(text: &str, limit: usize) -> String {
    let printable = printable(text);
    clip(&crate::redact::redact(&printable), limit).into_owned()
}

/// Makes every text in the value fit to show; see [`shown`].
pub fn show_all(value: &mut Value, limit: usize) {
    match value {
        Value::String(string) => *string = shown(string, limit),
        Value::Array(items) => items.iter_mut().for_each(|item| show_all(item, limit)),
        Value::Object(fields) => fields.values_mut().for_each(|field| show_all(field, limit)),
        _ => {}
    }
}

/// A short quotation on one line, as it may be shown.
pub fn excerpt(text: &str, limit: usize) -> String {
    clip(&one_line(&shown(text, KEPT_CHARS / 2)), limit).into_owned()
}

/// A path as it may be shown: whole, and on one line, so that no part of it can pass for another.
pub fn path_line(path: impl AsRef<Path>) -> String {
    printable(&path.as_ref().to_string_lossy()).replace(['\n', '\t'], " ")
}

/// The text without escape sequences, controls and direction overrides. Lines and tabs stay.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_hidden) {
        return text.into();
    }
    let mut clean = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        if c == '\u{1b}' && chars.next_if_eq(&'[').is_some() {
            while chars.next_if(|c| (' '..='?').contains(c)).is_some() {}
            chars.next_if(|c| ('@'..='~').contains(c));
        } else if c == '\u{1b}' && chars.next_if_eq(&']').is_some() {
            // A title or a link, up to the bell or the escape that ends it.
            while chars.next_if(|c| !c.is_control()).is_some() {}
            if chars.next_if_eq(&'\u{1b}').is_some() {
                chars.next_if_eq(&'\\');
            }
        } else if !is_hidden(c) {
            clean.push(c);
        }
    }
    clean.into()
}

fn is_hidden(c: char) -> bool {
    c.is_control() && !matches!(c, '\n' | '\t')
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `1 file`, `2 files`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first `limit` items, and how many more there are.
pub fn list<T: AsRef<str>>(items: impl IntoIterator<Item = T>, limit: usize) -> String {
    let mut items = items.into_iter();
    let named: Vec<String> = items.by_ref().take(limit).map(|item| item.as_ref().into()).collect();
    match items.count() {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}

/// The time between two instants, roughly: `40s`, `12m`, `3h`, `5d`.
pub fn span(from: Timestamp, to: Timestamp) -> String {
    match (to.as_second() - from.as_second()).max(0) {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..7_200 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3_600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

/// `2027-01-02 15:00 UTC`.
pub fn minute(time: Timestamp) -> String {
    time.strftime("%Y-%m-%d %H:%M UTC").to_string()
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_end_becomes_lf() {
        assert_eq!(normalize("\u{feff}a\r\nb\rc\n\r\rd"), "a\nb\nc\n\n\nd");
    }

    #[test]
    fn a_no_break_space_stays_only_among_the_words() {
        let pasted = "~~-~[~]~go~on\n##~Next\n2.~[x]~10~km".replace('~', "\u{a0}");
        assert_eq!(normalize(&pasted), "  - [ ] go\u{a0}on\n## Next\n2. [x] 10\u{a0}km");
    }

    #[test]
    fn clip_counts_characters_and_marks_the_cut() {
        assert_eq!(clip("größe", 5), "größe");
        assert_eq!(clip("größer", 5), "größ…");
    }

    #[test]
    fn a_text_with_nothing_to_show_is_not_kept() {
        assert_eq!(keep(" \x1b[0m \0\u{202e}"), None);
        assert_eq!(keep("\x1b[1mgo").as_deref(), Some("\x1b[1mgo"));
    }

    #[test]
    fn escapes_never_survive() {
        assert_eq!(printable("a\x1b[1;31mred\x1b[0m\r\n\x1b]0;x\x07\u{9b}\u{202e}b"), "ared\nb");
        assert_eq!(printable("\x1b]8;;file:///a\x1b\\a.rs\x1b]8;;\x1b\\:3"), "a.rs:3");
    }

    #[test]
    fn a_secret_is_redacted_before_it_is_cut() {
        let text = format!("use ghp_{}", "a1B2".repeat(9));
        assert_eq!(excerpt(&text, 20), "use [redacted]");
    }

    #[test]
    fn a_list_says_how_much_it_left_out() {
        assert_eq!(list(["a", "b", "c"], 2), "a, b and 1 more");
        assert_eq!(list(["a", "b"], 2), "a, b");
    }
}
