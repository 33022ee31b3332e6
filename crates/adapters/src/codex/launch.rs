//! The commands that resume a thread or start one.

use unhalt_core::{Delivery, Launch, Problem, Request, Result, Run};

use super::NAME;
use super::mode::Mode;
use crate::session::brief;
use crate::session::harness::gives;

pub fn resume(run: &Run, request: &Request) -> Result<Launch> {
    let id = &run.summary.native_id;
    // Codex takes any other text for a thread's name, and starts a new thread if none has it.
    if id.len() != 36
        || id.starts_with('-')
        || !id.chars().all(|c| c.is_ascii_hexdigit() || c == '-')
    {
        let message = "the name holds no thread id; rename it back, or resume with `--fresh`";
        return Err(Problem::new(&run.summary.path, message));
    }
    let mut options = options(request);
    // `codex exec` would otherwise change to the configured model.
    if request.headless
        && !gives(request, &["-m", "--model"])
        && let Some(model) = run.detail.model.as_deref().filter(|model| is_model_name(model))
    {
        options.extend(["--model".into(), model.into()]);
    }
    Ok(if request.headless {
        headless(options, &["resume", id])
    } else {
        interactive(&["resume"], options, &[id], request)
    })
}

pub fn start(request: &Request) -> Launch {
    let options = options(request);
    if request.headless { headless(options, &[]) } else { interactive(&[], options, &[], request) }
}

/// The user's words come first, so that an option with many values cannot swallow the thread's id.
/// Codex refuses an option that is given twice.
fn options(request: &Request) -> Vec<String> {
    let mut options = request.extra_args.clone();
    // Without this a thread goes back to its old folder, or asks which one is meant.
    if !gives(request, &["-C", "--cd"]) {
        options.extend(["--cd".into(), ".".into()]);
    }
    options.extend(
        request.permissions.iter().flat_map(|permissions| Mode::granted(permissions).options()),
    );
    if request.headless && !gives(request, &["--skip-git-repo-check"]) {
        options.push("--skip-git-repo-check".into());
    }
    options
}

fn is_model_name(name: &str) -> bool {
    name.split(['/', ':']).all(unhalt_core::launch::is_plain_id)
}

/// Options go before the subcommand: `exec resume` itself refuses `--sandbox`.
fn headless(options: Vec<String>, subcommand: &[&str]) -> Launch {
    let argv = [words(&[NAME, "exec"]), options, words(subcommand), words(&["-"])].concat();
    Launch { argv, brief: Delivery::Stdin, ..Launch::default() }
}

/// The terminal is the user's, so the prompt points to the brief.
fn interactive(
    subcommand: &[&str],
    options: Vec<String>,
    thread: &[&str],
    request: &Request,
) -> Launch {
    let prompt = brief::pointer(&format!("{} (read it first)", request.brief_file.display()));
    let argv = [words(&[NAME]), words(subcommand), options, words(thread), vec![prompt]].concat();
    Launch { argv, brief: Delivery::File, ..Launch::default() }
}

fn words(words: &[&str]) -> Vec<String> {
    words.iter().map(|word| (*word).into()).collect()
}
