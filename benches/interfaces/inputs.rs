//! Made-up inputs. They are written as they are made: a child's peak memory starts at its parent's.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::World;

const PROJECTS: usize = 20;
const AT: &str = "2027-01-02T10:00:00Z";

/// Every twentieth run works in the world's own project.
fn project(world: &World, run: usize) -> PathBuf {
    let dir = match run % PROJECTS {
        0 => world.project.clone(),
        other => world.home.join(format!("project{other}")),
    };
    std::fs::create_dir_all(&dir).unwrap();
    dir
}

/// Source code, with the quotes and line ends that JSON has to escape.
fn code(seed: usize, lines: usize) -> String {
    (0..lines)
        .map(|line| {
            format!("  const item{line} = lookUp(\"name-{}\", options);\n", seed * 31 + line)
        })
        .collect()
}

fn uuid(number: usize) -> String {
    format!("{:08x}-0000-4000-8000-{number:012x}", (number as u32).wrapping_mul(2_654_435_761))
}

/// A Claude Code transcript.
struct Transcript {
    file: BufWriter<File>,
    common: Value,
    name: String,
    records: usize,
    bytes: usize,
}

impl Transcript {
    fn create(world: &World, dir: &Path, session: &str, agent: Option<&str>) -> Self {
        let folder = dir.to_string_lossy().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let name =
            agent.map_or(session.into(), |agent| format!("{session}/subagents/agent-{agent}"));
        let path =
            world.write(world.home.join(format!(".claude/projects/{folder}/{name}.jsonl")), "");
        let common = json!({"isSidechain": agent.is_some(), "timestamp": AT, "cwd": dir, "sessionId": session, "version": "2.1.358"});
        Self {
            file: BufWriter::new(File::create(path).unwrap()),
            common,
            name: agent.unwrap_or(session).into(),
            records: 0,
            bytes: 0,
        }
    }

    fn add(&mut self, role: &str, content: Value, stop_reason: Option<&str>) {
        let id = |number| format!("{}-{number}", self.name);
        let message = json!({"role": role, "id": id(self.records), "content": content, "stop_reason": stop_reason});
        let mut record = json!({"parentUuid": self.records.checked_sub(1).map(id), "type": role, "message": message, "uuid": id(self.records), "permissionMode": "default"});
        record.as_object_mut().unwrap().extend(self.common.as_object().unwrap().clone());
        let line = format!("{record}\n");
        self.file.write_all(line.as_bytes()).unwrap();
        (self.records, self.bytes) = (self.records + 1, self.bytes + line.len());
    }

    fn call(&mut self, tool: &str, input: Value, result: Option<String>) {
        let id = format!("{}-call{}", self.name, self.records);
        self.add(
            "assistant",
            json!([{"type": "tool_use", "id": id, "name": tool, "input": input}]),
            Some("tool_use"),
        );
        if let Some(result) = result {
            self.add(
                "user",
                json!([{"type": "tool_result", "tool_use_id": id, "content": result}]),
                None,
            );
        }
    }

    /// A prompt, then reading, editing and testing until the file has that size.
    fn work(&mut self, task: &str, bytes: usize) {
        self.add("user", task.into(), None);
        while self.bytes < bytes {
            let (seed, dir) = (self.records, self.common["cwd"].as_str().unwrap());
            let file = format!("{dir}/src/module{}.js", seed % 50);
            self.call("Read", json!({"file_path": file}), Some(code(seed, 150)));
            self.call("Edit", json!({"file_path": file, "old_string": code(seed, 3), "new_string": code(seed + 1, 5)}), Some("Edited.".into()));
            self.call("Bash", json!({"command": "npm test"}), Some(code(seed, 20)));
        }
    }

    fn end(mut self, is_cut_off: bool) {
        if is_cut_off {
            self.call("Bash", json!({"command": "npm publish"}), None);
        } else {
            self.add("assistant", json!([{"type": "text", "text": "Done."}]), Some("end_turn"));
        }
    }
}

/// Sessions of 50 kB, of which a third were killed.
pub fn sessions(world: &World, count: usize) {
    for run in 0..count {
        let mut transcript = Transcript::create(world, &project(world, run), &uuid(run), None);
        transcript.work(&format!("Task {run}"), 50_000);
        transcript.end(run % 3 == 0);
    }
}

/// Gives the session's id.
pub fn long_session(world: &World, bytes: usize) -> String {
    let mut transcript = Transcript::create(world, &world.project, &uuid(1), None);
    transcript.work("A long task", bytes);
    transcript.end(true);
    uuid(1)
}

/// One session whose sub-agents have 200 kB each. Half of them were killed.
pub fn sub_agents(world: &World, count: usize) {
    let mut parent = Transcript::create(world, &world.project, &uuid(1), None);
    parent.work("Share the work out", 0);
    for number in 0..count {
        let task = format!("Part {number}");
        parent.call("Agent", json!({"description": task, "prompt": task}), Some("Started.".into()));
        let mut agent =
            Transcript::create(world, &world.project, &uuid(1), Some(&format!("a{number:016x}")));
        agent.work(&task, 200_000);
        agent.end(number % 2 == 0);
    }
    parent.end(true);
}

