//! The command lines that resume a session and start a new one.
//!
//! `--resume` together with a text for the interactive screen loses the history, and gets the
//! session deleted later. So an interactive resume is never handed its brief.

use unhalt_core::launch::is_plain_id;
use unhalt_core::{Access, Context, Delivery, Launch, Problem, Request, Result, Run};

use super::PROGRAM;
use super::settings::{self, Policies};
use crate::session::{brief, harness};

/// A headless run that enters plan mode and leaves it again may do anything from then on.
const NO_PLAN_MODE: &str = r#"[[rule]]
toolName = ["enter_plan_mode", "exit_plan_mode"]
decision = "deny"
priority = 999
"#;

/// Rules and settings of the user's may allow these in any mode.
const NO_CHANGES: &str = r#"[[rule]]
toolName = ["write_file", "replace", "run_shell_command", "mcp_*"]
decision = "deny"
priority = 999
"#;

/// The options that take no value, so that a word after one is a prompt.
const SWITCHES: &[&str] =
    &["--", "--debug", "-d", "--sandbox", "-s", "--screen-reader", "--skip-trust", "--yolo", "-y"];

pub fn resume(cx: &Context, run: &Run, request: &Request) -> Result<Launch> {
    if !request.headless && gives_prompt(&request.extra_args) {
        let message = "Gemini CLI loses a session that it resumes on a terminal with a prompt; \
                       leave the prompt out, or use `--headless`";
        return Err(Problem::new(&run.summary.path, message));
    }
    let mut launch = command(cx, ["--resume", &run.summary.native_id], request)?;
    if let Some(model) = run.detail.model.as_ref().filter(|model| is_plain_id(model))
        && !harness::gives(request, &["-m", "--model"])
    {
        launch.argv.extend(["--model".into(), model.clone()]);
    }
    if !request.headless {
        launch.brief = Delivery::Typed(pointer(request));
        // Either would make it headless, and a headless resume with no input harms the session too.
        let set = ["CI", "GITHUB_ACTIONS"]
            .into_iter()
            .filter(|name| cx.env.variable(name) == Some("true"));
        launch.env.extend(set.map(|name| (name.into(), "false".into())));
    }
    Ok(launch)
}

pub fn start(cx: &Context, request: &Request) -> Result<Launch> {
    let mut launch = command(cx, ["--session-id", &request.new_session_id], request)?;
    if !request.headless {
        launch.argv.extend(["--prompt-interactive".into(), pointer(request)]);
        launch.brief = Delivery::File;
    }
    Ok(Launch { names_session: true, ..launch })
}

/// Piped input makes a run headless.
fn command(cx: &Context, session: [&str; 2], request: &Request) -> Result<Launch> {
    let mut launch = Launch { brief: Delivery::Stdin, ..Launch::default() };
    launch.argv.push(PROGRAM.into());
    launch.argv.extend(request.extra_args.iter().cloned());
    launch.argv.extend(session.map(String::from));
    let Some(access) = request.permissions.as_ref().map(|permissions| permissions.access) else {
        return Ok(launch);
    };
    let mode = match access {
        Access::ReadOnly if !request.headless => "plan",
        Access::ReadOnly | Access::Ask => "default",
        Access::Edit => "auto_edit",
        Access::Bypass => "yolo",
    };
    launch.argv.extend(["--approval-mode".into(), mode.into()]);
    if request.headless && access != Access::Bypass {
        let policy = request.brief_file.with_extension("toml");
        for path in kept_policies(cx, request)?.into_iter().chain([policy.display().to_string()]) {
            launch.argv.extend(["--policy".into(), path]);
        }
        let further = if access == Access::ReadOnly { NO_CHANGES } else { "" };
        launch.files.insert(policy, [NO_PLAN_MODE, further].concat());
    }
    Ok(launch)
}

/// `--policy` takes the place of the configured policies, so those are named again.
fn kept_policies(cx: &Context, request: &Request) -> Result<Vec<String>> {
    let Policies { paths, left_out_by } = settings::policies(cx, &request.dir);
    match left_out_by.filter(|_| !harness::gives(request, &["--policy"])) {
        Some(file) => {
            let message = "a headless launch would lose the `policyPaths` named here; pass each \
                           with `-- --policy PATH`, or leave out `--headless`";
            Err(Problem::new(file, message))
        }
        None => Ok(paths),
    }
}

/// A prompt that has the screen attach the brief.
fn pointer(request: &Request) -> String {
    let file = request.brief_file.display().to_string();
    // On Windows a backslash parts folders, and escapes nothing.
    let quoted = if file.contains('\\') { format!("\"{file}\"") } else { file.replace(' ', "\\ ") };
    // Without the last space, Enter would only accept a completion of the path.
    brief::pointer(&format!("@{quoted} "))
}

fn gives_prompt(words: &[String]) -> bool {
    let before = ["--"].into_iter().chain(words.iter().map(String::as_str));
    before.zip(words).any(|(before, word)| {
        let takes_value =
            before.starts_with('-') && !before.contains('=') && !SWITCHES.contains(&before);
        word.starts_with("-i")
            || word.starts_with("--prompt-interactive")
            || !word.starts_with('-') && !takes_value
    })
}
