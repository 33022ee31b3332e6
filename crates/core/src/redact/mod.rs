//! Takes secrets out of text. Commit hashes, UUIDs, paths, code and prose are left alone.

mod named;
mod shapes;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::ops::Range;

pub const MARK: &str = "[redacted]";

pub fn redact(text: &str) -> Cow<'_, str> {
    let lower = text.to_ascii_lowercase();
    let mut secrets = shapes::find(text, &lower);
    secrets.extend(named::find(text, &lower));
    if secrets.is_empty() {
        return text.into();
    }
    secrets.sort_by_key(|secret| secret.start);
    let (mut clean, mut copied) = (String::new(), 0);
    for Range { start, end } in secrets {
        if start >= copied {
            clean.extend([&text[copied..start], MARK]);
        }
        copied = copied.max(end);
    }
    (clean + &text[copied..]).into()
}

/// Not a variable, a placeholder, a path or a plain setting.
fn is_literal(value: &str) -> bool {
    const STARTS: [&str; 12] =
        ["$", "<", "{", "%", "*", "[", "…", "...", "./", "../", "~/", "os.environ"];
    const SETTINGS: [&str; 7] = ["true", "false", "null", "none", "undefined", "0", "1"];
    let is_path =
        value.starts_with('/') && value.matches('/').count() > 1 && !value.contains(['+', '=']);
    !(value.is_empty()
        || is_path
        || STARTS.iter().any(|start| value.starts_with(start))
        || value.starts_with("process.env")
        || SETTINGS.iter().any(|setting| value.eq_ignore_ascii_case(setting)))
}

/// Whether no word or name is spelt like this: it mixes letters with digits, or keeps changing case.
fn looks_random(value: &str) -> bool {
    let has = |test: fn(&u8) -> bool| value.as_bytes().iter().any(test);
    let rises = value.as_bytes().windows(2);
    let rises = rises.filter(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
    value.len() >= 6 && has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic)
        || value.len() >= 12 && rises.count() * 6 > value.len()
}
