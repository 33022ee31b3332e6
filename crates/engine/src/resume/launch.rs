//! Starts a plan's command and stays its parent until it ends.

use std::collections::HashSet;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use unhalt_core::source::At;
use unhalt_core::{Activity, Delivery};

use super::plan::{BRIEFS_DIR, Plan};
use super::signals::SignalShield;
use super::successor::Successor;
use super::{Attendant, Event};
use crate::brief::{Reader, brief};
use crate::examine::Examined;
use crate::ownership::{Claim, LAUNCH_VARIABLE};
use crate::platform::processes::{Signal, exit_code, signal};
use crate::store::{Store, attempt};
use crate::{Error, Machine, Project, Result, marks};

const POLL: Duration = Duration::from_millis(25);
/// A brief is read within minutes, so an older one was left by an unhalt that was killed.
const BRIEF_RETENTION: SignedDuration = SignedDuration::from_hours(24);

pub struct Launched {
    pub status: u8,
    /// The id of the new session, if one was started and has left a trace.
    pub successor: Option<String>,
}

/// The harness's program, by its absolute path.
pub fn program(machine: &Machine, plan: &Plan) -> Result<PathBuf> {
    let name = plan.launch.argv.first().map_or("", String::as_str);
    machine.which(name).ok_or_else(|| {
        let others: Vec<&str> =
            machine.installed_harnesses().map(|format| &*format.info.name).collect();
        let way_out = others.first().map_or(String::new(), |other| {
            format!(", or go on in another harness with `--in {other}`")
        });
        Error::failed(format!("`{name}` is not on PATH.")).hint(format!("Install it{way_out}."))
    })
}

pub fn launch(
    machine: &Machine,
    examined: &Examined,
    plan: &Plan,
    claim: &mut Claim,
    supersedes: bool,
    attendant: &dyn Attendant,
) -> Result<Launched> {
    let program = program(machine, plan)?;
    let reader =
        if plan.new_session_in.is_some() { Reader::NewSession } else { Reader::SameSession };
    let brief = brief(machine, examined, reader)?;
    keep_uncommitted_work(machine, examined, attendant)?;
    apply_edits(machine, examined, plan)?;

    let mut command = Command::new(&program);
    command.args(&plan.launch.argv[1..]).current_dir(&plan.dir).env("PWD", &plan.dir);
    let inner = machine.formats.iter().flat_map(|format| &format.info.inner_variables);
    for name in inner.chain(&plan.launch.unset) {
        command.env_remove(name);
    }
    command.envs(&plan.launch.env).env(LAUNCH_VARIABLE, &plan.request.new_session_id);
    if let Some(log) = attendant.log() {
        let file = File::options().create(true).append(true).open(log).at(log)?;
        command.stdin(Stdio::null()).stderr(file.try_clone().at(log)?).stdout(file);
    }
    remove_older(machine, plan.request.brief_file.with_file_name(""), BRIEF_RETENTION);
    let files = plan.launch.files.iter().map(|(path, text)| private_file(machine, path, text));
    let _files = files.collect::<Result<Vec<_>>>()?;
    let _brief_file = match &plan.launch.brief {
        Delivery::File | Delivery::Typed(_) => {
            Some(private_file(machine, &plan.request.brief_file, &brief)?)
        }
        Delivery::Stdin => {
            command.stdin(Stdio::piped());
            None
        }
        Delivery::None => None,
    };

    attendant.tell(Event::Launching(plan));
    let expected = Successor::expected(machine, plan, &examined.report, &brief);
    let is_awaited = supersedes && expected.is_some();
    if is_awaited {
        marks::await_successor(machine, &examined.found, expected.as_ref())?;
    }
    let shield = SignalShield::raise();
    let mut child = command.spawn().map_err(|error| {
        Error::failed(format!("Cannot start {}: {error}.", program.display()))
            .hint("See whether it starts by itself: a script's interpreter may be missing.")
    })?;
    let activity = if plan.request.headless { Activity::Busy } else { Activity::Unknown };
    // From here on the harness runs, so a failure to record something must not abandon it.
    let warn = |result: Result<()>| {
        result.unwrap_or_else(|error| attendant.tell(Event::Notice(&error.message)))
    };
    warn(claim.record_harness(child.id(), activity));
    if let Some(mut stdin) = child.stdin.take() {
        // A harness that ends without reading says why by itself.
        std::thread::spawn(move || stdin.write_all(brief.as_bytes()));
    }
    let mut successor = None;
    let mut look = || {
        if successor.is_none()
            && let Some(id) = expected.as_ref().and_then(|expected| expected.find(machine))
        {
            warn(claim.extend_to(&id));
            warn(marks::hand_over(machine, examined, &id));
            successor = Some(id);
        }
    };
    let status = wait(&mut child, &shield, &mut look).at(&program)?;
    look();
    if is_awaited && successor.is_none() {
        warn(marks::await_successor(machine, &examined.found, None));
    }
    Ok(Launched { status, successor })
}

