//! A private machine for one test: its own home, PATH, clock and project.

pub mod files;
mod pty;
pub mod session;
pub mod terminal;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

pub const NOW: &str = "2027-01-02T12:00:00Z";

pub struct World {
    _temp: tempfile::TempDir,
    pub home: PathBuf,
    /// A git repository with one commit, which holds `README.md`.
    pub project: PathBuf,
    /// The only folder on PATH. It starts with unhalt, git and a few shell tools.
    pub bin: PathBuf,
    variables: Vec<(String, String)>,
}

impl World {
    pub fn new() -> Self {
        let world = Self::without_git();
        world.write("README.md", "A cart.\n");
        world.git(&["init", "-q", "-b", "main", "--template="]);
        world.git(&["add", "-A"]);
        world.git(&["commit", "-qm", "Start"]);
        world
    }

    pub fn without_git() -> Self {
        let temp = tempfile::tempdir().unwrap();
        let home = temp.path().canonicalize().unwrap().join("home");
        let (project, bin) = (home.join("cart"), home.join("bin"));
        fs::create_dir_all(&project).unwrap();
        fs::create_dir_all(&bin).unwrap();
        for tool in ["git", "sh", "cat", "env", "sleep", "true", "false"] {
            std::os::unix::fs::symlink(which::which(tool).unwrap(), bin.join(tool)).unwrap();
        }
        std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_unhalt"), bin.join("unhalt")).unwrap();
        let config = "[user]\nname = Test\nemail = test@example.com\n[maintenance]\nauto = false\n";
        fs::write(home.join(".gitconfig"), config).unwrap();
        Self { _temp: temp, home, project, bin, variables: Vec::new() }
    }

    /// Sets a variable for every later command.
    pub fn set(&mut self, name: &str, value: &str) {
        self.variables.push((name.into(), value.into()));
    }

    /// Writes a file, at a path that is absolute or relative to the project.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.project.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// Writes a file as of an hour before [`NOW`], so that nobody seems to be at work on it.
    pub fn write_old(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.write(path, content);
        let then = NOW.parse::<jiff::Timestamp>().unwrap() - jiff::SignedDuration::from_hours(1);
        fs::File::open(&path).unwrap().set_modified(then.try_into().unwrap()).unwrap();
        path
    }

    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.project.join(path)).unwrap()
    }

    /// A command in the project, with nothing of the real environment.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(self.bin.join(program));
        command.current_dir(&self.project).stdin(Stdio::null()).env_clear();
        command
            .env("HOME", &self.home)
            .env("PATH", &self.bin)
            .env("TZ", "UTC")
            .env("UNHALT_NOW", NOW);
        command
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_AUTHOR_DATE", "2027-01-01T09:00:00Z")
            .env("GIT_COMMITTER_DATE", "2027-01-01T09:00:00Z");
        command.envs(self.variables.iter().cloned());
        command
    }

    pub fn git(&self, args: &[&str]) -> String {
        Ran::of(self.command("git").args(args)).ok().trim_end().to_owned()
    }

    /// Commits a clone of the project as a submodule. `git submodule` would need a fuller PATH.
    pub fn add_submodule(&self, path: &str) {
        self.git(&["clone", "-q", ".", path]);
        self.write(
            ".gitmodules",
            format!("[submodule \"library\"]\npath = {path}\nurl = ../library\n"),
        );
        self.git(&["add", "-A"]);
        self.git(&["commit", "-qm", "Add the library"]);
    }

    pub fn unhalt(&self, args: &[&str]) -> Ran {
        Ran::of(self.command("unhalt").args(args))
    }

    pub fn unhalt_with_input(&self, args: &[&str], input: impl AsRef<[u8]>) -> Ran {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(input.as_ref()).unwrap();
        Ran::of(self.command("unhalt").args(args).stdin(file.reopen().unwrap()))
    }

    /// What a successful command prints under `--json`.
    pub fn json(&self, args: &[&str]) -> Value {
        serde_json::from_str(&self.unhalt(&[&["--json"], args].concat()).ok()).unwrap()
    }

    /// Puts a shell script on PATH.
    pub fn program(&self, name: &str, script: &str) {
        // A file that this process has open for writing cannot be run by a thread that forks meanwhile.
        let install = r#"printf '#!/bin/sh\n%s\n' "$1" > "$0" && /bin/chmod +x "$0""#;
        Ran::of(self.command("sh").args(["-c", install]).arg(self.bin.join(name)).arg(script)).ok();
    }

    /// A stand-in for a harness that records how it was started; see [`World::launches`].
    pub fn harness(&self, name: &str) {
        self.program(name, &format!("{RECORD_LAUNCH}\n"));
    }

    /// For each start of a stand-in: its folder, arguments, brief and environment, as one text.
    pub fn launches(&self) -> Vec<String> {
        let log = fs::read_to_string(self.home.join("launches")).unwrap_or_default();
        log.split("=== launch\n").skip(1).map(String::from).collect()
    }
}

/// The start of a stand-in's script. It follows an `@file` argument, as harnesses do.
pub const RECORD_LAUNCH: &str = r#"{ echo "=== launch"; echo "in: $PWD"; echo "argv: ${0##*/} $*"; cat
for word in $*; do case $word in @/*) cat "${word#@}" ;; @\"/*) word=${word#@?}; cat "${word%?}" ;; esac; done; env; } >> "$HOME/launches""#;

pub struct Ran {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self {
            status: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    /// Its standard output, given that it succeeded.
    #[track_caller]
    pub fn ok(self) -> String {
        self.exits(0).stdout
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

/// The codes of a report's checks.
pub fn checks(report: &Value) -> Vec<&str> {
    report["checks"]
        .as_array()
        .unwrap()
        .iter()
        .map(|check| check["code"].as_str().unwrap())
        .collect()
}

#[track_caller]
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() {
        assert!(Instant::now() < deadline, "waited in vain");
        std::thread::sleep(Duration::from_millis(20));
    }
}
