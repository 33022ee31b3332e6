//! Sessions, messages and parts, which read the same from the database and from the old files.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::value::RawValue;
use unhalt_core::Timestamp;
use unhalt_core::jsonl::parse_document;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Session {
    pub id: String,
    #[serde(rename = "parentID")]
    pub parent_id: Option<String>,
    pub directory: String,
    pub title: String,
    pub version: String,
    pub revert: Option<Revert>,
    /// A list of rules.
    pub permission: serde_json::Value,
    pub time: Times,
}

impl Session {
    pub fn has_grants(&self) -> bool {
        self.permission.as_array().into_iter().flatten().any(|rule| rule["action"] != "deny")
    }
}

/// The user has undone this message and all later ones, with their edits. They are deleted only at
/// the next prompt.
#[derive(Deserialize)]
pub struct Revert {
    #[serde(rename = "messageID")]
    pub message_id: String,
}

/// Milliseconds since 1970.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
pub struct Times {
    #[serde(alias = "start")]
    pub created: i64,
    pub updated: Option<i64>,
    #[serde(alias = "end")]
    pub completed: Option<i64>,
    pub archived: Option<i64>,
}

impl Times {
    pub fn latest(self) -> i64 {
        self.updated.max(self.completed).unwrap_or_default().max(self.created)
    }
}

pub fn instant(milliseconds: i64) -> Timestamp {
    Timestamp::from_millisecond(milliseconds).unwrap_or_default()
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Message {
    pub role: String,
    #[serde(rename = "parentID")]
    pub parent_id: Option<String>,
    pub time: Times,
    pub agent: Option<String>,
    #[serde(rename = "providerID")]
    pub provider_id: Option<String>,
    #[serde(rename = "modelID")]
    pub model_id: Option<String>,
    pub tokens: Tokens,
    pub finish: Option<String>,
    pub error: Option<Error>,
    /// `true` on a compaction's summary; an object on a user message.
    summary: Option<Box<RawValue>>,
}

impl Message {
    pub fn is_user(&self) -> bool {
        self.role == "user"
    }

    pub fn is_summary(&self) -> bool {
        self.summary.as_ref().is_some_and(|summary| summary.get() == "true")
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Tokens {
    input: f64,
    output: f64,
    cache: CachedTokens,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct CachedTokens {
    read: f64,
    write: f64,
}

impl Tokens {
    /// `None` until the request has been answered.
    pub fn total(&self) -> Option<u64> {
        let total = self.input + self.output + self.cache.read + self.cache.write;
        (total > 0.0).then_some(total as u64)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Error {
    pub name: String,
    pub data: ErrorData,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ErrorData {
    pub message: String,
    pub status_code: Option<u64>,
    pub response_headers: serde_json::Value,
    pub response_body: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Part {
    #[serde(rename = "type")]
    pub kind: String,
    text: String,
    synthetic: bool,
    ignored: bool,
    /// A slash command's task for a sub-agent.
    prompt: String,
    pub tool: String,
    #[serde(rename = "callID")]
    pub call_id: String,
    pub state: Option<ToolState>,
}

/// What the user or the model wrote in a message, without what was injected.
pub fn written_text(parts: &[Part]) -> String {
    let texts =
        parts.iter().filter(|part| !part.synthetic && !part.ignored).filter_map(|part| match part
            .kind
            .as_str()
        {
            "text" => Some(part.text.trim()),
            "subtask" => Some(part.prompt.trim()),
            _ => None,
        });
    texts.filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n")
}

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

#[derive(Deserialize)]
pub struct Todo {
    pub content: String,
    pub status: String,
}
