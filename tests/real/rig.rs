//! A home folder and a git project of a test's own, with unhalt and one real harness on `PATH`.

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::Value;
use tempfile::{NamedTempFile, TempDir};
use walkdir::WalkDir;

use crate::install;
use crate::pty::Pty;

/// Long enough for a loaded machine. Only a test that fails waits it out.
const PATIENCE: Duration = Duration::from_secs(120);

pub const TASK: &str = "Write down the shipping rates.";
pub const RATES: &str = "letter 2\n";

/// A command for the harness to be killed in. It makes [`BUSY_FILE`] in the project and runs until
/// that is gone, so it cannot outlive its test.
pub const BUSY_COMMAND: &str = "sh busy.sh";
pub const BUSY_FILE: &str = "busy";

pub struct Rig {
    pub home: PathBuf,
    pub project: PathBuf,
    variables: Vec<(String, String)>,
    _root: TempDir,
}

impl Rig {
    /// `executable`, a path below `node_modules`, goes on `PATH` as `program`. No install script
    /// has run. `None` if the test has to be skipped, which has then been said.
    pub fn new(package: &str, program: &str, executable: &str) -> Option<Self> {
        let rig = Self::without_harness();
        rig.add(package, program, executable)?;
        Some(rig)
    }

    pub fn without_harness() -> Self {
        let root = TempDir::new().unwrap();
        let folder = |name: &str| {
            let path = root.path().canonicalize().unwrap().join(name);
            fs::create_dir_all(&path).unwrap();
            path
        };
        let (home, project, bin, tmp) =
            (folder("home"), folder("shop"), folder("bin"), folder("tmp"));

        symlink(env!("CARGO_BIN_EXE_unhalt"), bin.join("unhalt")).unwrap();
        if let Ok(node) = which::which("node") {
            symlink(node, bin.join("node")).unwrap();
        }

        let mut rig = Self { home, project, variables: Vec::new(), _root: root };
        rig.set("HOME", &rig.home.display().to_string());
        rig.set("PATH", &format!("{}:/usr/bin:/bin", bin.display()));
        rig.set("TMPDIR", &tmp.display().to_string());
        rig.set("TZ", "UTC");
        rig.set("GIT_CONFIG_NOSYSTEM", "1");
        rig.make_project();
        rig
    }

    /// Puts a second harness on `PATH`, as `new` does the first.
    pub fn add(&self, package: &str, program: &str, executable: &str) -> Option<()> {
        let modules = install::node_modules(package)?;
        symlink(modules.join(executable), self.home.with_file_name("bin").join(program)).unwrap();
        Some(())
    }

    fn make_project(&self) {
        let busy = format!("touch {BUSY_FILE}\nwhile [ -e {BUSY_FILE} ]; do sleep 0.2; done\n");
        fs::write(self.project.join("busy.sh"), busy).unwrap();
        fs::write(self.project.join(".gitignore"), format!("/{BUSY_FILE}\n")).unwrap();
        self.write_home(".gitconfig", "[user]\nname = Test\nemail = test@example.com\n");
        for args in [&["init", "-b", "main"][..], &["add", "."], &["commit", "-m", "Start"]] {
            self.run("git", args).succeeded();
        }
    }

    /// Sets a variable for every later command.
    pub fn set(&mut self, name: &str, value: &str) {
        self.variables.push((name.into(), value.into()));
    }

    pub fn write_home(&self, relative: &str, text: &str) {
        write(&self.home.join(relative), text);
    }

    pub fn write_project(&self, relative: &str, text: &str) {
        write(&self.project.join(relative), text);
    }

    /// Whether any file in this part of the home folder holds the text.
    pub fn home_has(&self, relative: &str, text: &str) -> bool {
        let files = WalkDir::new(self.home.join(relative)).into_iter().flatten();
        let mut contents = files.filter_map(|file| fs::read(file.path()).ok());
        contents.any(|bytes| String::from_utf8_lossy(&bytes).contains(text))
    }

    pub fn spawn(&self, program: &str, args: &[&str]) -> Process {
        self.spawn_with(program, args, |_| ()).0
    }

