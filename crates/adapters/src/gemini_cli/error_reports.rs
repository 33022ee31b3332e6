//! A headless run records no error in its session. It leaves a report in the temporary folder,
//! which only its time and its last message tie to the session.

use std::path::{Path, PathBuf};

use jiff::SignedDuration;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use serde::Deserialize;
use unhalt_core::text::shown;
use unhalt_core::{Context, Summary, Timestamp};

use super::ending::{Unanswered, api_error};
use super::record::Part;

const PREFIX: &str = "gemini-client-error-Turn.run-sendMessageStream-";
/// A request is retried for many minutes before it fails for good.
const LATEST: SignedDuration = SignedDuration::from_hours(1);
/// The session's last record, a rewind, may be written just after the report.
const EARLIEST: SignedDuration = SignedDuration::from_secs(-5);

#[derive(Deserialize)]
struct Report<'a> {
    error: Error,
    #[serde(borrow)]
    context: Vec<Turn<'a>>,
}

#[derive(Deserialize)]
struct Error {
    message: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Turn<'a> {
    #[serde(borrow)]
    parts: Vec<Part<'a>>,
}

/// Gives each run that ends in an unanswered request the error that the request met.
pub fn explain(cx: &Context, runs: &mut [Summary]) {
    let mut reports = None;
    for run in runs {
        let Ok(unanswered) = Unanswered::deserialize(&run.private) else { continue };
        let reports = reports.get_or_insert_with(|| list(cx));
        let in_time =
            |at: &Timestamp| (EARLIEST..LATEST).contains(&at.duration_since(run.updated_at));
        let found = reports.iter().filter(|(at, _)| in_time(at)).find_map(|(at, path)| {
            let text = cx.source.text(path).ok()?;
            let report: Report = serde_json::from_str(&text).ok()?;
            let is_its = report.context.last()?.parts.iter().any(|part| unanswered.is(part));
            is_its.then(|| api_error(cx.source, &report.error.message, *at))
        });
        if let Some(ending) = found {
            run.ending = ending;
        }
    }
}

impl Unanswered {
    fn is(&self, part: &Part) -> bool {
        match self {
            Self::Prompt(words) => {
                part.text.text().is_some_and(|text| shown(&text, usize::MAX).contains(words))
            }
            Self::Results(id) => {
                part.function_response.as_ref().is_some_and(|call| call.id.word() == id)
            }
        }
    }
}

/// Oldest first.
fn list(cx: &Context) -> Vec<(Timestamp, PathBuf)> {
    let named = ["TMPDIR", "TMP", "TEMP"].iter().find_map(|name| cx.env.variable(name));
    let entries = cx.source.list(Path::new(named.unwrap_or("/tmp"))).into_iter();
    let mut reports: Vec<_> = entries
        .filter_map(|entry| {
            let time = entry.name().strip_prefix(PREFIX)?.rsplit_once('-')?.0;
            let time = DateTime::strptime("%Y-%m-%dT%H-%M-%S", time).ok()?;
            Some((TimeZone::UTC.to_timestamp(time).ok()?, entry.path))
        })
        .collect();
    reports.sort();
    reports
}
