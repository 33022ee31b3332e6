//! What the installed OpenCode says of its own settings. Only it knows them all: they also come from
//! servers, from administrators and from plugins.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use unhalt_core::Launch;
use unhalt_core::launch::Harness;

use super::rules::Rule;

pub struct Agent {
    pub name: String,
    /// It can lead a session.
    pub is_primary: bool,
    pub rules: Vec<Rule>,
}

pub fn agents(harness: &dyn Harness, launch: &Launch) -> Result<Vec<Agent>, String> {
    let text = harness.ask(launch, &["agent", "list"])?;
    let (mut agents, mut rest) = (Vec::new(), text.as_str());
    // A line `NAME (MODE)`, then the agent's rules as JSON.
    while let Some((line, after)) = rest.split_once('\n') {
        rest = after;
        if let Some((name, mode @ ("primary)" | "all)" | "subagent)"))) =
            line.trim_end().rsplit_once(" (")
        {
            let rules = leading_json(rest).ok_or("`opencode agent list` shows no rules")?;
            agents.push(Agent { name: name.into(), is_primary: mode != "subagent)", rules });
        }
    }
    if agents.is_empty() { Err("`opencode agent list` shows no agent".into()) } else { Ok(agents) }
}

/// The names of the built-in and the custom tools, which are the same for every agent.
pub fn tools(harness: &dyn Harness, launch: &Launch, agent: &str) -> Result<Vec<String>, String> {
    #[derive(Deserialize)]
    struct Described {
        tools: BTreeMap<String, IgnoredAny>,
    }
    let Described { tools } = document(harness, launch, &["debug", "agent", agent])?;
    Ok(tools.into_keys().collect())
}

/// How the names of each MCP server's tools start.
pub fn servers(harness: &dyn Harness, launch: &Launch) -> Result<Vec<String>, String> {
    #[derive(Deserialize)]
    struct Config {
        #[serde(default)]
        mcp: BTreeMap<String, IgnoredAny>,
    }
    let Config { mcp } = document(harness, launch, &["debug", "config"])?;
    // JavaScript replaces each half of a surrogate pair.
    let kept = |unit: u16| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii_alphanumeric() || byte == b'-' => char::from(byte),
        _ => '_',
    };
    Ok(mcp.keys().map(|name| name.encode_utf16().map(kept).chain(['_']).collect()).collect())
}

/// A plugin may have printed lines of its own around it.
fn document<T: DeserializeOwned>(
    harness: &dyn Harness,
    launch: &Launch,
    args: &[&str],
) -> Result<T, String> {
    let text = format!("\n{}", harness.ask(launch, args)?.replace('\r', ""));
    let found = text.rfind("\n{\n").and_then(|start| leading_json(&text[start..]));
    found.ok_or_else(|| format!("`opencode {}` shows no settings", args.join(" ")))
}

fn leading_json<T: DeserializeOwned>(text: &str) -> Option<T> {
    serde_json::Deserializer::from_str(text).into_iter().next()?.ok()
}
