//! One session file, in a made-up format. Replace it with your harness's.

use std::path::Path;

use serde_json::Value;
use unhalt_plugin_sdk::jsonl::Forward;
use unhalt_plugin_sdk::source::{At, Span};
use unhalt_plugin_sdk::{Call, Cause, Ending, Outcome, Result, Run, Source, State, text};

/// Where the sessions lie, from the home folder.
pub const FOLDER: &str = ".my-harness/sessions";

pub fn read(source: &dyn Source, path: &Path) -> Result<Run> {
    let file = source.open(path)?;
    let mut lines = Forward::new(Span::whole(&*file));
    let mut run = Run::default();
    let Run { summary, detail } = &mut run;
    while let Some(line) = lines.next_line().at(path)? {
        let Some(record) = line.parse::<Value>() else {
            continue;
        };
        let field = |name: &str| record[name].as_str().unwrap_or_default();
        summary.updated_at = field("time").parse().unwrap_or(summary.updated_at);
        match field("type") {
            "start" => {
                summary.native_id = field("id").into();
                summary.dir = field("cwd").into();
            }
            "prompt" => {
                detail.last_request = text::keep(field("text"));
                summary.objective = summary.objective.take().or(detail.last_request.clone());
                summary.ending = Ending::interrupted(Cause::Killed);
            }
            "call" => detail.in_flight.push(Call {
                tool: field("tool").into(),
                input: text::keep(field("input")).unwrap_or_default(),
                outcome: Outcome::Unknown,
                harmless: false,
                child: None,
            }),
            "result" => detail.in_flight.clear(),
            "answer" => summary.ending = State::Finished.into(),
            _ => {}
        }
    }
    detail.checks.extend(lines.damage().check(path));
    Ok(run)
}
