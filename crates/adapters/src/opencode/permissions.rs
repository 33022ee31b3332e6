//! Narrows OpenCode, which allows nearly everything by default, for one launch.
//!
//! `OPENCODE_PERMISSION` is merged into the configured rules, of which the last match decides. A key
//! that is configured keeps its place, so the keys here are spelt with a `*` that puts them last.
//! There they would also turn the user's own `deny` into `ask`, so those rules are repeated.

use std::path::Path;

use serde_json::{Map, Value, json};
use unhalt_core::{Access, Context};

use crate::session::harness;

pub const VARIABLE: &str = "OPENCODE_PERMISSION";
/// An MCP server's tools are named `SERVER_TOOL`.
const MCP_TOOLS: &str = "*_*";

/// The variable's value; `None` where nothing is to be narrowed.
pub fn narrowed(cx: &Context, dir: &Path, access: Access) -> Option<String> {
    let (tools, action): (&[&str], _) = match access {
        Access::ReadOnly => (&["edit", "bash", MCP_TOOLS], "deny"),
        Access::Ask => (&["edit", "bash", MCP_TOOLS], "ask"),
        Access::Edit => (&["bash", MCP_TOOLS], "ask"),
        Access::Bypass => return None,
    };
    let own = cx.env.variable(VARIABLE).and_then(|text| serde_json::from_str(text).ok());
    let own: Map<String, Value> = own.unwrap_or_default();
    let mut configured = configured(cx, dir);
    configured.extend(own.clone());

    let mut rules = own;
    for tool in tools {
        rules.shift_remove(&format!("{tool}*"));
        rules.insert(format!("{tool}*"), json!({"*": action}));
        for (key, setting) in &configured {
            let key = match key.trim_end_matches('*') {
                "" => tool,
                name if name == *tool => tool,
                name if *tool == MCP_TOOLS && name.contains('_') => key.as_str(),
                _ => continue,
            };
            let patterns = rules.entry(format!("{key}*")).or_insert(json!({}));
            let Some(patterns) = patterns.as_object_mut() else { continue };
            for (pattern, theirs) in by_pattern(setting) {
                patterns.shift_remove(&pattern);
                patterns.insert(pattern, if theirs == "deny" { theirs } else { action.into() });
            }
        }
    }
    Some(Value::Object(rules).to_string())
}

/// A lone action stands for `{"*": action}`.
fn by_pattern(setting: &Value) -> Map<String, Value> {
    match setting {
        Value::Object(patterns) => patterns.clone(),
        Value::Null => Map::new(),
        action => Map::from_iter([("*".into(), action.clone())]),
    }
}

/// The rules in the user's and the project's files, weakest first. They can only narrow a launch,
/// so a project's need no trust.
fn configured(cx: &Context, dir: &Path) -> Vec<(String, Value)> {
    let mut folders = vec![cx.env.folder("XDG_CONFIG_HOME", ".config").join("opencode")];
    let ancestors: Vec<&Path> = dir.ancestors().collect();
    folders.extend(ancestors.iter().rev().flat_map(|dir| [dir.into(), dir.join(".opencode")]));
    folders.extend(cx.env.variable("OPENCODE_CONFIG_DIR").map(Into::into));
    let files = folders
        .iter()
        .flat_map(|folder| ["opencode.json", "opencode.jsonc"].map(|name| folder.join(name)));
    let texts = files
        .chain(cx.env.variable("OPENCODE_CONFIG").map(Into::into))
        .filter_map(|file| cx.source.text(&file).ok())
        .chain(cx.env.variable("OPENCODE_CONFIG_CONTENT").map(Into::into));
    texts.flat_map(|text| by_pattern(&harness::settings(&text)["permission"])).collect()
}
