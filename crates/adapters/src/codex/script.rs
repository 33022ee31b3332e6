//! Finds the tool calls in a script of code mode, which Codex records only as JavaScript source.
//!
//! This is no interpreter. It reads literals, and names that were bound to literals; any other
//! expression reads as `null`.

use std::collections::HashMap;
use std::iter::Peekable;
use std::str::CharIndices;

use serde_json::{Map, Value};

const MAX_DEPTH: usize = 8;

#[derive(PartialEq)]
enum Token<'a> {
    Text(String),
    Word(&'a str),
    Mark(char),
}

use Token::{Mark, Text, Word};

/// The name and the argument of each `tools.NAME(ARGUMENT)`, in the order of the source.
pub fn calls(source: &str) -> Vec<(&str, Value)> {
    let tokens = tokens(source);
    let (mut calls, mut names) = (Vec::new(), HashMap::new());
    for at in 0..tokens.len() {
        match &tokens[at..] {
            [Word("const"), Word(name), Mark('='), rest @ ..] => {
                // Names do not build on names, or a few lines could describe a huge value.
                let value = Literals { rest, names: &HashMap::new() }.expression(0);
                names.insert(*name, value);
            }
            [Word("tools"), Mark('.'), Word(tool), Mark('('), rest @ ..] => {
                calls.push((*tool, Literals { rest, names: &names }.expression(0)));
            }
            _ => {}
        }
    }
    calls
}

struct Literals<'a> {
    rest: &'a [Token<'a>],
    names: &'a HashMap<&'a str, Value>,
}

impl<'a> Literals<'a> {
    /// Reads a literal, unless it is only the start of a longer expression.
    fn expression(&mut self, depth: usize) -> Value {
        let value = match self.rest.split_off_first() {
            Some(Text(text)) => text.as_str().into(),
            Some(Word(word)) => self.named(word),
            Some(Mark('[')) if depth < MAX_DEPTH => self.list(depth + 1),
            Some(Mark('{')) if depth < MAX_DEPTH => self.object(depth + 1),
            _ => Value::Null,
        };
        match self.rest {
            [] | [Mark(',' | ';' | ')' | ']' | '}') | Word(_), ..] => value,
            _ => Value::Null,
        }
    }

    fn named(&self, word: &str) -> Value {
        word.parse::<u64>().map_or_else(|_| self.names.get(word).cloned().into(), Value::from)
    }

    fn list(&mut self, depth: usize) -> Value {
        let mut items = Vec::new();
        while !self.take(']') {
            items.push(self.expression(depth));
            if !self.take(',') && self.rest.first() != Some(&Mark(']')) {
                return Value::Null;
            }
        }
        items.into()
    }

    /// The fields up to the first that is no literal.
    fn object(&mut self, depth: usize) -> Value {
        let mut fields = Map::new();
        while let Some(key) = self.key() {
            let value = if self.take(':') { self.expression(depth) } else { self.named(key) };
            fields.insert(key.into(), value);
            if !self.take(',') {
                break;
            }
        }
        if !self.take('}') {
            self.rest = &[];
        }
        fields.into()
    }

    fn key(&mut self) -> Option<&'a str> {
        let key = match self.rest.first()? {
            Text(text) => text.as_str(),
            Word(word) => word,
            Mark(_) => return None,
        };
        self.rest = &self.rest[1..];
        Some(key)
    }

    fn take(&mut self, mark: char) -> bool {
        let found = self.rest.first() == Some(&Mark(mark));
        self.rest = &self.rest[usize::from(found)..];
        found
    }
}

fn tokens(source: &str) -> Vec<Token<'_>> {
    let is_word = |c: char| c.is_alphanumeric() || matches!(c, '_' | '$');
    let mut tokens = Vec::new();
    let mut chars = source.char_indices().peekable();
    while let Some((start, first)) = chars.next() {
        let rest = &source[start..];
        let length = match first {
            '"' | '\'' | '`' => {
                tokens.push(Text(string(&mut chars, first)));
                continue;
            }
            '/' if rest.starts_with("//") => rest.find('\n').unwrap_or(rest.len()),
            '/' if rest.starts_with("/*") => rest.find("*/").map_or(rest.len(), |end| end + 2),
            _ if is_word(first) => {
                let length = rest.find(|c| !is_word(c)).unwrap_or(rest.len());
                tokens.push(Word(&rest[..length]));
                length
            }
            _ => {
                tokens.extend((!first.is_whitespace()).then_some(Mark(first)));
                continue;
            }
        };
        while chars.next_if(|(at, _)| *at < start + length).is_some() {}
    }
    tokens
}

/// Reads up to the closing quote. A stray one, as in a regular expression, costs only its line.
fn string(chars: &mut Peekable<CharIndices>, quote: char) -> String {
    let mut chars = chars.map(|(_, c)| c);
    let mut units = Vec::new();
    while let Some(c) = chars.next().filter(|c| *c != quote && (*c != '\n' || quote == '`')) {
        let c = match (c == '\\').then(|| chars.next()).flatten() {
            Some('n') => '\n',
            Some('t') => '\t',
            Some('r') => '\r',
            Some('u') => {
                let digits: String = chars.by_ref().take(4).collect();
                units.push(u16::from_str_radix(&digits, 16).unwrap_or(0xfffd));
                continue;
            }
            escaped => escaped.unwrap_or(c),
        };
        units.extend_from_slice(c.encode_utf16(&mut [0; 2]));
    }
    String::from_utf16_lossy(&units)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::calls;

    #[test]
    fn literals_are_read_however_they_are_spelt() {
        let script = r#"// tools.skipped("in a comment")
            const patch = `a "b"\n\u00e9\ud83d\ude00`; const cmd = 'ls \'x\''
            text("tools.skipped('in a string')"); /* tools.skipped(1) */
            await tools.apply_patch(patch); await tools.exec_command({cmd, "yield_time_ms": 5,});
            await tools.update_plan({plan: [{step: "one", status: 'pending'}]})"#;
        let expected = [
            ("apply_patch", json!("a \"b\"\né😀")),
            ("exec_command", json!({"cmd": "ls 'x'", "yield_time_ms": 5})),
            ("update_plan", json!({"plan": [{"step": "one", "status": "pending"}]})),
        ];
        assert_eq!(calls(script), expected);
    }

    #[test]
    fn a_computed_value_is_not_mistaken_for_its_first_part() {
        let found =
            calls(r#"tools.a({cmd: "rm -r " + dir}); tools.b(["x", "y"].join(" ")); tools.c(z)"#);
        assert_eq!(found, [("a", json!({"cmd": null})), ("b", Value::Null), ("c", Value::Null)]);
    }

    #[test]
    fn deep_nesting_does_not_overflow_the_stack() {
        assert_eq!(calls(&format!("tools.a({}", "[".repeat(100_000))), [("a", Value::Null)]);
    }
}
