//! Codex CLI. A run is a *thread*, which Codex records in a *rollout*: a file of JSON lines.
//!
//! Four generations of records are read, and one file may hold several of them: *bare* ones have no
//! envelope, *early* ones mark no turns, *legacy* ones mark turns but may leave a failure
//! unrecorded, and *paginated* ones carry an `ordinal`.

mod action;
mod bare;
mod calls;
mod detail;
mod ending;
mod failure;
mod family;
mod files;
mod history;
mod launch;
mod mode;
mod output;
mod patch;
mod record;
mod rollout;
mod script;
mod summary;
#[cfg(test)]
mod tests;
mod work;

use std::path::PathBuf;

use unhalt_core::launch::{Harness, Refusal};
use unhalt_core::{
    Adapter, Context, Detail, Info, Kind, Launch, Location, Request, Result, Resumption, Run,
    Scope, Summary,
};

pub(crate) use self::files::home;

/// The harness's name, and its program's.
pub const NAME: &str = "codex";
const THREAD_VARIABLE: &str = "CODEX_THREAD_ID";
/// In a sub-agent's commands too, this names the thread that the user started.
const SESSION_VARIABLE: &str = "CODEX_SESSION_ID";

pub struct Codex;

impl Adapter for Codex {
    fn info(&self) -> Info {
        let inner_variables = [
            THREAD_VARIABLE,
            SESSION_VARIABLE,
            "CODEX_TOOL_CALL_ID",
            "CODEX_CI",
            "CODEX_SANDBOX",
            "CODEX_SANDBOX_NETWORK_DISABLED",
        ];
        Info {
            name: NAME.into(),
            kind: Kind::Harness,
            program: Some(NAME.into()),
            session_variable: Some(THREAD_VARIABLE.into()),
            inner_variables: inner_variables.map(String::from).into(),
            permission_options: mode::OPTIONS.map(String::from).into(),
        }
    }

    fn places(&self, cx: &Context) -> Vec<PathBuf> {
        vec![files::home(cx).join(files::SESSIONS)]
    }

    fn discover(&self, cx: &Context, scope: &Scope) -> Result<Vec<Location>> {
        Ok(files::discover(cx, &scope.want).into_iter().map(Location::from).collect())
    }

    fn summarize(&self, cx: &Context, location: &Location) -> Result<Vec<Summary>> {
        Ok(summary::summarize(cx.source, &location.path)?.into_iter().collect())
    }

    fn link(&self, cx: &Context, runs: &mut Vec<Summary>) {
        bare::drop_placeless(cx, runs);
        family::link(cx, runs);
    }

    fn inspect(&self, cx: &Context, run: &Summary) -> Result<Detail> {
        detail::inspect(cx, run)
    }

    fn resume(&self, _cx: &Context, run: &Run, request: &Request) -> Result<Resumption> {
        Ok(launch::resume(run, request)?.into())
    }

    fn start(&self, _cx: &Context, request: &Request) -> Result<Option<Launch>> {
        Ok(Some(launch::start(request)))
    }

    fn secure(
        &self,
        _cx: &Context,
        harness: &dyn Harness,
        request: &Request,
        launch: &mut Launch,
    ) -> Result<Vec<String>, Refusal> {
        launch::require_plan_mode(harness, request, launch).map(|()| Vec::new())
    }

    fn as_prompt(&self, brief: &str) -> String {
        launch::without_mentions(brief)
    }
}
