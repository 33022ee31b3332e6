//! Runs a run's verifier: the only text from a file that unhalt ever runs, and only when told to.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{iter, thread};

use unhalt_core::source::At;

use crate::examine::Examined;
use crate::{Error, Result, platform};

const SILENCE: Duration = Duration::from_millis(500);
const LONGEST_PIECE: u64 = 1 << 20;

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

    /// Hands what it prints to `show`, in pieces that cut no secret in two.
    pub fn run(&self, show: impl Fn(&str)) -> Result<ExitStatus> {
        let (output, input) = io::pipe().at(self.dir)?;
        let mut shell = platform::shell(self.command);
        shell.current_dir(self.dir).stdin(Stdio::null());
        shell.stderr(input.try_clone().at(self.dir)?).stdout(input);
        let mut child = shell.spawn().at(shell.get_program())?;
        // It holds the pipe's input open.
        drop(shell);

        let (sender, pieces) = mpsc::sync_channel(64);
        thread::spawn(move || {
            let mut output = BufReader::new(output);
            iter::from_fn(|| next_piece(&mut output)).try_for_each(|piece| sender.send(piece))
        });
        // A server that it leaves behind keeps the pipe open, so a silence after its end ends this too.
        loop {
            let has_ended = child.try_wait().at(self.dir)?.is_some();
            match pieces.recv_timeout(SILENCE) {
                Ok(piece) => show(&piece),
                Err(RecvTimeoutError::Timeout) if !has_ended => {}
                Err(_) => break,
            }
        }
        Ok(child.wait().at(self.dir)?)
    }
}

/// A line without its end, or all the lines of a private key.
fn next_piece(output: &mut impl BufRead) -> Option<String> {
    let mut output = output.take(LONGEST_PIECE);
    let mut bytes = Vec::new();
    output.read_until(b'\n', &mut bytes).ok().filter(|length| *length > 0)?;
    let holds = |bytes: &[u8], mark: &str| String::from_utf8_lossy(bytes).contains(mark);
    if holds(&bytes, "-----BEGIN") && holds(&bytes, "PRIVATE KEY") {
        let mut start = 0;
        while start < bytes.len() && !holds(&bytes[start..], "-----END") {
            start = bytes.len();
            output.read_until(b'\n', &mut bytes).ok()?;
        }
    }
    Some(String::from_utf8_lossy(&bytes).trim_end().replace('\r', "\n"))
}
