//! The oldest rollouts: a header, then the model's items as they are, with no envelope and no time.

use std::path::{Path, PathBuf};

use jiff::SignedDuration;
use unhalt_core::{Context, Problem, Summary};

use super::record::{Fields, Kind};

pub const NOT_RESUMABLE: &str = "Codex no longer reads the format of its rollout.";
/// How long a thread that names no folder is worth a word.
const NEWS: SignedDuration = SignedDuration::from_hours(7 * 24);

pub fn kind(item: &Fields) -> Kind {
    match item.word("type") {
        "" if item.has("id") && item.has("timestamp") => Kind::Meta,
        // No event tells a prompt from the context that Codex injects.
        "message" if item.word("role") == "user" => match item.texts("content").concat() {
            text if text.starts_with("<environment_context>") => Kind::Settings,
            text if text.starts_with("<user_instructions>") => Kind::Other,
            _ => Kind::Prompt,
        },
        name => Kind::of("response_item", name),
    }
}

/// The folder in an `<environment_context>`, in either of its spellings.
pub fn dir(context: &str) -> Option<PathBuf> {
    let named = context.lines().map(str::trim_start).find_map(|line| {
        let element = || line.strip_prefix("<cwd>")?.strip_suffix("</cwd>");
        line.strip_prefix("Current working directory: ").or_else(element)
    });
    named.map(PathBuf::from)
}

/// The very first releases record no folder, so no project can list their threads. The newest one
/// that was cut off is named for a week, not for ever.
pub fn drop_placeless(cx: &Context, runs: &mut Vec<Summary>) {
    let placeless = runs.extract_if(.., |run| run.dir == Path::new(""));
    let newest =
        placeless.filter(|run| !run.ending.state.is_over()).max_by_key(|run| run.updated_at);
    if let Some(run) = newest.filter(|run| cx.now.duration_since(run.updated_at) < NEWS) {
        let message = "its release of Codex does not record where a thread works; upgrade Codex";
        cx.source.report(Problem::new(run.path, message));
    }
}
