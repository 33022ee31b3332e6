//! Retries are not stored, so a session that waits hours for a usage limit looks like one that
//! waits for a reply. Only the log tells them apart.

use std::collections::HashMap;

use unhalt_core::jsonl::Backward;
use unhalt_core::{Cause, Context, Ending, Summary, Timestamp};

use super::Notes;
use super::store::data_dir;
use crate::session::limits;

/// How much of the log's end is read.
const REACH: u64 = 512 << 10;

pub fn explain_waits(cx: &Context, runs: &mut [Summary]) {
    let mut waiting: HashMap<String, (Timestamp, &mut Summary)> = runs
        .iter_mut()
        .filter_map(|run| Some((run.native_id.clone(), (Notes::of(run).waiting_since?, run))))
        .collect();
    if waiting.is_empty() {
        return;
    }
    let Ok(file) = cx.source.open(&data_dir(cx).join("log").join("opencode.log")) else { return };
    let mut lines = Backward::new(&*file);
    while !waiting.is_empty()
        && let Ok(Some(line)) = lines.next_line()
        && file.stat().len - line.offset < REACH
    {
        let Ok(line) = str::from_utf8(line.bytes) else { continue };
        let (fields, error) = line.split_once(" error.error=").unwrap_or((line, ""));
        // Requests to the small model only make titles.
        if fields.contains(" small=false")
            && let Some((since, run)) =
                field(fields, "session.id=").and_then(|id| waiting.remove(id))
            && let Some(ending) = usage_limit(cx, fields, error, since)
        {
            run.ending = ending;
        }
    }
}

/// Other errors are retried within seconds, so they do not explain a stop.
fn usage_limit(cx: &Context, fields: &str, error: &str, since: Timestamp) -> Option<Ending> {
    let at: Timestamp = field(fields, "timestamp=")?.parse().ok()?;
    let message = error.trim().trim_matches('"').trim_start_matches("AI_APICallError: ");
    let ending = limits::ending(cx.source, message, at);
    (at >= since && ending.cause == Some(Cause::UsageLimit)).then_some(ending)
}

fn field<'a>(fields: &'a str, key: &str) -> Option<&'a str> {
    fields.split(' ').find_map(|field| field.strip_prefix(key))
}
