//! What the plugin's Stop hook makes of a loop file, and what it needs of one.

use std::path::Path;

use unhalt_core::text::{normalize, one_line};
use unhalt_core::{Problem, Result};

use super::front_matter::{FrontMatter, RULE};
use super::{DEFAULT_MAX_ITERATIONS, session};
use crate::state_file::edit::saved_like;

/// Whether the hook would hold whichever session stops next. It never reads `active`, and it gives
/// up on a file that is not exactly as it wrote it.
pub fn holds_any_session(exact: &str) -> bool {
    let exact = exact.trim_start_matches('\u{feff}');
    let Some(front) = FrontMatter::of(exact).filter(|_| exact.split('\n').any(|line| line == RULE))
    else {
        return false;
    };
    let number = |name| front.literal(name)?.parse::<u64>().ok();
    let has_iterations_left = number("iteration")
        .zip(number("max_iterations"))
        .is_some_and(|(iteration, limit)| limit == 0 || iteration < limit);
    let mut between_rules = front.body().split("\n---\n").skip(1).step_by(2).flat_map(str::lines);
    front.literal("session_id").is_none_or(str::is_empty)
        && has_iterations_left
        && front.literal("completion_promise").is_some()
        && !front.body().trim().is_empty()
        && !between_rules.any(|line| line.starts_with("iteration:"))
}

/// The file as the hook needs it in order to go on: in the session that it names or else in
/// `new_session`, and perhaps with a new limit. A file that is fit already keeps its bytes.
pub fn rearm(
    path: &Path,
    exact: &str,
    new_session: Option<&str>,
    limit: Option<u64>,
) -> Result<String> {
    let mut text = normalize(exact);
    let lost =
        || Problem::new(path, "it has no front matter; start the loop anew with `/ralph-loop`");
    let front = FrontMatter::of(&text).ok_or_else(lost)?;
    // The hook fails on a mark or a CR in the front matter, but passes any prompt on.
    let has_fit_ends = exact.starts_with(&text[..text.len() - front.body().len()])
        && exact.split('\n').filter(|line| *line == RULE).count() > 1;
    let limit = limit.or(front.number("max_iterations")).unwrap_or(DEFAULT_MAX_ITERATIONS);
    let promise =
        front.value("completion_promise").map(|promise| format!("\"{}\"", one_line(&promise)));
    let is_promise_whole = front.literal("completion_promise").is_some_and(|line| {
        front.value("completion_promise").is_none_or(|promise| line.contains(&promise))
    });
    let wanted = [
        ("iteration", Some(front.number("iteration").unwrap_or(1).to_string())),
        ("session_id", new_session.map(Into::into).or(session(&front))),
        ("max_iterations", Some(limit.to_string())),
        ("completion_promise", (!is_promise_whole).then(|| promise.unwrap_or("null".into()))),
    ];
    for (name, value) in wanted {
        let front = FrontMatter::of(&text).ok_or_else(lost)?;
        if let Some(value) = value.filter(|value| front.literal(name) != Some(value)) {
            text = front.with(name, &value);
        }
    }
    Ok(if has_fit_ends { saved_like(exact, &text) } else { text })
}
