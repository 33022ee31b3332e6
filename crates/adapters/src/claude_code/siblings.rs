//! For a lookup by id: which other transcripts of a folder are worth a summary, as they might
//! supersede the one that is named. A folder holds hundreds, so most must cost one small read.

use std::collections::HashSet;
use std::path::PathBuf;

use memchr::memmem;
use serde::Deserialize;
use unhalt_core::jsonl::{Field, Forward, Line};
use unhalt_core::source::Span;
use unhalt_core::{ReadAt, Source};

use super::ends::{Tail, Whose};
use super::lineage::SLACK;

/// The first message ends within this, unless it is long or a hook's output comes before it.
const GLANCE_BYTES: u64 = 4 << 10;

/// Those of `others` that were written to after one of `named` stopped, and begin as its fork would.
pub fn possible_successors(
    source: &dyn Source,
    named: &[PathBuf],
    mut others: Vec<PathBuf>,
) -> Vec<PathBuf> {
    let (mut tails, mut originals) = (Vec::new(), Beginnings::default());
    for file in named.iter().filter_map(|path| source.open(path).ok()) {
        tails.extend(Tail::read(source, &*file, Whose::Session).ok().flatten());
        originals.add(&*file);
    }
    let Some(stop) = tails.iter().map(|tail| tail.stopped_at).min() else { return Vec::new() };
    // An approved plan goes on in a session that shares no record with it.
    let offered_plan = tails.iter().any(|tail| tail.offered_plan.is_some());
    others.retain(|path| {
        source.open(path).is_ok_and(|file| {
            file.stat().modified.duration_since(stop) > -SLACK
                && (offered_plan || originals.may_be_copied_in(&*file))
        })
    });
    others
}

/// How some transcripts begin. A fork begins with copies of these records, or with a compaction.
#[derive(Default)]
struct Beginnings {
    first_messages: HashSet<String>,
    hook_outputs: HashSet<Vec<u8>>,
}

impl Beginnings {
    fn add(&mut self, file: &dyn ReadAt) {
        let message = first_message(Span::whole(file), |line| {
            self.hook_outputs.extend(hook_output(line).map(Vec::from));
        });
        self.first_messages.extend(message.map(|message| message.uuid));
    }

    fn may_be_copied_in(&self, file: &dyn ReadAt) -> bool {
        let mut began_itself = false;
        let glance = Span { file, range: 0..GLANCE_BYTES.min(file.stat().len) };
        let message = first_message(glance, |line| {
            began_itself |= hook_output(line).is_some_and(|own| !self.hook_outputs.contains(own));
        });
        let message = match message {
            None if !began_itself => first_message(Span::whole(file), |_| ()),
            seen => seen,
        };
        message.is_some_and(|first| first.is_summary || self.first_messages.contains(&first.uuid))
    }
}

/// The start of a hook's long output. It holds the id of that call, or else the first words.
fn hook_output<'a>(line: &Line<'a>) -> Option<&'a [u8]> {
    const LONG: usize = 1 << 10;
    const TELLING_BYTES: usize = 140;
    let start = line.bytes.get(..LONG)?;
    start[memmem::find(start, br#""attachment":{"type":"hook_"#)?..].get(..TELLING_BYTES)
}

struct FirstMessage {
    uuid: String,
    /// It sums up a compacted conversation.
    is_summary: bool,
}

/// Far cheaper than a whole [`Head`](super::ends::Head). `passed` gets the lines before it.
fn first_message(span: Span, mut passed: impl FnMut(&Line)) -> Option<FirstMessage> {
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Message<'a> {
        #[serde(borrow, rename = "type")]
        kind: Field<'a>,
        uuid: Field<'a>,
        is_sidechain: Field<'a>,
        is_compact_summary: Field<'a>,
    }
    let is_whole = span.range.end == span.file.stat().len;
    let mut lines = Forward::new(span);
    loop {
        let line = lines.next_line().ok()??;
        if (line.terminated || is_whole)
            && memmem::find(line.bytes, b"\"user\"").is_some()
            && let Some(message) = line.parse::<Message>()
            && message.kind.word() == "user"
            && !message.is_sidechain.is_true()
        {
            let is_summary = message.is_compact_summary.is_true();
            return Some(FirstMessage { uuid: message.uuid.word().into(), is_summary });
        }
        passed(&line);
    }
}
