//! A hook never fails and never hangs: whatever goes wrong, the harness goes on without it.

use std::io::{self, Read};
use std::process::{Command, ExitCode};
use std::sync::mpsc;
use std::time::Duration;

use unhalt_adapters::setup::{RECOVERY_SKILL, REMINDERS, Target, hook};
use unhalt_core::setup::{HookCall, Moment, Part, Setting};
use unhalt_engine::hook::{Hook, Message};
use unhalt_engine::{Error, Result, install, platform};

use crate::app::App;
use crate::cli::Global;
use crate::{setup, terminal};

const MAX_PAYLOAD_BYTES: u64 = 16 << 20;
const TIME_TO_READ: Duration = Duration::from_secs(2);
const TIME_TO_ANSWER: Duration = Duration::from_secs(6);

/// Answer a harness's hook, whose payload is on standard input
#[derive(clap::Args)]
#[command(after_help = "It always exits 0. `unhalt install` sets it up.\n\n\
    Example:\n  echo '{\"session_id\": \"new\"}' | unhalt hook SessionStart")]
pub struct Args {
    /// SessionStart, UserPromptSubmit, PreCompact, StopFailure or SessionEnd
    event: String,
    /// The plugin is calling: leave the event to the hook that `install` added, if there is one
    #[arg(long)]
    plugin: bool,
}

pub fn run(global: Global, args: Args) -> ExitCode {
    serve(global, args).unwrap_or_else(|error| terminal::print_error(&error));
    ExitCode::SUCCESS
}

fn serve(global: Global, args: Args) -> Result<()> {
    let Some(event) = hook::event(&args.event) else { return Ok(()) };
    let call = within(TIME_TO_READ, move || {
        let mut payload = Vec::new();
        io::stdin().take(MAX_PAYLOAD_BYTES).read_to_end(&mut payload).ok()?;
        hook::parse(event, &payload)
    });
    let Some(call) = call.flatten() else { return Ok(()) };
    let answered = within(TIME_TO_ANSWER, move || answer(global, event, &call, args.plugin));
    let Some(Message { for_agent, for_user }) = answered.unwrap_or(Ok(None))? else {
        return Ok(());
    };
    terminal::print(&hook::answer(event, &for_agent, &for_user).to_string())
}

/// `None` if the work panics or takes too long. It then ends with the process.
fn within<T: Send + 'static>(
    limit: Duration,
    work: impl FnOnce() -> T + Send + 'static,
) -> Option<T> {
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new().spawn(move || sender.send(work())).ok()?;
    receiver.recv_timeout(limit).ok()
}

fn answer(
    global: Global,
    event: &str,
    call: &HookCall,
    from_plugin: bool,
) -> Result<Option<Message>> {
    let app = &App::new(Global { dir: global.dir.clone().or(call.dir.clone()), ..global })?;
    if from_plugin && is_installed(app, event) {
        return Ok(None);
    }
    if matches!(call.moment, Moment::Failed | Moment::Closing) {
        keep_in_background(app, &call.session)
            .map_err(|error| Error::failed(format!("Cannot start `unhalt keep`: {error}.")))?;
    }
    let (machine, project) = (&app.machine, app.project());
    Hook { machine, project, call, reminders: &REMINDERS, skill: RECOVERY_SKILL }.answer()
}

fn is_installed(app: &App, event: &str) -> bool {
    let is_hook = |setting: &Setting| {
        setting.part == Part::Hooks && setting.keys.iter().any(|key| key == event)
    };
    let target = Target { cx: app.machine.context(), project: None, program: setup::PROGRAM };
    let settings = target.beside_plugin(&app.cwd);
    settings.iter().any(|setting| is_hook(setting) && install::is_set(&app.machine, setting))
}

/// The harness does not wait for these hooks, so a child that outlives it does the work.
fn keep_in_background(app: &App, session: &str) -> io::Result<()> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["keep", "--after-hook", session]).current_dir(&app.cwd);
    // With the session's variables, it would pass for one of the session's orphans.
    for name in app.machine.inner_variables() {
        command.env_remove(name);
    }
    platform::processes::spawn_detached(&mut command)
}
