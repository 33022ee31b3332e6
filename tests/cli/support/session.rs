//! Small Claude Code transcripts, and processes that stand in for their owners.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{NOW, World, wait_until};

pub const TASK: &str = "Add discount codes to the cart.";

pub struct Session<'w> {
    world: &'w World,
    pub native_id: String,
    dir: PathBuf,
    at: Timestamp,
    mode: Option<&'static str>,
    pub lines: Vec<String>,
}

impl World {
    /// A session of an hour ago. Its id starts with `digit` repeated, so `11111111` names the first.
    pub fn session(&self, digit: char) -> Session<'_> {
        // Tests share one process table, where an id ties processes to a session.
        let world = BuildHasherDefault::<DefaultHasher>::new().hash_one(&self.home) >> 16;
        let native_id =
            format!("xxxxxxxx-xxxx-4xxx-8xxx-{world:012x}").replace('x', &digit.to_string());
        let at = NOW.parse::<Timestamp>().unwrap() - SignedDuration::from_hours(1);
        Session {
            world: self,
            native_id,
            dir: self.project.clone(),
            at,
            mode: Some("acceptEdits"),
            lines: Vec::new(),
        }
    }
}

impl Session<'_> {
    pub fn id(&self) -> String {
        format!("claude-code:{}", self.native_id)
    }

    pub fn in_dir(self, dir: PathBuf) -> Self {
        std::fs::create_dir_all(&dir).unwrap();
        Self { dir, ..self }
    }

    pub fn hours_ago(self, hours: i64) -> Self {
        Self { at: NOW.parse::<Timestamp>().unwrap() - SignedDuration::from_hours(hours), ..self }
    }

    pub fn mode(self, mode: Option<&'static str>) -> Self {
        Self { mode, ..self }
    }

    fn record(
        mut self,
        kind: &str,
        content: Value,
        stop_reason: Option<&str>,
        more: Value,
    ) -> Self {
        let uuid = |number| format!("{}-{number}", self.native_id);
        let number = self.lines.len();
        let mut record = json!({
            "parentUuid": number.checked_sub(1).map(uuid), "isSidechain": false, "type": kind,
            "message": {"role": kind, "id": uuid(number), "content": content, "stop_reason": stop_reason},
            "uuid": uuid(number), "timestamp": self.at + SignedDuration::from_secs(number as i64),
            "cwd": self.dir, "sessionId": self.native_id, "version": "2.1.358", "gitBranch": "main",
        });
        record.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        self.lines.push(format!("{record}\n"));
        self
    }

    pub fn prompt(self, text: &str) -> Self {
        let more = json!({"origin": {"kind": "human"}, "permissionMode": self.mode});
        self.record("user", text.into(), None, more)
    }

    pub fn bash(self, command: &str) -> Self {
        self.call("Bash", json!({"command": command}))
    }

    pub fn call(self, tool: &str, input: Value) -> Self {
        let id = format!("call{}", self.lines.len());
        let call = json!([{"type": "tool_use", "id": id, "name": tool, "input": input}]);
        self.record("assistant", call, Some("tool_use"), json!({}))
    }

    /// The result of the call just before. `more` is added to the record.
    pub fn result(self, text: &str, is_error: bool, more: Value) -> Self {
        let id = format!("call{}", self.lines.len() - 1);
        self.record("user", json!([{"type": "tool_result", "tool_use_id": id, "content": text, "is_error": is_error}]), None, more)
    }

    pub fn reply(self, text: &str) -> Self {
        self.record(
            "assistant",
            json!([{"type": "text", "text": text}]),
            Some("end_turn"),
            json!({}),
        )
    }

    pub fn escape(self) -> Self {
        self.record(
            "user",
            json!([{"type": "text", "text": "[Request interrupted by user]"}]),
            None,
            json!({}),
        )
    }

    pub fn error(self, text: &str) -> Self {
        self.record(
            "assistant",
            json!([{"type": "text", "text": text}]),
            Some("stop_sequence"),
            json!({"isApiErrorMessage": true}),
        )
    }

    /// A usage limit that lifts this long after [`NOW`].
    pub fn limit(self, seconds: i64) -> Self {
        self.error(&format!(
            "Claude AI usage limit reached|{}",
            NOW.parse::<Timestamp>().unwrap().as_second() + seconds
        ))
    }

    pub fn path(&self) -> PathBuf {
        let folder = self.dir.to_string_lossy().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        self.world.home.join(format!(".claude/projects/{folder}/{}.jsonl", self.native_id))
    }

    pub fn save(self) -> Self {
        self.world.write_old(self.path(), self.lines.concat());
        self
    }

    /// Sets the transcript aside as what the `number`th launch of [`World::acting_claude`] leaves.
    pub fn after_launch(self, number: usize) -> Self {
        self.world.write(
            self.world.home.join(format!("turns/{}.{number}", self.native_id)),
            self.lines.concat(),
        );
        self.world.write(
            self.world.home.join(format!("turns/{}.path", self.native_id)),
            self.path().to_str().unwrap(),
        );
        self
    }

    /// The file of a Ralph loop that runs in this session.
    pub fn ralph_loop(&self) -> String {
        format!(
            "---\nactive: true\niteration: 2\nsession_id: {}\nmax_iterations: 9\n\
             completion_promise: null\n---\n\nFix the types.\n",
            self.native_id
        )
    }

    /// A living process that Claude Code's files name as this session's owner.
    pub fn owner(&self, status: &str) -> Spawned {
        let owner = Spawned::of(self.world.command("sleep").arg("120"));
        let file = json!({"pid": owner.pid(), "sessionId": self.native_id, "cwd": self.dir, "startedAt": Timestamp::now().as_millisecond(), "status": status});
        self.world.write(
            self.world.home.join(format!(".claude/sessions/{}.json", owner.pid())),
            file.to_string(),
        );
        owner
    }
}

