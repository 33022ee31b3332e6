//! What a session's own `.claude-state.md` holds, and reading it.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use unhalt_core::text::{excerpt, keep};

use super::progress;
use super::sections::{
    APPROVAL, BRANCH, CLASS, MODIFIED, PROGRESS, PROMPT, SEQUENCE, Sections, unescape,
};
use crate::state_file::lines::{after_marker, dedent, indent, map_lines};
use crate::state_file::spelling::{self, Label, code_span, is_among, is_empty_value, key, words};

pub const TITLE: &str = "Claude Session";

/// Indents the further lines of a question, where any heading would end the section.
pub const HANG: usize = 4;
/// A file with more faults than this is not in the layout at all.
const NAMED_FAULTS: usize = 100;
/// Each modified file is held against git, which takes time and a kilobyte.
const KEPT_FILES: usize = 10_000;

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
        let mut modified = body(MODIFIED).lines().flat_map(paths);
        let mut saved = Self {
            timestamp: timestamp(sections.opening()),
            prompt: keep(&unescape(body(PROMPT))),
            class: class.and_then(|line| keep(unlabelled(line))),
            branch: spelling::branch(unlabelled(unlisted(body(BRANCH)))),
            modified: modified.by_ref().take(KEPT_FILES).collect(),
            ..Self::default()
        };
        saved.read_sequence(body(SEQUENCE));
        saved.read_progress(body(PROGRESS));
        saved.read_approval(body(APPROVAL));
        let faults = [
            (saved.prompt.is_none(), "it has no prompt"),
            (modified.next().is_some(), "it lists more modified files than are read"),
            (saved.sequence.is_empty(), "it has no sequence of steps"),
            (
                !saved.sequence.is_empty() && sections.body(PROGRESS).is_none(),
                "it has no Progress section",
            ),
        ];
        saved.faults.extend(faults.iter().filter(|(is, _)| *is).map(|(_, fault)| (*fault).into()));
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
                (None, _) => self.unread(SEQUENCE, line),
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
        let mut ranges = Vec::new();
        for line in body.lines().filter(|line| !is_empty_value(line)) {
            match progress::completed(line) {
                Some(steps) => ranges.extend(steps.into_iter().map(RangeInclusive::into_inner)),
                // An indented line is a remark on the one above.
                None if indent(line) > 0 => {}
                None => self.unread(PROGRESS, line),
            }
        }
        // In order, each step is looked up once, however many ranges name it.
        ranges.sort_unstable();
        for (first, last) in ranges {
            for number in first.max(self.completed.last().copied().unwrap_or(0))..=last {
                if !self.has_step(number) {
                    self.fault(format!("step {number} is completed, but not in the sequence"));
                    break;
                }
                self.completed.insert(number);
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
            _ => self.unread(APPROVAL, text),
        }
    }

    fn unread(&mut self, section: &str, line: &str) {
        self.fault(format!("the line `{}` under {section} is not understood", excerpt(line, 60)));
    }

    fn fault(&mut self, fault: String) {
        self.faults.extend((self.faults.len() < NAMED_FAULTS).then_some(fault));
    }

    pub fn has_step(&self, number: u64) -> bool {
        self.sequence.binary_search_by_key(&number, |(number, _)| *number).is_ok()
    }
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
