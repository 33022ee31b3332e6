//! A plan's program, as it is installed.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use unhalt_core::Launch;
use unhalt_core::launch::Harness;

use super::Plan;
use crate::patience::{Answer, ask};
use crate::{Error, Machine, Result};

/// A harness may install packages before its first answer.
const PATIENCE: Duration = Duration::from_secs(180);

pub struct Program<'a> {
    pub path: PathBuf,
    machine: &'a Machine,
    dir: &'a Path,
}

impl<'a> Program<'a> {
    pub fn of(machine: &'a Machine, plan: &'a Plan) -> Result<Self> {
        let name = plan.launch.argv.first().map_or("", String::as_str);
        let path = machine.which(name).ok_or_else(|| {
            let way_out = machine.installed_harnesses().next().map_or(String::new(), |other| {
                format!(", or go on in another harness with `--in {}`", other.info.name)
            });
            Error::failed(format!("`{name}` is not on PATH.")).hint(format!("Install it{way_out}."))
        })?;
        Ok(Self { path, machine, dir: &plan.dir })
    }

    /// With no arguments yet, in the launch's folder and environment.
    pub fn command(&self, launch: &Launch) -> Command {
        let mut command = Command::new(&self.path);
        command.current_dir(self.dir).env("PWD", self.dir);
        for name in self.machine.inner_variables().chain(&launch.unset) {
            command.env_remove(name);
        }
        command.envs(&launch.env);
        command
    }
}

impl Harness for Program<'_> {
    fn ask(&self, launch: &Launch, args: &[&str]) -> Result<String, String> {
        let why = match ask(self.command(launch).args(args), PATIENCE) {
            Ok(Answer { status: Some(status), stdout, .. }) if status.success() => {
                return Ok(stdout);
            }
            Ok(Answer { status: Some(status), stderr, .. }) => {
                format!("{status} {}", stderr.trim())
            }
            Ok(_) => format!("no answer in {} seconds", PATIENCE.as_secs()),
            Err(error) => error.to_string(),
        };
        Err(format!("`{} {}` failed ({why})", launch.argv[0], args.join(" ")))
    }
}
