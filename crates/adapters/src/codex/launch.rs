//! The commands that resume a thread or start one.

use regex::{Captures, Regex};
use unhalt_core::launch::{Harness, Refusal, is_uuid};
use unhalt_core::{Delivery, Launch, Problem, Request, Result, Run};

use super::NAME;
use super::mode::Mode;
use crate::session::brief;
use crate::session::harness::{gives, is_at_least};

/// The oldest release that is known to resume a thread in plan mode.
const KEEPS_PLAN_MODE: [u32; 2] = [0, 177];

pub fn resume(run: &Run, request: &Request) -> Result<Launch> {
    let id = &run.summary.native_id;
    // Codex takes any other text for a thread's name, and starts a new thread if none has it.
    if !is_uuid(id) {
        let message = "the name holds no thread id; rename it back, or resume with `--fresh`";
        return Err(Problem::new(&run.summary.path, message));
    }
    let mut options = options(request, mode(request));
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
    let options = options(request, mode(request).map(Mode::in_new_thread));
    if request.headless { headless(options, &[]) } else { interactive(&[], options, &[], request) }
}

/// No option turns plan mode on, so a thread that was in it depends on Codex to remember.
pub fn require_plan_mode(
    harness: &dyn Harness,
    request: &Request,
    launch: &Launch,
) -> Result<(), Refusal> {
    if request.replaces.is_some() || !mode(request).is_some_and(|mode| mode.is_held_by_plan_mode())
    {
        return Ok(());
    }
    let version = harness.ask(launch, &["--version"]).unwrap_or_default();
    if version.split_whitespace().any(|word| is_at_least(word, &KEEPS_PLAN_MODE)) {
        return Ok(());
    }
    Err(Refusal {
        reason: "The thread was in plan mode, which this release of Codex may leave.".into(),
        way_out: "Update Codex, or say what it may do with `--permissions read-only|edit`.".into(),
    })
}

/// `$name` loads a skill even after a backslash, so it becomes `${name}`, which is the same to a
/// shell. A link such as `[@name](target)` loads its target, whatever the name.
pub fn without_mentions(brief: &str) -> String {
    let link = Regex::new(r"(\[[$@][0-9A-Za-z_:-]+\][[:space:]]*)\(").expect("a valid pattern");
    let mention = Regex::new(r"\$([0-9A-Za-z_]+)([0-9A-Za-z_:-]*)").expect("a valid pattern");
    let braced = |found: &Captures| match found[0].contains(char::is_alphabetic) {
        true => format!("${{{}}}{}", &found[1], &found[2]),
        false => found[0].to_owned(),
    };
    mention.replace_all(&link.replace_all(brief, r"$1\("), braced).into()
}

fn mode(request: &Request) -> Option<Mode> {
    request.permissions.as_ref().map(Mode::granted)
}

/// The user's words come first, so that an option with many values cannot swallow the thread's id.
/// Codex refuses an option that is given twice.
fn options(request: &Request, mode: Option<Mode>) -> Vec<String> {
    let mut options = request.extra_args.clone();
    // Without this a thread goes back to its old folder, or asks which one is meant.
    if !gives(request, &["-C", "--cd"]) {
        options.extend(["--cd".into(), ".".into()]);
    }
    options.extend(mode.iter().flat_map(|mode| mode.options(&request.extra_args)));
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
