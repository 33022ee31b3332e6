//! The command lines that resume a session and start a new one.

use unhalt_core::{Access, Context, Delivery, Launch, Problem, Request, Result, Summary};

use super::{Notes, PLAN_AGENT, PROGRAM, store};
use crate::session::{brief, harness};

const AGENT: &str = "--agent";
/// The oldest release that is known to have `--mini`.
const HAS_MINI: [u32; 2] = [1, 19];

pub fn resume(cx: &Context, run: &Summary, request: &Request) -> Result<Launch> {
    let notes = Notes::of(run);
    if notes.has_grants && access(request).is_some_and(|access| access < Access::Bypass) {
        let message = "the session has permission rules of its own, which outrank any that unhalt \
                       can give; start a new one with `--fresh`";
        return Err(Problem::new(&run.path, message));
    }
    let mut launch = command(request);
    launch.argv.extend(["--session".into(), run.native_id.clone()]);
    launch.argv.extend(same_agent(run, request)?);
    if !notes.legacy && run.path != store::usual_database(cx) {
        launch.env.insert("OPENCODE_DB".into(), run.path.display().to_string());
    }
    if !request.headless {
        // The full screen drops piped input when it resumes, and the small one ignores `--auto`.
        if harness::is_at_least(&notes.version, &HAS_MINI)
            && !launch.argv.iter().any(|word| word == "--auto")
        {
            launch.argv.push("--mini".into());
        } else {
            launch.brief = Delivery::Typed(brief::pointer(&request.brief_file.to_string_lossy()));
        }
    }
    Ok(launch)
}

pub fn start(request: &Request) -> Result<Launch> {
    let mut launch = command(request);
    if let Some(old) = &request.replaces {
        launch.argv.extend(same_agent(old, request)?);
    }
    Ok(launch)
}

pub fn access(request: &Request) -> Option<Access> {
    request.permissions.as_ref().map(|permissions| permissions.access)
}

/// The agent that unhalt has named on a command line.
pub fn recorded_agent<'a>(launch: &'a Launch, request: &Request) -> Option<&'a str> {
    let named = launch.argv.iter().skip_while(|word| *word != AGENT).nth(1);
    named.filter(|_| !harness::gives(request, &[AGENT])).map(String::as_str)
}

fn command(request: &Request) -> Launch {
    let mut argv = vec![PROGRAM.to_owned()];
    argv.extend(request.headless.then(|| "run".into()));
    argv.extend(request.extra_args.iter().cloned());
    argv.extend((access(request) == Some(Access::Bypass)).then(|| "--auto".into()));
    Launch { argv, brief: Delivery::Stdin, ..Launch::default() }
}

/// Without these words the default agent would go on, which may be allowed more.
fn same_agent(run: &Summary, request: &Request) -> Result<Vec<String>> {
    let leaves_plan = |agent: &str| agent == PLAN_AGENT && access(request) > Some(Access::ReadOnly);
    match Notes::of(run).agent {
        None => Ok(Vec::new()),
        Some(agent) if leaves_plan(&agent) || harness::gives(request, &[AGENT]) => Ok(Vec::new()),
        Some(agent) if is_agent_name(&agent) => Ok(vec![AGENT.into(), agent]),
        Some(_) => {
            let message =
                "its agent's name is not safe to pass on; name one with `-- --agent NAME`";
            Err(Problem::new(&run.path, message))
        }
    }
}

pub fn is_agent_name(name: &str) -> bool {
    name.starts_with(char::is_alphanumeric)
        && name.chars().all(|c| c.is_alphanumeric() || " -_./:()".contains(c))
}
