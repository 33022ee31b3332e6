//! What every command works with: the environment, the clock, the files and the adapters.

use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use unhalt_core::{Adapter, Context, Environment, Info, Kind, Source};

use crate::disk::Disk;
use crate::{Error, ErrorKind, Result, programs};

/// unhalt's own folders for this user, as absolute paths.
#[derive(Clone, Debug)]
pub struct Dirs {
    pub config: PathBuf,
    pub cache: PathBuf,
    pub state: PathBuf,
}

impl Dirs {
    /// The XDG layout on every system, as the harnesses have it. A relative variable is ignored,
    /// since it would lead into the project.
    pub fn of(env: &Environment) -> Self {
        let dir = |variable, default| {
            let named = env.variable(variable).map(PathBuf::from).filter(|dir| dir.is_absolute());
            named.unwrap_or_else(|| env.home.join(default)).join("unhalt")
        };
        Self {
            config: dir("XDG_CONFIG_HOME", ".config"),
            cache: dir("XDG_CACHE_HOME", ".cache"),
            state: dir("XDG_STATE_HOME", ".local/state"),
        }
    }
}

pub struct Format {
    pub info: Info,
    pub adapter: Box<dyn Adapter>,
}

impl Format {
    pub fn is_harness(&self) -> bool {
        self.info.kind == Kind::Harness
    }
}

pub struct Machine {
    pub env: Environment,
    /// The folder that the command was called for, where `undo` will find what it changed.
    pub cwd: PathBuf,
    pub dirs: Dirs,
    pub disk: Disk,
    pub formats: Vec<Format>,
    /// How far `UNHALT_NOW` sets the clock from the system's.
    clock_shift: SignedDuration,
}

impl Machine {
    pub fn new(env: Environment, adapters: Vec<Box<dyn Adapter>>) -> Result<Self> {
        let clock_shift = match env.variable("UNHALT_NOW") {
            Some(text) => Timestamp::now().duration_until(text.parse().map_err(|error| {
                Error::new(ErrorKind::Usage, format!("UNHALT_NOW is no time: {error}"))
                    .hint("Write it as 2027-01-02T15:00:00Z, or unset it.")
            })?),
            None => SignedDuration::ZERO,
        };
        let formats =
            adapters.into_iter().map(|adapter| Format { info: adapter.info(), adapter }).collect();
        let cwd = std::env::current_dir().unwrap_or_default();
        Ok(Self { cwd, dirs: Dirs::of(&env), env, disk: Disk::default(), formats, clock_shift })
    }

    pub fn now(&self) -> Timestamp {
        Timestamp::now() + self.clock_shift
    }

    pub fn source(&self) -> &dyn Source {
        &self.disk
    }

    pub fn context(&self) -> Context<'_> {
        Context { source: &self.disk, env: &self.env, now: self.now() }
    }

    pub fn format(&self, name: &str) -> Result<&Format> {
        named(self.formats.iter(), name)
    }

    /// The format of that name, if it has a program in which work can go on.
    pub fn startable(&self, name: &str) -> Result<&Format> {
        named(self.formats.iter().filter(|format| format.info.program.is_some()), name)
    }

    pub fn harnesses(&self) -> impl Iterator<Item = &Format> + Clone {
        self.formats.iter().filter(|format| format.is_harness())
    }

    /// The variables that would make a process pass for one that a session started.
    pub fn inner_variables(&self) -> impl Iterator<Item = &String> {
        self.formats.iter().flat_map(|format| &format.info.inner_variables)
    }

    /// The harness whose agent is running this command, if one is.
    pub fn calling_harness(&self) -> Option<&Format> {
        let is_set = |name: &String| self.env.variable(name).is_some();
        self.formats.iter().find(|format| format.info.inner_variables.iter().any(is_set))
    }

    /// The native id of the session that is running this command.
    pub fn calling_session(&self) -> Option<&str> {
        self.env.variable(self.calling_harness()?.info.session_variable.as_ref()?)
    }

    pub fn which(&self, program: &str) -> Option<PathBuf> {
        programs::find(program, self.env.variable("PATH").or(self.env.variable("Path"))?.as_ref())
    }

    pub fn installed_harnesses(&self) -> impl Iterator<Item = &Format> {
        self.formats.iter().filter(|format| {
            format.info.program.as_ref().is_some_and(|program| self.which(program).is_some())
        })
    }
}

fn named<'a>(formats: impl Iterator<Item = &'a Format> + Clone, name: &str) -> Result<&'a Format> {
    formats.clone().find(|format| format.info.name == name).ok_or_else(|| {
        let known: Vec<&str> = formats.map(|format| &*format.info.name).collect();
        Error::new(ErrorKind::Usage, format!("There is no harness `{name}`."))
            .hint(format!("Choose one of: {}.", known.join(", ")))
    })
}

/// This process's own environment.
pub fn environment() -> Result<Environment> {
    let home = std::env::home_dir().filter(|home| home.is_absolute()).ok_or_else(|| {
        Error::failed("There is no home folder.").hint("Set HOME to an absolute path.")
    })?;
    let variables = std::env::vars_os()
        .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    Ok(Environment { home, variables: variables.collect() })
}
