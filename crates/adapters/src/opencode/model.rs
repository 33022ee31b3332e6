//! Sessions, messages and parts, which read the same from the database and from the old files.

use serde::Deserialize;
use serde_json::value::RawValue;
use unhalt_core::Timestamp;

use super::call::ToolState;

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

#[derive(Deserialize)]
pub struct Todo {
    pub content: String,
    pub status: String,
}
