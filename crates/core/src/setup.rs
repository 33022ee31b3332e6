//! How unhalt is set up inside a harness, and what that harness's hooks tell it. All of it is data.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::words;

words! {
    Part {
        Skills = "skills",
        Hooks = "hooks",
        Mcp = "mcp",
    }
}

/// Where one harness keeps what unhalt adds, for the user or for one project.
#[derive(Clone, Debug, Default)]
pub struct Setup {
    pub harness: &'static str,
    /// One of these exists if the harness is in use.
    pub folders: Vec<PathBuf>,
    /// The variables that move those folders.
    pub folder_variables: &'static [&'static str],
    /// The folder that holds a folder for each skill.
    pub skills: PathBuf,
    pub settings: Vec<Setting>,
    /// unhalt's plugin is enabled, and brings all of this by itself.
    pub has_plugin: bool,
    /// What the user has to do before a new hook runs.
    pub hook_approval: Option<&'static str>,
}

/// One entry in a JSON or TOML file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setting {
    /// A hook is one item of the list at `keys`; anything else is the whole value there.
    pub part: Part,
    pub file: PathBuf,
    pub keys: Vec<String>,
    pub value: Value,
}

/// What a hook's payload says.
#[derive(Clone, Debug, PartialEq)]
pub struct HookCall {
    pub moment: Moment,
    /// The session's native id, which is a plain one.
    pub session: String,
    pub dir: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Moment {
    /// The session starts with no history.
    New,
    /// It starts with the history of an earlier process.
    Resumed,
    Compacted,
    /// A turn begins, at the user's word or because a limit has lifted.
    Prompted,
    /// An error has stopped it or one of its sub-agents.
    Failed,
    /// It is about to lose its context or its process.
    Closing,
}

/// How a new session is pointed to the runs of one format.
#[derive(Clone, Copy, Debug)]
pub struct Reminder {
    pub format: &'static str,
    pub skill: &'static str,
    /// The file is named for as long as it exists, whatever its state and age.
    pub lasting: bool,
}