impl World {
    /// An unhalt that runs beside the test.
    pub fn start(&self, args: &[&str]) -> Spawned {
        Spawned::of(self.command("unhalt").args(args).stdout(Stdio::null()).stderr(Stdio::piped()))
    }

    /// A harness that does `first`, and runs until the test's home has a file `stop`, or is gone.
    pub fn lasting(&self, name: &str, first: &str) {
        let last =
            "echo $$ > $HOME/pid; while [ -d $HOME ] && [ ! -e $HOME/stop ]; do sleep 0.05; done";
        self.program(name, &format!("{}\n{first}\n{last}", super::RECORD_LAUNCH));
    }

    /// Waits for that harness to have started.
    pub fn lasting_pid(&self) -> String {
        let pid = || std::fs::read_to_string(self.home.join("pid")).unwrap_or_default();
        wait_until(|| pid().ends_with('\n'));
        pid().trim().into()
    }

    /// A `claude` that records its launch, and then leaves the transcript that was set aside for it.
    pub fn acting_claude(&self) {
        let act = r#"while [ "$1" != --resume ]; do shift; done
t=$HOME/turns/$2; n=$(( $(cat "$t.count" 2>/dev/null || echo 0) + 1 )); echo $n > "$t.count"
cat "$t.$n" > "$(cat "$t.path")""#;
        self.program("claude", &format!("{}\n{act}", super::RECORD_LAUNCH));
    }
}

/// A process of the test's own, which ends with it.
pub struct Spawned(pub Child);

impl Spawned {
    /// Away from the terminal, as a harness starts its commands.
    #[allow(unsafe_code)]
    pub fn of(command: &mut Command) -> Self {
        // SAFETY: `setsid` is one system call, which may be made between `fork` and `exec`.
        unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
        Self(command.spawn().unwrap())
    }

    pub fn pid(&self) -> u32 {
        self.0.id()
    }

    pub fn is_alive(&mut self) -> bool {
        self.0.try_wait().unwrap().is_none()
    }

    pub fn exit_code(&mut self) -> Option<i32> {
        wait_until(|| !self.is_alive());
        self.0.wait().unwrap().code()
    }
}

impl Drop for Spawned {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
