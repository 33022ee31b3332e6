//! A tool call, as its part records it.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::value::RawValue;
use unhalt_core::jsonl::parse_document;

use super::model::Times;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ToolState {
    status: String,
    input: Option<Box<RawValue>>,
    pub output: String,
    pub error: String,
    metadata: Option<Box<RawValue>>,
    pub time: Times,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Status {
    /// Its arguments had not all arrived, so it cannot have started.
    Streaming,
    /// It runs, waits for approval, or was stopped half-way.
    Open,
    Completed,
    Failed,
    /// The user said no, or a headless run had nobody to ask.
    Rejected,
    /// A rule forbids it.
    Forbidden,
}

/// The arguments of the built-in tools.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Input {
    pub command: Option<String>,
    pub file_path: Option<String>,
    pub content: Option<String>,
    pub old_string: Option<String>,
    pub new_string: Option<String>,
    pub description: Option<String>,
    pub prompt: Option<String>,
    #[serde(rename = "subagent_type")]
    pub subagent_type: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    pub exit: Option<i64>,
    interrupted: bool,
    pub session_id: Option<String>,
    pub background: bool,
    pub files: Vec<PatchedFile>,
    pub filediff: PatchedFile,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PatchedFile {
    pub file_path: PathBuf,
    pub move_path: Option<PathBuf>,
    #[serde(rename = "type")]
    pub change: String,
    pub after: Option<String>,
    #[serde(alias = "diff")]
    pub patch: Option<String>,
}

impl ToolState {
    pub fn status(&self) -> Status {
        let error = |start| self.error.trim_start_matches("Error: ").starts_with(start);
        match self.status.as_str() {
            "pending" => Status::Streaming,
            "completed" if self.was_aborted_command() => Status::Open,
            "completed" => Status::Completed,
            "error" if error("The user rejected permission") || error("The user dismissed") => {
                Status::Rejected
            }
            "error" if error("The user has specified a rule") => Status::Forbidden,
            "error" if !error("Tool execution aborted") && !self.metadata().interrupted => {
                Status::Failed
            }
            _ => Status::Open,
        }
    }

    fn was_aborted_command(&self) -> bool {
        self.output.lines().rev().take(3).any(|line| line == "User aborted the command")
            && self.metadata().exit.is_none()
    }

    pub fn input(&self) -> Input {
        parse(self.input.as_deref())
    }

    pub fn metadata(&self) -> Metadata {
        parse(self.metadata.as_deref())
    }

    /// Its task, command or path, else all its arguments.
    pub fn described_input(&self) -> String {
        if self.status() == Status::Streaming {
            return "(its arguments had not arrived)".into();
        }
        let Input { command, file_path, prompt, .. } = self.input();
        let all = || self.input.as_deref().map_or("", RawValue::get).into();
        prompt.or(command).or(file_path).unwrap_or_else(all)
    }
}

/// Other tools use the same names for other shapes, and then count as having none of them.
fn parse<T: serde::de::DeserializeOwned + Default>(raw: Option<&RawValue>) -> T {
    raw.and_then(|raw| parse_document(raw.get().as_bytes()).ok()).unwrap_or_default()
}
