//! A packet's text: YAML where it parses, and else a field a line.

use std::cell::OnceCell;
use std::ops::Range;

use serde_json::Value;
use unhalt_core::Packet;

use super::yaml::{Mapping, Unparsed, scalar, yaml};
use crate::state_file::lines::{dedent, indent, lines, map_lines};
use crate::state_file::spelling::{Label, key};

/// With fewer fields than this, a Markdown text is about something else.
pub const LEAST_FIELDS: usize = 3;

/// One field, as it is written.
struct Entry<'a> {
    name: &'static str,
    /// What stands before the name: indentation, or a bullet.
    prefix: &'a str,
    /// From the start of its first line to the end of its last.
    span: Range<usize>,
    /// Where the text after the colon starts.
    value_start: usize,
}

pub struct Document<'a> {
    text: &'a str,
    entries: Vec<Entry<'a>>,
    whole: OnceCell<Result<Mapping, Unparsed>>,
}

impl<'a> Document<'a> {
    /// The fields stand in a fenced block if one holds enough of them.
    pub fn new(text: &'a str) -> Self {
        let fences: Vec<usize> = lines(text)
            .filter(|(_, line)| line.starts_with("```") || line.starts_with("~~~"))
            .map(|(start, _)| start)
            .chain([text.len()])
            .collect();
        let mut fenced = fences.chunks_exact(2).map(|pair| entries(text, pair[0]..pair[1]));
        let fenced = fenced.rfind(|entries| entries.len() >= LEAST_FIELDS);
        let entries = fenced.unwrap_or_else(|| entries(text, 0..text.len()));
        Self { text, entries, whole: OnceCell::new() }
    }

    /// Whether its fields are neither indented nor items of a list.
    pub fn is_flush(&self) -> bool {
        self.entries.iter().all(|entry| entry.prefix.is_empty())
    }

    /// Whether it is YAML that nests too deeply, or that its aliases blow up.
    pub fn exceeds_limits(&self) -> bool {
        matches!(self.whole(), Err(Unparsed::OverLimit))
    }

    fn whole(&self) -> &Result<Mapping, Unparsed> {
        self.whole.get_or_init(|| yaml(self.text))
    }

    pub fn packet(&self) -> Packet {
        let whole = self.whole().iter().flatten();
        let whole: Vec<_> = whole
            .filter_map(|(written, value)| Some((field_name(&key(written))?, value)))
            .collect();
        let mut packet = Packet::default();
        for (name, field) in packet.fields_mut() {
            let parsed = whole.iter().find(|(field, _)| *field == name);
            let parsed = parsed.map(|&(_, value)| value.clone());
            let text = match self.entry(name) {
                Some(entry) => Some(self.value(entry, parsed)),
                None => parsed.as_ref().map(flatten),
            };
            *field = text.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty());
        }
        packet
    }

    fn entry(&self, name: &str) -> Option<&Entry<'a>> {
        self.entries.iter().rfind(|entry| entry.name == name)
    }

    fn written(&self, entry: &Entry) -> &'a str {
        &self.text[entry.value_start..entry.span.end]
    }

    fn parsed(&self, entry: &Entry) -> Option<Value> {
        yaml(&format!("value: {}\n", self.written(entry))).ok()?.remove("value")
    }

    fn value(&self, entry: &Entry, parsed: Option<Value>) -> String {
        let written = self.written(entry);
        match parsed.or_else(|| self.parsed(entry)) {
            _ if loses_words(written) => literal(written),
            // YAML would read `1.10` as `1.1`.
            Some(Value::Number(_) | Value::Bool(_)) => {
                literal(written.split(" # ").next().unwrap_or_default())
            }
            Some(value) => flatten(&value),
            None => literal(written),
        }
    }

    /// The text with one field set, or with `None` removed. All other lines stay as they are.
    pub fn with(&self, name: &str, value: Option<&str>) -> String {
        let mut text = self.text.to_owned();
        let mut same = self.entries.iter().rev().filter(|entry| entry.name == name).peekable();
        let Some(value) = value else {
            for entry in same {
                text.replace_range(entry.span.start..self.text.len().min(entry.span.end + 1), "");
            }
            return text;
        };
        let prefix = self.entries.first().map_or("", |entry| entry.prefix);
        let value = scalar(value, prefix.len());
        let earlier = Packet::default().fields().map(|(name, _)| name);
        let earlier = earlier.iter().rev().skip_while(|other| **other != name);
        let line = format!("{prefix}{name}: {value}");
        match (
            same.peek(),
            earlier.filter_map(|other| self.entry(other)).next(),
            self.entries.first(),
        ) {
            (Some(entry), ..) => {
                text.replace_range(entry.value_start..entry.span.end, &format!(" {value}"))
            }
            (None, Some(before), _) => text.insert_str(before.span.end, &format!("\n{line}")),
            (None, None, Some(first)) => text.insert_str(first.span.start, &format!("{line}\n")),
            (None, None, None) if text.is_empty() || text.ends_with('\n') => {
                text += &format!("{line}\n")
            }
            (None, None, None) => text += &format!("\n{line}\n"),
        }
        text
    }

    /// Whether the field, if it is there, is YAML that says what is meant.
    pub fn is_valid(&self, name: &str) -> bool {
        self.entry(name)
            .is_none_or(|entry| self.parsed(entry).is_some() && !loses_words(self.written(entry)))
    }
}