    pub fn spawn_on_a_terminal(&self, program: &str, args: &[&str]) -> (Process, Pty) {
        self.spawn_with(program, args, Pty::for_command)
    }

    /// Starts a program in the project, with nothing of the test's own environment.
    fn spawn_with<T>(
        &self,
        program: &str,
        args: &[&str],
        prepare: impl FnOnce(&mut Command) -> T,
    ) -> (Process, T) {
        let (stdout, stderr) = (NamedTempFile::new().unwrap(), NamedTempFile::new().unwrap());
        let share = |file: &NamedTempFile| File::try_clone(file.as_file()).unwrap();
        let mut command = Command::new(program);
        command
            .args(args)
            .current_dir(&self.project)
            .env_clear()
            .envs(self.variables.iter().cloned())
            .stdin(Stdio::null())
            .stdout(share(&stdout))
            .stderr(share(&stderr))
            .process_group(0);
        let prepared = prepare(&mut command);
        let child = command.spawn().unwrap_or_else(|error| panic!("{program}: {error}"));
        (Process { child, stdout, stderr }, prepared)
    }

    pub fn run(&self, program: &str, args: &[&str]) -> Ended {
        self.spawn(program, args).wait()
    }

    /// What a call of unhalt that has to succeed prints.
    pub fn unhalt(&self, args: &[&str]) -> String {
        self.run("unhalt", args).succeeded()
    }

    /// All the project's runs, newest first.
    pub fn runs(&self) -> Vec<Value> {
        let status: Value =
            serde_json::from_str(&self.unhalt(&["status", "--finished", "--json"])).unwrap();
        assert_eq!(status["problems"], serde_json::json!([]));
        status["runs"].as_array().unwrap().clone()
    }

    /// The summary of the new run that has superseded the project's only other one.
    pub fn successor(&self) -> Value {
        let [new, old] = &self.runs()[..] else { panic!("two runs were expected") };
        assert_eq!((&old["state"], &old["superseded_by"]), (&"superseded".into(), &new["id"]));
        new.clone()
    }

    /// The detail of the project's one run.
    pub fn only_run(&self) -> Value {
        let runs = self.runs();
        assert_eq!(runs.len(), 1, "{runs:#?}");
        self.show(&runs[0])
    }

    pub fn show(&self, summary: &Value) -> Value {
        let id = summary["id"].as_str().unwrap();
        serde_json::from_str(&self.unhalt(&["show", id, "--json"])).unwrap()
    }
}

/// It is killed when it is dropped, with all of its process group.
pub struct Process {
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Process {
    /// Fails if the process ends first.
    #[track_caller]
    pub fn wait_until(&mut self, mut reached: impl FnMut() -> bool) {
        self.poll(|status| reached() || status.is_some());
        assert!(reached(), "it ended too soon:\n{}", self.output());
    }

    #[track_caller]
    pub fn wait(mut self) -> Ended {
        self.poll(|status| status.is_some());
        Ended {
            status: self.child.wait().unwrap(),
            stdout: read(&self.stdout),
            stderr: read(&self.stderr),
        }
    }

    /// Ends it as a crash would.
    pub fn kill(self) {}

    #[track_caller]
    fn poll(&mut self, mut done: impl FnMut(Option<ExitStatus>) -> bool) {
        let start = Instant::now();
        while !done(self.child.try_wait().unwrap()) {
            assert!(start.elapsed() < PATIENCE, "it took too long:\n{}", self.output());
            thread::sleep(Duration::from_millis(50));
        }
    }

    fn output(&self) -> String {
        read(&self.stdout) + &read(&self.stderr)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
            let _ = self.child.wait();
        }
    }
}

fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

fn read(file: &NamedTempFile) -> String {
    String::from_utf8_lossy(&fs::read(file).unwrap()).into()
}

pub struct Ended {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Ended {
    /// Its standard output.
    #[track_caller]
    pub fn succeeded(self) -> String {
        assert!(self.status.success(), "{}\n{}{}", self.status, self.stdout, self.stderr);
        self.stdout
    }
}
