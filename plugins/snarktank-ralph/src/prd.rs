//! `prd.json`. A model writes it, so a field of an unexpected type counts as missing.

use serde_json::Value;
use unhalt_plugin_sdk::{Problem, Result, Source, StateFile, Step, StepStatus, jsonl, text};

pub struct Prd {
    pub objective: Option<String>,
    pub branch: Option<String>,
    pub stories: Vec<Story>,
}

pub struct Story {
    pub id: Option<String>,
    title: Option<String>,
    priority: f64,
    passes: bool,
    /// Its description, notes and acceptance criteria.
    pub details: String,
}

impl Prd {
    /// `None` for a file of the same name that belongs to something else.
    pub fn parse(source: &dyn Source, file: &StateFile) -> Result<Option<Self>> {
        let prd: Value = match jsonl::parse_document(file.text.as_bytes()) {
            Ok(prd) => prd,
            Err(error) if was_a_prd(source, file) => {
                let message = format!("unreadable JSON ({error}); repair it, or save it as UTF-8");
                return Err(Problem::new(&file.path, message));
            }
            Err(_) => return Ok(None),
        };
        let lists = ["userStories", "stories"].into_iter().filter_map(|key| prd[key].as_array());
        let mut lists = lists.filter(|list| list.iter().any(|story| story.get("passes").is_some()));
        Ok(lists.next().map(|stories| Self {
            objective: ["description", "title", "project"]
                .iter()
                .find_map(|key| text::keep_value(&prd[key])),
            branch: text::keep_value(&prd["branchName"]),
            stories: stories.iter().filter(|story| story.is_object()).map(Story::new).collect(),
        }))
    }

    /// The open story of the lowest priority, and the earlier one in a tie.
    pub fn next_story(&self) -> Option<&Story> {
        let open = self.stories.iter().filter(|story| !story.passes);
        open.min_by(|a, b| a.priority.total_cmp(&b.priority))
    }
}

/// Whether a file that is no JSON lies in the loop's own folder, is blank beside the loop's log, or
/// has the keys of its stories.
fn was_a_prd(source: &dyn Source, file: &StateFile) -> bool {
    let text = text::printable(&file.text);
    file.path.ends_with("ralph/prd.json")
        || text.trim().is_empty() && source.exists(&file.path.with_file_name("progress.txt"))
        || ["\"userStories\"", "\"passes\""].iter().any(|key| text.contains(key))
}

impl Story {
    fn new(story: &Value) -> Self {
        let criteria = story["acceptanceCriteria"].as_array().into_iter().flatten();
        let criteria =
            criteria.filter_map(text::keep_value).map(|criterion| format!("- {criterion}"));
        let about = ["description", "notes"].iter().filter_map(|key| text::keep_value(&story[key]));
        let priority = text::keep_value(&story["priority"]).and_then(|number| number.parse().ok());
        Self {
            id: text::keep_value(&story["id"]),
            title: text::keep_value(&story["title"]),
            priority: priority.unwrap_or(f64::INFINITY),
            passes: text::is_true(&story["passes"]),
            details: about.chain(criteria).collect::<Vec<_>>().join("\n"),
        }
    }

    pub fn step(&self) -> Step {
        let names: Vec<&str> =
            [&self.id, &self.title].into_iter().flatten().map(|s| &**s).collect();
        let status = if self.passes { StepStatus::Done } else { StepStatus::Todo };
        Step { step: names.join(": "), status }
    }
}
