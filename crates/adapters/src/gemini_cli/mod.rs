//! Gemini CLI: one file a session under `~/.gemini/tmp/PROJECT/chats`, of lines or, in old
//! releases, one JSON document.

mod call;
mod ending;
mod error_reports;
mod files;
mod inspect;
mod launch;
mod record;
mod replay;
mod settings;
mod summary;
#[cfg(test)]
mod tests;
mod tools;
mod transcript;

use std::path::PathBuf;

use unhalt_core::{
    Adapter, Context, Detail, Info, Kind, Launch, Location, Request, Result, Resumption, Run,
    Scope, Summary,
};

pub const NAME: &str = "gemini-cli";
const PROGRAM: &str = "gemini";
/// Set for every command that it runs.
const MARKER: &str = "GEMINI_CLI";

pub struct GeminiCli;

impl Adapter for GeminiCli {
    fn info(&self) -> Info {
        Info {
            name: NAME.into(),
            kind: Kind::Harness,
            program: Some(PROGRAM.into()),
            // Only hooks are given it.
            session_variable: Some("GEMINI_SESSION_ID".into()),
            inner_variables: [MARKER, "GEMINI_SESSION_ID", "GEMINI_PROJECT_DIR"]
                .map(Into::into)
                .into(),
            permission_options: ["--approval-mode", "--yolo", "-y"].map(Into::into).into(),
        }
    }

    fn places(&self, cx: &Context) -> Vec<PathBuf> {
        let [usual, sandboxed] = files::homes(cx).map(|home| home.join("tmp"));
        [usual].into_iter().chain(cx.source.exists(&sandboxed).then_some(sandboxed)).collect()
    }

    fn discover(&self, cx: &Context, scope: &Scope) -> Result<Vec<Location>> {
        Ok(files::discover(cx, scope))
    }

    fn summarize(&self, cx: &Context, location: &Location) -> Result<Vec<Summary>> {
        Ok(summary::summarize(cx.source, location)?.into_iter().collect())
    }

    fn link(&self, cx: &Context, runs: &mut Vec<Summary>) {
        summary::merge_twins(runs);
        error_reports::explain(cx, runs);
    }

    fn inspect(&self, cx: &Context, run: &Summary) -> Result<Detail> {
        inspect::inspect(cx, run)
    }

    fn retention(&self, cx: &Context, dir: &std::path::Path) -> Option<jiff::SignedDuration> {
        settings::retention(cx, dir)
    }

    fn resume(&self, cx: &Context, run: &Run, request: &Request) -> Result<Resumption> {
        Ok(launch::resume(cx, run, request)?.into())
    }

    fn start(&self, cx: &Context, request: &Request) -> Result<Option<Launch>> {
        launch::start(cx, request).map(Some)
    }

    fn as_prompt(&self, brief: &str) -> String {
        crate::session::brief::without_mentions(brief)
    }
}
