use std::fmt;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;
use unhalt_adapters::claude_state::{self, Approval, ClaudeState, Saved};
use unhalt_core::summary::run_id;
use unhalt_core::{Adapter, State, text};
use unhalt_engine::{Error, ErrorKind, Result};

use crate::app::App;
use crate::{terminal, views};

const PROMPT_LINES: usize = 4;
const NAMED_FILES: usize = 20;

/// What can be recovered. For someone's own note, only `prompt` is filled, with its task.
#[derive(Serialize, JsonSchema)]
pub struct Output {
    id: String,
    path: PathBuf,
    /// The file is a free-form note, not a session's state.
    note: bool,
    /// As the file alone tells it.
    state: State,
    /// As the file's title has it, else the file's own time.
    timestamp: String,
    prompt: Option<String>,
    classification: Option<String>,
    sequence: Vec<Step>,
    last_completed: Option<Step>,
    pub next_step: Option<Step>,
    branch: Option<String>,
    modified_files: Vec<String>,
    pending_approval: bool,
    question: Option<String>,
    /// What could not be read.
    faults: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Step {
    number: u64,
    step: String,
    done: bool,
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "step {} ({})", self.number, text::excerpt(&self.step, 200))
    }
}

pub fn run(app: &App, path: PathBuf) -> Result<()> {
    if !path.exists() {
        return Err(Error::new(
            ErrorKind::NothingToResume,
            format!("There is no {}.", views::path(app, &path)),
        )
        .hint("`unhalt` lists what else was cut off here."));
    }
    let output = Output::read(app, path)?;
    app.print(&output, || {
        let name = views::path(app, &output.path);
        if output.note { output.as_note(&name) } else { output.as_state(&name) }
    })
}

impl Output {
    pub fn read(app: &App, path: PathBuf) -> Result<Self> {
        let source = app.machine.source();
        let summary =
            ClaudeState.summarize(&app.machine.context(), &path.clone().into())?.remove(0);
        let content = text::printable(&source.text(&path)?).into_owned();
        let is_empty = content.trim().is_empty();
        let saved = Saved::read(&content);
        let note = saved.is_none() && !is_empty;
        let saved = saved.unwrap_or_default();
        let shown = |text: &String| text::shown(text, text::KEPT_CHARS / 2);
        let step = |(number, step): &(u64, String)| Step {
            number: *number,
            step: shown(step),
            done: saved.completed.contains(number),
        };
        let question =
            if let Approval::Pending(question) = &saved.approval { Some(question) } else { None };
        let branch = saved.branch.clone().or_else(|| claude_state::branch_beside(source, &path));
        Ok(Self {
            id: run_id(claude_state::NAME, &summary.native_id),
            note,
            state: summary.ending.state,
            timestamp: saved
                .timestamp
                .as_ref()
                .map_or_else(|| format!("{:.0}", summary.updated_at), shown),
            prompt: summary.objective.as_ref().map(shown),
            classification: saved.class.as_ref().map(shown),
            sequence: saved.sequence.iter().map(step).collect(),
            last_completed: saved.last_completed().map(step),
            next_step: saved.next_step().map(step),
            branch: branch.as_ref().filter(|_| !note).map(shown),
            modified_files: saved.modified.iter().map(shown).collect(),
            pending_approval: question.is_some(),
            question: question.filter(|question| !question.is_empty()).map(shown),
            faults: saved
                .faults
                .iter()
                .map(shown)
                .chain(is_empty.then(|| "it is empty".into()))
                .collect(),
            path,
        })
    }

    fn as_note(&self, name: &str) -> String {
        let task = self
            .prompt
            .as_ref()
            .map_or(String::new(), |task| format!("\n  Task:  {}", text::excerpt(task, 200)));
        format!(
            "{name} is someone's own note, not a session's state.{task}\n  State: {}\n\n{}",
            self.state,
            terminal::next(&format!("unhalt show {}", self.id))
        )
    }

    fn as_state(&self, name: &str) -> String {
        let prompt = self.prompt.as_ref().map(|prompt| {
            let mut lines = prompt.lines().filter(|line| !line.trim().is_empty());
            let first: Vec<String> =
                lines.by_ref().take(PROMPT_LINES).map(|line| text::excerpt(line, 300)).collect();
            first.join("\n") + lines.next().map_or("", |_| " …")
        });
        let approval = match (&self.question, self.pending_approval) {
            (Some(question), _) => format!("yes: {question}"),
            (None, true) => "yes".into(),
            (None, false) => "no".into(),
        };
        let rows = [
            ("Timestamp", Some(self.timestamp.clone())),
            ("Original prompt", prompt),
            ("Classification", self.classification.clone()),
            ("Sequence length", Some(text::count(self.sequence.len(), "step"))),
            ("Last completed", self.last_completed.as_ref().map(Step::to_string)),
            ("Next step", self.next_step.as_ref().map(Step::to_string)),
            ("Branch", self.branch.clone()),
            ("Modified files", text::keep(&text::list(&self.modified_files, NAMED_FILES))),
            ("Pending approval", Some(approval)),
        ];
        let faults =
            (!self.faults.is_empty()).then(|| ("Not readable", Some(text::list(&self.faults, 5))));
        let rows = rows.into_iter().chain(faults).map(|(label, value)| {
            let value = value.unwrap_or("none".into()).replace('\n', &format!("\n{:20}", ""));
            format!("  {:18}{value}\n", format!("{label}:"))
        });
        let next = match (&self.next_step, self.pending_approval) {
            (Some(_), true) => terminal::next("unhalt state save --answer TEXT"),
            (Some(_), false) => terminal::next(&format!("unhalt resume {}", self.id)),
            (None, _) => terminal::next("unhalt state clear"),
        };
        let other =
            self.next_step.as_ref().map_or("", |_| "\n  or, to give it up: unhalt state clear");
        format!("Recovered state from {name}:\n{}\n{next}{other}", rows.collect::<String>())
    }
}
