//! What a tool call sets out to do. A script of code mode may do several things.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use serde_json::Value;
use unhalt_core::jsonl::parse_document;
use unhalt_core::{Step, text};

use super::record::Fields;
use super::{patch, script};
use crate::session::plan;

/// Tools that change nothing by themselves.
const HARMLESS: &[&str] = &[
    "view_image",
    "read_file",
    "list_dir",
    "grep_files",
    "web_search",
    "tool_search",
    "list_mcp_resources",
    "list_mcp_resource_templates",
    "read_mcp_resource",
    "request_user_input",
    "request_user_input_async",
    "get_goal",
    "goals__get_goal",
    "clock__curr_time",
    "list_agents",
    "wait_agent",
];
/// Tools that hand a sub-agent a message, which may be encrypted. Its own calls are listed apart.
const DELEGATING: &[&str] = &["spawn_agent", "followup_task", "send_message", "send_input"];

#[derive(PartialEq)]
pub enum Action {
    /// `None` if a script computes it.
    Command(Option<String>),
    /// The patch's text, empty if a script computes it, and the folder that the call named.
    Patch(String, PathBuf),
    Plan(Vec<Step>),
    /// Waits for a background terminal, perhaps after typing into it.
    Poll {
        terminal: String,
    },
    /// Waits for a script that is still running.
    Wait {
        cell: String,
    },
    Other {
        input: String,
        harmless: bool,
    },
}

impl Action {
    fn of(tool: &str, arguments: &Value) -> Self {
        let workdir = PathBuf::from(arguments["workdir"].as_str().unwrap_or_default());
        match tool {
            "exec_command" | "shell" | "shell_command" | "container.exec" => {
                match command_line(arguments.get("cmd").unwrap_or(&arguments["command"])) {
                    Some(line) => Self::shell(line, &workdir),
                    None => Self::Command(None),
                }
            }
            "apply_patch" => {
                let text = arguments.as_str().or(arguments["input"].as_str());
                Self::Patch(text.unwrap_or_default().into(), workdir)
            }
            "update_plan" if let Some(steps) = steps(&arguments["plan"]) => Self::Plan(steps),
            "write_stdin" => Self::Poll { terminal: plain(&arguments["session_id"]) },
            "wait" if let Some(cell) = arguments.get("cell_id") => Self::Wait { cell: plain(cell) },
            _ if DELEGATING.contains(&tool) => {
                let agent =
                    ["task_name", "target", "id"].iter().find_map(|key| arguments[key].as_str());
                Self::Other { input: agent.unwrap_or("a sub-agent").into(), harmless: true }
            }
            _ => {
                let harmless = HARMLESS.contains(&tool) || matches!(tool, "wait" | "update_plan");
                Self::Other { input: plain(arguments.get("path").unwrap_or(arguments)), harmless }
            }
        }
    }

    /// Codex takes `apply_patch` out of a command line and applies the patch itself.
    fn shell(line: String, workdir: &Path) -> Self {
        let (folder, command) = line
            .strip_prefix("cd ")
            .and_then(|rest| rest.split_once(" && "))
            .unwrap_or(("", &line));
        if command.trim_start().starts_with("apply_patch") && command.contains(patch::BEGIN) {
            Self::Patch(command.into(), workdir.join(folder.trim_matches(['\'', '"'])))
        } else {
            Self::Command(Some(line))
        }
    }

    pub fn is_harmless(&self) -> bool {
        matches!(self, Self::Plan(_) | Self::Wait { .. } | Self::Other { harmless: true, .. })
    }

    /// Its command, its paths or its arguments; `None` if a script computes them.
    pub fn input(&self) -> Option<String> {
        match self {
            Self::Command(line) => line.clone(),
            Self::Patch(text, dir) => {
                let edits = patch::requested_edits(text, dir);
                text::keep(&text::list(edits.iter().map(|edit| edit.path.to_string_lossy()), 20))
            }
            Self::Plan(steps) => Some(text::count(steps.len(), "step")),
            Self::Poll { terminal } => Some(format!("terminal {terminal}")),
            Self::Wait { cell } => Some(format!("cell {cell}")),
            Self::Other { input, .. } => Some(input.clone()),
        }
    }
}

pub struct ToolCall {
    pub id: String,
    pub tool: String,
    /// What it has not yet been seen to finish, in order.
    pub actions: VecDeque<Action>,
    /// The source, if it is a script.
    pub script: Option<String>,
}

impl ToolCall {
    pub fn read(call: &Fields) -> Self {
        let id = call.word("call_id").into();
        // The API's own shell tool has no name, and its arguments are no text.
        let (tool, local) = match call.get::<Value>("action") {
            Some(arguments) => ("shell", Some(arguments)),
            None => (call.word("name"), None),
        };
        let (script, actions) = match call.text("input") {
            Some(source) if tool == "exec" => {
                let inner = script::calls(&source).into_iter().map(|(tool, arguments)| {
                    match Action::of(tool, &arguments) {
                        Action::Other { input, harmless } => {
                            Action::Other { input: format!("{tool} {input}"), harmless }
                        }
                        action => action,
                    }
                });
                let actions = inner.collect();
                (Some(source), actions)
            }
            Some(input) => (None, [Action::of(tool, &input.into())].into()),
            None => {
                let text = call.text("arguments").unwrap_or_default();
                let arguments = local.or_else(|| parse_document(text.as_bytes()).ok());
                let arguments = arguments.unwrap_or(Value::String(text));
                (None, [Action::of(tool, &arguments)].into())
            }
        };
        Self { id, tool: tool.into(), actions, script }
    }

    /// The command that it runs, else the tool's name, if it can change anything.
    pub fn during(self) -> Option<String> {
        let mut risky = self.actions.iter().filter(|action| !action.is_harmless());
        match (risky.next()?, risky.next()) {
            (Action::Command(Some(line)), None) => text::keep(line),
            (Action::Patch(..), None) => Some("apply_patch".into()),
            _ => Some(self.tool),
        }
    }
}

/// A command as text, whether it was given as one or as a shell's arguments.
pub fn command_line(command: &Value) -> Option<String> {
    let Some(words) = command.as_array() else { return command.as_str().map(String::from) };
    let words: Vec<&str> = words.iter().filter_map(Value::as_str).collect();
    match words[..] {
        [_, .., "-lc" | "-c" | "-Command" | "/c", line] => Some(line.into()),
        _ => Some(words.join(" ")),
    }
}

/// `None` if a script computes any step.
fn steps(steps: &Value) -> Option<Vec<Step>> {
    let step = |step: &Value| plan::step(step["step"].as_str()?, step["status"].as_str()?);
    steps.as_array()?.iter().map(step).collect()
}

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}
