//! A loop file's front matter. Its values are not escaped, so it is read by lines, not as YAML.

use std::ops::Range;

use crate::state_file::lines::{dedent, indent, lines, map_lines};
use crate::state_file::spelling::key;

pub const RULE: &str = "---";

pub struct FrontMatter<'a> {
    text: &'a str,
    /// Each key as [`key`] spells it, with the span of its lines.
    entries: Vec<(String, Range<usize>)>,
    /// The span of the closing rule.
    close: Range<usize>,
}

impl<'a> FrontMatter<'a> {
    /// `None` unless a loop's keys stand between two rules, with no more than a title above them.
    pub fn of(text: &'a str) -> Option<Self> {
        let is_rule = |line: &str| line.trim_end() == RULE;
        let mut lines = lines(text);
        lines
            .by_ref()
            .take_while(|(_, line)| !line.starts_with("## "))
            .find(|(_, line)| is_rule(line))?;
        let mut entries: Vec<(String, Range<usize>)> = Vec::new();
        for (start, line) in lines {
            let span = start..start + line.len();
            if is_rule(line) {
                let front = Self { text, entries, close: span };
                return (front.span("iteration").or(front.span("max_iterations")).is_some())
                    .then_some(front);
            }
            let is_name =
                |name: &&str| name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
            match (line.split_once(':').map(|(name, _)| name).filter(is_name), entries.last_mut()) {
                (Some(name), _) => entries.push((key(name), span)),
                (None, Some((_, last))) if !line.trim().is_empty() && !line.starts_with('#') => {
                    last.end = span.end
                }
                (None, _) => {}
            }
        }
        None
    }

    fn span(&self, name: &str) -> Option<Range<usize>> {
        let wanted = key(name);
        self.entries.iter().find(|(name, _)| *name == wanted).map(|(_, span)| span.clone())
    }

    /// The value as the Stop hook sees it, which knows one spelling of each key.
    pub fn literal(&self, name: &str) -> Option<&'a str> {
        let line = self.text[self.span(name)?].lines().next()?;
        Some(line.strip_prefix(name)?.strip_prefix(':')?.trim_start_matches(' '))
    }

    /// The value as it is meant; `None` if it is missing, empty or `null`.
    pub fn value(&self, name: &str) -> Option<String> {
        let (_, written) = self.text[self.span(name)?].split_once(':')?;
        let written = written.trim();
        let value = match written.split_once('\n') {
            Some((style, block)) if style.starts_with(['|', '>']) => {
                let width =
                    block.lines().filter(|line| !line.trim().is_empty()).map(indent).min()?;
                map_lines(block, |line| dedent(line, width).into())
            }
            _ if written.eq_ignore_ascii_case("null") => return None,
            _ => {
                let unquote = |quote| written.strip_prefix(quote)?.strip_suffix(quote);
                unquote('"').or(unquote('\'')).unwrap_or(written).into()
            }
        };
        Some(value).filter(|value: &String| !value.trim().is_empty())
    }

    pub fn number(&self, name: &str) -> Option<u64> {
        self.value(name)?.split_whitespace().next()?.parse().ok()
    }

    pub fn body(&self) -> &'a str {
        &self.text[self.close.end..]
    }

    /// The file's text with one key set, in the hook's spelling.
    pub fn with(&self, name: &str, value: &str) -> String {
        let mut text = self.text.to_owned();
        match self.span(name) {
            Some(span) => text.replace_range(span, &format!("{name}: {value}")),
            None => text.insert_str(self.close.start, &format!("{name}: {value}\n")),
        }
        text
    }
}

/// The hook drops a rule in the prompt, and rewrites a line that looks like its counter.
fn misleads_hook(line: &str) -> bool {
    let line = line.trim_start_matches(' ');
    line == RULE || line.starts_with("iteration:")
}

pub fn escape(prompt: &str) -> String {
    map_lines(prompt, |line| if misleads_hook(line) { format!(" {line}") } else { line.into() })
}

pub fn unescape(body: &str) -> String {
    map_lines(body, |line| dedent(line, misleads_hook(line).into()).into())
}
