//! Why a turn failed, and when its limit lifts.

use jiff::SignedDuration;
use serde_json::Value;
use unhalt_core::{Cause, Ending, Source, Timestamp};

use super::record::{Fields, Record};
use crate::session::limits;

/// An error that Codex recorded.
pub struct Failure {
    message: String,
    code: String,
    status: Option<u64>,
    at: Timestamp,
}

impl Failure {
    pub fn read(error: &Fields, at: Timestamp) -> Self {
        let (code, details) = match error.get("codex_error_info") {
            Some(Value::String(code)) => (code, Value::Null),
            Some(Value::Object(codes)) => codes.into_iter().next().unwrap_or_default(),
            _ => Default::default(),
        };
        let message = error.text("message").unwrap_or_default();
        Self { message, code, status: details["http_status_code"].as_u64(), at }
    }

    pub fn ending(&self, source: &dyn Source, usage: &Usage) -> Ending {
        let mut ending = limits::ending_with(source, self.cause(), &self.message, self.at);
        if ending.cause == Some(Cause::UsageLimit) {
            ending.resets_at = usage.resets_at.or(ending.resets_at);
        }
        ending
    }

    /// The API refuses the conversation itself, and will refuse it again.
    pub fn is_permanent(&self) -> bool {
        let marks = ["status 400", "invalid_request_error", "invalid_encrypted_content"];
        self.cause() == Cause::ApiError
            && (self.code == "bad_request"
                || self.status == Some(400)
                || marks.iter().any(|mark| self.message.contains(mark)))
    }

    fn cause(&self) -> Cause {
        let worded = limits::cause(&self.message);
        match self.code.as_str() {
            // An empty account has the code of a limit, though nothing will reset.
            "usage_limit_exceeded" if worded == Some(Cause::Billing) => Cause::Billing,
            "usage_limit_exceeded" if self.message.starts_with("Quota exceeded") => Cause::Billing,
            "usage_limit_exceeded" => Cause::UsageLimit,
            "rate_limit_exceeded" => Cause::RateLimit,
            "context_window_exceeded" => Cause::ContextFull,
            "unauthorized" => Cause::Auth,
            "session_budget_exceeded" => Cause::Budget,
            "too_many_denials" | "cyber_policy" => Cause::Failed,
            "internal_server_error" | "server_overloaded" => Cause::ApiError,
            code if code.ends_with("spend_limit_exceeded") => Cause::Billing,
            _ if self.status.is_some_and(|status| status >= 500) => Cause::ApiError,
            _ => {
                self.status.and_then(limits::cause_of_status).or(worded).unwrap_or(Cause::ApiError)
            }
        }
    }
}

/// What a `token_count` record says of the limits.
#[derive(Default)]
pub struct Usage {
    limit_reached: bool,
    /// When the last of the full windows resets.
    resets_at: Option<Timestamp>,
    context_full: bool,
}

impl Usage {
    pub fn read(record: &Record, at: Timestamp) -> Self {
        let (limits, info) = (record.fields.object("rate_limits"), record.fields.object("info"));
        let full: Vec<Fields> = [limits.object("primary"), limits.object("secondary")]
            .into_iter()
            .filter(|window| window.get("used_percent").is_some_and(|used: f64| used >= 100.0))
            .collect();
        let reset = |window: &Fields| match window.get("resets_at") {
            Some(second) => Timestamp::from_second(second).ok(),
            None => {
                at.checked_add(SignedDuration::from_secs(window.get("resets_in_seconds")?)).ok()
            }
        };
        // Codex marks a refused request by setting the total to exactly the window's size.
        let total: Option<u64> = info.object("total_token_usage").get("total_tokens");
        Self {
            limit_reached: !full.is_empty(),
            resets_at: full.iter().filter_map(reset).max(),
            context_full: total.is_some() && total == info.get("model_context_window"),
        }
    }

    /// The ending of a turn that failed with no error on record, if the counts explain it.
    pub fn explanation(&self) -> Option<Ending> {
        if self.limit_reached {
            Some(Ending { resets_at: self.resets_at, ..Ending::interrupted(Cause::UsageLimit) })
        } else {
            self.context_full.then(|| Ending::interrupted(Cause::ContextFull))
        }
    }
}
