//! A session's summary, from the ends of its file.

use std::path::{Path, PathBuf};

use unhalt_core::launch::is_plain_id;
use unhalt_core::{Location, Problem, Progress, Result, Source, State, Step, Summary};

use super::ending::{self, Tail};
use super::record::Event;
use super::transcript::{Head, Transcript};
use super::{MARKER, PROGRAM, files, tools};
use crate::session::{owner, plan};

/// How far from a file's end a summary looks for the todo list.
const TODO_REACH: u64 = 64 << 10;

/// `None` for a sub-agent's file, and for one with no header or no prompt.
pub fn summarize(source: &dyn Source, location: &Location) -> Result<Option<Summary>> {
    let path = &location.path;
    let transcript = Transcript::open(source, path)?;
    let head = transcript.head()?;
    let is_run = !head.is_subagent && head.first_prompt.is_some();
    let Some(id) = head.session_id.clone().filter(|_| is_run) else { return Ok(None) };
    if !is_plain_id(&id) {
        return Err(Problem::new(path, "its session id is malformed; restore or remove it"));
    }
    let dir = PathBuf::from(location.part.as_deref().unwrap_or_default());
    let mut tail = ending::read(source, &transcript, &head)?;
    let children = tail.in_subagent.then(|| add_subagents(source, path, &id, &mut tail)).flatten();
    let steps = match recent_todos(&transcript, &head)? {
        Some(steps) => steps,
        None => files::tracker(source, path, &id),
    };
    Ok(Some(Summary {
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
    }))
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
pub fn merge_twins(runs: &mut Vec<Summary>) {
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
