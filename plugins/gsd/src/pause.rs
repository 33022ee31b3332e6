//! The files that a pause leaves. They outlive it, so only one as recent as STATE.md counts.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use jiff::SignedDuration;
use serde_json::Value;
use unhalt_plugin_sdk::{
    Check, Code, Detail, FileKind, Note, Problem, Result, Source, Step, StepStatus, Timestamp, text,
};

use super::document::{self, Document};

/// A pause's time can lack its zone, and no zone is further than this from UTC.
const SLACK: SignedDuration = SignedDuration::from_hours(14);

#[derive(Default)]
pub struct Pause {
    pub path: PathBuf,
    pub time: Option<Timestamp>,
    pub phase_name: Option<String>,
    pub detail: Detail,
}

impl Pause {
    /// HANDOFF.json if it is current, else the latest current `.continue-here.md`.
    pub fn current(
        source: &dyn Source,
        planning: &Path,
        state_time: Option<Timestamp>,
        unreadable: &mut Vec<Problem>,
    ) -> Option<Self> {
        let mut if_current = |read: Result<Option<Self>>| {
            let pause = read.map_err(|problem| unreadable.push(problem)).ok()??;
            let times = state_time.zip(pause.time);
            times.is_none_or(|(state, pause)| state.duration_since(pause) <= SLACK).then_some(pause)
        };
        if_current(handoff(source, planning.join("HANDOFF.json"))).or_else(|| {
            let mut paths = continue_files(source, planning.parent()?, 0);
            paths.extend(continue_files(source, planning, 2));
            paths.sort();
            let pauses =
                paths.into_iter().filter_map(|path| if_current(continue_here(source, path)));
            pauses.max_by_key(|pause| pause.time)
        })
    }
}

/// The `.continue-here*.md` files in a folder and up to `depth` folders below it.
fn continue_files(source: &dyn Source, dir: &Path, depth: usize) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for entry in source.list(dir) {
        let name = entry.name();
        if entry.kind != FileKind::Dir {
            if name.starts_with(".continue-here") && name.ends_with(".md") {
                paths.push(entry.path);
            }
        } else if depth > 0 && name != "milestones" {
            paths.extend(continue_files(source, &entry.path, depth - 1));
        }
    }
    paths
}

fn continue_here(source: &dyn Source, path: PathBuf) -> Result<Option<Pause>> {
    let text = source.text(&path)?;
    let document = Document::new(&text);
    let parts = [
        ("Remaining work", "remaining_work"),
        ("Blockers", "blockers"),
        ("Decisions", "decisions_made"),
        ("State at the pause", "current_state"),
        ("Completed work", "completed_work"),
        ("Context", "context"),
    ];
    let mut detail = Detail::default();
    let note = |(title, tag)| Some(Note::new(title, document.tagged(tag)?));
    detail.notes.extend(parts.into_iter().filter_map(note));
    detail.packet.next_safe_step = document.tagged("next_action");
    Ok((!text.trim().is_empty()).then(|| Pause {
        path,
        time: document.value("last_updated").and_then(|time| document::time(&time)),
        phase_name: document.value("phase_name"),
        detail,
    }))
}

fn handoff(source: &dyn Source, path: PathBuf) -> Result<Option<Pause>> {
    if !source.exists(&path) {
        return Ok(None);
    }
    let handoff: Value = source.json(&path)?;
    if !handoff.is_object() {
        return Err(Problem::new(path, "not a JSON object; repair or remove it"));
    }
    let parts: [(&str, &str, &[&str]); 5] = [
        ("Remaining work", "remaining_tasks", &["name", "progress"]),
        ("Blockers", "blockers", &["description", "workaround"]),
        ("Waiting for a person", "human_actions_pending", &["action", "context"]),
        ("Decisions", "decisions", &["decision", "rationale"]),
        ("Uncommitted at the pause", "uncommitted_files", &["path"]),
    ];
    let mut detail = Detail { plan: plan(&handoff), ..Detail::default() };
    for (title, key, fields) in parts {
        let lines = items(&handoff[key]).filter_map(|item| describe(item, fields));
        let list: String = lines.map(|line| format!("- {line}\n")).collect();
        detail.notes.extend(text::keep(&list).map(|list| Note::new(title, list)));
    }
    detail
        .notes
        .extend(text::keep_value(&handoff["context_notes"]).map(|text| Note::new("Context", text)));
    detail.packet.next_safe_step = text::keep_value(&handoff["next_action"]);
    detail.checks.extend(approval(&handoff));
    Ok(Some(Pause {
        path,
        time: handoff["timestamp"].as_str().and_then(document::time),
        phase_name: text::keep_value(&handoff["phase_name"]),
        detail,
    }))
}

/// Each task once, where it first appears and with its last status.
fn plan(handoff: &Value) -> Vec<Step> {
    let mut plan: Vec<Step> = Vec::new();
    let mut places = HashMap::new();
    for (list, unstated) in [("completed_tasks", "done"), ("remaining_tasks", "not_started")] {
        for task in items(&handoff[list]) {
            let id = text::keep_value(&task["id"]);
            let Some(step) = describe(task, &["name"]).or(id.clone()) else { continue };
            let id = id.unwrap_or_else(|| step.clone());
            let status = match &*task["status"].as_str().unwrap_or(unstated).to_ascii_lowercase() {
                "done" => StepStatus::Done,
                "in_progress" => StepStatus::Doing,
                _ => StepStatus::Todo,
            };
            let place = *places.entry(id).or_insert(plan.len());
            match plan.get_mut(place) {
                Some(earlier) => earlier.status = status,
                None => plan.push(Step { step, status }),
            }
        }
    }
    plan
}

fn approval(handoff: &Value) -> Option<Check> {
    let mut blocking = items(&handoff["human_actions_pending"])
        .filter(|item| text::is_true(&item["blocking"]))
        .peekable();
    blocking.peek()?;
    let message = format!(
        "GSD waits for a person: {}. Do that, then give the result to `/gsd-resume-work` in a \
         session of your own.",
        text::list(blocking.filter_map(|item| text::keep_value(&item["action"])), 3)
    );
    Some(Check::new(Code::NeedsApproval, message))
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// An item that is a text, or else these of its fields.
fn describe(item: &Value, fields: &[&str]) -> Option<String> {
    let parts: Vec<String> =
        fields.iter().filter_map(|field| text::keep_value(&item[field])).collect();
    text::keep_value(item).or_else(|| text::keep(&parts.join("; ")))
}
