//! A thread's detail: its own work, its sub-agents' and its goal.

use std::path::PathBuf;

use unhalt_core::{
    Cause, Check, Child, Code, Context, Detail, Note, Result, Step, StepStatus, Summary,
};

use super::family::{Descendant, Private};
use super::history::{History, Role};
use super::work::Work;
use super::{bare, ending, files};
use crate::session::harness;
use crate::session::ledger::Ledger;

pub fn inspect(cx: &Context, run: &Summary) -> Result<Detail> {
    let history = History::open(cx.source, &run.path)?;
    let Work { calls, mut spawned, goal, summary, dir, .. } = Work::read_all(&history)?;
    let mut ledger = calls.finish();
    let private = Private::of(run);
    for descendant in private.descendants {
        let announced = spawned.remove(&descendant.id).unwrap_or_default();
        adopt(cx, &mut ledger, descendant, announced);
    }
    spawned.into_values().for_each(|child| ledger.adopt(child, None));

    let mut detail = ledger.finish();
    if run.ending.cause == Some(Cause::Killed) && history.own.head.marks_turns {
        let earlier = ending::before_last_turn(cx.source, &history)?;
        detail.turn_began_at = earlier.skipped_from;
        detail.earlier_stop = earlier.ending.and_then(|ending| ending.cause);
    }
    if history.own.head.dir.as_ref() != Some(&dir) {
        // Git's state is recorded once, for the folder in which the thread began.
        (detail.checkout.branch, detail.checkout.start_commit) = (None, None);
    }
    if let Some(goal) = goal {
        add_goal(cx, &mut detail, &run.native_id, goal);
    }
    detail
        .notes
        .extend(summary.map(|text| Note::new("Its own summary at the last compaction", text)));
    let revivable = detail.children.iter().any(|child| child.transcript && child.title.is_some());
    detail.revive_with = revivable.then(|| {
        "Call `followup_task` with its path, which starts with `/root/`. Resuming it by id fails.".into()
    });
    detail.cannot_continue = private.permanent_failure.then(|| harness::REFUSED.into());
    if history.own.head.is_bare {
        detail.cannot_continue = Some(bare::NOT_RESUMABLE.into());
    }
    if history.own.head.is_bare && run.ending.cause.is_some() {
        let text = "Its release of Codex records a call only once that has ended, so one more may \
                    have been running. Find out before you go on.";
        detail.notes.insert(0, Note::new("Calls that are not on record", text));
    }
    if let Some(base) = history.lost_base {
        let lost =
            format!("Its earlier history is in the rollout {base}, which is gone or unreadable.");
        detail
            .checks
            .push(Check::new(Code::Damaged, format!("{lost} Restore that file if you can.")));
        detail.cannot_continue = Some(lost);
    }
    Ok(detail)
}

/// `announced` is what the parent recorded of the sub-agent.
fn adopt(cx: &Context, ledger: &mut Ledger, descendant: Descendant, announced: Child) {
    let Descendant { id, path, ending, updated_at, dealt_with } = descendant;
    let mut child = Child {
        id,
        state: ending.state,
        cause: ending.cause,
        background: true,
        updated_at: Some(updated_at),
        ..announced
    };
    let read = History::open(cx.source, &path).and_then(|history| {
        if let Role::SubAgent { path, kind, .. } = &history.own.head.role {
            (child.title, child.kind) = (path.clone(), kind.clone().or(child.kind.take()));
        }
        Ok(Work::read_all(&history)?.calls.finish().finish())
    });
    let mut work = read
        .map_err(|problem| {
            ledger.detail.checks.push(Check::new(Code::Damaged, problem.to_string()))
        })
        .ok();
    if let Some(work) = &mut work {
        child.transcript = true;
        // Where the task's text is encrypted, its name is all that can be read.
        child.task = child.task.or(work.last_request.take()).or(child.title.clone());
        work.in_flight.retain(|_| !dealt_with);
    }
    ledger.adopt(child, work);
}

/// Whether a goal was reached is kept only in a database, which may be missing.
fn add_goal(cx: &Context, detail: &mut Detail, thread: &str, goal: String) {
    let folder =
        cx.env.variable("CODEX_SQLITE_HOME").map_or_else(|| files::home(cx), PathBuf::from);
    let rows = cx.source.database(&folder.join("goals_1.sqlite")).and_then(|goals| {
        goals.query("SELECT status FROM thread_goals WHERE thread_id = ?", &[thread])
    });
    let status = rows.iter().flatten().flatten().find_map(|status| status.as_str());
    let title = match status {
        Some("complete") => return,
        None => "Its goal".into(),
        Some(status) => {
            if detail.plan.iter().all(|step| step.is_done()) {
                detail.plan.push(Step { step: goal.clone(), status: StepStatus::Doing });
            }
            format!("Its goal ({status}; typing `/goal resume` in Codex takes it up again)")
        }
    };
    detail.notes.push(Note::new(title, goal));
}