/// YAML would take the `#12` of `fix #12` for a comment, and the `!` of `! grep x` for a tag.
fn loses_words(written: &str) -> bool {
    let line = written.lines().next().unwrap_or_default().trim_start();
    let is_plain = !line.starts_with(['"', '\'', '[', '{', '|', '>', '#']);
    let has_hash =
        line.split_once(" #").is_some_and(|(_, rest)| rest.starts_with(char::is_alphanumeric));
    is_plain && has_hash || line.starts_with('!') && !line.starts_with("!!")
}

fn field_name(key: &str) -> Option<&'static str> {
    let names = Packet::default().fields().map(|(name, _)| name);
    names.into_iter().find(|name| name.split('_').eq(key.split(' ')))
}

/// The fields in a part of the text. Only the outermost count: others are a part of some value.
fn entries(text: &str, part: Range<usize>) -> Vec<Entry<'_>> {
    let lines = || lines(&text[part.clone()]).map(|(start, line)| (part.start + start, line));
    let outermost =
        lines().filter_map(entry).map(|entry| entry.prefix).min_by_key(|prefix| prefix.len());
    let Some(prefix) = outermost else { return Vec::new() };
    let mut entries: Vec<Entry> = Vec::new();
    let mut is_open = false;
    for (start, line) in lines() {
        let rest = dedent(line, indent(prefix));
        let is_item = prefix.trim().is_empty() && rest.starts_with("- ");
        if let Some(entry) = entry((start, line)).filter(|entry| entry.prefix == prefix) {
            entries.push(entry);
            is_open = true;
        } else if rest.trim().is_empty() || rest.starts_with('#') {
            continue;
        } else if let Some(last) = entries.last_mut().filter(|_| is_open) {
            is_open = indent(rest) > 0 || is_item || rest.starts_with([']', '}']);
            if is_open {
                last.span.end = start + line.len();
            }
        }
    }
    entries
}

fn entry((start, line): (usize, &str)) -> Option<Entry<'_>> {
    let rest = line.trim_start();
    let rest = rest.strip_prefix("- ").or(rest.strip_prefix("* ")).unwrap_or(rest);
    let label = Label::of(rest).filter(|_| !rest.starts_with(['#', '{', '"', '>']))?;
    Some(Entry {
        name: field_name(&label.key)?,
        prefix: &line[..line.len() - rest.len()],
        span: start..start + line.len(),
        value_start: start + line.len() - label.value.len(),
    })
}

fn flatten(value: &Value) -> String {
    let lines: Vec<String> = match value {
        Value::Null => Vec::new(),
        Value::String(text) => return text.clone(),
        Value::Array(items) => items.iter().map(|item| flatten(item).trim().into()).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(name, value)| format!("{name}: {}", flatten(value))).collect()
        }
        other => return other.to_string(),
    };
    lines.join("\n")
}

fn literal(written: &str) -> String {
    map_lines(written, |line| line.trim().into())
}
