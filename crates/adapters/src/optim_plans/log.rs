//! A run's event log, which is the only truth about the run.

use std::collections::HashMap;
use std::path::Path;

use serde_json::Value;
use unhalt_core::jsonl::Forward;
use unhalt_core::source::{At, Span};
use unhalt_core::{Result, Source, Step, StepStatus, text};

use super::event::{Event, Kind};
use super::json;
use super::status::Status;

#[derive(Debug, Default)]
pub struct Log {
    /// Every whole event, also those behind a fault.
    pub events: Vec<Event>,
    /// Why the controller would refuse the log, in its own words.
    pub fault: Option<String>,
    /// The last line has no newline, so the controller's next event would be glued to it.
    pub unterminated: bool,
    missing: bool,
}

impl Log {
    pub fn read(source: &dyn Source, path: &Path) -> Result<Self> {
        let mut log = Self { missing: !source.exists(path), ..Self::default() };
        if log.missing {
            return Ok(log);
        }
        let file = source.open(path)?;
        let mut lines = Forward::new(Span::whole(&*file));
        let mut number = 0;
        while let Some(line) = lines.next_line().at(path)? {
            number += 1;
            if line.bytes.trim_ascii().is_empty() {
                continue;
            }
            log.unterminated = !line.terminated;
            let (record, fault) = match json::parse(line.bytes) {
                Ok(record) => {
                    let fault = log.misfit(&record).map(|what| format!("{what} at line {number}"));
                    (Some(record), fault)
                }
                Err(error) => {
                    (line.parse(), Some(format!("Invalid JSON in events.jsonl:{number}: {error}")))
                }
            };
            log.fault = log.fault.or(fault);
            log.events.extend(record.and_then(Event::of));
        }
        Ok(log)
    }

    /// Why a record cannot be the next event.
    fn misfit(&self, record: &Value) -> Option<&'static str> {
        if record["schema"] != 1 || record["seq"] != self.events.len() + 1 {
            return Some("event sequence gap or schema mismatch");
        }
        (!record["type"].is_string()).then_some("event type missing")
    }

    /// No controller command may be run on it.
    pub fn is_damaged(&self) -> bool {
        self.fault.is_some() || self.unterminated
    }

    pub fn newest(&self, wanted: impl Fn(&Event) -> bool) -> Option<&Event> {
        self.events.iter().rfind(|event| wanted(event))
    }

    pub fn newest_of(&self, kind: Kind) -> Option<&Event> {
        self.newest(|event| event.kind == kind)
    }

    /// The newest wanted event, and all that follow it.
    pub fn since(&self, wanted: impl Fn(&Event) -> bool) -> Option<(&Event, &[Event])> {
        self.events[self.events.iter().rposition(wanted)?..].split_first()
    }

    /// The answer to the question with this nonce, and all that follow it.
    pub fn answer(&self, nonce: &str) -> Option<(&Event, &[Event])> {
        self.since(|event| event.kind == Kind::Answer && event.text("nonce") == Some(nonce))
    }

    pub fn choice(&self, nonce: &str) -> Option<&str> {
        self.answer(nonce)?.0.text("choice")
    }

    /// The events up to the one that closed the run. Later ones count for nothing.
    fn counted(&self) -> &[Event] {
        self.events.split_inclusive(|event| event.kind == Kind::Finished).next().unwrap_or_default()
    }

    pub fn outcome(&self) -> Option<&str> {
        self.counted().last().filter(|event| event.kind == Kind::Finished)?.text("outcome")
    }

    pub fn status(&self) -> Status {
        let is_modern =
            |event: &Event| event.kind == Kind::SourceSnapshot || event.asks("execution_retry");
        let is_legacy =
            || self.newest_of(Kind::Legacy).is_some() && self.newest(is_modern).is_none();
        match self.counted().iter().rev().find_map(Status::after) {
            Some(status) => status,
            None if self.missing => Status::Initialized,
            None if is_legacy() => Status::LegacyActive,
            None => Status::Planning,
        }
    }

    /// Null until the plan has been made ready for execution.
    pub fn manifest(&self) -> &Value {
        self.newest_of(Kind::ManifestCreated)
            .map_or(&Value::Null, |event| &event.payload["manifest"])
    }

    pub fn items(&self) -> &[Value] {
        self.manifest()["items"].as_array().map_or(&[], Vec::as_slice)
    }

    pub fn plan(&self) -> Vec<Step> {
        let mut statuses = HashMap::new();
        for event in self.counted() {
            let status = match event.kind {
                Kind::WorkStarted => StepStatus::Doing,
                Kind::RetryRestored => StepStatus::Todo,
                Kind::CheckpointCreated => StepStatus::Done,
                _ => continue,
            };
            statuses.extend(event.item_ids().into_iter().map(|id| (id, status)));
        }
        let step = |item: &Value| Step {
            step: ["summary", "description", "id"]
                .iter()
                .find_map(|field| text::keep(item[field].as_str()?))
                .unwrap_or_default(),
            status: *item["id"]
                .as_str()
                .and_then(|id| statuses.get(id))
                .unwrap_or(&StepStatus::Todo),
        };
        self.items().iter().map(step).collect()
    }
}
