//! A session's detail: its transcript, its sub-agents' and the files that go with them.

use std::path::Path;

use jiff::SignedDuration;
use unhalt_core::jsonl::Backward;
use unhalt_core::{Call, Detail, Note, Outcome, Result, Source, Summary};

use super::agents::Survey;
use super::conversation::Conversation;
use super::ends::Whose;
use super::tools::Tool;
use super::transcript::Transcript;
use super::{children, folders, owners, tasks};
use crate::session::{brief, harness};

const REVIVAL: &str = "Call SendMessage with the sub-agent's id as `to`; load that tool with \
                       ToolSearch first if it is deferred.";
const WORKFLOW_REVIVAL: &str = " For a workflow's agents, resume the workflow instead.";

pub fn inspect(source: &dyn Source, run: &Summary) -> Result<Detail> {
    let config = folders::config_of(&run.path);
    let mut transcript = Transcript::read(source, &run.path, Whose::Session)?;
    let revivable = transcript.inline_agents.is_empty();
    let survey = Survey::read(source, &run.path)?;
    let workflows: Vec<Note> =
        survey.workflows.iter().filter_map(|workflow| workflow.note(source, &run.path)).collect();
    children::adopt_all(source, &run.path, survey.into_agents(source), &mut transcript);

    let mut conversation = transcript.conversation;
    let (plan, refused) = (conversation.plan.take(), conversation.refused);
    let objective = conversation.first_prompt.take().filter(|prompt| !brief::is_brief(prompt));
    let mut detail = finish(source, conversation);
    // The two differ where the first prompt was rewound.
    detail.packet.objective = objective;
    detail.plan = tasks::saved(source, &run.path).unwrap_or(detail.plan);
    // Plans and memories are the harness's own notes, not the work.
    let own_folders = [config.join("plans"), config.join("projects")];
    detail.edits.retain(|edit| !own_folders.iter().any(|folder| edit.path.starts_with(folder)));
    let exception = if workflows.is_empty() { "" } else { WORKFLOW_REVIVAL };
    detail.revive_with = revivable.then(|| format!("{REVIVAL}{exception}"));
    detail.notes.extend(workflows);
    detail.cannot_continue = refused.then(|| harness::REFUSED.into());
    if let [only] = &mut detail.in_flight[..]
        && died_asking(source, config, run)
    {
        only.outcome = Outcome::NeverRan;
    }

    if let Some(plan) = plan {
        let title = if plan.approved { "Approved plan" } else { "Plan, not approved by the user" };
        detail.notes.push(Note::new(title, plan.text));
    }
    let leftovers = detail.in_flight.iter().flat_map(|call| leftovers(source, call));
    detail.notes.extend(leftovers);
    let retention = folders::retention(source, config).zip(source.stat(&run.path));
    detail.expires_at = retention.and_then(|(age, file)| file.modified.checked_add(age).ok());
    Ok(detail)
}

/// Closes one agent's ledger.
pub fn finish(source: &dyn Source, conversation: Conversation) -> Detail {
    let mut detail = conversation.ledger.finish();
    detail.plan = conversation.tasks.into_plan();
    let shells = conversation.shells.into_iter().map(|shell| shell.background);
    detail.background.extend(shells.filter(|shell| {
        shell.output.as_ref().and_then(|output| has_ended(source, output)) != Some(true)
    }));
    detail
}

/// Whether Claude Code has closed a background command's output with its end.
fn has_ended(source: &dyn Source, output: &Path) -> Option<bool> {
    let file = source.open(output).ok()?;
    let mut lines = Backward::new(&*file);
    loop {
        let line = lines.next_line().ok()??;
        let text = line.bytes.trim_ascii();
        if !text.is_empty() {
            let exited = text.starts_with(b"[exited with code ") && text.ends_with(b"]");
            return Some(exited || text.ends_with(b"[killed]"));
        }
    }
}

/// Whether a permission prompt was on the screen when the session's last record was written.
fn died_asking(source: &dyn Source, config: &Path, run: &Summary) -> bool {
    let owners = owners::registered(source, config);
    let own = owners.iter().filter(|owner| owner.session_id == run.native_id);
    own.filter_map(owners::Registration::asking_since)
        .any(|since| run.updated_at.duration_since(since) < SignedDuration::from_secs(1))
}

/// An edit writes a temporary file and renames it, so one that is cut short can leave that file.
fn leftovers(source: &dyn Source, call: &Call) -> Vec<Note> {
    let folder = Path::new(&call.input).parent().filter(|_| Tool::named(&call.tool) == Tool::Edit);
    let start = format!("{}.tmp.", call.input);
    let files = folder.into_iter().flat_map(|folder| source.list(folder));
    let paths = files.map(|file| file.path.display().to_string());
    let note = |path| Note::new("Left by an edit that was cut short", path);
    paths.filter(|path| path.starts_with(&start)).map(note).collect()
}
