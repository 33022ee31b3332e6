//! The command lines that resume a session and start a new one.

use unhalt_core::launch::is_plain_id;
use unhalt_core::{Access, Context, Delivery, Launch, Request, Summary};

use super::{Notes, PLAN_AGENT, PROGRAM, permissions, store};
use crate::session::{brief, harness};

/// The oldest release that is known to have `--mini`.
const HAS_MINI: [u32; 2] = [1, 19];

pub fn resume(cx: &Context, run: &Summary, request: &Request) -> Launch {
    let notes = Notes::of(run);
    let access = request.permissions.as_ref().map(|permissions| permissions.access);
    let mut launch = start(cx, request);
    launch.argv.extend(["--session".into(), run.native_id.clone()]);

    // A resume would otherwise fall back to the default agent, which may be allowed more.
    let leaves_plan = |agent: &str| agent == PLAN_AGENT && access > Some(Access::ReadOnly);
    if let Some(agent) = notes.agent.filter(|agent| is_plain_id(agent) && !leaves_plan(agent))
        && !harness::gives(request, &["--agent"])
    {
        launch.argv.extend(["--agent".into(), agent]);
    }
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
    launch
}

pub fn start(cx: &Context, request: &Request) -> Launch {
    let mut launch = Launch { brief: Delivery::Stdin, ..Launch::default() };
    launch.argv.push(PROGRAM.into());
    launch.argv.extend(request.headless.then(|| "run".into()));
    launch.argv.extend(request.extra_args.iter().cloned());
    if let Some(access) = request.permissions.as_ref().map(|permissions| permissions.access) {
        match permissions::narrowed(cx, &request.dir, access) {
            Some(rules) => launch.env.extend([(permissions::VARIABLE.into(), rules)]),
            None => launch.argv.push("--auto".into()),
        }
    }
    launch
}
