//! The layout of a session's own `.claude-state.md`, and reading it.

use std::collections::BTreeSet;
use std::ops::Range;

use unhalt_core::text::{excerpt, keep};

use super::progress;
use crate::note::outline::after_marker;
use crate::state_file::spelling::{self, Label, code_span, is_among, is_empty_value, key, words};
use crate::state_file::{dedent, indent, lines, map_lines};

pub const TITLE: &str = "Claude Session";
pub const PROMPT: &str = "Original Prompt";
pub const CLASS: &str = "Classification";
pub const SEQUENCE: &str = "Sequence";
pub const PROGRESS: &str = "Progress";
pub const BRANCH: &str = "Branch";
pub const MODIFIED: &str = "Modified Files";
pub const APPROVAL: &str = "Pending Approval";
pub const HEADINGS: [&str; 7] = [PROMPT, CLASS, SEQUENCE, PROGRESS, BRANCH, MODIFIED, APPROVAL];

/// Indents a line of the prompt that would be taken for one of the headings.
const ESCAPE: &str = "    ";
/// Indents the further lines of a question, where any heading would end the section.
pub const HANG: usize = 4;

/// A session's saved state. Its texts are as the file has them, not yet fit to show.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Saved {
    /// The time in the title.
    pub timestamp: Option<String>,
    pub prompt: Option<String>,
    pub class: Option<String>,
    /// The steps with their numbers.
    pub sequence: Vec<(u64, String)>,
    /// The numbers of the steps that are done.
    pub completed: BTreeSet<u64>,
    pub branch: Option<String>,
    pub modified: Vec<String>,
    pub approval: Approval,
    /// What could not be read.
    pub faults: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Approval {
    #[default]
    None,
    /// Waits for the answer to this question, which may be empty.
    Pending(String),
    /// Waits no longer, with a remark such as the answer.
    Settled(String),
}

impl Saved {
    /// `None` for a file that only shares the name.
    pub fn read(text: &str) -> Option<Self> {
        let sections = Sections::of(text);
        sections.body(PROMPT).or(sections.body(SEQUENCE))?;
        let body = |name| sections.body(name).unwrap_or_default();
        let class = body(CLASS).lines().find(|line| !line.trim().is_empty());
        let mut saved = Self {
            timestamp: timestamp(sections.opening()),
            prompt: keep(&unescape(body(PROMPT))),
            class: class.and_then(|line| keep(unlabelled(line))),
            branch: spelling::branch(unlabelled(unlisted(body(BRANCH)))),
            modified: body(MODIFIED).lines().flat_map(paths).collect(),
            ..Self::default()
        };
        saved.read_sequence(body(SEQUENCE));
        saved.read_progress(body(PROGRESS));
        saved.read_approval(body(APPROVAL));
        let missing = [
            (saved.prompt.is_none(), "it has no prompt"),
            (saved.sequence.is_empty(), "it has no sequence of steps"),
            (
                !saved.sequence.is_empty() && sections.body(PROGRESS).is_none(),
                "it has no Progress section",
            ),
        ];
        saved.faults.extend(missing.iter().filter(|(is, _)| *is).map(|(_, fault)| (*fault).into()));
        Some(saved)
    }

    pub fn next_step(&self) -> Option<&(u64, String)> {
        self.sequence.iter().find(|(number, _)| !self.completed.contains(number))
    }

    pub fn last_completed(&self) -> Option<&(u64, String)> {
        self.sequence.iter().rfind(|(number, _)| self.completed.contains(number))
    }

    fn read_sequence(&mut self, body: &str) {
        let outermost = body.lines().find(|line| !line.trim().is_empty()).map_or(0, indent);
        let mut hang = 0;
        for line in body.lines() {
            let rest = line.trim_start();
            let step = after_marker(rest).filter(|_| indent(line) <= outermost);
            match (step, self.sequence.last_mut()) {
                (Some(step), _) => {
                    hang = line.len() - step.len();
                    let number = words(rest).next().filter(|_| rest.starts_with(char::is_numeric));
                    let number = number.and_then(|number| number.parse().ok()).unwrap_or_default();
                    self.sequence.push((number, step.into()));
                }
                (None, Some((_, step))) if rest.is_empty() || indent(line) > outermost => {
                    step.extend(["\n", dedent(line, hang)]);
                }
                (None, _) if is_empty_value(rest) => {}
                (None, _) => self.faults.push(unread(SEQUENCE, line)),
            }
        }
        let is_numbered = self.sequence.is_sorted_by(|(one, _), (next, _)| one < next)
            && self.sequence.last().is_some_and(|(number, _)| *number > 0);
        for (position, (number, step)) in (1..).zip(&mut self.sequence) {
            *number = if is_numbered { *number } else { position };
            *step = keep(step).unwrap_or_default();
        }
    }

