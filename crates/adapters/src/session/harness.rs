//! A harness's own releases, options and settings.

use serde_json::Value;
use unhalt_core::Request;
use unhalt_core::launch::is_option;

/// Why a session cannot go on after an error that objects to the conversation itself.
pub const REFUSED: &str = "The API refused the conversation itself, and would refuse it again.";

/// Whether a version such as `0.150.2-beta` is that release or a later one.
pub fn is_at_least(version: &str, release: &[u32]) -> bool {
    let numbers = version.split(['.', '-']).map_while(|part| part.parse::<u32>().ok());
    numbers.ge(release.iter().copied())
}

/// Whether the user's own words for the harness hold an option, in any of its spellings.
pub fn gives(request: &Request, spellings: &[&str]) -> bool {
    request.extra_args.iter().any(|word| spellings.iter().any(|option| is_option(word, option)))
}

/// JSON with comments; `null` if it is unreadable.
pub fn settings(text: &str) -> Value {
    jsonc_parser::parse_to_serde_value(text, &Default::default()).unwrap_or_default()
}
