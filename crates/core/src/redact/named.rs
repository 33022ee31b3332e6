//! Secrets that are told by the name that they are given: `API_KEY=…`, `"password": "…"`, `--token …`.

use std::ops::Range;

use super::{is_literal, looks_random};

/// How the names end whose values people make up.
const PASSWORDS: [&str; 6] = ["password", "passwd", "passphrase", "secret", "db_pass", "_pwd"];
/// How the names end whose values are generated.
const TOKENS: [&str; 4] = ["token", "credential", "credentials", "key_base"];
/// What makes a `key` a token. In capitals, any word but the harmless ones does.
const SECRET_KEYS: [&str; 6] = ["api", "access", "secret", "private", "account", "master"];
const HARMLESS_KEYS: [&str; 7] =
    ["primary", "foreign", "sort", "partition", "cache", "storage", "public"];
/// What follows such a name in a sentence or in a declaration.
const NO_VALUES: [&str; 10] = [
    "flag",
    "option",
    "argument",
    "parameter",
    "value",
    "required",
    "optional",
    "string",
    "str",
    "text",
];
/// A value is judged by its start, so that a line full of names is still read in linear time.
const JUDGED_BYTES: usize = 200;

pub fn find(text: &str, lower: &str) -> Vec<Range<usize>> {
    let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
    let (mut secrets, mut at) = (Vec::new(), 0);
    while let Some(gap) = text.as_bytes()[at..].iter().position(is_in_name) {
        let start = at + gap;
        at = start + text.as_bytes()[start..].iter().take_while(|byte| is_in_name(byte)).count();
        let value = Name::read(&text[start..at], &lower[start..at])
            .and_then(|name| Setting::read(name, &text[at..]))
            .filter(Setting::is_secret);
        if let Some(setting) = value {
            let start = text.len() - setting.rest.len();
            at = start + setting.length(setting.rest);
            secrets.push(start..at);
        }
    }
    secrets
}

struct Name<'a> {
    /// The ending that gave it away, in lower case.
    ending: &'a str,
    is_password: bool,
    /// A variable in capitals or an option, which code and prose seldom look like.
    is_setting: bool,
    is_option: bool,
}

impl<'a> Name<'a> {
    fn read(name: &str, lower: &'a str) -> Option<Self> {
        let ending = |endings: &[&'a str]| endings.iter().copied().find(|end| lower.ends_with(end));
        let in_capitals = !name.bytes().rev().take(4).any(|byte| byte.is_ascii_lowercase());
        let key = || {
            let stem = lower.strip_suffix("key")?;
            let follows = |words: &[&str]| {
                words.iter().any(|word| stem.trim_end_matches(['_', '-']).ends_with(word))
            };
            let is_variable = in_capitals && stem.ends_with('_') && !follows(&HARMLESS_KEYS);
            (is_variable || follows(&SECRET_KEYS)).then_some("key")
        };
        let password = ending(&PASSWORDS).or_else(|| ending(&["_pass"]).filter(|_| in_capitals));
        let is_option = name.starts_with("--");
        Some(Self {
            ending: password.or_else(|| ending(&TOKENS)).or_else(key)?,
            is_password: password.is_some(),
            is_setting: in_capitals || is_option,
            is_option,
        })
    }
}

struct Setting<'a> {
    name: Name<'a>,
    /// What stands between the name and the value.
    sign: &'a str,
    quote: Option<char>,
    /// The text from the value on.
    rest: &'a str,
}

impl<'a> Setting<'a> {
    fn read(name: Name<'a>, after: &'a str) -> Option<Self> {
        let after = unquoted(after).1;
        let signs = [" := ", " => ", " = ", ": ", "= ", "=", ":"];
        let sign = signs.into_iter().chain(name.is_option.then_some(" "));
        let sign = sign.into_iter().find(|sign| after.starts_with(sign))?;
        let (quote, rest) = unquoted(&after[sign.len()..]);
        let is_operator = quote.is_none()
            && (rest.starts_with(['=', ':', '>']) || sign != "=" && rest.starts_with('-'));
        (!is_operator).then_some(Self { name, sign, quote, rest })
    }

    /// A `=` with no space around it, as in a shell or a `.env` file.
    fn is_tight(&self) -> bool {
        self.sign == "="
    }

    /// The length of the value with which `rest` starts.
    fn length(&self, rest: &str) -> usize {
        let is_whole_word = self.is_tight() && self.name.is_setting;
        let ends = |c: char| match self.quote {
            Some(quote) => c == quote || matches!(c, '\n' | '\\'),
            None if c.is_whitespace() || "\"'\\`".contains(c) => true,
            None => !is_whole_word && ",;&()[]{}<>".contains(c),
        };
        rest.find(ends).unwrap_or(rest.len())
    }

    fn is_secret(&self) -> bool {
        let Name { ending, is_password, is_setting, .. } = self.name;
        let start = &self.rest[..self.rest.floor_char_boundary(JUDGED_BYTES)];
        let (value, after) = start.split_at(self.length(start));
        let is_count = !is_password && value.len() < 8 && value.parse::<u32>().is_ok();
        if !is_literal(value) || is_count {
            return false;
        }
        if is_setting && (self.is_tight() || self.quote.is_some()) {
            return true;
        }
        let is_call = self.quote.is_none() && after.starts_with(['(', '[', '<']);
        let is_generated = looks_random(value) && !value.contains(' ');
        !is_call
            && (is_generated
                || (is_password || is_setting)
                    && !value.to_ascii_lowercase().contains(ending.trim_start_matches('_'))
                    && self.is_made_up(value, after))
    }

    /// Whether a value that could be a word or a name is meant as neither.
    fn is_made_up(&self, value: &str, after: &str) -> bool {
        if NO_VALUES.iter().any(|word| value.eq_ignore_ascii_case(word)) {
            return false;
        }
        // A field, the end of a sentence, or a file with a line number.
        let is_something_else = value.contains('.') || self.sign == ":";
        let ends_line = after.is_empty() || after.starts_with(['\n', '\\', '"', '\'', '`']);
        let ends_option = self.name.is_option && after.starts_with(" -");
        let ends_assignment = self.is_tight() && after.starts_with([' ', '&', ';']);
        self.quote.is_some() || !is_something_else && (ends_line || ends_option || ends_assignment)
    }
}

/// The quote with which a text starts, escaped or not, and what follows it.
fn unquoted(text: &str) -> (Option<char>, &str) {
    let quotes = [("\"", '"'), ("'", '\''), ("\\\"", '"')];
    let found = quotes.iter().find_map(|(mark, quote)| Some((*quote, text.strip_prefix(mark)?)));
    found.map_or((None, text), |(quote, rest)| (Some(quote), rest))
}
