//! One loop, read from any of the three layouts.

use std::collections::HashSet;
use std::path::Path;

use jiff::Timestamp;
use serde_json::Value;
use unhalt_core::{Budget, Problem, Result, Source};

use super::document;
use super::keys::{self, Key, prose};
use super::phase::Phase;
use super::place::Place;

#[derive(Clone, Debug, PartialEq)]
pub struct Iteration {
    pub number: u64,
    pub action: Option<String>,
    pub result: Option<String>,
    pub learning: Option<String>,
    /// The completion criteria were met after it.
    pub verified: bool,
}

#[derive(Clone, Debug)]
pub struct Loop {
    pub place: Place,
    pub task: String,
    pub criteria: Vec<String>,
    pub phase: Phase,
    /// The counter. The loop goes on with the next number.
    pub done: u64,
    pub limit: Option<u64>,
    pub timeout_minutes: Option<u64>,
    pub history: Vec<Iteration>,
    /// The learnings that no iteration holds, oldest first.
    pub learnings: Vec<String>,
    pub last_result: Option<String>,
    pub(super) fields: Value,
}

pub(super) fn read_json(source: &dyn Source, path: &Path) -> Result<Value> {
    document::parse(&source.text(path)?).map_err(|why| corrupted(path, &why))
}

pub(super) fn corrupted(path: &Path, why: &str) -> Problem {
    let message = format!(
        "the loop's state is corrupted or incomplete ({why}); repair the file, or move it away and \
         start a new loop"
    );
    Problem::new(path, message)
}

impl Loop {
    /// `None` for a file that was reset between two loops.
    pub fn read(source: &dyn Source, place: &Place) -> Result<Option<Self>> {
        Self::of(place, read_json(source, &place.path)?)
    }

    pub(super) fn of(place: &Place, fields: Value) -> Result<Option<Self>> {
        if keys::STATUS.text(&fields).is_some_and(|status| status.eq_ignore_ascii_case("idle")) {
            return Ok(None);
        }
        let Some(task) = keys::TASK.text(&fields) else {
            // A task that is only blank is lost, if the loop says that it has work left.
            let has_work = Phase::of(&fields).ending().state.is_resumable();
            let is_reset = (fields.as_object().into_iter().flatten())
                .any(|(name, task)| keys::same_name(name, "task") && (task.is_null() || !has_work));
            return if is_reset {
                Ok(None)
            } else {
                Err(corrupted(&place.path, "it names no task"))
            };
        };
        let items = keys::HISTORY.value(&fields).as_array().into_iter().flatten();
        let history: Vec<Iteration> =
            items.zip(1..).map(|(item, number)| iteration(item, number)).collect();
        let mut learnings = keys::LEARNINGS.texts(&fields);
        let held: HashSet<_> = history.iter().filter_map(|item| item.learning.as_ref()).collect();
        learnings.retain(|learning| !held.contains(learning));
        Ok(Some(Self {
            place: place.clone(),
            task,
            criteria: keys::CRITERIA.texts(&fields),
            phase: Phase::of(&fields),
            done: keys::COUNTER.number(&fields).unwrap_or(history.len() as u64),
            limit: keys::LIMIT.number(&fields),
            timeout_minutes: keys::MINUTES.number(&fields),
            last_result: keys::LAST_RESULT.text(&fields).or_else(|| history.last()?.result.clone()),
            history,
            learnings,
            fields,
        }))
    }

    /// The status as the file spells it.
    pub fn status(&self) -> Option<String> {
        keys::STATUS.text(&self.fields)
    }

    /// `None` if there is no limit.
    pub fn remaining(&self) -> Option<u64> {
        self.limit.map(|limit| limit.saturating_sub(self.done))
    }

    pub fn next_number(&self) -> u64 {
        self.done.saturating_add(1)
    }

    pub fn budget(&self) -> Budget {
        Budget {
            iterations: self.done,
            max_iterations: self.limit,
            timed_out: self.phase == Phase::TimedOut,
        }
    }

    /// The clock runs on while the loop is dead. A start time that a model wrote is a guess, so
    /// only the scripts' own counts.
    pub fn time_is_up(&self, now: Timestamp) -> bool {
        let deadline =
            self.elapsed_ms(now).zip(self.timeout_minutes.filter(|minutes| *minutes > 0));
        deadline.is_some_and(|(elapsed, minutes)| elapsed / 60_000 >= minutes)
    }

    pub(super) fn elapsed_ms(&self, now: Timestamp) -> Option<u64> {
        let start = keys::CLOCK_START.number(&self.fields)?;
        Some(u64::try_from(now.as_millisecond()).ok()?.saturating_sub(start))
    }

    pub fn newest_learning(&self) -> Option<&str> {
        let newest = self.history.iter().rfind(|item| item.learning.is_some());
        let current = newest.filter(|item| item.number >= self.done || self.learnings.is_empty());
        current.map_or(self.learnings.last(), |item| item.learning.as_ref()).map(String::as_str)
    }

    /// Its newest iteration met the completion criteria.
    pub fn is_verified(&self) -> bool {
        self.history.last().is_some_and(|last| last.verified && last.number >= self.done)
    }

    /// How the loop has ended, where its own record shows that.
    pub fn evident_end(&self, now: Timestamp) -> Option<Phase> {
        match self.phase {
            _ if self.is_verified() => Some(Phase::Succeeded),
            Phase::AtLimit | Phase::TimedOut | Phase::Failed => Some(self.phase),
            _ if self.remaining() == Some(0) => Some(Phase::AtLimit),
            _ => self.time_is_up(now).then_some(Phase::TimedOut),
        }
    }

    pub fn files_modified(&self) -> Vec<&str> {
        let files = keys::FILES.value(&self.fields).as_array().into_iter().flatten();
        files.filter_map(Value::as_str).collect()
    }
}

fn iteration(item: &Value, position: u64) -> Iteration {
    let action = Key(&["action", "description", "summary"]).text(item);
    Iteration {
        number: Key(&["number", "iteration"]).number(item).unwrap_or(position),
        action: if item.is_object() { action } else { prose(item) },
        result: Key(&["result", "outcome", "status"]).text(item),
        learning: keys::LEARNINGS.text(item).or_else(|| keys::LEARNINGS.text(&item["analysis"])),
        verified: Key(&["verified"]).is_true(item),
    }
}
