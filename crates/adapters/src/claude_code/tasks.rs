//! A session's task list: from its folder, or replayed from the calls that made it.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;
use unhalt_core::{Source, Step};

use super::folders;
use crate::session::plan;

/// The list in `tasks/<session>/`; `None` if there is none.
pub fn saved(source: &dyn Source, transcript: &Path) -> Option<Vec<Step>> {
    let folder = folders::config_of(transcript).join("tasks").join(folders::session_id(transcript));
    let mut list = TaskList::default();
    for file in source.list(&folder).iter().filter(|file| file.name().ends_with(".json")) {
        if let Ok(task) = source.json::<Value>(&file.path) {
            list.set(&task["id"], &task);
        }
    }
    Some(list.into_plan()).filter(|plan| !plan.is_empty())
}

#[derive(Default)]
pub struct TaskList {
    steps: BTreeMap<u64, Step>,
}

impl TaskList {
    /// Makes or changes a task, from the fields that its file and both tools have in common.
    pub fn set(&mut self, id: &Value, fields: &Value) {
        let Some(id) = id.as_u64().or_else(|| id.as_str()?.parse().ok()) else { return };
        let known = self.steps.remove(&id);
        let title = fields["subject"].as_str().or(fields["content"].as_str());
        let title = title.or(known.as_ref().map(|known| known.step.as_str())).unwrap_or_default();
        let status = fields["status"].as_str();
        if let Some(mut step) = plan::step(title, status.unwrap_or_default()) {
            if let (None, Some(known)) = (status, known) {
                step.status = known.status;
            }
            self.steps.insert(id, step);
        }
    }

    /// `TodoWrite` gives the whole list each time.
    pub fn replace(&mut self, arguments: &Value) {
        let Some(todos) = arguments["todos"].as_array() else { return };
        self.steps.clear();
        for (index, todo) in todos.iter().enumerate() {
            self.set(&index.into(), todo);
        }
    }

    pub fn into_plan(self) -> Vec<Step> {
        self.steps.into_values().collect()
    }
}
