//! Secrets that are told by their own shape, or by the syntax around them.

use std::ops::Range;
use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};

use super::{is_literal, looks_random};

/// Its pattern is compiled only once a text holds one of its cues, since compiling them all would
/// cost more than a whole listing.
struct Shape {
    /// In lower case.
    cues: &'static [&'static str],
    /// Its last group that matches is the secret. `\\n` allows for a line break in JSON.
    pattern: &'static str,
    /// Whether a match is a secret after all.
    confirm: fn(&str) -> bool,
}

const SHAPES: [Shape; 9] = [
    Shape {
        cues: &["private key"],
        pattern: r"(?s)(-----BEGIN [A-Z ]*PRIVATE KEY.*?(?:-----END [A-Z ]*-----|\z))",
        confirm: |key| key.ends_with("-----") || starts_with_key_material(key),
    },
    // The end of a command's output can begin in the middle of a key.
    Shape {
        cues: &["-----end "],
        pattern: r"((?:[A-Za-z0-9+/]{16,}\s+)*[A-Za-z0-9+/=]+\n-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----)",
        confirm: |_| true,
    },
    Shape {
        cues: &["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "npm_", "hf_"],
        pattern: r"(?:\b|\\n)((?:gh[pousr]_|npm_|hf_)[A-Za-z0-9]{20,}|(?:github_pat_|glpat-)[\w-]{20,})",
        confirm: |_| true,
    },
    Shape {
        cues: &["sk-", "k_live_", "k_test_", "whsec_", "xox", "xapp-", "pypi-", "gsk_", "xai-"],
        pattern: r"(?:^|[^\w/.-]|\\n)((?:sk-|[sr]k_(?:live|test)_|whsec_|xox[a-z]-|xapp-|pypi-|gsk_|xai-)[\w-]{16,})",
        confirm: |token| token.contains(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase()),
    },
    Shape {
        cues: &["dop_v1_", "shpat_", "sbp_", "lin_api_", "tskey-", "dckr_pat_", "hvs.", "gocspx-"],
        pattern: r"(?:\b|\\n)((?:dop_v1_|shpat_|sbp_|lin_api_|tskey-|dckr_pat_|hvs\.|GOCSPX-)[\w-]{20,})",
        confirm: |token| token.contains(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase()),
    },
    Shape {
        cues: &[
            "akia",
            "asia",
            "aiza",
            "ya29.",
            "eyj",
            "sg.",
            "age-secret-",
            "hooks.slack",
            "/webhooks/",
        ],
        pattern: concat!(
            r"(?:\b|\\n)((?:AKIA|ASIA)[A-Z0-9]{16}\b|AIza[\w-]{30,}|ya29\.[\w.-]{20,}",
            r"|(?:eyJ|SG\.)[\w-]{8,}\.[\w.-]{16,}|AGE-SECRET-KEY-\w{20,}",
            r"|(?:hooks\.slack\.com/services|discord\.com/api/webhooks)/[\w/-]+)",
        ),
        confirm: |_| true,
    },
    Shape {
        cues: &["://"],
        pattern: r#"://(?:[^\s:/@"']*:([^\s/"']+)|([\w-]{20,}))@"#,
        confirm: is_literal,
    },
    Shape {
        cues: &["curl "],
        pattern: r#"\bcurl (?:[^\n|;&]*? )??(?:-u|--user) +["']?[^\s:"']*:([^\s"'`]+)"#,
        confirm: is_literal,
    },
    Shape {
        cues: &["bearer ", "authorization"],
        pattern: r#"(?i)(?:\bbearer|authorization\\?["']?: *\\?["']?(?:basic|token)) +([\w.~+/=-]{12,})"#,
        confirm: |token| looks_random(token) || token.ends_with('='),
    },
];

/// A text that only mentions a key's first line goes on with words.
fn starts_with_key_material(key: &str) -> bool {
    let start = &key.as_bytes()[..key.len().min(300)];
    start.split(|byte| !byte.is_ascii_alphanumeric()).any(|run| run.len() >= 20)
}

pub fn find(text: &str, lower: &str) -> Vec<Range<usize>> {
    static COMPILED: [OnceLock<Regex>; SHAPES.len()] = [const { OnceLock::new() }; SHAPES.len()];
    let mut secrets = Vec::new();
    for (shape, compiled) in SHAPES.iter().zip(&COMPILED) {
        if shape.cues.iter().any(|cue| lower.contains(cue)) {
            let pattern = compiled.get_or_init(|| {
                RegexBuilder::new(shape.pattern).unicode(false).build().expect("a valid pattern")
            });
            let found = pattern.captures_iter(text.as_bytes()).filter_map(|groups| {
                let found = groups.iter().flatten().last()?;
                Some(text.floor_char_boundary(found.start())..text.ceil_char_boundary(found.end()))
            });
            secrets.extend(found.filter(|secret| (shape.confirm)(&text[secret.clone()])));
        }
    }
    secrets
}