    /// The tool that a line names can differ from the sequence's, so only the number counts.
    fn read_progress(&mut self, body: &str) {
        for line in body.lines().filter(|line| !is_empty_value(line)) {
            let Some(steps) = progress::completed(line) else {
                // An indented line is a remark on the one above.
                self.faults.extend((indent(line) == 0).then(|| unread(PROGRESS, line)));
                continue;
            };
            for numbers in steps {
                for number in numbers {
                    if !self.has_step(number) {
                        self.faults
                            .push(format!("step {number} is completed, but not in the sequence"));
                        break;
                    }
                    self.completed.insert(number);
                }
            }
        }
    }

    fn read_approval(&mut self, body: &str) {
        let body = map_lines(body, |line| dedent(line, HANG).into());
        let text = unlisted(&body).trim_start_matches(['*', '`', '"']);
        let (word, rest) =
            text.split_at(text.find(|c: char| !c.is_alphabetic()).unwrap_or(text.len()));
        let marks = ['*', '`', '"', ' ', '-', '–', '—', ':', ',', '.'];
        let remark = rest.strip_prefix(" - ").unwrap_or(rest.trim_start_matches(marks));
        match (&*word.to_lowercase(), keep(remark)) {
            ("yes", question) => self.approval = Approval::Pending(question.unwrap_or_default()),
            ("no", Some(remark)) => self.approval = Approval::Settled(remark),
            _ if is_empty_value(text) || is_empty_value(words(text).next().unwrap_or_default()) => {
            }
            _ => self.faults.push(unread(APPROVAL, text)),
        }
    }

    pub fn has_step(&self, number: u64) -> bool {
        self.sequence.binary_search_by_key(&number, |(number, _)| *number).is_ok()
    }
}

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

    fn opening(&self) -> &'a str {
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
    let name = line.strip_prefix("##")?.trim_matches([' ', '\t', ':']);
    HEADINGS.into_iter().find(|known| known.eq_ignore_ascii_case(name))
}

pub fn escape(text: &str) -> String {
    map_lines(text, |line| match heading(line.trim_start()) {
        Some(_) => format!("{ESCAPE}{line}"),
        None => line.into(),
    })
}

fn unescape(text: &str) -> String {
    map_lines(text, |line| {
        line.strip_prefix(ESCAPE)
            .filter(|rest| heading(rest.trim_start()).is_some())
            .unwrap_or(line)
            .into()
    })
}

fn timestamp(opening: &str) -> Option<String> {
    let title = opening.lines().find(|line| key(line).starts_with(&key(TITLE)))?;
    keep(&title[title.find(char::is_numeric)?..])
}

fn unlisted(text: &str) -> &str {
    after_marker(text.trim()).unwrap_or(text.trim())
}

fn unlabelled(text: &str) -> &str {
    let line = text.lines().next().unwrap_or_default();
    Label::of(line)
        .filter(|label| is_among(&label.key, "class classification branch"))
        .map_or(line, |label| label.value)
}

/// The paths on one line under Modified Files, without remarks such as `(new)`.
pub fn paths(line: &str) -> Vec<String> {
    let text = unlisted(line);
    let names = match code_span(text) {
        Some(_) => {
            text.split('`').skip(1).step_by(2).take(text.matches("`, `").count() + 1).collect()
        }
        None if is_empty_value(text) => Vec::new(),
        None => {
            let named = [" (", " - ", " — "]
                .iter()
                .fold(text, |text, mark| text.split(mark).next().unwrap_or(text));
            named.split(", ").collect()
        }
    };
    names.into_iter().filter(|name| !name.is_empty()).map(Into::into).collect()
}

fn unread(section: &str, line: &str) -> String {
    format!("the line `{}` under {section} is not understood", excerpt(line, 60))
}
