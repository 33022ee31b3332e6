//! The records of a session file, as far as they matter here.

use std::borrow::Cow;

use serde::Deserialize;
use unhalt_core::Timestamp;
use unhalt_core::jsonl::Field;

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
fn parts(content: Field) -> Vec<Part> {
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
    response: Field<'a>,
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

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ToolCall<'a> {
    pub id: String,
    pub name: String,
    #[serde(borrow)]
    args: Field<'a>,
    status: String,
    pub timestamp: Option<Timestamp>,
    result: Field<'a>,
    pub result_display: Field<'a>,
    pub agent_id: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Status {
    /// It waits for approval, runs, or is done while a sibling still runs.
    Open,
    Succeeded,
    Failed,
    /// The user said no, so it never ran.
    Denied,
    Cancelled,
}

impl<'a> ToolCall<'a> {
    pub fn status(&self) -> Status {
        match self.status.as_str() {
            "success" => Status::Succeeded,
            "error" => Status::Failed,
            "cancelled" if self.output().ends_with("Reason: User denied execution.") => {
                Status::Denied
            }
            "cancelled" => Status::Cancelled,
            _ => Status::Open,
        }
    }

    /// What the model was told.
    pub fn output(&self) -> String {
        let answer = parts(self.result).into_iter().find_map(|part| part.function_response);
        let response = answer.unwrap_or_default().response.value();
        let text = response["error"].as_str().or(response["output"].as_str()).unwrap_or_default();
        let unwrapped = text.trim().trim_start_matches("<untrusted_context>");
        unwrapped.trim_end_matches("</untrusted_context>").trim().into()
    }

    pub fn arguments(&self) -> Arguments<'a> {
        self.args.parse().unwrap_or_default()
    }

    /// Its command, its path or its task, else all its arguments.
    pub fn input(&self) -> Cow<'a, str> {
        let Arguments { command, file_path, prompt, .. } = self.arguments();
        let named = [command, file_path, prompt].into_iter().find_map(Field::text);
        named.unwrap_or(self.args.json().into())
    }
}

/// The arguments of the built-in tools.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Arguments<'a> {
    #[serde(borrow)]
    command: Field<'a>,
    pub file_path: Field<'a>,
    pub content: Field<'a>,
    pub new_string: Field<'a>,
    pub todos: Field<'a>,
    pub prompt: Field<'a>,
    pub agent_name: Field<'a>,
}
