//! The objects that the controller's `status` and `previous-run` print. Their texts are its own.

use serde_json::{Value, json};
use unhalt_core::redact::redact;

use super::controller::Controller;
use super::event::{Event, Kind, Target};
use super::json;
use super::log::Log;
use super::recovery::{FINISH_CHOICES, Gate, Retry, Wait};
use super::status::Status;

const FINISH: &str = "finish with finish_approval_nonce";

/// The keys that every status has.
pub fn bare_status(run_id: &str, status: Status, events: usize) -> Value {
    let legacy_active = status == Status::LegacyActive;
    json!({"run_id": run_id, "status": status, "events": events, "legacy_active": legacy_active})
}

pub fn status(run_id: &str, log: &Log, controller: &Controller) -> Value {
    let status = log.status();
    let mut out = bare_status(run_id, status, log.events.len());
    match status {
        Status::AwaitingApproval => add_launch(&mut out, log),
        Status::AwaitingRetryDecision => {
            add_finish(&mut out, log);
            out["next_action"] = FINISH.into();
            if let Some(retry) = log.retry() {
                add_retry(&mut out, &retry, controller);
            }
        }
        Status::Blocked => {
            add_finish(&mut out, log);
            out["next_action"] = FINISH.into();
            if let Some(event) = log.newest_of(Kind::Blocked) {
                add_block(&mut out, event);
            }
        }
        Status::AwaitingIntegration => add_finish(&mut out, log),
        Status::LegacyActive => {
            out["finish_approval_nonce"] = log.finish_nonce().into();
            out["finalization"] =
                "answer the finish approval nonce, then run finish-run --outcome \
                kept|failed|aborted to release the active pointer without deleting evidence"
                    .into();
        }
        _ => {}
    }
    if let Some(call) = log.resume_call() {
        out["resume_command"] = controller.line(&call).into();
    }
    if let Some(wait) = log.wait() {
        out["active_wait"] = active_wait(&wait);
        out["next_action"] = wait_action(run_id, log, &wait, controller).into();
    }
    out
}

/// `None` unless the run was closed with its work preserved, and its log is valid.
pub fn candidate(run_file: &Value, log: &Log) -> Option<Value> {
    let log = Some(log).filter(|log| log.fault.is_none())?;
    let (closing, last) = (log.newest(Event::preserves_run)?, log.events.last()?);
    Some(json!({
        "run_id": run_file["run_id"],
        "status": log.status(),
        "outcome": closing.payload["outcome"],
        "artifact_dir": run_file["artifact_dir"],
        "terminal_time": closing.time,
        "last_event_type": last.name,
        "last_event_time": last.time,
        "next_action":
            "inspect the artifact_dir or run worktree; this command does not restore an active pointer",
    }))
}

fn add_launch(out: &mut Value, log: &Log) {
    let approval = log.launch_approval();
    if let Some(approval) = approval {
        out["execution_approval_nonce"] = approval.nonce.into();
    }
    let approved = approval.is_some_and(|approval| approval.is_given());
    out["execution_approved"] = approved.into();
    out["next_action"] = match approved {
        true => "fix any clean-worktree blockers, then run resume_command".into(),
        false => "approve the execution launch nonce before running start-execution".into(),
    };
}

fn add_finish(out: &mut Value, log: &Log) {
    out["finish_approval_nonce"] = log.finish_nonce().into();
    out["finish_choices"] = FINISH_CHOICES.into();
}

fn add_retry(out: &mut Value, retry: &Retry, controller: &Controller) {
    out[retry.target.pick("retry_item_id", "retry_batch_id")] = retry.target.id().into();
    if !matches!(retry.gate, Gate::First) {
        out["retry_command"] = retry.call().map(|call| controller.line(&call)).into();
    }
    let word = retry.target.pick("retry", "batch retry");
    let action = match retry.gate {
        Gate::Retryable => format!("run resume_command for the automatic {word}"),
        Gate::First => format!("run resume_command for the automatic first {word}"),
        Gate::Person(approval) => {
            out["retry_approval_nonce"] = approval.map(|approval| approval.nonce).into();
            out["retry_approved"] = retry.is_allowed().into();
            match retry.is_allowed() {
                true => "run resume_command".into(),
                false => "approve retry_approval_nonce then run retry_command".into(),
            }
        }
    };
    out["next_action"] = format!("{action}, or {FINISH}").into();
}

fn add_block(out: &mut Value, event: &Event) {
    if let Some(Target::Batch(id)) = event.target() {
        out["blocked_batch_id"] = id.into();
        out["blocked_item_ids"] = event.item_ids().into();
    } else {
        out["blocked_item_id"] = event.text("item_id").into();
    }
    let reason = event.text("reason").unwrap_or("retry policy blocked execution");
    out["blocked_reason"] = redact(reason).into();
    out["blocked_evidence"] = redact(event.text("evidence").unwrap_or_default()).into();
}

fn active_wait(wait: &Wait) -> Value {
    let mut out = json!({
        "command": "host wait_agent",
        "close_command": "host close_agent",
        "role": wait.role(),
        "target_kind": wait.target.pick("item", "batch"),
        "agent_handle": wait.handle(),
        "close_agent_handle": wait.handle(),
    });
    for field in
        ["attempt", "item_id", "batch_id", "item_ids", "assignment_nonce", "validator_nonce"]
    {
        if let Some(value) = wait.event.payload.get(field) {
            out[field] = value.clone();
        }
    }
    out
}

fn wait_action(run_id: &str, log: &Log, wait: &Wait, controller: &Controller) -> String {
    let done = if wait.is_validator {
        let result = json::compact(validator_result(run_id, log, wait));
        controller.line(&wait.completion().with("--result", &result))
            + " (result nonce is validator_nonce; status is pass or fail)"
    } else {
        controller.line(&wait.completion().with("--evidence", "<evidence>"))
    };
    let (handle, failed) = (wait.handle(), controller.line(&wait.failure()));
    format!(
        "use host wait_agent on registered handle {handle}, then host close_agent on {handle}, \
         then run {done}; on agent failure host close_agent on {handle}, then run {failed}"
    )
}

/// The result that a validator would report for a pass.
fn validator_result(run_id: &str, log: &Log, wait: &Wait) -> Value {
    let item = |id| log.items().iter().find(|item| item["id"] == id);
    let items = wait.event.item_ids().into_iter().filter_map(item);
    let checks = items.filter_map(|item| item["validator"]["check_ids"].as_array()).flatten();
    let mut result = json!({
        "run_id": run_id,
        "nonce": wait.event.payload["validator_nonce"],
        "status": "pass",
        "evidence": "<evidence>",
        "feedback_for_executor": "",
        "checked_items": checks.collect::<Vec<_>>(),
    });
    let shared = ["attempt", "validator_config_hash", "validator_prompt_hash", "delta_fingerprint"];
    let own: &[&str] =
        wait.target.pick(&["item_id"][..], &["batch_id", "item_ids", "assignment_nonce"]);
    for field in shared.iter().chain(own) {
        result[field] = wait.event.payload[field].clone();
    }
    result
}
