//! Narrows OpenCode, which allows nearly everything by default, for one launch.
//!
//! An agent's own rules outrank the general ones, so each agent gets caps of its own. OpenCode is
//! then asked whether they hold.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use unhalt_core::launch::{Harness, Refusal};
use unhalt_core::{Access, Context, Launch, Request};

use super::launch::{access, is_agent_name, recorded_agent};
use super::rules::{Action, Cap, Subject};
use super::settings::{self, Agent};
use super::tools::{self, EDITING, SHELL};
use crate::session::harness::{gives, settings as parse_settings};

/// The last settings that are merged in before an administrator's.
const VARIABLE: &str = "OPENCODE_CONFIG_CONTENT";
/// It is there unless the user turns it off, and is allowed all that the general rules allow.
const DEFAULT_AGENT: &str = "build";
const NAME_AN_AGENT: &str = "The default one may be allowed more. Name one with `-- --agent NAME`.";

pub fn secure(
    cx: &Context,
    harness: &dyn Harness,
    request: &Request,
    launch: &mut Launch,
) -> Result<Vec<String>, Refusal> {
    let access = access(request).filter(|access| *access < Access::Bypass);
    let recorded = recorded_agent(launch, request).filter(|agent| *agent != DEFAULT_AGENT);
    if access.is_none() && recorded.is_none() {
        return Ok(Vec::new());
    }
    if access.is_some() && gives(request, &["--attach", "--dir"]) {
        return Err(Refusal {
            reason: "`--attach` and `--dir` bring settings that unhalt cannot check.".into(),
            way_out: "Leave that option out.".into(),
        });
    }
    let agents = settings::agents(harness, launch).map_err(|why| match (access, recorded) {
        (None, Some(name)) => Refusal {
            reason: format!("OpenCode may no longer have the session's agent `{name}`: {why}."),
            way_out: NAME_AN_AGENT.into(),
        },
        _ => cannot_narrow(why),
    })?;
    if let Some(name) = recorded
        && !agents.iter().any(|agent| agent.name == name && agent.is_primary)
    {
        return Err(Refusal {
            reason: format!("OpenCode no longer has the agent `{name}`, which the session used."),
            way_out: NAME_AN_AGENT.into(),
        });
    }
    let Some(access) = access else { return Ok(Vec::new()) };
    let custom = narrow(cx, harness, request, launch, &agents, access).map_err(cannot_narrow)?;
    let notice = format!(
        "OpenCode cannot ask before it runs a custom tool, so these are off: {}.",
        custom.join(", ")
    );
    Ok(if custom.is_empty() { Vec::new() } else { vec![notice] })
}

fn cannot_narrow(why: String) -> Refusal {
    Refusal {
        reason: format!("OpenCode's permissions cannot be made sure of: {why}."),
        way_out: "Go on in another harness with `--in HARNESS`.\n\
                  Or run `unhalt snapshot`, open OpenCode yourself, and paste what `unhalt brief` \
                  prints. Its own settings then decide what it asks you.\n\
                  `--permissions bypass` would approve all those questions too."
            .into(),
    }
}

/// Returns the custom tools, which it has turned off.
fn narrow(
    cx: &Context,
    harness: &dyn Harness,
    request: &Request,
    launch: &mut Launch,
    agents: &[Agent],
    access: Access,
) -> Result<Vec<String>, String> {
    let any_agent = agents.iter().find(|agent| is_agent_name(&agent.name));
    let any_agent = any_agent.map_or(DEFAULT_AGENT, |agent| &agent.name);
    let mut custom = BTreeSet::from_iter(settings::tools(harness, launch, any_agent)?);
    custom.retain(|tool| !tools::is_built_in(tool));
    custom.extend(replaced_tools(cx, &request.dir));

    let caps = caps(access, settings::servers(harness, launch)?, &custom);
    launch.env.insert(VARIABLE.into(), capped_settings(cx, agents, &caps)?.to_string());
    let holds = |agent: &Agent| caps.iter().all(|cap| cap.is_kept_by(&agent.rules));
    match settings::agents(harness, launch)?.iter().find(|agent| !holds(agent)) {
        Some(Agent { name, .. }) => Err(format!(
            "a managed setting or a plugin allows the agent `{name}` more than `{access}`"
        )),
        None => Ok(custom.into_iter().collect()),
    }
}

/// Custom tools come last, as one may be named like a server's or a built-in one.
fn caps(access: Access, servers: Vec<String>, custom: &BTreeSet<String>) -> Vec<Cap> {
    let most = if access == Access::ReadOnly { Action::Deny } else { Action::Ask };
    let tool = |name: &str| Subject::Tool(tools::permission(name).into());
    let mut subjects = Vec::from_iter(servers.into_iter().map(Subject::Server));
    subjects.push(tool(SHELL));
    subjects.extend((access < Access::Edit).then(|| tool(EDITING[0])));
    let off = custom.iter().map(|name| Cap { subject: tool(name), most: Action::Deny });
    subjects.into_iter().map(|subject| Cap { subject, most }).chain(off).collect()
}

/// The user's own value of the variable, with the caps at the end of every agent's rules.
fn capped_settings(cx: &Context, agents: &[Agent], caps: &[Cap]) -> Result<Value, String> {
    let unreadable = || format!("{VARIABLE} holds no valid settings");
    let mut settings = cx.env.variable(VARIABLE).map_or(json!({}), parse_settings);
    for agent in agents {
        let mut own = &mut settings;
        for key in ["agent", &agent.name, "permission"] {
            own = own.as_object_mut().ok_or_else(unreadable)?.entry(key).or_insert(json!({}));
        }
        if own.is_string() {
            *own = json!({"*": own.take()});
        }
        let own = own.as_object_mut().ok_or_else(unreadable)?;
        for (key, setting) in caps.iter().flat_map(|cap| cap.entries(&agent.rules)) {
            own.shift_remove(&key);
            own.insert(key, setting);
        }
    }
    Ok(settings)
}

/// Custom tools that take a built-in one's name, and so its place. Only their files give them away.
fn replaced_tools(cx: &Context, dir: &Path) -> Vec<String> {
    let mut folders = vec![super::config_dir(cx)];
    folders.extend(dir.ancestors().chain([&*cx.env.home]).map(|dir| dir.join(".opencode")));
    folders.extend(cx.env.variable("OPENCODE_CONFIG_DIR").map(PathBuf::from));
    let folders = folders.iter().flat_map(|folder| ["tool", "tools"].map(|name| folder.join(name)));
    let files = folders.flat_map(|folder| cx.source.list(&folder));
    let names = files.filter_map(|file| match file.name().rsplit_once('.')? {
        (name, "js" | "ts") if tools::is_built_in(name) => Some(name.to_owned()),
        _ => None,
    });
    names.collect()
}
