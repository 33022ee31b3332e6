//! How a run goes on, as data for the engine to act on.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Edit, Summary, words};

/// How every brief starts, which tells it from a request of the user's.
pub const BRIEF_TITLE: &str = "# unhalt brief";

words! {
    /// What an agent may do unasked, in terms that every harness has. Narrowest first.
    Access {
        ReadOnly = "read-only",
        /// Edits and commands need approval.
        Ask = "ask",
        /// Files in the project may be edited.
        Edit = "edit",
        Bypass = "bypass",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Permissions {
    /// The widest access that is no wider than `native`.
    pub access: Access,
    /// The mode in its harness's own words. It is handed back to that harness only.
    #[serde(default)]
    pub native: Option<String>,
}

/// New limits for a loop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Lift {
    pub max_iterations: Option<u64>,
    pub timeout_minutes: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Request {
    /// Where the command will start.
    pub dir: PathBuf,
    pub headless: bool,
    /// A new session will start, even if the run names an old one.
    pub fresh: bool,
    /// The harness's own session whose place a new one takes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replaces: Option<Summary>,
    /// The mode to pass. With `None`, the harness's configuration decides.
    pub permissions: Option<Permissions>,
    /// A private file that will hold the brief.
    pub brief_file: PathBuf,
    /// An unused UUID, for a harness that lets its caller name a new session.
    pub new_session_id: String,
    /// The user's own words for the harness, which go among its options.
    pub extra_args: Vec<String>,
    pub lift: Lift,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Resumption {
    /// Changes to the run's own files, made just before the launch.
    pub edits: Vec<Edit>,
    pub via: Via,
}

impl From<Launch> for Resumption {
    fn from(launch: Launch) -> Self {
        Self { edits: Vec::new(), via: Via::Command(launch) }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Via {
    /// A new session that is given the brief, in the user's preferred harness.
    #[default]
    NewSession,
    /// A new session in this harness, the only one that can do the work.
    NewSessionIn(String),
    /// The session with this whole id.
    Session(String),
    Command(Launch),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Launch {
    /// Built from constants and validated ids, never from a file's text. No shell sees it.
    pub argv: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// Variables that the command must not inherit.
    pub unset: Vec<String>,
    pub brief: Delivery,
    /// Further private files that the command line names, by path. They lie beside the brief's.
    pub files: BTreeMap<PathBuf, String>,
    /// The command starts a session whose native id is the request's `new_session_id`.
    pub names_session: bool,
}

/// How the brief reaches the agent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Delivery {
    /// The command is no agent, and takes neither a brief nor a permission mode.
    #[default]
    None,
    Stdin,
    /// The command line names the request's `brief_file`.
    File,
    /// No safe way exists, so the user is asked to type this line.
    Typed(String),
}

/// The installed harness, for what only it can tell.
pub trait Harness {
    /// What the launch's program prints when it is given `args`, in the launch's folder and
    /// environment. The error says how it failed.
    fn ask(&self, launch: &Launch, args: &[&str]) -> Result<String, String>;
}

/// Why a launch would be allowed more than it should.
#[derive(Clone, Debug, PartialEq)]
pub struct Refusal {
    pub reason: String,
    pub way_out: String,
}

/// Whether an id from a file is safe as one word of a command line and as one part of a path.
pub fn is_plain_id(id: &str) -> bool {
    id.len() <= 128
        && id.starts_with(|c: char| c.is_ascii_alphanumeric())
        && id.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.'))
}

/// Whether a word of a command line is this option, alone or with its value attached.
pub fn is_option(word: &str, option: &str) -> bool {
    let is_short = option.len() == 2 && option.starts_with('-');
    word.strip_prefix(option)
        .is_some_and(|rest| is_short || rest.is_empty() || rest.starts_with('='))
}

pub fn is_uuid(id: &str) -> bool {
    id.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && id.chars().all(|c| c == '-' || c.is_ascii_hexdigit())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_option_is_known_with_its_value_but_not_as_the_start_of_another() {
        let words = ["-s", "-sread-only", "--sandbox", "--sandbox=none", "--sandbox-image", "s"];
        let found = words.map(|word| is_option(word, "-s") || is_option(word, "--sandbox"));
        assert_eq!(found, [true, true, true, true, false, false]);
    }
}