/// Removes a folder's old files. One that stays is tried again next time.
pub fn remove_older(machine: &Machine, dir: impl AsRef<Path>, age: SignedDuration) {
    let source = machine.source();
    for entry in source.list(dir.as_ref()) {
        let modified = source.stat(&entry.path).map(|file| file.modified);
        if modified.is_some_and(|at| Timestamp::now().duration_since(at) > age) {
            let _ = std::fs::remove_file(entry.path);
        }
    }
}

pub fn apply_edits(machine: &Machine, examined: &Examined, plan: &Plan) -> Result<()> {
    if !plan.edits.is_empty() {
        Store::of(machine, &Project::around(&examined.dir)).apply("resume", &plan.edits)?;
    }
    Ok(())
}

pub fn keep_uncommitted_work(
    machine: &Machine,
    examined: &Examined,
    attendant: &dyn Attendant,
) -> Result<()> {
    let detail = &examined.run.detail;
    let project = Project::around(&examined.dir);
    let others = detail
        .worktrees
        .iter()
        .chain(detail.children.iter().filter_map(|child| child.worktree.as_ref()));
    // A path from a file counts only if git knows it as a worktree of this repository.
    let others = others
        .map(|dir| crate::project::real(&examined.dir.join(dir)))
        .filter(|dir| dir.is_dir() && project.worktrees.contains(dir));
    let mut seen = HashSet::new();
    for worktree in
        [project.root.clone()].into_iter().chain(others).filter(|dir| seen.insert(dir.clone()))
    {
        let reason = format!("before resuming {}", examined.found.id);
        if let Some(snapshot) = Store::of(machine, &project).snapshot(&worktree, &reason)? {
            attendant.tell(Event::Notice(&format!("Kept the uncommitted work: {snapshot}")));
        }
    }
    Ok(())
}

/// The file goes when the harness has ended.
fn private_file(machine: &Machine, path: &Path, text: &str) -> Result<tempfile::NamedTempFile> {
    let dir = Store::of_user(machine).open_dir(BRIEFS_DIR)?;
    let name = path.file_name().unwrap_or_default();
    let mut file =
        attempt(path, || tempfile::Builder::new().prefix(name).rand_bytes(0).tempfile_in(dir))?;
    attempt(path, || file.write_all(text.as_bytes()))?;
    Ok(file)
}

/// Calls `meanwhile` at growing intervals.
fn wait(
    child: &mut Child,
    shield: &SignalShield,
    mut meanwhile: impl FnMut(),
) -> std::io::Result<u8> {
    let (started, mut next) = (Instant::now(), Duration::from_millis(500));
    let mut passed_on = false;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(exit_code(status));
        }
        if shield.terminated() && !std::mem::replace(&mut passed_on, true) {
            signal(child.id(), Signal::Terminate);
        }
        if started.elapsed() > next {
            next += next.min(Duration::from_secs(10));
            meanwhile();
        }
        std::thread::sleep(POLL);
    }
}
