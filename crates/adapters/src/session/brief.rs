//! A brief reaches a session as a prompt, but nobody asked for anything new with it.
//!
//! What the earlier run was asked is recorded by the launch that hands it over. It is read here only
//! where the prompt is the brief itself, which anyone can paste into a session.

use unhalt_core::launch::BRIEF_TITLE;
use unhalt_core::text::keep;

const POINTER: &str = "Go on with the work that this brief describes:";

/// The prompt that names a brief's file, in the harness's own way of naming one.
pub fn pointer(file: &str) -> String {
    format!("{POINTER} {file}")
}

/// Keeps `@name` from attaching a file or calling an agent. The backslash is Markdown's own escape.
pub fn without_mentions(brief: &str) -> String {
    with_mentions(brief).replace('@', "\\@")
}

fn with_mentions(prompt: &str) -> String {
    prompt.replace("\\@", "@")
}

/// Whether a prompt is a brief, or points at one.
pub fn is_brief(prompt: &str) -> bool {
    [BRIEF_TITLE, POINTER].iter().any(|start| prompt.trim_start().starts_with(start))
}

/// The objective of a session that began with this prompt.
pub fn objective(prompt: &str) -> Option<String> {
    let stated = is_brief(prompt).then(|| stated_objective(prompt));
    stated.flatten().or_else(|| keep(prompt))
}

/// The last request of the run that a brief describes.
pub fn last_request(brief: &str) -> Option<String> {
    passage(brief, "\n## The user's last request\n> ", "> ").or_else(|| stated_objective(brief))
}

fn stated_objective(brief: &str) -> Option<String> {
    passage(brief, "\nobjective: ", "  ").filter(|objective| objective != "not recorded")
}

/// The text after `opening`, with the further lines that start with `indent`.
fn passage(brief: &str, opening: &str, indent: &str) -> Option<String> {
    let mut lines = brief.split_once(opening)?.1.lines();
    let first = lines.next();
    let further = lines.map_while(|line| line.strip_prefix(indent));
    keep(&with_mentions(&first.into_iter().chain(further).collect::<Vec<_>>().join("\n")))
}
