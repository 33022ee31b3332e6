//! What Claude Code's tools do, and how their calls can end.

use std::borrow::Cow;
use std::path::PathBuf;

use serde::Deserialize;
use unhalt_core::jsonl::Field;
use unhalt_core::text;

use super::record::{Block, Content, Record};
use super::speaker::INTERRUPTION;
use crate::session::ledger::Effect;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tool {
    Shell,
    Edit,
    /// Starts a sub-agent.
    Agent,
    /// Ends a background command or sub-agent.
    Stop,
    /// Asks after a background command.
    Poll,
    WriteTodos,
    CreateTask,
    UpdateTask,
    OfferPlan,
    Harmless,
    Unknown,
}

impl Tool {
    pub fn named(name: &str) -> Self {
        match name {
            "Bash" | "PowerShell" => Self::Shell,
            "Write" | "Edit" | "MultiEdit" | "NotebookEdit" => Self::Edit,
            "Agent" | "Task" => Self::Agent,
            "TaskStop" | "KillShell" | "KillBash" => Self::Stop,
            "BashOutput" | "TaskOutput" => Self::Poll,
            "TodoWrite" => Self::WriteTodos,
            "TaskCreate" => Self::CreateTask,
            "TaskUpdate" => Self::UpdateTask,
            "ExitPlanMode" | "exit_plan_mode" => Self::OfferPlan,
            "Read" | "Glob" | "Grep" | "LS" | "LSP" | "NotebookRead" | "WebFetch" | "WebSearch"
            | "ToolSearch" | "TodoRead" | "TaskGet" | "TaskList" | "CronList"
            | "AskUserQuestion" | "EnterPlanMode" | "Skill" | "StructuredOutput" => Self::Harmless,
            _ => Self::Unknown,
        }
    }

    pub fn effect(self) -> Effect {
        match self {
            Self::Shell => Effect::Command,
            Self::Edit | Self::Agent | Self::Stop | Self::Unknown => Effect::Changes,
            _ => Effect::Harmless,
        }
    }
}

/// The arguments of the built-in tools that say what a call is about.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Arguments<'a> {
    #[serde(borrow)]
    pub command: Field<'a>,
    #[serde(alias = "notebook_path")]
    pub file_path: Field<'a>,
    pub description: Field<'a>,
    pub prompt: Field<'a>,
    pub subagent_type: Field<'a>,
    pub model: Field<'a>,
    pub plan: Field<'a>,
    #[serde(alias = "shell_id", alias = "bash_id")]
    pub task_id: Field<'a>,
}

impl<'a> Arguments<'a> {
    pub fn of(input: Field<'a>) -> Self {
        input.parse().unwrap_or_default()
    }
}

/// A call's command, its path, its task or else all its arguments.
pub fn describe(tool: Tool, input: Field<'_>) -> Cow<'_, str> {
    let arguments = Arguments::of(input);
    let known = match tool {
        Tool::Shell => arguments.command.text(),
        Tool::Edit | Tool::Harmless => arguments.file_path.text(),
        Tool::OfferPlan => arguments.plan.text(),
        Tool::Agent => arguments.prompt.text().map(|prompt| match arguments.description.text() {
            Some(title) => format!("{title}: {prompt}").into(),
            None => prompt,
        }),
        _ => None,
    };
    known.unwrap_or(input.json().into())
}

/// A call as a list names it: by its command, else by its tool.
pub fn headline(name: &str, input: Field) -> String {
    let command = (Tool::named(name) == Tool::Shell).then(|| describe(Tool::Shell, input));
    command.and_then(|command| text::keep(&command)).unwrap_or_else(|| name.into())
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    Succeeded,
    Failed,
    /// Refused before it started.
    NeverRan,
    /// Refused for want of permission, with no word on when. The turn goes on.
    Denied,
    /// The result only stands in for one. It may speak of a rejection though the call ran.
    Unknown,
}

/// How the call ended that `result`, a block of `record`, answers.
pub fn fate(record: &Record, result: &Block) -> Fate {
    const STAND_INS: [&str; 5] = [
        "The user doesn't want to proceed",
        "The user doesn't want to take this action",
        "[Tool call interrupted",
        "[Tool call not completed",
        INTERRUPTION,
    ];
    if !result.is_error.is_true() {
        return Fate::Succeeded;
    }
    if record.tool_denial_before_run.is_true() {
        return Fate::NeverRan;
    }
    let text = Content::of(result.content).text();
    let cut_off = text.starts_with("Exit code 137") && text.contains("This command was cut off");
    if cut_off
        || record.tool_call_ended.exists()
        || record.tool_denial_kind.word() == "interrupted"
        || STAND_INS.iter().any(|start| text.starts_with(start))
    {
        Fate::Unknown
    } else if record.tool_denial_kind.exists() {
        Fate::Denied
    } else {
        Fate::Failed
    }
}

/// The parts of a `toolUseResult` that tell of work beyond the call itself.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Report<'a> {
    #[serde(borrow)]
    pub status: Field<'a>,
    pub agent_id: Field<'a>,
    pub resumed_agent_id: Field<'a>,
    pub run_id: Field<'a>,
    pub background_task_id: Field<'a>,
    pub background_output_path: Field<'a>,
    pub git_operation: Field<'a>,
    pub interrupted: Field<'a>,
    pub task: Field<'a>,
}

impl<'a> Report<'a> {
    pub fn of(record: &Record<'a>) -> Self {
        record.tool_use_result.parse().unwrap_or_default()
    }
}

/// The id and the output file of a command that goes on in the background. Older versions name the
/// file only in the result's `text`, and a sub-agent's transcript may have nothing else.
pub fn backgrounded(
    record: &Record,
    report: &Report,
    text: impl FnOnce() -> String,
) -> Option<(String, Option<PathBuf>)> {
    if record.tool_use_result.exists() && !report.background_task_id.exists() {
        return None;
    }
    let text = text();
    let id = report.background_task_id.text().or_else(|| {
        let starts = [
            "Command running in background with ID: ",
            "Command was moved to the background (ID: ",
        ];
        let rest = starts.iter().find_map(|start| text.strip_prefix(start))?;
        rest.split(['.', ')']).next().map(Into::into)
    })?;
    let output = report.background_output_path.text().or_else(|| {
        let (_, rest) = text.split_once("Output is being written to: ")?;
        Some(rest[..rest.find(".output")? + ".output".len()].into())
    });
    Some((id.into(), output.map(|path| PathBuf::from(&*path))))
}
