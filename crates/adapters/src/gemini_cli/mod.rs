//! Gemini CLI: one file a session under `~/.gemini/tmp/PROJECT/chats`, of lines or, in old
//! releases, one JSON document.

mod ending;
mod error_reports;
mod files;
mod inspect;
mod launch;
mod record;
mod replay;
#[cfg(test)]
mod tests;
mod tools;
mod transcript;

use std::path::{Path, PathBuf};

use unhalt_core::launch::is_plain_id;
use unhalt_core::{
    Adapter, Context, Detail, Info, Kind, Launch, Location, Problem, Progress, Request, Result,
    Resumption, Run, Scope, Source, State, Step, Summary, Via,
};

use crate::session::{owner, plan};
use ending::Tail;
use record::Event;
use transcript::{Head, Transcript};

pub const NAME: &str = "gemini-cli";
const PROGRAM: &str = "gemini";
/// Set for every command that it runs.
const MARKER: &str = "GEMINI_CLI";
/// How far from a file's end a summary looks for the todo list.
const TODO_REACH: u64 = 64 << 10;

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
        let path = &location.path;
        let transcript = Transcript::open(cx.source, path)?;
        let head = transcript.head()?;
        let is_run = !head.is_subagent && head.first_prompt.is_some();
        let Some(id) = head.session_id.clone().filter(|_| is_run) else { return Ok(Vec::new()) };
        if !is_plain_id(&id) {
            return Err(Problem::new(path, "its session id is malformed; restore or remove it"));
        }
        let dir = PathBuf::from(location.part.as_deref().unwrap_or_default());
        let mut tail = ending::read(cx.source, &transcript, &head)?;
        let children =
            tail.in_subagent.then(|| add_subagents(cx.source, path, &id, &mut tail)).flatten();
        let steps = match recent_todos(&transcript, &head)? {
            Some(steps) => steps,
            None => files::tracker(cx.source, path, &id),
        };
        Ok(vec![Summary {
            path: path.clone(),
            updated_at: tail.updated_at.unwrap_or(transcript.modified),
            ending: plan::open_if_left(tail.ending, &steps),
            objective: head.first_prompt,
            progress: Progress::of(&steps),
            during: tail.during,
            children,
            owner: owner::by_command_line(PROGRAM, &id, &["--delete-session"]),
            private: serde_json::json!(tail.unanswered),
            offspring: owner::strays(PROGRAM, MARKER, &dir, &tail.commands),
            native_id: id,
            dir,
            ..Summary::default()
        }])
    }

    fn link(&self, cx: &Context, runs: &mut Vec<Summary>) {
        merge_twins(runs);
        error_reports::explain(cx, runs);
    }

    fn inspect(&self, cx: &Context, run: &Summary) -> Result<Detail> {
        inspect::inspect(cx, run)
    }

    fn resume(&self, cx: &Context, run: &Run, request: &Request) -> Result<Resumption> {
        Ok(Resumption { via: Via::Command(launch::resume(cx, run, request)?), edits: Vec::new() })
    }

    fn start(&self, cx: &Context, request: &Request) -> Result<Option<Launch>> {
        Ok(Some(launch::start(cx, request)))
    }
}

fn recent_todos(transcript: &Transcript, head: &Head) -> Result<Option<Vec<Step>>> {
    let finder = memchr::memmem::Finder::new(tools::WRITE_TODOS);
    transcript.backward(
        head,
        TODO_REACH,
        |line| finder.find(line).is_some(),
        |record| match record.event() {
            Event::Reply(_) => record.tool_calls.iter().rev().find_map(tools::todos),
            _ => None,
        },
    )
}

/// Takes in the sub-agents' last times and commands, and counts them if some were cut off.
fn add_subagents(
    source: &dyn Source,
    file: &Path,
    session_id: &str,
    tail: &mut Tail,
) -> Option<Progress> {
    let read =
        |path: &Path| ending::read(source, &Transcript::open(source, path)?, &Head::default());
    let files = files::subagents(source, file, session_id);
    let mut done = 0;
    for child in files.iter().filter_map(|file| read(&file.path).ok()) {
        tail.updated_at = tail.updated_at.max(child.updated_at);
        tail.commands.extend(child.commands);
        done += usize::from(child.ending.state == State::Finished);
    }
    (done < files.len()).then_some(Progress { done: done as u64, total: Some(files.len() as u64) })
}

/// A migration copies sessions, and a resume can write a second file. The one that changed last
/// decides, and the oldest knows the objective. A migrated copy has the shorter path.
fn merge_twins(runs: &mut Vec<Summary>) {
    runs.sort_by(|a, b| {
        let length = |run: &Summary| run.path.as_os_str().len();
        (&a.native_id, b.updated_at, length(a)).cmp(&(&b.native_id, a.updated_at, length(b)))
    });
    runs.dedup_by(|older, kept| {
        let twins = older.native_id == kept.native_id;
        if twins {
            kept.objective = older.objective.take();
        }
        twins
    });
}
