//! Claude Code's hook payloads and answers, which Codex has adopted.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Value, json};
use unhalt_core::jsonl::parse_document;
use unhalt_core::launch::is_plain_id;
use unhalt_core::setup::{HookCall, Moment};

use crate::claude_code::NOTIFICATION;

pub const SESSION_START: &str = "SessionStart";
const PROMPT: &str = "UserPromptSubmit";
const PRE_COMPACT: &str = "PreCompact";
const STOP_FAILURE: &str = "StopFailure";
const SESSION_END: &str = "SessionEnd";
pub const EVENTS: [&str; 5] = [SESSION_START, PROMPT, PRE_COMPACT, STOP_FAILURE, SESSION_END];

#[derive(Deserialize)]
struct Payload {
    session_id: String,
    cwd: Option<PathBuf>,
    source: Option<String>,
    prompt: Option<String>,
    agent_id: Option<String>,
}

/// The event of this name, which may also be spelt like `session-start`.
pub fn event(name: &str) -> Option<&'static str> {
    let name = name.replace(['-', '_'], "");
    EVENTS.into_iter().find(|event| event.eq_ignore_ascii_case(&name))
}

/// `None` if the payload is unusable, or calls for nothing.
pub fn parse(event: &str, payload: &[u8]) -> Option<HookCall> {
    let Payload { session_id, cwd, source, prompt, agent_id } = parse_document(payload).ok()?;
    let moment = match event {
        STOP_FAILURE => Moment::Failed,
        PRE_COMPACT | SESSION_END => Moment::Closing,
        // What is said inside a sub-agent would reach that sub-agent.
        _ if agent_id.is_some() => return None,
        SESSION_START => match source.as_deref() {
            Some("resume" | "fork") => Moment::Resumed,
            Some("compact") => Moment::Compacted,
            _ => Moment::New,
        },
        PROMPT if !prompt?.starts_with(NOTIFICATION) => Moment::Prompted,
        _ => return None,
    };
    is_plain_id(&session_id).then_some(HookCall { moment, session: session_id, dir: cwd })
}

pub fn answer(event: &str, for_agent: &str, for_user: &str) -> Value {
    json!({
        "systemMessage": for_user,
        "hookSpecificOutput": {"hookEventName": event, "additionalContext": for_agent},
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn moment(event: &str, mut payload: Value) -> Option<Moment> {
        payload["session_id"] = "s-1".into();
        parse(event, payload.to_string().as_bytes()).map(|call| call.moment)
    }

    #[test]
    fn a_cleared_session_is_new_and_a_fork_is_resumed() {
        assert_eq!(moment(SESSION_START, json!({"source": "clear"})), Some(Moment::New));
        assert_eq!(moment(SESSION_START, json!({"source": "fork"})), Some(Moment::Resumed));
    }

    #[test]
    fn a_notification_is_no_prompt() {
        assert_eq!(moment(PROMPT, json!({"prompt": "go on"})), Some(Moment::Prompted));
        assert_eq!(moment(PROMPT, json!({"prompt": "<task-notification>\n"})), None);
    }

    #[test]
    fn a_sub_agent_is_told_nothing_but_its_failure_counts() {
        assert_eq!(moment(SESSION_START, json!({"source": "compact", "agent_id": "a1"})), None);
        assert_eq!(moment(STOP_FAILURE, json!({"agent_id": "a1"})), Some(Moment::Failed));
    }

    #[test]
    fn an_id_that_could_pass_for_an_option_is_refused() {
        assert_eq!(parse(SESSION_END, br#"{"session_id": "--yes"}"#), None);
    }
}
