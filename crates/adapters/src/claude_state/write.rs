//! Writing a session's state: a new file, or a moved pointer in the one that is there.

use jiff::Timestamp;
use unhalt_core::Result;

use super::saved::{Approval, HANG, Saved, TITLE, paths};
use super::sections::{
    APPROVAL, BRANCH, CLASS, MODIFIED, PROGRESS, PROMPT, SEQUENCE, Sections, escape,
};
use crate::state_file::edit::edit_text;
use crate::state_file::lines::hang;
use crate::state_file::script_time;

const DEFAULT_CLASS: &str = "IMPLEMENT";

impl Saved {
    /// A new file.
    pub fn write(&self, now: Timestamp) -> String {
        let steps = self.sequence.iter().map(|(number, step)| {
            let marker = format!("{number}. ");
            format!("\n{marker}{}", hang(step, marker.len()))
        });
        let text = format!(
            "# {TITLE} - {}\n\n## {PROMPT}\n{}\n\n## {CLASS}\n{}\n\n## {SEQUENCE}{}\n\n## {PROGRESS}\n- Started at step 1\n",
            script_time(now),
            escape(self.prompt.as_deref().unwrap_or_default()),
            self.class_line(),
            steps.collect::<String>(),
        );
        self.apply(&text, now)
    }

    /// The file's text with this progress, class, branch, list of files and approval. Whatever it
    /// says already keeps its bytes.
    pub fn update(&self, exact: &str, now: Timestamp) -> Result<String> {
        edit_text(exact, |text| Ok(self.apply(text, now)))
    }

    fn class_line(&self) -> String {
        format!("CLASS: {}", self.class.as_deref().unwrap_or(DEFAULT_CLASS))
    }

    fn apply(&self, text: &str, now: Timestamp) -> String {
        let was = Self::read(text).unwrap_or_default();
        let mut progress = Sections::of(text).body(PROGRESS).unwrap_or_default().to_owned();
        let is_new = |number| self.completed.contains(number) && !was.completed.contains(number);
        for (number, step) in self.sequence.iter().filter(|(number, _)| is_new(number)) {
            let tool = step.split_whitespace().next().unwrap_or_default();
            progress += &format!("\n- Completed step {number}: {tool} at {}", script_time(now));
        }
        let approval = match &self.approval {
            Approval::None => "no".into(),
            Approval::Pending(question) if question.is_empty() => "yes".into(),
            Approval::Pending(question) => format!("yes - {}", hang(question, HANG)),
            Approval::Settled(remark) => format!("no - {}", hang(remark, HANG)),
        };
        let modified = self.modified.iter().map(|path| listed(path)).reduce(|a, b| a + "\n" + &b);
        let changes = [
            (self.class.is_some() && self.class != was.class, CLASS, self.class_line()),
            (self.completed != was.completed, PROGRESS, progress.replacen('\n', "", 1)),
            (self.branch != was.branch, BRANCH, self.branch.clone().unwrap_or("none".into())),
            (self.modified != was.modified, MODIFIED, modified.unwrap_or("none".into())),
            (self.approval != was.approval, APPROVAL, approval),
        ];
        let changes = changes.into_iter().filter(|(is_changed, ..)| *is_changed);
        changes.fold(text.to_owned(), |text, (_, name, body)| with_section(text, name, &body))
    }
}

fn with_section(mut text: String, name: &str, body: &str) -> String {
    let sections = Sections::of(&text);
    // The prompt runs up to the classification, so that cannot be added at the end.
    let place = if name == CLASS { sections.span(PROMPT).map(|span| span.end) } else { None };
    match (sections.span(name), place.unwrap_or(text.trim_end().len())) {
        (Some(span), _) => text.replace_range(span, &format!("\n{body}")),
        (None, end) => text.insert_str(end, &format!("\n\n## {name}\n{body}")),
    }
    text
}

fn listed(path: &str) -> String {
    let plain = format!("- {path}");
    if paths(&plain) == [path] { plain } else { format!("- `{}`", path.replace('\n', " ")) }
}
