//! The headings of a session's own `.claude-state.md`, and the text under each.

use std::ops::Range;

use unhalt_core::text::one_line;

use crate::state_file::lines::{lines, map_lines};

pub const PROMPT: &str = "Original Prompt";
pub const CLASS: &str = "Classification";
pub const SEQUENCE: &str = "Sequence";
pub const PROGRESS: &str = "Progress";
pub const BRANCH: &str = "Branch";
pub const MODIFIED: &str = "Modified Files";
pub const APPROVAL: &str = "Pending Approval";
const HEADINGS: [&str; 7] = [PROMPT, CLASS, SEQUENCE, PROGRESS, BRANCH, MODIFIED, APPROVAL];

/// Indents a line of the prompt that would be taken for one of the headings.
const ESCAPE: &str = "    ";

/// The file's headings, each with the span of its line.
pub struct Sections<'a> {
    text: &'a str,
    headings: Vec<(Option<&'static str>, Range<usize>)>,
}

impl<'a> Sections<'a> {
    pub fn of(text: &'a str) -> Self {
        let all =
            lines(text).filter(|(_, line)| line.starts_with("## ") || heading(line).is_some());
        let mut headings: Vec<_> =
            all.map(|(start, line)| (heading(line), start..start + line.len())).collect();
        // Models do not escape the prompt, so it can hold any heading, even one of the file's own.
        if let Some(prompt) = headings.iter().position(|(name, _)| *name == Some(PROMPT)) {
            let after = &headings[prompt + 1..];
            let last = |wanted| after.iter().rposition(|(name, _)| *name == Some(wanted));
            let next_known = after.iter().position(|(name, _)| name.is_some());
            let inside = last(CLASS).or(last(SEQUENCE)).or(next_known).unwrap_or(after.len());
            headings.drain(prompt + 1..prompt + 1 + inside);
        }
        Self { text, headings }
    }

    pub fn opening(&self) -> &'a str {
        &self.text[..self.headings.first().map_or(0, |(_, line)| line.start)]
    }

    /// From the end of the heading's line to the end of the section's last word.
    pub fn span(&self, wanted: &str) -> Option<Range<usize>> {
        let at = self.headings.iter().position(|(name, _)| *name == Some(wanted))?;
        let start = self.headings[at].1.end;
        let end = self.headings.get(at + 1).map_or(self.text.len(), |(_, line)| line.start);
        Some(start..start + self.text[start..end].trim_end().len())
    }

    pub fn body(&self, wanted: &str) -> Option<&'a str> {
        Some(&self.text[self.span(wanted)?])
    }
}

fn heading(line: &str) -> Option<&'static str> {
    let name = one_line(line.strip_prefix("##")?);
    HEADINGS.into_iter().find(|known| known.eq_ignore_ascii_case(name.trim_matches([' ', ':'])))
}

pub fn escape(text: &str) -> String {
    map_lines(text, |line| match heading(line.trim_start()) {
        Some(_) => format!("{ESCAPE}{line}"),
        None => line.into(),
    })
}

pub fn unescape(text: &str) -> String {
    map_lines(text, |line| {
        line.strip_prefix(ESCAPE)
            .filter(|rest| heading(rest.trim_start()).is_some())
            .unwrap_or(line)
            .into()
    })
}
