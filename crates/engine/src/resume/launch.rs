//! Starts a plan's command and stays its parent until it ends.

use std::fs::File;
use std::io::Write;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use unhalt_core::source::At;
use unhalt_core::{Activity, Delivery, Permissions};

use super::program::Program;
use super::signals::SignalShield;
use super::successor::Successor;
use super::{Attendant, Event, Plan, files};
use crate::brief::{Reader, brief};
use crate::examine::Examined;
use crate::ownership::{Claim, LAUNCH_VARIABLE};
use crate::platform::processes::{Signal, exit_code, signal};
use crate::{Error, Machine, Result, marks};

const POLL: Duration = Duration::from_millis(25);

pub struct Launched {
    pub status: u8,
    /// The id of the new session, if one was started and has left a trace.
    pub successor: Option<String>,
}

pub fn launch(
    machine: &Machine,
    examined: &Examined,
    plan: &Plan,
    claim: &mut Claim,
    supersedes: bool,
    attendant: &dyn Attendant,
) -> Result<Launched> {
    let program = Program::of(machine, plan)?;
    let reader = if plan.is_new_session { Reader::NewSession } else { Reader::SameSession };
    let brief = brief(machine, examined, reader)?;
    files::keep_uncommitted_work(machine, examined, attendant)?;
    let (launch, notices) = plan.secure(machine, attendant)?;
    notices.iter().for_each(|notice| attendant.tell(Event::Notice(notice)));
    files::apply_edits(machine, examined, plan)?;
    let _private = files::write_private(machine, &launch, &plan.request.brief_file, &brief)?;

    let mut command = program.command(&launch);
    command.args(&launch.argv[1..]).env(LAUNCH_VARIABLE, &plan.request.new_session_id);
    if let Some(log) = attendant.log() {
        let file = File::options().create(true).append(true).open(log).at(log)?;
        command.stdin(Stdio::null()).stderr(file.try_clone().at(log)?).stdout(file);
    }
    if launch.brief == Delivery::Stdin {
        command.stdin(Stdio::piped());
    }

    attendant.tell(Event::Launching(plan));
    let expected = Successor::expected(machine, plan, &examined.report, &brief);
    let is_awaited = supersedes && expected.is_some();
    if is_awaited {
        marks::await_successor(machine, &examined.found, expected.as_ref())?;
    }
    // Once the harness runs, a failure to record something must not abandon it.
    let warn = |result: Result<()>| {
        result.unwrap_or_else(|error| attendant.tell(Event::Notice(&error.message)))
    };
    let stop_awaiting = || {
        if is_awaited {
            warn(marks::await_successor(machine, &examined.found, None));
        }
    };
    let shield = SignalShield::raise();
    let mut child = command.spawn().map_err(|error| {
        stop_awaiting();
        Error::failed(format!("Cannot start {}: {error}.", program.path.display()))
            .hint("See whether it starts by itself: a script's interpreter may be missing.")
    })?;
    let activity = if plan.request.headless { Activity::Busy } else { Activity::Unknown };
    warn(claim.record_harness(child.id(), activity));
    let remember_mode = |session: &str| match &plan.request.permissions {
        Some(Permissions { access, native: None }) => marks::grant(machine, session, Some(*access)),
        // The user's own option has set the mode, perhaps to less than an earlier launch allowed.
        None if plan.harness.is_harness() && !plan.lacks_permissions => {
            marks::grant(machine, session, None)
        }
        _ => Ok(()),
    };
    if !plan.is_new_session {
        warn(remember_mode(plan.through.as_ref().unwrap_or(&examined.found.id)));
    }
    if let Some(mut stdin) = child.stdin.take() {
        let prompt = plan.harness.adapter.as_prompt(&brief);
        // A harness that ends without reading says why by itself.
        std::thread::spawn(move || stdin.write_all(prompt.as_bytes()));
    }
    let mut successor = None;
    let mut look = || {
        if successor.is_none()
            && let Some(id) = expected.as_ref().and_then(|expected| expected.find(machine))
        {
            warn(claim.extend_to(&id));
            warn(remember_mode(&id));
            warn(marks::hand_over(machine, examined, &id));
            successor = Some(id);
        }
    };
    let status = wait(&mut child, &shield, &mut look).at(&program.path)?;
    look();
    if successor.is_none() {
        stop_awaiting();
    }
    Ok(Launched { status, successor })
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
