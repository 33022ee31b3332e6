//! A brief reaches a session as a prompt, but nobody asked for anything new with it.

use unhalt_core::launch::BRIEF_TITLE;
use unhalt_core::text::keep;

const POINTER: &str = "Go on with the work that this brief describes:";

/// The prompt that names a brief's file, in the harness's own way of naming one.
pub fn pointer(file: &str) -> String {
    format!("{POINTER} {file}")
}

/// Whether a prompt is a brief, or points at one.
pub fn is_brief(prompt: &str) -> bool {
    [BRIEF_TITLE, POINTER].iter().any(|start| prompt.trim_start().starts_with(start))
}

/// The objective of a session that began with this prompt.
pub fn objective(prompt: &str) -> Option<String> {
    let stated = || prompt.lines().find_map(|line| line.strip_prefix("objective: "));
    keep(is_brief(prompt).then(stated).flatten().unwrap_or(prompt))
}

/// The last request of the run that a brief describes.
pub fn last_request(brief: &str) -> Option<String> {
    let section = brief.lines().skip_while(|line| *line != "## The user's last request").skip(1);
    let quoted: Vec<&str> = section.map_while(|line| line.strip_prefix('>')).collect();
    let lines: Vec<&str> =
        quoted.iter().map(|line| line.strip_prefix(' ').unwrap_or(line)).collect();
    keep(&lines.join("\n")).or_else(|| objective(brief))
}
