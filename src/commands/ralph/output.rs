//! What the `ralph` commands print. Every text in it is fit to show.

use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;
use unhalt_adapters::aiwg_ralph::Loop;
use unhalt_core::{Listing, Problem, State, text};
use unhalt_engine::Machine;
use unhalt_engine::catalog::Found;

use super::choice::{NO_LOOP, START_ONE};

/// What `ralph status` prints.
#[derive(Serialize, JsonSchema)]
pub struct Status {
    /// Newest first.
    pub loops: Vec<LoopStatus>,
    pub problems: Vec<Problem>,
}

#[derive(Serialize, JsonSchema)]
pub struct LoopStatus {
    #[serde(flatten)]
    listing: Listing,
    file: String,
    /// As the file spells it.
    status: Option<String>,
    completion: Vec<String>,
    timeout_minutes: Option<u64>,
    last_result: Option<String>,
    /// Oldest first.
    iterations: Vec<Iteration>,
    /// The learnings that no iteration holds.
    learnings: Vec<String>,
    /// Its newest completion report, once it has succeeded.
    report: Option<String>,
    #[serde(skip)]
    standing: String,
}

#[derive(Serialize, JsonSchema)]
struct Iteration {
    number: u64,
    action: Option<String>,
    result: Option<String>,
    learning: Option<String>,
    verified: bool,
}

/// What `ralph resume`, `record`, `finish` and `abort` print.
#[derive(Serialize, JsonSchema)]
pub struct Changed {
    id: String,
    /// As the file spells it now.
    status: Option<String>,
    iterations: u64,
    /// `null` if it has no limit.
    remaining: Option<u64>,
    /// The completion report that `finish` wrote.
    report: Option<String>,
    /// What happened and what comes next. After `resume`, with all that the loop has learnt.
    pub message: String,
}

fn shown(text: impl AsRef<str>) -> String {
    text::shown(text.as_ref(), usize::MAX)
}

impl Status {
    pub fn text(&self) -> String {
        let problems = self.problems.iter().map(|problem| format!("{problem}\n"));
        let parts: Vec<String> = self.loops.iter().map(LoopStatus::text).chain(problems).collect();
        if parts.is_empty() { format!("{NO_LOOP} {START_ONE}") } else { parts.join("\n") }
    }
}

impl LoopStatus {
    pub fn of(machine: &Machine, found: &Found, state: &Loop) -> Self {
        let iterations = state.history.iter().map(|item| Iteration {
            number: item.number,
            action: item.action.as_ref().map(shown),
            result: item.result.as_ref().map(shown),
            learning: item.learning.as_ref().map(shown),
            verified: item.verified,
        });
        let report =
            state.report_file(machine.source()).filter(|_| found.state() == State::Finished);
        Self {
            listing: found.listing(),
            file: shown(state.place.path.to_string_lossy()),
            status: state.status().map(shown),
            completion: state.criteria.iter().map(shown).collect(),
            timeout_minutes: state.timeout_minutes,
            last_result: state.last_result.as_ref().map(shown),
            iterations: iterations.collect(),
            learnings: state.learnings.iter().map(shown).collect(),
            report: report.map(|path| shown(path.to_string_lossy())),
            standing: state.standing(),
        }
    }

    fn text(&self) -> String {
        let Self { listing: Listing { id, state, .. }, standing, .. } = self;
        let status = self
            .status
            .as_ref()
            .map(|word| format!("; its file says `{}`", text::excerpt(word, 60)));
        let report = self.report.as_ref().map(|path| format!("Report: {path}\n"));
        format!(
            "{id}: {state}{}\n{standing}{}",
            status.unwrap_or_default(),
            report.unwrap_or_default()
        )
    }
}

impl Changed {
    pub fn of(found: &Found, state: &Loop, message: String) -> Self {
        Self {
            id: found.id.clone(),
            status: state.status().map(shown),
            iterations: state.done,
            remaining: state.remaining(),
            report: None,
            message: text::printable(&message).into(),
        }
    }

    pub fn with_report(self, path: &Path) -> Self {
        Self { report: Some(shown(path.to_string_lossy())), ..self }
    }
}
