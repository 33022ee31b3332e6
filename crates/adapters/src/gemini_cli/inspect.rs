//! A session's detail: its own work, its sub-agents', and what threatens its file.

use std::path::Path;

use unhalt_core::text::keep;
use unhalt_core::{
    Cause, Check, Child, Code, Context, Detail, Ending, Note, Result, Source, State, Summary,
};

use super::call::Status;
use super::replay::{Delegation, Replay};
use super::tools::INVOKE_AGENT;
use super::transcript::Transcript;
use super::{ending, files, settings};

pub fn inspect(cx: &Context, run: &Summary) -> Result<Detail> {
    let transcript = Transcript::open(cx.source, &run.path)?;
    let mut replay = Replay::of(&transcript, &transcript.head()?, &run.path, &run.dir)?;
    adopt_subagents(cx.source, run, &mut replay);
    if run.ending.state != State::Interrupted {
        replay.ledger.settle();
    }
    let mut detail = replay.ledger.finish();
    // A sub-agent's own calls are listed, so the call that waits for it adds no doubt.
    let all_known = detail.children.iter().all(|child| child.transcript);
    for call in detail.in_flight.iter_mut().filter(|call| call.tool == INVOKE_AGENT) {
        call.harmless = all_known;
    }
    // Plans are the harness's own notes, not the work.
    detail.edits.retain(|edit| !edit.path.starts_with(files::store_of(&run.path)));
    if detail.plan.is_empty() {
        detail.plan = files::tracker(cx.source, &run.path, &run.native_id);
    }
    let plans = files::own_files(cx.source, &run.path, &run.native_id, "plans");
    detail.notes.extend(plans.iter().map(|path| Note::new("Plan file", path.to_string_lossy())));

    let retention = settings::retention(cx, &run.dir);
    detail.expires_at = retention.and_then(|age| run.updated_at.checked_add(age).ok());
    let danger = if replay.conversation.is_empty() {
        let reason = "Gemini CLI sees no prompt left in this session, so it will not resume it.";
        detail.cannot_continue = Some(reason.into());
        Some("It holds no prompt that Gemini CLI counts.".into())
    } else {
        stray_twin(cx.source, &run.path)
            .map(|name| format!("A stray file, {name}, shares its short id."))
    };
    if let Some(danger) = danger.filter(|_| retention.is_some()) {
        let text =
            format!("{danger} Gemini CLI will delete it when a new session starts in its folder.");
        detail.notes.insert(0, Note::new("The transcript is about to go", text));
        detail.expires_at = Some(cx.now);
    }
    Ok(detail)
}

/// A file with this one's short id and no header or no prompt. The clean-up takes both.
fn stray_twin(source: &dyn Source, file: &Path) -> Option<String> {
    let twin = source.list(file.parent()?).into_iter().find(|other| {
        other.name().starts_with("session-")
            && files::short_id(&other.path) == files::short_id(file)
            && other.path != file
            && Transcript::open(source, &other.path)
                .and_then(|transcript| transcript.head())
                .is_ok_and(|head| head.session_id.is_none() || head.first_prompt.is_none())
    })?;
    Some(twin.name().into())
}

fn adopt_subagents(source: &dyn Source, run: &Summary, parent: &mut Replay) {
    let mut delegations = std::mem::take(&mut parent.delegations);
    for file in files::subagents(source, &run.path, &run.native_id) {
        let (mut child, mut work) = match read_subagent(source, &file.path, &run.dir) {
            Ok(read) => read,
            Err(problem) => {
                parent.ledger.detail.checks.push(Check::new(Code::Damaged, problem.to_string()));
                continue;
            }
        };
        // Until a call ends it does not name its agent, so the prompt is the link.
        let by_id = |call: &Delegation| call.agent_id.as_ref() == Some(&child.id);
        let by_prompt = |call: &Delegation| {
            call.agent_id.is_none()
                && call
                    .prompt
                    .as_ref()
                    .zip(child.task.as_ref())
                    .is_some_and(|(prompt, task)| task.contains(prompt))
        };
        let position =
            delegations.iter().position(by_id).or(delegations.iter().rposition(by_prompt));
        let is_open = |call: &Delegation| parent.ledger.open_call(&call.call_id).is_some();
        let awaited =
            position.map_or(delegations.iter().any(is_open), |at| is_open(&delegations[at]));
        if !awaited {
            work.in_flight.clear();
        }
        if let Some(call) = position.map(|position| delegations.remove(position)) {
            let seen = described(&call);
            // Its own file has no word of a time-out, an error or the user's Esc.
            if child.cause == Some(Cause::Killed) {
                (child.state, child.cause) = (seen.state, seen.cause);
            }
            child.kind = seen.kind;
            work.last_reply = seen.last_reply.or(work.last_reply);
        }
        parent.ledger.adopt(child, Some(work));
    }
    let started = |call: &&Delegation| {
        call.agent_id.is_some() || !matches!(call.status, Status::Denied | Status::Failed)
    };
    for call in delegations.iter().filter(started) {
        parent.ledger.adopt(described(call), None);
    }
}

fn read_subagent(source: &dyn Source, path: &Path, dir: &Path) -> Result<(Child, Detail)> {
    let transcript = Transcript::open(source, path)?;
    let head = transcript.head()?;
    let Ending { state, cause, .. } = ending::read(source, &transcript, &head)?.ending;
    let work = Replay::of(&transcript, &head, path, dir)?.ledger.finish();
    let id = path.file_stem().unwrap_or_default().to_string_lossy().into();
    let child =
        Child { id, task: head.first_prompt, state, cause, transcript: true, ..Child::default() };
    Ok((child, work))
}

/// A sub-agent as its caller saw it.
fn described(call: &Delegation) -> Child {
    let Ending { state, cause, .. } = reported_ending(call);
    Child {
        id: call.agent_id.clone().unwrap_or_else(|| call.call_id.clone()),
        task: call.prompt.clone(),
        kind: call.agent_name.clone(),
        last_reply: call.output.split_once("\nResult:").and_then(|(_, result)| keep(result)),
        state,
        cause,
        ..Child::default()
    }
}

fn reported_ending(call: &Delegation) -> Ending {
    let reason = call.output.lines().find_map(|line| line.strip_prefix("Termination Reason: "));
    Ending::interrupted(match (call.status, reason) {
        (Status::Open, _) => Cause::Killed,
        (Status::Cancelled | Status::Denied, _) | (_, Some("ABORTED")) => Cause::User,
        (Status::Succeeded, Some("GOAL") | None) => return State::Finished.into(),
        (_, Some("TIMEOUT" | "MAX_TURNS")) => Cause::Budget,
        _ => Cause::Failed,
    })
}
