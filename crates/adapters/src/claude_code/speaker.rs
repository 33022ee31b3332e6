//! Tells real prompts from everything else that is recorded in the user's name.

use unhalt_core::jsonl::Field;

use super::record::{Content, Record, element};

pub const INTERRUPTION: &str = "[Request interrupted by user";
pub const NOTIFICATION: &str = "<task-notification>";

/// What the user ran on the spot, and its output.
const LOCAL: &[&str] = &[
    "<command-name>",
    "<local-command-",
    "<bash-input>",
    "<bash-stdout>",
    "<bash-stderr>",
    "<user-memory-input>",
];
/// Context that comes along with a prompt, as blocks of its own.
const INJECTED: &[&str] =
    &["ide_opened_file", "ide_selection", "system-reminder", "user-prompt-submit-hook"];
/// How texts start that set the model to work, where no `origin` says that nobody typed them.
const WAKING: &[&str] = &[NOTIFICATION, "<teammate-message", "Stop hook feedback:"];
/// The arguments with which `/goal` ends a goal.
const NO_GOAL: &[&str] = &["", "clear", "stop", "off", "reset", "none", "cancel"];

#[derive(Debug, PartialEq)]
pub enum Input {
    Prompt(String),
    /// A notification or the like: it starts a turn, but nobody asked for anything.
    Wake,
    Interruption,
    Results,
    /// It neither starts nor ends a turn.
    Aside,
}

impl Input {
    /// What a `user` record is.
    pub fn of(record: &Record) -> Self {
        if record.blocks("tool_result").next().is_some() {
            Self::Results
        } else if record.is_compact_summary.is_true() || record.queue_transcript_only.is_true() {
            Self::Aside
        } else if record.plan_content.exists() {
            // Claude Code sends it, but the user has asked for it by approving the plan.
            Self::Prompt(record.message.content.text())
        } else if record.is_meta.is_true() {
            if record.origin.exists() { Self::Wake } else { Self::Aside }
        } else {
            Self::from_content(&record.message.content, record.origin)
        }
    }

    pub fn from_content(content: &Content, origin: Field) -> Self {
        let origin = origin.value();
        let typed = match origin["kind"].as_str() {
            Some("human") => true,
            Some(_) => return Self::Wake,
            None => false,
        };
        let texts: Vec<_> = content.texts().collect();
        let own: Vec<&str> = texts.iter().map(|text| without_context(text)).collect();
        let text = own.join("\n");
        let text = text.trim();
        if text.is_empty() {
            let shown = content.blocks.iter().any(|block| block.kind.word() == "image");
            if shown { Self::Prompt("(an image)".into()) } else { Self::Aside }
        } else if text.starts_with("<command-message>") || sets_goal(text) {
            let part = |name| element(text, name).unwrap_or_default();
            Self::Prompt(format!("{} {}", part("command-name"), part("command-args")).trim().into())
        } else if LOCAL.iter().any(|start| text.starts_with(start)) {
            Self::Aside
        } else if !typed && text.starts_with(INTERRUPTION) {
            Self::Interruption
        } else if !typed && WAKING.iter().any(|start| text.starts_with(start)) {
            Self::Wake
        } else {
            Self::Prompt(text.into())
        }
    }
}

/// `/goal` is recorded like a local command, but sets the model to work.
fn sets_goal(text: &str) -> bool {
    text.starts_with("<command-name>/goal<")
        && element(text, "command-args").is_some_and(|goal| !NO_GOAL.contains(&goal))
}

fn without_context(text: &str) -> &str {
    let mut text = text.trim_start();
    while let Some(opened) = text.strip_prefix('<')
        && let Some(name) = INJECTED.iter().find(|name| opened.starts_with(**name))
        && let Some((_, rest)) = opened.split_once(&format!("</{name}>"))
    {
        text = rest.trim_start();
    }
    text
}
