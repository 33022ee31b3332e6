//! Claude Code's sessions, from version 1.0 on.
//!
//! [`summary`] decides a session's ending from the [`ends`] of its transcript. [`inspect`] streams
//! the whole [`transcript`] into a [`conversation`], and adds the sub-agents' to it.

mod agents;
mod children;
mod conversation;
mod edits;
mod ends;
mod folders;
mod inspect;
mod launch;
mod lineage;
mod notice;
mod owners;
mod queue;
mod recent;
mod record;
mod siblings;
mod speaker;
mod stop;
mod summary;
mod tasks;
#[cfg(test)]
mod tests;
mod tools;
mod transcript;
mod tree;
mod workflows;

use std::path::{Path, PathBuf};

use jiff::SignedDuration;
use unhalt_core::{
    Adapter, Context, Detail, Info, Kind, Launch, Location, Request, Result, Resumption, Run,
    Scope, Summary,
};

pub(crate) use self::folders::config as config_dir;
pub(crate) use self::speaker::NOTIFICATION;

pub const NAME: &str = "claude-code";
pub(crate) const PROGRAM: &str = "claude";
const SESSION_VARIABLE: &str = "CLAUDE_CODE_SESSION_ID";

/// What it sets for commands, hooks and MCP servers, apart from variables that users set as well.
const INNER_VARIABLES: &[&str] = &[
    SESSION_VARIABLE,
    "AI_AGENT",
    "CLAUDECODE",
    "CLAUDE_CODE_CHILD_NOTES_DIR",
    "CLAUDE_CODE_CHILD_SESSION",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_EXECPATH",
    "CLAUDE_CODE_MESSAGING_SOCKET",
    "CLAUDE_CODE_MESSAGING_TOKEN",
    "CLAUDE_CODE_PERSONS_COREDUMP_FILTER",
    "CLAUDE_CODE_SESSION_ATTENDED",
    "CLAUDE_CODE_STARTER_READS_FOLDER_SETTINGS",
    "CLAUDE_EFFORT",
    "CLAUDE_PID",
    "CLAUDE_PLUGIN_DATA",
    "CLAUDE_PLUGIN_ROOT",
    "CLAUDE_PROJECT_DIR",
];

pub struct ClaudeCode;

impl Adapter for ClaudeCode {
    fn info(&self) -> Info {
        Info {
            name: NAME.into(),
            kind: Kind::Harness,
            program: Some(PROGRAM.into()),
            session_variable: Some(SESSION_VARIABLE.into()),
            inner_variables: INNER_VARIABLES.iter().map(|name| name.to_string()).collect(),
            permission_options: vec![
                "--permission-mode".into(),
                "--dangerously-skip-permissions".into(),
            ],
        }
    }

    fn places(&self, cx: &Context) -> Vec<PathBuf> {
        vec![folders::projects(cx)]
    }

    fn discover(&self, cx: &Context, scope: &Scope) -> Result<Vec<Location>> {
        Ok(folders::transcripts(cx, scope).into_iter().map(Location::from).collect())
    }

    fn summarize(&self, cx: &Context, location: &Location) -> Result<Vec<Summary>> {
        Ok(summary::summarize(cx.source, &location.path)?.into_iter().collect())
    }

    fn link(&self, cx: &Context, runs: &mut Vec<Summary>) {
        if !runs.is_empty() {
            lineage::drop_twins(runs);
            lineage::mark_superseded(cx.source, runs);
            owners::attach(cx.source, &folders::config(cx), runs);
        }
    }

    fn inspect(&self, cx: &Context, run: &Summary) -> Result<Detail> {
        inspect::inspect(cx.source, run)
    }

    fn retention(&self, cx: &Context, _dir: &Path) -> Option<SignedDuration> {
        folders::retention(cx.source, &folders::config(cx))
    }

    fn resume(&self, _cx: &Context, run: &Run, request: &Request) -> Result<Resumption> {
        Ok(launch::resume(&run.summary.native_id, request).into())
    }

    fn start(&self, _cx: &Context, request: &Request) -> Result<Option<Launch>> {
        Ok(Some(launch::start(request)))
    }

    fn as_prompt(&self, brief: &str) -> String {
        crate::session::brief::without_mentions(brief)
    }
}
