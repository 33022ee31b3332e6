//! OpenCode: all sessions in one SQLite database under `~/.local/share/opencode`, or in old
//! releases as JSON files there.

mod call;
mod database;
mod edits;
mod ending;
mod inspect;
mod launch;
mod legacy;
mod log;
mod model;
mod permissions;
mod rules;
mod settings;
mod store;
mod summary;
#[cfg(test)]
mod tests;
mod tools;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use unhalt_core::launch::{Harness, Refusal};
use unhalt_core::{
    Adapter, Context, Detail, Info, Kind, Launch, Location, Request, Result, Resumption, Run,
    Scope, Summary, Timestamp,
};

pub(crate) use self::store::data_dir;

pub const NAME: &str = "opencode";
const PROGRAM: &str = "opencode";
/// Set for every command that it runs.
const MARKER: &str = "OPENCODE_PID";
/// The built-in agent that may not edit.
const PLAN_AGENT: &str = "plan";

pub struct OpenCode;

pub(crate) fn config_dir(cx: &Context) -> PathBuf {
    cx.env.folder("XDG_CONFIG_HOME", ".config").join("opencode")
}

/// What a summary hands on in `private`.
#[derive(Default, Serialize, Deserialize)]
struct Notes {
    project: String,
    /// As the store spells it.
    directory: String,
    legacy: bool,
    /// The release that made the session.
    version: String,
    agent: Option<String>,
    /// The session has rules of its own that allow something. They outrank its agent's.
    has_grants: bool,
    /// When the request was sent whose reply is still missing.
    waiting_since: Option<Timestamp>,
}

impl Notes {
    fn of(run: &Summary) -> Self {
        Self::deserialize(&run.private).unwrap_or_default()
    }
}

impl Adapter for OpenCode {
    fn info(&self) -> Info {
        Info {
            name: NAME.into(),
            kind: Kind::Harness,
            program: Some(PROGRAM.into()),
            session_variable: None,
            inner_variables: ["OPENCODE", MARKER].map(Into::into).into(),
            permission_options: ["--auto", "--yolo", "--dangerously-skip-permissions"]
                .map(Into::into)
                .into(),
        }
    }

    fn places(&self, cx: &Context) -> Vec<PathBuf> {
        let (dir, database) = (data_dir(cx), store::usual_database(cx));
        let elsewhere = (!database.starts_with(&dir)).then_some(database);
        [dir].into_iter().chain(elsewhere).collect()
    }

    fn discover(&self, cx: &Context, scope: &Scope) -> Result<Vec<Location>> {
        Ok(store::discover(cx, scope))
    }

    fn summarize(&self, cx: &Context, location: &Location) -> Result<Vec<Summary>> {
        match location.part.as_deref().and_then(|part| serde_json::from_str(part).ok()) {
            Some(selection) => summary::summarize(cx.source, &location.path, &selection),
            // An old session file that discovery could not read: this reports why.
            None => cx.source.json::<model::Session>(&location.path).map(|_| Vec::new()),
        }
    }

    fn link(&self, cx: &Context, runs: &mut Vec<Summary>) {
        // Migrations copy sessions from store to store. The copy that changed last decides.
        runs.sort_by_cached_key(|run| {
            (run.native_id.clone(), Notes::of(run).legacy, std::cmp::Reverse(run.updated_at))
        });
        runs.dedup_by(|copy, kept| copy.native_id == kept.native_id);
        log::explain_waits(cx, runs);
    }

    fn inspect(&self, cx: &Context, run: &Summary) -> Result<Detail> {
        inspect::inspect(cx, run)
    }

    fn resume(&self, cx: &Context, run: &Run, request: &Request) -> Result<Resumption> {
        Ok(launch::resume(cx, &run.summary, request)?.into())
    }

    fn start(&self, _cx: &Context, request: &Request) -> Result<Option<Launch>> {
        launch::start(request).map(Some)
    }

    fn secure(
        &self,
        cx: &Context,
        harness: &dyn Harness,
        request: &Request,
        launch: &mut Launch,
    ) -> Result<Vec<String>, Refusal> {
        permissions::secure(cx, harness, request, launch)
    }
}
