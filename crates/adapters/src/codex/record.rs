//! One line of a rollout, with the generations' different names for one thing made one.

use std::collections::BTreeMap;
use std::path::PathBuf;

use memchr::memmem;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use unhalt_core::Timestamp;
use unhalt_core::jsonl::{Line, parse_document};

use super::bare;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Meta,
    /// A turn's folder, model and permissions.
    Settings,
    TurnStarted,
    TurnComplete,
    TurnAborted,
    /// A legacy rewind, which drops the last turns but leaves them in the file.
    RolledBack,
    Error,
    Tokens,
    Prompt,
    Goal,
    /// The model's words, or context that Codex injected.
    Message,
    /// A plan or a review, with which a turn can end in place of a message.
    Presented,
    Call,
    Output,
    CommandEnded,
    PatchEnded,
    SubAgent,
    Compacted,
    /// Wraps one of the others, and only parsing tells which.
    Item,
    Other,
}

impl Kind {
    pub fn of(outer: &str, inner: &str) -> Self {
        match (outer, inner) {
            ("session_meta", _) => Self::Meta,
            ("turn_context", _) => Self::Settings,
            ("compacted", _) => Self::Compacted,
            ("event_msg", "task_started") => Self::TurnStarted,
            ("event_msg", "task_complete") => Self::TurnComplete,
            ("event_msg", "turn_aborted") => Self::TurnAborted,
            ("event_msg", "thread_rolled_back") => Self::RolledBack,
            ("event_msg", "error") => Self::Error,
            ("event_msg", "token_count") => Self::Tokens,
            ("event_msg", "thread_goal_updated") => Self::Goal,
            ("event_msg", "item_completed") => Self::Item,
            ("event_msg", "user_message") | ("item", "UserMessage") => Self::Prompt,
            ("event_msg", "exited_review_mode") | ("item", "Plan") => Self::Presented,
            ("event_msg", "exec_command_end") | ("item", "CommandExecution") => Self::CommandEnded,
            ("event_msg", "patch_apply_end") | ("item", "FileChange") => Self::PatchEnded,
            ("event_msg", "collab_agent_spawn_end")
            | ("item", "SubAgentActivity" | "CollabAgentToolCall") => Self::SubAgent,
            ("response_item", "message") => Self::Message,
            ("response_item", "function_call" | "custom_tool_call" | "local_shell_call") => {
                Self::Call
            }
            ("response_item", "function_call_output" | "custom_tool_call_output") => Self::Output,
            _ => Self::Other,
        }
    }

    /// A line's kind from its first bytes. `None` if it must be parsed to tell: it is spelt
    /// otherwise than Codex spells it, or torn, or has another record glued to it.
    pub fn at_a_glance(line: &[u8], record_start: &memmem::Finder) -> Option<Self> {
        let (outer, rest) = first_type(line)?;
        let inner = first_type(rest.strip_prefix(b",\"payload\":")?).unwrap_or_default().0;
        let whole = line.trim_ascii_end().ends_with(b"}") && record_start.find(rest).is_none();
        whole.then(|| Self::of(outer, inner))
    }
}

/// How every record starts. No text inside one can hold this, as its quotes would be escaped.
pub const RECORD_START: &[u8] = b"{\"timestamp\":\"";

/// The `type` of the object that `json` starts with, if only short fields precede it; and what follows.
fn first_type(json: &[u8]) -> Option<(&str, &[u8])> {
    const KEY: &[u8] = b"\"type\":\"";
    let fields = json.strip_prefix(b"{")?;
    let mut before = fields.iter().take(96).take_while(|byte| **byte != b'{').enumerate();
    let (at, _) = before.find(|(at, byte)| **byte == b'"' && fields[*at..].starts_with(KEY))?;
    let value = &fields[at + KEY.len()..];
    let end = memchr::memchr(b'"', value)?;
    Some((str::from_utf8(&value[..end]).ok()?, &value[end + 1..]))
}

/// An object whose values are decoded when asked for, so one of an unexpected shape costs only itself.
#[derive(Default, Deserialize)]
pub struct Fields<'a>(#[serde(borrow)] BTreeMap<&'a str, &'a RawValue>);

