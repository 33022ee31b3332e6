//! The command lines that resume a session and start a new one.

use unhalt_core::{Access, Delivery, Launch, Permissions, Request};

use super::PROGRAM;
use crate::session::brief;

/// The modes that `--permission-mode` takes. The first for each access stands for that access.
const MODES: [(&str, Access); 6] = [
    ("plan", Access::ReadOnly),
    ("default", Access::Ask),
    ("dontAsk", Access::Ask),
    ("acceptEdits", Access::Edit),
    ("auto", Access::Edit),
    ("bypassPermissions", Access::Bypass),
];

/// A recorded mode. One that is not known counts as asking for everything.
pub fn permissions(mode: &str) -> Permissions {
    let known = MODES.iter().find(|(name, _)| *name == mode);
    Permissions { access: known.map_or(Access::Ask, |mode| mode.1), native: Some(mode.into()) }
}

fn mode(permissions: &Permissions) -> Option<&'static str> {
    let mut fitting = MODES.iter().filter(|(_, access)| *access == permissions.access);
    let own = fitting.clone().find(|(name, _)| permissions.native.as_deref() == Some(name));
    own.or(fitting.next()).map(|(name, _)| *name)
}

pub fn resume(session_id: &str, request: &Request) -> Launch {
    command(["--resume", session_id], request)
}

pub fn start(request: &Request) -> Launch {
    Launch { names_session: true, ..command(["--session-id", &request.new_session_id], request) }
}

fn command(session: [&str; 2], request: &Request) -> Launch {
    // The user's words come first, so that an option with many values cannot swallow the prompt.
    let mut argv = vec![PROGRAM.to_owned()];
    argv.extend(request.extra_args.iter().cloned());
    argv.extend(session.map(String::from));
    // A resume would otherwise pick a mode of its own, which can be a wider one.
    if let Some(mode) = request.permissions.as_ref().and_then(mode) {
        argv.extend(["--permission-mode".into(), mode.into()]);
    }
    let (last_word, brief) = if request.headless {
        ("--print".into(), Delivery::Stdin)
    } else {
        (brief::pointer(&format!("@\"{}\"", request.brief_file.display())), Delivery::File)
    };
    argv.push(last_word);
    Launch { argv, brief, ..Launch::default() }
}
