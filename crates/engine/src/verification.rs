//! Runs a run's verifier: the only text from a file that unhalt ever runs, and only when told to.

use std::io;
use std::path::Path;
use std::process::{ExitStatus, Stdio};

use unhalt_core::source::At;

use crate::examine::Examined;
use crate::{Error, Result, platform};

pub struct Verification<'a> {
    /// Fit to show, and exactly what would be run.
    pub command: &'a str,
    pub dir: &'a Path,
}

impl<'a> Verification<'a> {
    pub fn of(examined: &'a Examined) -> Result<Self> {
        let Examined { run, report, dir, .. } = examined;
        let id = &report.listing.id;
        let (recorded, shown) =
            run.detail.verifier.as_ref().zip(report.verifier.as_ref()).ok_or_else(|| {
                Error::failed(format!("{id} names no verifier."))
                    .hint("Name one with `unhalt save --verifier COMMAND`.")
            })?;
        // Nobody can agree to what they are not shown.
        if recorded.command != shown.command || shown.command.contains(unhalt_core::redact::MARK) {
            let message = format!(
                "The verifier of {id} cannot be shown whole: it holds a secret or control characters, or is too long."
            );
            return Err(Error::needs_person(message)
                .hint(format!("Read it in {}, and run it yourself.", report.file)));
        }
        if !dir.is_dir() {
            return Err(Error::failed(format!("Its folder {} is gone.", dir.display()))
                .hint("Bring it back first."));
        }
        Ok(Self { command: &shown.command, dir })
    }

    /// All that it prints goes to standard error, which leaves standard output to the result.
    pub fn run(&self) -> Result<ExitStatus> {
        let mut shell = platform::shell(self.command);
        let status = shell.current_dir(self.dir).stdin(Stdio::null()).stdout(io::stderr()).status();
        Ok(status.at(shell.get_program())?)
    }
}
