//! What a session learns of its background commands and sub-agents.

use unhalt_core::{Cause, Ending, Source, State, Timestamp, text};

use super::record::{Content, Record, element};
use super::speaker::{Input, NOTIFICATION};
use super::tools::{Arguments, Report, Tool};
use crate::session::limits;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Status {
    /// Started or revived.
    Launched,
    Completed,
    Failed,
    /// Stopped on purpose.
    Dismissed,
    /// A resume found that it never ended.
    Lost,
}

#[derive(Clone, Debug)]
pub struct Notice {
    /// The command's or the sub-agent's id.
    pub id: String,
    pub status: Status,
    /// Its result, or why it failed.
    pub text: Option<String>,
    pub at: Timestamp,
}

impl Notice {
    pub fn new(record: &Record, id: &str, status: Status) -> Self {
        Self { id: id.into(), status, text: None, at: record.timestamp.time().unwrap_or_default() }
    }

    /// The ends that a record tells of.
    pub fn ends(record: &Record) -> Vec<Self> {
        let text = match record.kind.word() {
            "assistant" => return Self::dismissals(record),
            "queue-operation" if record.operation.word() == "enqueue" => {
                Content::of(record.content).text()
            }
            "attachment" if record.attachment.command_mode.word() == "task-notification" => {
                Content::of(record.attachment.prompt).text()
            }
            "user" if matches!(Input::of(record), Input::Wake | Input::Aside) => {
                record.message.content.text()
            }
            _ => return Vec::new(),
        };
        let Some(notifications) = text.trim_start().strip_prefix(NOTIFICATION) else {
            return Vec::new();
        };
        notifications.split(NOTIFICATION).flat_map(|text| Self::notified(record, text)).collect()
    }

    /// The sub-agent that a tool's result has set to work in the background.
    pub fn launch(record: &Record) -> Option<Self> {
        let report = Report::of(record);
        let id = match report.status.word() {
            "async_launched" => report.agent_id,
            _ => report.resumed_agent_id,
        };
        id.exists().then(|| Self::new(record, id.word(), Status::Launched))
    }

    fn dismissals(record: &Record) -> Vec<Self> {
        let stops =
            record.blocks("tool_use").filter(|call| Tool::named(call.name.word()) == Tool::Stop);
        let ids = stops.map(|call| Arguments::of(call.input).task_id.word());
        ids.map(|id| Self::new(record, id, Status::Dismissed)).collect()
    }

    fn notified(record: &Record, notification: &str) -> Vec<Self> {
        // What follows is free text, which may quote anything.
        let header = notification.split("<summary>").next().unwrap_or_default();
        let (status, told) = match element(header, "status") {
            Some("completed") => (Status::Completed, element(notification, "result")),
            Some("failed") => (Status::Failed, element(notification, "summary")),
            Some("killed") => (Status::Dismissed, None),
            Some("stopped") => (Status::Lost, None),
            _ => return Vec::new(),
        };
        let ids = header.split_inclusive("</task-id>").filter_map(|part| element(part, "task-id"));
        ids.map(|id| Self { text: told.and_then(text::keep), ..Self::new(record, id, status) })
            .collect()
    }

    /// How the sub-agent ended, going by this notice alone.
    pub fn ending(&self, source: &dyn Source) -> Ending {
        match self.status {
            Status::Completed => State::Finished.into(),
            Status::Dismissed => State::Aborted.into(),
            Status::Launched | Status::Lost => Ending::interrupted(Cause::Killed),
            Status::Failed => {
                let text = self.text.as_deref().unwrap_or_default();
                match text.split_once("due to an API error: ") {
                    Some((_, error)) => limits::ending(source, error, self.at),
                    None => limits::ending_with(source, Cause::Failed, text, self.at),
                }
            }
        }
    }
}
