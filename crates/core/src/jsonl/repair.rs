//! Gets what it can out of a line that is not valid JSON.

use serde::de::IgnoredAny;

const SURROGATE_ESCAPE: &str = "\\ud";
/// Another escape, and a code point that Unicode keeps out of all text.
const MASKED_ESCAPE: &str = "\\/\u{fdd0}";

pub struct Salvaged {
    pub record: Option<Vec<u8>>,
    /// Something was there that is gone. A torn last line is normal after a kill and does not count.
    pub lost: bool,
}

pub fn salvage(line: &[u8], terminated: bool) -> Salvaged {
    let mended = mend_text(line);
    let text = mended.trim_ascii();
    if text.is_empty() || is_json(text) {
        return Salvaged { record: (!text.is_empty()).then(|| text.to_vec()), lost: false };
    }
    let is_padded = text.ends_with(&[0]);
    let text = without_padding(text);
    // A crash and a later append leave a whole record behind a torn one. Without a newline, what
    // looks like that may be a nested object at the end of a torn line.
    let record = last_object(text)
        .filter(|&start| {
            terminated || !matches!(text[..start].trim_ascii().last(), Some(b':' | b'[' | b','))
        })
        .map(|start| &text[start..])
        .filter(|record| is_json(record));
    Salvaged {
        lost: terminated || is_padded || record.is_some(),
        record: record.map(<[u8]>::to_vec),
    }
}

/// Without the NULs that a crash pads a file with.
pub fn without_padding(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.iter().rposition(|byte| *byte != 0).map_or(0, |last| last + 1)]
}

fn is_json(text: &[u8]) -> bool {
    serde_json::from_slice::<IgnoredAny>(text).is_ok()
}

/// Drops a byte order mark, and replaces invalid UTF-8 and lone surrogates.
pub fn mend_text(bytes: &[u8]) -> Vec<u8> {
    let text = String::from_utf8_lossy(bytes);
    let mut text = text.trim_start_matches('\u{feff}').as_bytes().to_vec();
    let mut at = 0;
    while let Some(found) = text.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += found;
        at += match (escaped_unit(&text, at), escaped_unit(&text, at + 6)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => 12,
            (Some(0xd800..=0xdfff), _) => {
                text[at + 2..at + 6].copy_from_slice(b"fffd");
                6
            }
            _ => 2,
        };
    }
    text
}

/// JavaScript writes half an emoji as an escape that strict parsers refuse. This hides it from one
/// that edits the text, until [`unmask_surrogates`] gives back the same bytes.
pub fn mask_surrogates(json: &str) -> String {
    json.replace(SURROGATE_ESCAPE, MASKED_ESCAPE)
}

pub fn unmask_surrogates(json: &str) -> String {
    json.replace(MASKED_ESCAPE, SURROGATE_ESCAPE)
}

fn escaped_unit(text: &[u8], at: usize) -> Option<u16> {
    let digits = text.get(at..at + 6)?.strip_prefix(b"\\u")?;
    u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}

/// Where the object starts that the text ends with.
fn last_object(text: &[u8]) -> Option<usize> {
    if !text.ends_with(b"}") {
        return None;
    }
    let (mut depth, mut in_string) = (0, false);
    memchr::memchr3_iter(b'"', b'{', b'}', text).rev().find(|&at| {
        match text[at] {
            b'"' => {
                in_string ^=
                    text[..at].iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 0
            }
            _ if in_string => {}
            b'}' => depth += 1,
            _ => depth -= 1,
        }
        depth == 0
    })
}
