//! The records of a session file, as far as they matter here.

use serde::Deserialize;
use unhalt_core::Timestamp;
use unhalt_core::jsonl::Field;

use super::call::ToolCall;
use crate::session::brief::is_brief;

/// A header, a message or a change to either.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Record<'a> {
    pub session_id: Option<String>,
    pub kind: Option<String>,
    pub last_updated: Option<Timestamp>,
    messages: Option<Vec<Record<'a>>>,

    pub id: String,
    pub timestamp: Option<Timestamp>,
    #[serde(rename = "type")]
    pub author: String,
    #[serde(borrow)]
    content: Field<'a>,
    pub model: Option<String>,
    pub tokens: Option<Tokens>,
    pub tool_calls: Vec<ToolCall<'a>>,

    #[serde(rename = "$set")]
    set: Option<Box<Record<'a>>>,
    #[serde(rename = "$rewindTo")]
    pub rewind_to: Option<String>,
    #[serde(rename = "$patch")]
    pub patch: Option<Patch>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Tokens {
    pub total: Option<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Patch {
    pub remove_ids: Vec<String>,
}

/// Content is a string, one part, or a list of parts.
pub fn parts(content: Field) -> Vec<Part> {
    match content.json().as_bytes().first() {
        Some(b'"') => vec![Part { text: content, ..Part::default() }],
        Some(b'{') => content.parse().into_iter().collect(),
        _ => content.parse().unwrap_or_default(),
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Part<'a> {
    #[serde(borrow)]
    pub text: Field<'a>,
    thought: Field<'a>,
    pub function_response: Option<Answer<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Answer<'a> {
    #[serde(borrow)]
    pub id: Field<'a>,
    pub response: Field<'a>,
}

/// What a record means for the work.
pub enum Event {
    Prompt(String),
    /// The real results of a reply's calls; the id is the last call's.
    Results(String),
    /// A command that the user ran with `!`, which gets no reply.
    UserCommand,
    /// The model's text, which may be empty; its calls are in the record.
    Reply(String),
    /// The empty message that ends a turn in which the model had nothing to add.
    Silence,
    Error(String),
    Cancelled,
    Rewind,
    Other,
}

impl Record<'_> {
    pub fn event(&self) -> Event {
        match self.author.as_str() {
            "user" => self.user_event(),
            "gemini" if self.model.is_some() || !self.tool_calls.is_empty() => {
                Event::Reply(self.text())
            }
            "gemini" if self.text().is_empty() && !self.content.json().contains("functionCall") => {
                Event::Silence
            }
            "error" => Event::Error(self.text()),
            "info" if self.text() == "Request cancelled." => Event::Cancelled,
            _ if self.rewind_to.is_some() => Event::Rewind,
            _ => Event::Other,
        }
    }

    fn user_event(&self) -> Event {
        let parts = parts(self.content);
        if let Some(answered) = parts.iter().rev().find_map(|part| part.function_response.as_ref())
        {
            // A resume makes up results for the calls that it finds open.
            let made_up = self.id.ends_with("_response");
            return if made_up { Event::Other } else { Event::Results(answered.id.word().into()) };
        }
        let texts: Vec<_> = parts.iter().filter_map(|part| part.text.text()).collect();
        let typed: Vec<&str> = texts
            .iter()
            .map(|text| without_hook_context(text))
            .take_while(|text| !text.starts_with("--- Content from referenced files"))
            .filter(|text| !text.is_empty())
            .filter(|text| {
                !["<session_context>", "<system_note>"].iter().any(|tag| text.starts_with(tag))
            })
            .collect();
        match typed.join("\n") {
            text if text.starts_with("I ran the following shell command:") => Event::UserCommand,
            text if text.is_empty() || is_slash_command(&text) || is_compaction_summary(&text) => {
                Event::Other
            }
            // An attached brief says more than the line that points at it.
            text if is_brief(&text) => {
                let attached = texts.iter().rfind(|text| is_brief(text));
                Event::Prompt(attached.map_or(text, |brief| brief.trim().into()))
            }
            text => Event::Prompt(text),
        }
    }

    fn text(&self) -> String {
        let parts = parts(self.content).into_iter().filter(|part| !part.thought.is_true());
        parts.filter_map(|part| part.text.text()).collect::<String>().trim().into()
    }

    /// Whether Gemini CLI would keep, and resume, a session for the sake of this message.
    pub fn keeps_session(&self, event: &Event) -> bool {
        match event {
            Event::Prompt(_) => {
                !["<hook_context>", "/", "?"].iter().any(|start| self.text().starts_with(start))
            }
            Event::Reply(text) => !text.is_empty() || !self.tool_calls.is_empty(),
            Event::Results(_) | Event::UserCommand => true,
            _ => self.author == "user" && is_compaction_summary(&self.text()),
        }
    }

    pub fn time(&self) -> Option<Timestamp> {
        let calls = self.tool_calls.iter().map(|call| call.timestamp);
        let changed = self.set.as_ref().and_then(|set| set.last_updated);
        calls.chain([self.timestamp, self.last_updated, changed]).max().flatten()
    }

    /// The messages that a `$set` puts in place of all others.
    pub fn replacement(&self) -> Option<&[Self]> {
        self.set.as_ref()?.messages.as_deref()
    }
}

fn without_hook_context(text: &str) -> &str {
    let mut text = text.trim();
    while let Some(rest) = text.strip_prefix("<hook_context>") {
        text = rest.split_once("</hook_context>").map_or("", |(_, after)| after.trim_start());
    }
    text
}

/// `/quit`, but not a prompt that starts with a path.
fn is_slash_command(text: &str) -> bool {
    text.strip_prefix('/').is_some_and(|name| name.chars().all(char::is_alphabetic))
}

/// A prompt that only mentions the tag is none.
fn is_compaction_summary(text: &str) -> bool {
    text.contains("<state_snapshot>")
        && (text.starts_with(['<', '`']) || text.ends_with("</state_snapshot>"))
}
