//! Parses YAML in time and memory that follow its length, and writes a text as a value.

use std::collections::BTreeMap;

use serde_json::Value;
use serde_saphyr::Error;

use crate::state_file::lines::indented;

const MAX_DEPTH: usize = 64;
/// What aliases may add to a text, both in values and in bytes.
const ALIAS_ALLOWANCE: usize = 64 << 10;

pub type Mapping = BTreeMap<String, Value>;

pub enum Unparsed {
    Invalid,
    OverLimit,
}

pub fn yaml(text: &str) -> Result<Mapping, Unparsed> {
    let options = serde_saphyr::options! {
        strict_booleans: true,
        budget: serde_saphyr::budget! {
            max_depth: MAX_DEPTH,
            // An escape such as `\L` is longer once it is read.
            max_total_scalar_bytes: 2 * text.len() + ALIAS_ALLOWANCE,
        },
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: ALIAS_ALLOWANCE },
    };
    serde_saphyr::from_str_with_options(text, options).map_err(|error| classify(&error))
}

fn classify(error: &Error) -> Unparsed {
    match error.without_snippet() {
        Error::AliasError { error, .. } => classify(error),
        Error::Budget { .. } | Error::AliasReplayLimitExceeded { .. } => Unparsed::OverLimit,
        Error::ExternalMessage { msg, .. } if msg.contains("recursion limit") => {
            Unparsed::OverLimit
        }
        _ => Unparsed::Invalid,
    }
}

/// A text as the YAML value of a key that is indented by `width`.
pub fn scalar(text: &str, width: usize) -> String {
    let readable = if text.contains('\n') {
        format!("|-\n{}", indented(text, width + 2))
    } else {
        text.into()
    };
    // Parsers of YAML 1.1 read more words as other types, and more characters as line ends.
    let is_odd = |c: char| {
        c.is_control() && c != '\n' || "\u{2028}\u{2029}\u{feff}\u{fffe}\u{ffff}".contains(c)
    };
    let is_typed = !text.contains('\n')
        && (!text.starts_with(char::is_alphabetic) && !text.contains(' ')
            || text.chars().all(|c| "0123456789:.+-TZ ".contains(c))
            || ["y", "n", "yes", "no", "on", "off"].contains(&&*text.to_lowercase()));
    let reads_back = yaml(&format!("value: {readable}\n")).is_ok_and(|map| map["value"] == text);
    if reads_back && !is_typed && !text.contains(is_odd) {
        return readable;
    }
    let quoted = Value::from(text).to_string();
    quoted
        .chars()
        .map(|c| if is_odd(c) { format!("\\u{:04x}", c as u32) } else { c.into() })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_over_limit(text: &str) -> bool {
        matches!(yaml(text), Err(Unparsed::OverLimit))
    }

    #[test]
    fn deep_nesting_and_swelling_aliases_are_over_the_limit() {
        for depth in [MAX_DEPTH + 1, 10_000] {
            assert!(is_over_limit(&format!("a: {}{}", "[".repeat(depth), "]".repeat(depth))));
            assert!(is_over_limit(&format!("a:\n  {}x", "- ".repeat(depth))));
        }
        assert!(is_over_limit(&format!("a: &a {}\nb: [{}]", "x".repeat(9_000), "*a,".repeat(50))));
    }

    #[test]
    fn ordinary_texts_are_within_it() {
        assert!(yaml("a: &a [x, y]\nb: *a").is_ok());
        assert!(!is_over_limit(&format!("a:\n{}  - b", "  # A remark\n".repeat(500))));
        assert!(!is_over_limit("a: [unclosed"));
    }
}
