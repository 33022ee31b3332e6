//! What the built-in tools' calls say of the work.

use std::path::Path;

use serde::Deserialize;
use serde_json::Value;
use unhalt_core::jsonl::Field;
use unhalt_core::sign::RecordedPid;
use unhalt_core::text::keep;
use unhalt_core::{Background, FileEdit, Step};

use super::call::{Status, ToolCall};
use crate::session::ledger::Effect;
use crate::session::plan;

pub const SHELL: &str = "run_shell_command";
pub const WRITE_TODOS: &str = "write_todos";
pub const INVOKE_AGENT: &str = "invoke_agent";
pub const COMPLETE_TASK: &str = "complete_task";

const HARMLESS: &[&str] = &[
    "activate_skill",
    "ask_user",
    "enter_plan_mode",
    "exit_plan_mode",
    "get_internal_docs",
    "glob",
    "google_web_search",
    "grep_search",
    "list_directory",
    "list_mcp_resources",
    "read_file",
    "read_many_files",
    "read_mcp_resource",
    "search_file_content",
    "update_topic",
    "web_fetch",
    COMPLETE_TASK,
    WRITE_TODOS,
];

pub fn effect(tool: &str) -> Effect {
    match tool {
        SHELL => Effect::Command,
        _ if HARMLESS.contains(&tool) || tool.starts_with("tracker_") => Effect::Harmless,
        _ => Effect::Changes,
    }
}

/// A policy forbids the tool, or a headless run was not given it.
pub fn was_forbidden(call: &ToolCall, error: &str) -> bool {
    error.starts_with("Tool execution") && error.contains("denied by policy")
        || effect(&call.name) != Effect::Harmless
            && error.starts_with(&format!("Tool \"{}\" not found", call.name))
}

/// A command's call succeeds whatever its exit status, which its output ends with.
pub fn command_passed(output: &str) -> bool {
    let failure = |line: &str| match line.split_once(": ") {
        Some(("Exit Code", code)) => code != "0",
        Some(("Signal", signal)) => signal != "(none)",
        _ => false,
    };
    !output.starts_with("Command was") && !output.lines().rev().take(4).any(failure)
}

pub fn background(call: &ToolCall, output: &str) -> Option<Background> {
    let starts = ["Command moved to background (PID: ", "Command is running in background. PID: "];
    let rest = starts.iter().find_map(|start| output.strip_prefix(start))?;
    let pid = rest.split([')', '.']).next()?.parse().ok()?;
    let command = keep(&call.input())?;
    let process = RecordedPid {
        pid,
        recorded_at: call.timestamp,
        // The id may be a sandbox's, and name a stranger here.
        command_has: command.lines().next().map(Into::into),
        ..RecordedPid::default()
    };
    Some(Background { command, output: None, process: Some(process) })
}

/// The edit of a call that succeeded.
pub fn edit(call: &ToolCall, dir: &Path) -> Option<FileEdit> {
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Done<'a> {
        #[serde(borrow)]
        file_path: Field<'a>,
        new_content: Field<'a>,
    }
    if !matches!(call.name.as_str(), "write_file" | "replace") {
        return None;
    }
    let asked = call.arguments();
    let done: Done = call.result_display.parse().unwrap_or_default();
    let path = done.file_path.text().or(asked.file_path.text())?;
    Some(FileEdit {
        path: dir.join(&*path).components().collect(),
        whole: done.new_content.text().or_else(|| asked.content.text()).map(Into::into),
        fragment: asked.new_string.text().filter(|text| !text.is_empty()).map(Into::into),
        ..FileEdit::default()
    })
}

/// The plan that a call sets, if it does.
pub fn todos(call: &ToolCall) -> Option<Vec<Step>> {
    if call.name != WRITE_TODOS || call.status() != Status::Succeeded {
        return None;
    }
    let step = |todo: &Value| plan::step(todo["description"].as_str()?, todo["status"].as_str()?);
    Some(call.arguments().todos.value().as_array()?.iter().filter_map(step).collect())
}
