//! The one interface behind every harness and state file, built in or a plugin.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::launch::{Harness, Refusal};
use crate::{Detail, Launch, Report, Request, Result, Resumption, Run, Source, StateFile, Summary};

/// Reads one format. An adapter sees files only through its [`Context`] and changes nothing
/// itself: edits, signs of life and commands are returned as data.
pub trait Adapter: Send + Sync {
    fn info(&self) -> Info;

    /// The folders or files outside the project where it looks for runs.
    fn places(&self, _cx: &Context) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Where runs may be. More than `scope` asks for does no harm: the engine filters the runs.
    fn discover(&self, cx: &Context, scope: &Scope) -> Result<Vec<Location>>;

    /// The runs at a location, from as little reading as will do. The answer is cached, so it may
    /// depend on files and the time zone alone: not on the clock, and not on a variable.
    fn summarize(&self, cx: &Context, location: &Location) -> Result<Vec<Summary>>;

    /// Settles what no single location shows: forks, twins, children and owners.
    fn link(&self, _cx: &Context, _runs: &mut Vec<Summary>) {}

    /// Reads a run whole. Its ending stays the summary's, so a list and a detail cannot disagree.
    fn inspect(&self, cx: &Context, run: &Summary) -> Result<Detail>;

    /// How long after its last change the harness deletes a session that worked in `dir`.
    fn retention(&self, _cx: &Context, _dir: &Path) -> Option<SignedDuration> {
        None
    }

    /// How a run of this format goes on.
    fn resume(&self, _cx: &Context, _run: &Run, _request: &Request) -> Result<Resumption> {
        Ok(Resumption::default())
    }

    /// The command for a new session; `None` unless this is a harness.
    fn start(&self, _cx: &Context, _request: &Request) -> Result<Option<Launch>> {
        Ok(None)
    }

    /// Makes sure, just before it starts, that the installed harness will hold a launch to its
    /// permissions. Returns what the user should know of that. Plugins are not asked.
    fn secure(
        &self,
        _cx: &Context,
        _harness: &dyn Harness,
        _request: &Request,
        _launch: &mut Launch,
    ) -> Result<Vec<String>, Refusal> {
        Ok(Vec::new())
    }

    /// A brief as a prompt in which the harness finds no file, skill or agent to pull in. Plugins
    /// are not asked.
    fn as_prompt(&self, brief: &str) -> String {
        brief.into()
    }

    /// The run in a text from anywhere, whatever its name; `None` unless it is in this format.
    fn parse(&self, _cx: &Context, _file: &StateFile) -> Result<Option<Run>> {
        Ok(None)
    }

    /// Any run in this format; `None` if the format is not written.
    fn write(&self, _cx: &Context, _run: &Report) -> Result<Option<Written>> {
        Ok(None)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// A program that keeps its sessions outside the project.
    Harness,
    /// Files in the project, which anyone may have written.
    #[default]
    StateFile,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Info {
    /// The first part of its runs' ids.
    pub name: String,
    pub kind: Kind,
    /// The harness's program, as it is found on `PATH`.
    pub program: Option<String>,
    /// The variable in which the harness hands a session's native id to the commands it runs.
    pub session_variable: Option<String>,
    /// Every variable that it sets for those commands. Any of them shows that the caller is an
    /// agent, and none is passed on to a launch.
    pub inner_variables: Vec<String>,
    /// Its options that set a permission mode. One of them after `--` is the user's own choice.
    pub permission_options: Vec<String>,
}

impl Info {
    pub fn state_file(name: &str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }
}

/// What the program learnt from its surroundings when it started.
#[derive(Clone, Debug, Default)]
pub struct Environment {
    pub home: PathBuf,
    pub variables: BTreeMap<String, String>,
}

impl Environment {
    /// `None` if the variable is unset or empty.
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// The folder that `variable` names, else `default` under the home folder.
    pub fn folder(&self, variable: &str, default: &str) -> PathBuf {
        self.variable(variable).map_or_else(|| self.home.join(default), PathBuf::from)
    }
}

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub source: &'a dyn Source,
    pub env: &'a Environment,
    pub now: Timestamp,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Scope {
    /// Sessions are wanted that worked in or below these folders; with `None`, all sessions.
    pub roots: Option<Vec<PathBuf>>,
    /// The folders in which state files are looked for. All paths here are real ones.
    pub dirs: Vec<PathBuf>,
    /// The git common folders of their repositories.
    pub git_dirs: Vec<PathBuf>,
    pub want: Want,
}

impl Scope {
    /// Whether a session that worked in `dir` is wanted.
    pub fn covers(&self, dir: &Path) -> bool {
        self.roots.as_ref().is_none_or(|roots| roots.iter().any(|root| dir.starts_with(root)))
    }

    /// The locations of a state file that lies at `relative` in a project.
    pub fn locate(&self, source: &dyn Source, relative: &str) -> Vec<Location> {
        let paths = self.dirs.iter().map(|dir| dir.join(relative));
        paths.filter(|path| source.exists(path)).map(Location::from).collect()
    }
}

/// Which runs the caller will look at. An adapter may use it to discover less, as long as `link`
/// still gets all that it needs for those runs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Want {
    #[default]
    All,
    /// Those whose native id holds this text.
    Id(String),
    /// Those whose owner may be alive.
    Live,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Location {
    pub path: PathBuf,
    /// Which part of the file, where one file holds many runs.
    #[serde(default)]
    pub part: Option<String>,
}

impl From<PathBuf> for Location {
    fn from(path: PathBuf) -> Self {
        Self { path, part: None }
    }
}

/// A change to a file. It is refused unless the file still holds exactly what it `was`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Edit {
    /// `was` is `None` for a new file, whose folders are made as needed.
    Write {
        path: PathBuf,
        was: Option<String>,
        text: String,
    },
    Remove {
        path: PathBuf,
        was: String,
    },
    MakeDir {
        path: PathBuf,
    },
}

/// A run, written in some format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Written {
    /// Where such a file lies in a project.
    pub path: PathBuf,
    pub text: String,
    /// The names of folders that the format's own programs need beside a file at `path`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub folders: Vec<String>,
    /// What the run has and the format cannot hold, in a few words each.
    pub lost: Vec<String>,
}
