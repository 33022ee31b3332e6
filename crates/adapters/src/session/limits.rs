//! Reads the cause and the reset time out of an error's wording.
//!
//! Only for text that a harness recorded as an error, and only where its structure does not tell.

use unhalt_core::{Cause, Ending, Source, Timestamp, text};

use super::reset_time::reset_time;

/// The first row with a phrase in the text decides. Wrappers mislead ("stream disconnected: rate
/// limit ..."), and limits advertise credits, so the order matters.
const WORDINGS: &[(Cause, &[&str])] = &[
    (Cause::RateLimit, &["not your usage limit"]),
    // Google's quotas all read alike, and mention billing, but name their period.
    (Cause::UsageLimit, &["per day per user", "perdayper"]),
    (Cause::RateLimit, &["per minute per user", "perminuteper", "gemini-api/docs/rate-limits"]),
    (
        Cause::ContextFull,
        &[
            "prompt is too long",
            "context limit",
            "context window",
            "context length",
            "context_length",
            "context size",
            "maximum prompt length",
            "prompt token count of",
            "model token limit",
            "reduce the length of the messages",
            "conversation too long",
            "input is too long",
            "exceeds the maximum number of tokens",
        ],
    ),
    (
        Cause::Billing,
        &[
            "spend cap",
            "plan and billing",
            "credit balance",
            "out of credits",
            "insufficient balance",
            "insufficient credit",
            "insufficient_quota",
            "requires more credits",
            "payment required",
            "no payment method",
            "extra usage is required",
            "upgrade to plus:",
        ],
    ),
    (
        Cause::UsageLimit,
        &[
            "usage limit",
            "usage_limit",
            "usagelimit",
            "hit your",
            "out of extra usage",
            "out of usage",
            "usage exceeded",
            "your rate limit resets",
            "exhausted your",
            "daily quota",
            "quota limit",
            "subscription quota",
        ],
    ),
    (
        Cause::RateLimit,
        &[
            "rate limit",
            "rate-limit",
            "rate_limit",
            "too many requests",
            "resource_exhausted",
            "resource has been exhausted",
        ],
    ),
    (Cause::UsageLimit, &["limit reached", "limit will reset", "quota"]),
    (
        Cause::Auth,
        &[
            "/login",
            "logged in",
            "api key",
            "authenticat",
            "unauthorized",
            "sign in again",
            "log in again",
            "invalid_grant",
            "access token",
            "oauth token",
        ],
    ),
];

/// The ending for an error recorded `at` that time. An unknown wording is an `api_error`.
pub fn ending(source: &dyn Source, message: &str, at: Timestamp) -> Ending {
    ending_with(source, cause(message).unwrap_or(Cause::ApiError), message, at)
}

/// The same, where the record's structure gives the cause.
pub fn ending_with(source: &dyn Source, cause: Cause, message: &str, at: Timestamp) -> Ending {
    Ending {
        resets_at: cause.is_limit().then(|| reset_time(source, message, at)).flatten(),
        message: text::keep(message),
        ..Ending::interrupted(cause)
    }
}

pub fn cause(message: &str) -> Option<Cause> {
    let lower = message.to_lowercase();
    let worded =
        WORDINGS.iter().find(|(_, phrases)| phrases.iter().any(|phrase| lower.contains(phrase)));
    let mut numbers =
        lower.split(|c: char| !c.is_alphanumeric()).filter_map(|word| word.parse().ok());
    // Later numbers are the error's details, as in "400 messages.429.content".
    let status = numbers.find(|number| (400..600).contains(number));
    worded.map(|(cause, _)| *cause).or(status.and_then(cause_of_status))
}

/// The HTTP statuses that say more than "an error".
pub fn cause_of_status(status: u64) -> Option<Cause> {
    match status {
        401 => Some(Cause::Auth),
        402 => Some(Cause::Billing),
        429 => Some(Cause::RateLimit),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use unhalt_core::Cause::{Auth, Billing, ContextFull, RateLimit, UsageLimit};

    use super::cause;

    #[test]
    fn the_telling_phrase_wins_over_wrappers_and_advertisements() {
        let google = "You exceeded your current quota, please check your plan and billing details.";
        for (message, expected) in [
            ("You’ve hit your usage limit. Upgrade to Plus to continue", Some(UsageLimit)),
            ("To use Codex with your plan, upgrade to Plus: example.com", Some(Billing)),
            ("You hit your spend cap", Some(Billing)),
            ("Free usage exceeded, add credits", Some(UsageLimit)),
            ("Limiting requests (not your usage limit)", Some(RateLimit)),
            ("stream disconnected: Rate limit reached", Some(RateLimit)),
            ("stream disconnected: input exceeds the context window", Some(ContextFull)),
            ("the request exceeds the available context size", Some(ContextFull)),
            (google, Some(Billing)),
            (&format!("{google} quotaId: RequestsPerMinutePerProject"), Some(RateLimit)),
            (&format!("{google} quotaId: RequestsPerDayPerProject"), Some(UsageLimit)),
            ("unexpected status 401", Some(Auth)),
            ("status 503 after 429 ms", None),
            ("Connection reset", None),
        ] {
            assert_eq!(cause(message), expected, "{message}");
        }
    }
}
