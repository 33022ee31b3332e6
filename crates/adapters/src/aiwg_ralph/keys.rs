//! The keys of a loop's state. Models write these files, so each has several spellings.

use serde_json::Value;
use unhalt_core::text;

/// Spellings, the script's own first. A dot leads into an object. Letter case, `_` and `-` do not
/// matter, so `maxIterations` also stands for `max_iterations`.
#[derive(Clone, Copy)]
pub struct Key(pub &'static [&'static str]);

pub const TASK: Key = Key(&["task", "objective"]);
pub const CRITERIA: Key = Key(&["completionCriteria", "completion"]);
pub const STATUS: Key = Key(&["status"]);
pub const ACTIVE: Key = Key(&["active"]);
pub const COMPLETED: Key = Key(&["completed"]);
pub const COUNTER: Key = Key(&["currentIteration", "iteration"]);
pub const LIMIT: Key = Key(&["maxIterations", "configuration.maxIterations"]);
pub const MINUTES: Key = Key(&["timeoutMinutes", "configuration.timeoutMinutes"]);
pub const CLOCK_START: Key = Key(&["startTimestamp", "startTimeMs"]);
pub const STARTED: Key = Key(&["startTime", "startedAt"]);
pub const UPDATED: Key = Key(&["lastUpdate", "lastUpdated"]);
pub const ENDED: Key = Key(&["endTime", "completedAt", "completedTime"]);
pub const HISTORY: Key = Key(&["iterations"]);
pub const LEARNINGS: Key = Key(&["learnings", "learning"]);
pub const LAST_RESULT: Key = Key(&["lastResult", "progress.lastCompletionCheck.output"]);
pub const FILES: Key = Key(&["filesModified"]);
/// unhalt's own: the external loop that a single one carries on.
pub const COPIED_FROM: Key = Key(&["copiedFrom"]);
pub const LOOP_ID: Key = Key(&["loopId"]);

pub fn same_name(one: &str, other: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = u8> {
        name.bytes()
            .filter(|byte| !matches!(byte, b'_' | b'-'))
            .map(|byte| byte.to_ascii_lowercase())
    }
    letters(one).eq(letters(other))
}

impl Key {
    /// The first of its spellings that has a value; null if none has.
    pub fn value(self, object: &Value) -> &Value {
        fn field<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
            let mut fields = object.as_object()?.iter();
            fields
                .find(|(key, value)| same_name(key, name) && !value.is_null())
                .map(|(_, value)| value)
        }
        let found = self.0.iter().find_map(|spelling| spelling.split('.').try_fold(object, field));
        found.unwrap_or(&Value::Null)
    }

    pub fn text(self, object: &Value) -> Option<String> {
        prose(self.value(object))
    }

    /// A list's items, or the one value that stands in its place.
    pub fn texts(self, object: &Value) -> Vec<String> {
        match self.value(object) {
            Value::Array(items) => items.iter().filter_map(prose).collect(),
            value => prose(value).into_iter().collect(),
        }
    }

    pub fn number(self, object: &Value) -> Option<u64> {
        let number = match self.value(object) {
            Value::String(digits) => digits.trim().parse().ok()?,
            value => value.as_f64()?,
        };
        (number >= 0.0).then_some(number as u64)
    }

    pub fn is_true(self, object: &Value) -> bool {
        text::is_true(self.value(object))
    }

    pub fn time(self, object: &Value) -> Option<jiff::Timestamp> {
        self.value(object).as_str()?.parse().ok()
    }
}

/// Whatever a model put where text belongs; `None` if it is blank.
pub fn prose(value: &Value) -> Option<String> {
    let parts: Vec<String> = match value {
        Value::Null => Vec::new(),
        Value::String(text) => vec![text.trim().into()],
        Value::Array(items) => items.iter().filter_map(prose).collect(),
        Value::Object(fields) => fields
            .iter()
            .filter_map(|(key, value)| Some(format!("{key}: {}", prose(value)?)))
            .collect(),
        Value::Bool(_) | Value::Number(_) => vec![value.to_string()],
    };
    Some(parts.join("; ")).filter(|text| !text.is_empty())
}
