//! The built-in tools.

pub const SHELL: &str = "bash";
pub const TASK: &str = "task";
/// They share the permission that has the first one's name.
pub const EDITING: [&str; 5] = ["edit", "write", "multiedit", "apply_patch", "patch"];
/// Each call that these make is checked by itself.
const DELEGATING: [&str; 3] = [TASK, "batch", "execute"];
pub const HARMLESS: &[&str] = &[
    "codesearch",
    "glob",
    "grep",
    "invalid",
    "list",
    "lsp",
    "plan_enter",
    "plan_exit",
    "question",
    "read",
    "skill",
    "todoread",
    "todowrite",
    "webfetch",
    "websearch",
];

pub fn is_built_in(tool: &str) -> bool {
    [&[SHELL][..], &EDITING, &DELEGATING, HARMLESS].iter().any(|group| group.contains(&tool))
}

/// The name by which rules know a tool.
pub fn permission(tool: &str) -> &str {
    if EDITING.contains(&tool) { EDITING[0] } else { tool }
}
