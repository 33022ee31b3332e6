//! A session file in either format, as records that can be walked from both ends.

use std::io;
use std::ops::ControlFlow;
use std::path::Path;

use serde::Deserialize;
use serde_json::value::RawValue;
use unhalt_core::jsonl::{Backward, Damage, Forward};
use unhalt_core::memory::MemoryFile;
use unhalt_core::source::{At, Span};
use unhalt_core::{Problem, ReadAt, Result, Source, Timestamp};

use super::record::{Event, Record};
use crate::session::brief;

pub struct Transcript<'a> {
    path: &'a Path,
    body: Body<'a>,
    pub modified: Timestamp,
}

enum Body<'a> {
    File(Box<dyn ReadAt + 'a>),
    /// The old format's one document, as lines.
    Converted(Vec<u8>),
}

/// What the start of a file says.
#[derive(Default)]
pub struct Head {
    /// `None` for a file with no header.
    pub session_id: Option<String>,
    pub is_subagent: bool,
    pub first_prompt: Option<String>,
    /// The line whose `$set.messages` holds the first prompt. Any other holds only copies.
    pub seed: Option<u64>,
}

impl<'a> Transcript<'a> {
    pub fn open(source: &'a dyn Source, path: &'a Path) -> Result<Self> {
        let file = source.open(path)?;
        let modified = file.stat().modified;
        let body = match path.extension() {
            Some(extension) if extension == "json" => Body::Converted(to_lines(source, path)?),
            _ => Body::File(file),
        };
        Ok(Self { path, body, modified })
    }

    pub fn head(&self) -> Result<Head> {
        let mut head = Head::default();
        let prompt = |record: &Record| match record.event() {
            Event::Prompt(text) => brief::objective(&text),
            _ => None,
        };
        let damage = self.forward(|record, offset| {
            if head.session_id.is_none() && record.session_id.is_some() {
                head.session_id = record.session_id.clone();
                head.is_subagent = record.kind.as_deref() == Some("subagent");
            }
            head.first_prompt = record.replacement().unwrap_or_default().iter().find_map(prompt);
            head.seed = head.first_prompt.is_some().then_some(offset);
            head.first_prompt = head.first_prompt.take().or_else(|| prompt(record));
            if head.first_prompt.is_some() {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        })?;
        if damage.lines > 0 && (head.session_id.is_none() || head.first_prompt.is_none()) {
            let message = "the start of this session is unreadable; restore or remove the file";
            return Err(Problem::new(self.path, message));
        }
        Ok(head)
    }

    /// Visits each record with the offset of its line.
    pub fn forward(
        &self,
        mut visit: impl FnMut(&Record, u64) -> ControlFlow<()>,
    ) -> Result<Damage> {
        self.with_file(|file| {
            let mut lines = Forward::new(Span::whole(file));
            while let Some(line) = lines.next_line()? {
                if line.parse().is_some_and(|record| visit(&record, line.offset).is_break()) {
                    break;
                }
            }
            Ok(lines.damage())
        })
    }

    /// The first answer that `decide` gives, from the last record on. Only lines that are `wanted`,
    /// by their bytes, are parsed, and only those within `reach` bytes of the end.
    pub fn backward<T>(
        &self,
        head: &Head,
        reach: u64,
        wanted: impl Fn(&[u8]) -> bool,
        mut decide: impl FnMut(&Record) -> Option<T>,
    ) -> Result<Option<T>> {
        self.with_file(|file| {
            let mut lines = Backward::new(file);
            while let Some(line) = lines.next_line()?
                && file.stat().len - line.offset <= reach
            {
                let record = wanted(line.bytes).then(|| line.parse::<Record>()).flatten();
                let Some(record) = record else { continue };
                let seed = record.replacement().filter(|_| head.seed == Some(line.offset));
                let mut records =
                    [&record].into_iter().chain(seed.unwrap_or_default().iter().rev());
                if let Some(answer) = records.find_map(&mut decide) {
                    return Ok(Some(answer));
                }
            }
            Ok(None)
        })
    }

    fn with_file<T>(&self, read: impl FnOnce(&dyn ReadAt) -> io::Result<T>) -> Result<T> {
        match &self.body {
            Body::File(file) => read(&**file),
            Body::Converted(bytes) => read(&MemoryFile { bytes, modified: self.modified }),
        }
        .at(self.path)
    }
}

fn to_lines(source: &dyn Source, path: &Path) -> Result<Vec<u8>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Document {
        session_id: String,
        kind: Option<String>,
        messages: Vec<Box<RawValue>>,
    }
    let Document { session_id, kind, messages } = source.json(path)?;
    let mut lines = serde_json::json!({"sessionId": session_id, "kind": kind}).to_string();
    for message in messages {
        lines.push('\n');
        lines.extend(message.get().lines());
    }
    Ok(lines.into_bytes())
}
