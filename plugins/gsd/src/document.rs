//! GSD's Markdown files. A model has a hand in them, so their front matter is read line by line:
//! a YAML parser would refuse a whole file for one unquoted colon.

use jiff::civil::DateTime;
use jiff::tz::Offset;
use unhalt_plugin_sdk::{Timestamp, text};

pub struct Document<'a> {
    front_matter: &'a str,
    body: &'a str,
}

impl<'a> Document<'a> {
    pub fn new(text: &'a str) -> Self {
        let title = text.trim_start().strip_prefix("# ").and_then(|rest| rest.split_once('\n'));
        let start = title.map_or(text, |(_, rest)| rest).trim_start();
        let parts = start.strip_prefix("---").and_then(|rest| rest.split_once("\n---"));
        let (front_matter, body) = parts.unwrap_or(("", text));
        // Under a title, `---` may be a mere rule, so the body then keeps all of the text.
        Self { front_matter, body: if title.is_some() { text } else { body } }
    }

    /// The value of a key in the front matter, at any depth.
    pub fn value(&self, key: &str) -> Option<String> {
        let mut lines = self.front_matter.lines();
        let (depth, first) = lines.find_map(|line| {
            let (name, value) = line.split_once(':')?;
            name.trim().eq_ignore_ascii_case(key).then_some((indent(line), value.trim()))
        })?;
        let first = if matches!(first, ">" | ">-" | "|" | "|-") { "" } else { first };
        let wrapped = lines.take_while(|line| indent(line) > depth).map(str::trim);
        let value = [first].into_iter().chain(wrapped).collect::<Vec<_>>().join(" ");
        let unquoted =
            |quote| value.trim().strip_prefix(quote)?.rsplit_once(quote).map(|(inner, _)| inner);
        if let Some(inner) = unquoted('"') {
            meaningful(&inner.replace("\\\"", "\""))
        } else if let Some(inner) = unquoted('\'') {
            meaningful(&inner.replace("''", "'"))
        } else {
            // `#12` is more often an issue's number than a comment.
            meaningful(format!(" {value}").split(" # ").next()?)
        }
    }

    /// The text of the body's line `Label: text`, which may be a list item or in bold.
    pub fn labelled(&self, label: &str) -> Option<String> {
        self.body.lines().find_map(|line| {
            let (name, value) = line.split_once(':')?;
            let is_label = name.trim_matches(['-', '*', ' ']).eq_ignore_ascii_case(label);
            is_label.then(|| meaningful(value.trim_start_matches('*')))?
        })
    }

    /// The text between `<tag>` and `</tag>`.
    pub fn tagged(&self, tag: &str) -> Option<String> {
        let (_, rest) = self.body.split_once(&format!("<{tag}>"))?;
        meaningful(rest.split(&format!("</{tag}>")).next()?)
    }
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn meaningful(value: &str) -> Option<String> {
    let is_nothing = |value: &String| {
        ["null", "none", "none.", "~"].iter().any(|word| value.eq_ignore_ascii_case(word))
    };
    text::keep(value).filter(|value| !is_nothing(value))
}

/// A time with no zone is taken as UTC.
pub fn time(text: &str) -> Option<Timestamp> {
    text.parse().ok().or_else(|| Offset::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn front_matter_is_read_however_it_is_quoted() {
        let document = Document::new(
            "---\na: Phase 2: search\nb: \"say \\\"x\\\"\"\nc: 'it''s'\nd: >-\n  two\n  lines\n\
             e: null\nprogress:\n  f: 3\n---\ng: body",
        );
        let values = ["a", "b", "c", "d", "e", "f", "g"].map(|key| document.value(key));
        let values = values.each_ref().map(|value| value.as_deref().unwrap_or("-"));
        assert_eq!(values, ["Phase 2: search", "say \"x\"", "it's", "two lines", "-", "3", "-"]);
    }

    #[test]
    fn a_value_may_be_wrapped_or_have_a_comment() {
        let document = Document::new(
            "---\na: 3 # of 4\nb: \"two\n  lines\"\nc: Fixed #12\nd: 'None'\ne: # unset\n---",
        );
        let values = ["a", "b", "c", "d", "e"].map(|key| document.value(key));
        let values = values.each_ref().map(|value| value.as_deref().unwrap_or("-"));
        assert_eq!(values, ["3", "two lines", "Fixed #12", "-", "-"]);
    }

    #[test]
    fn a_title_may_stand_above_the_front_matter() {
        let document = Document::new("# State\n\n---\nStatus: paused\n---\nPhase: 2");
        assert_eq!(document.value("status").as_deref(), Some("paused"));
        assert_eq!(document.labelled("Phase").as_deref(), Some("2"));
    }

    #[test]
    fn a_label_may_be_bold_or_a_list_item() {
        for line in ["Phase: 2", "**Phase:** 2", "- **phase**: 2"] {
            assert_eq!(Document::new(line).labelled("Phase").as_deref(), Some("2"), "{line}");
        }
    }

    #[test]
    fn a_time_may_lack_its_zone_or_its_clock() {
        for text in ["2027-01-02T01:00:00+01:00", "2027-01-02 00:00:00", "2027-01-02"] {
            assert_eq!(time(text), "2027-01-02T00:00:00Z".parse().ok(), "{text}");
        }
    }
}