impl<'a> Fields<'a> {
    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        parse_document(self.present(key)?.as_bytes()).ok()
    }

    pub fn text(&self, key: &str) -> Option<String> {
        self.present(key).filter(|json| json.starts_with('"')).and_then(|_| self.get(key))
    }

    /// A name that needs no escapes, such as a type or an id; else empty.
    pub fn word(&self, key: &str) -> &'a str {
        self.borrowed(key)
    }

    /// Empty unless it is an object.
    pub fn object(&self, key: &str) -> Self {
        self.borrowed(key)
    }

    /// The texts of a value that is one text or a list of parts.
    pub fn texts(&self, key: &str) -> Vec<String> {
        self.text(key).map(|text| vec![text]).unwrap_or_else(|| {
            self.borrowed::<Vec<Self>>(key).iter().filter_map(|part| part.text("text")).collect()
        })
    }

    pub fn has(&self, key: &str) -> bool {
        self.present(key).is_some()
    }

    fn present(&self, key: &str) -> Option<&'a str> {
        self.0.get(key).map(|value| value.get()).filter(|json| *json != "null")
    }

    fn borrowed<T: Deserialize<'a> + Default>(&self, key: &str) -> T {
        self.present(key).and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
    }
}

pub struct Record<'a> {
    pub kind: Kind,
    /// Only paginated records have one.
    pub ordinal: Option<u64>,
    /// Those of the payload, or of the item in it.
    pub fields: Fields<'a>,
    pub is_bare: bool,
    timestamp: &'a str,
}

impl<'a> Record<'a> {
    pub fn parse(line: &'a Line) -> Option<Self> {
        #[derive(Deserialize)]
        struct Envelope<'a> {
            #[serde(default)]
            timestamp: &'a str,
            ordinal: Option<u64>,
            r#type: &'a str,
            #[serde(borrow)]
            payload: Fields<'a>,
        }
        let Some(Envelope { timestamp, ordinal, r#type, payload: mut fields }) = line.parse()
        else {
            return Self::bare(line);
        };
        let mut kind = Kind::of(r#type, fields.word("type"));
        if kind == Kind::Item {
            fields = fields.object("item");
            kind = Kind::of("item", fields.word("type"));
        }
        Some(Self { kind, ordinal, fields, is_bare: false, timestamp })
    }

    fn bare(line: &'a Line) -> Option<Self> {
        // What can be saved of a torn record may be its payload, which looks just like a bare one.
        let has_envelope = memmem::find(line.bytes, b"\"payload\":").is_some();
        let fields: Fields = line.parse().filter(|_| !has_envelope)?;
        let kind = Some(bare::kind(&fields)).filter(|kind| *kind != Kind::Other)?;
        Some(Self { kind, ordinal: None, fields, is_bare: true, timestamp: "" })
    }

    pub fn time(&self) -> Option<Timestamp> {
        self.timestamp.parse().ok()
    }

    /// What the user asked for in a prompt or a goal, without the context that an editor adds.
    pub fn request(&self) -> Option<String> {
        let text = match self.kind {
            Kind::Goal => self.fields.object("goal").text("objective")?,
            // Early releases record injected context as a prompt of another `kind`.
            Kind::Prompt if matches!(self.fields.word("kind"), "" | "plain") => {
                self.fields.text("message").unwrap_or_else(|| self.content())
            }
            _ => return None,
        };
        let unwrapped = text.split_once("## My request for Codex:");
        match unwrapped.filter(|(context, _)| context.trim_start().starts_with("# ")) {
            Some((_, request)) => Some(request.into()),
            None => Some(text),
        }
    }

    /// The folder that the first line or a turn's settings name.
    pub fn dir(&self) -> Option<PathBuf> {
        if self.is_bare { bare::dir(&self.content()) } else { self.fields.get("cwd") }
    }

    /// How many prompts a rewind drops, each with its turn.
    pub fn dropped_turns(&self) -> usize {
        self.fields.get("num_turns").unwrap_or(0)
    }

    pub fn content(&self) -> String {
        self.fields.texts("content").join("\n")
    }

    pub fn is_reply(&self) -> bool {
        self.kind == Kind::Message && self.fields.word("role") == "assistant"
    }
}
