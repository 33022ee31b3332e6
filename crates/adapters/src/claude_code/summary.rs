//! Decides how a session ended, from the ends of its files.

use std::path::Path;

use serde::de::IgnoredAny;
use unhalt_core::jsonl::Forward;
use unhalt_core::source::{At, Span};
use unhalt_core::{Cause, Ending, Problem, Progress, ReadAt, Result, Source, State, Summary};

use super::agents::Survey;
use super::ends::{Head, Tail, Whose};
use super::lineage::Lineage;
use super::{folders, owners, tasks};
use crate::session::{children, plan};

/// `None` for a transcript in which nothing was asked.
pub fn summarize(source: &dyn Source, path: &Path) -> Result<Option<Summary>> {
    let file = source.open(path)?;
    let Some(tail) = Tail::read(source, &*file, Whose::Session).at(path)? else {
        return refuse_if_damaged(&*file, path).map(|()| None);
    };
    let head = Head::read(&*file, Whose::Session).at(path)?;
    let start = head.dir.as_ref().ok_or("no record says where the session worked").at(path)?;
    let native_id = folders::session_id(path);

    let survey = Survey::read(source, path)?;
    let tasks = tasks::saved(source, path).unwrap_or_default();
    let ending = match tail.ending.state {
        State::Finished => cut_off_in_background(&tail, &survey),
        _ => None,
    };
    let ending = plan::open_if_left(ending.unwrap_or_else(|| tail.ending.clone()), &tasks);

    let cut_off = survey.judged().filter(|agent| agent.is_cut_off()).count() as u64;
    let total = survey.count() as u64;
    Ok(Some(Summary {
        owner: owners::unregistered(native_id, &tail.version),
        private: Lineage::note(&head, &tail, ending.state),
        native_id: native_id.into(),
        path: path.into(),
        dir: folders::work_dir(path, start, &tail.cwd).into(),
        updated_at: survey
            .judged()
            .filter_map(|agent| agent.updated_at)
            .fold(tail.updated_at, Ord::max),
        ending,
        objective: head.prompt,
        progress: Progress::of(&tasks),
        during: tail.during,
        children: (cut_off > 0).then_some(Progress { done: total - cut_off, total: Some(total) }),
        ..Summary::default()
    }))
}

/// A transcript that shows no request may have lost it.
fn refuse_if_damaged(file: &dyn ReadAt, path: &Path) -> Result<()> {
    let mut lines = Forward::new(Span::whole(file));
    while let Some(line) = lines.next_line().at(path)? {
        line.parse::<IgnoredAny>();
    }
    match lines.damage().lines {
        0 => Ok(()),
        _ => Err(Problem::new(path, "none of its messages is readable; restore or remove it")),
    }
}

/// The ending of the sub-agents that a last turn which ended normally did not see to their end.
fn cut_off_in_background(tail: &Tail, survey: &Survey) -> Option<Ending> {
    let left_behind = survey.judged().filter(|agent| agent.left_behind).map(|agent| &agent.ending);
    let ended_since = survey.agents.iter().filter(|agent| {
        agent.ending.state == State::Aborted || agent.updated_at >= Some(tail.stopped_at)
    });
    let lost = tail.pending_agents > ended_since.count();
    let in_workflow = tail.pending_workflow || survey.workflows.iter().any(|flow| flow.awaited);
    let message = in_workflow.then(|| "A workflow was still at work in the background.".into());
    let unheard =
        (lost || in_workflow).then(|| Ending { message, ..Ending::interrupted(Cause::Killed) });
    children::deciding(left_behind).or(unheard)
}