/// Sessions of a prompt and ten replies, of which a third were killed.
pub fn opencode(world: &World, count: usize) {
    let path = world.write(world.home.join(".local/share/opencode/opencode.db"), "");
    let database = rusqlite::Connection::open(path).unwrap();
    let schema = "PRAGMA journal_mode = WAL;
        CREATE TABLE session (id TEXT PRIMARY KEY, project_id, parent_id, directory, title, version, revert, permission, time_created, time_updated, time_archived);
        CREATE TABLE message (id TEXT PRIMARY KEY, session_id, time_created, data);
        CREATE TABLE part (id TEXT PRIMARY KEY, message_id, session_id, data);
        CREATE TABLE todo (session_id, position, content, status, PRIMARY KEY (session_id, position));
        CREATE INDEX session_parent ON session (parent_id);
        CREATE INDEX message_session ON message (session_id, time_created, id);
        CREATE INDEX part_message ON part (message_id, id);
        CREATE INDEX part_session ON part (session_id);
        BEGIN";
    database.execute_batch(schema).unwrap();
    let start = AT.parse::<jiff::Timestamp>().unwrap().as_millisecond();
    for run in 0..count {
        let (session, dir) = (format!("ses_{run:08}"), project(world, run));
        let sql = "INSERT INTO session VALUES (?1, 'p', NULL, ?2, 'Title', '1.19.5', NULL, NULL, ?3, ?3, NULL)";
        database.execute(sql, (&session, dir.to_str(), start)).unwrap();
        for turn in 0..=10 {
            let (id, at) = (format!("{session}_{turn:02}"), start + turn);
            let finish = if turn == 10 && run % 3 != 0 { "stop" } else { "tool-calls" };
            let state = json!({"status": "completed", "input": {"command": "npm test"}, "output": code(run, 20)});
            let (message, part) = match turn {
                0 => (
                    json!({"role": "user", "time": {"created": at}}),
                    json!({"type": "text", "text": format!("Task {run}")}),
                ),
                _ => (
                    json!({"role": "assistant", "finish": finish, "time": {"created": at, "completed": at}}),
                    json!({"type": "tool", "tool": "bash", "callID": id, "state": state}),
                ),
            };
            database
                .execute(
                    "INSERT INTO message VALUES (?, ?, ?, ?)",
                    (&id, &session, at, message.to_string()),
                )
                .unwrap();
            database
                .execute(
                    "INSERT INTO part VALUES (?1, ?1, ?2, ?3)",
                    (&id, &session, part.to_string()),
                )
                .unwrap();
        }
    }
    database.execute_batch("COMMIT").unwrap();
}

pub fn ralph_loop(world: &World, iterations: usize) {
    let item = |number| {
        json!({"number": number, "action": format!("Edit module {number}"), "result": "3 errors left", "learnings": format!("Lesson {number}")}).to_string()
    };
    let items: Vec<String> = (1..=iterations).map(item).collect();
    let head = format!(
        r#""active": true, "status": "running", "task": "Fix the types", "maxIterations": 99999, "currentIteration": {iterations}"#
    );
    world.write_old(
        ".aiwg/ralph/current-loop.json",
        format!("{{{head},\n\"iterations\": [\n{}\n]}}", items.join(",\n")),
    );
}

pub fn optim_plans(world: &World, events: usize) {
    let (state, id) = (".git/optim-plans", "0123456789abcdef0123456789abcdef");
    let worktree: String = Sha256::digest(world.project.to_str().unwrap())
        .iter()
        .take(8)
        .map(|byte| format!("{byte:02x}"))
        .collect();
    world.write(
        format!("{state}/worktrees/{worktree}/active.json"),
        json!({"run_id": id}).to_string(),
    );
    world.write(
        format!("{state}/runs/{id}/run.json"),
        json!({"run_id": id, "repo": world.project}).to_string(),
    );
    let event = |seq: usize| {
        let kind = if seq % 2 == 1 { "item_started" } else { "checkpoint_created" };
        let payload =
            json!({"item_id": format!("T-{}", seq.div_ceil(2)), "evidence": code(seq, 8)});
        format!(
            "{}\n",
            json!({"payload": payload, "schema": 1, "seq": seq, "time": AT, "type": kind})
        )
    };
    world.write(
        format!("{state}/runs/{id}/events.jsonl"),
        (1..=events).map(event).collect::<String>(),
    );
}

/// Files of 1 kB, a hundred to a folder. Each version's content is another.
pub fn source_files(world: &World, count: usize, version: usize) {
    for file in 0..count {
        world.write(format!("src/{}/{file}.js", file / 100), code(file + version * count, 20));
    }
}
