//! Times the release binary through each of its interfaces, on small and large made-up inputs.
//!
//! `cargo bench` runs it all, and `cargo bench -- transcript loop` the inputs of those names.

mod inputs;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/cli/support/mod.rs"]
mod support;
mod timing;

use std::fs;

use serde_json::{Value, json};

use support::World;
use timing::{Bench, Job};

/// An input's name, its sizes, and what is timed on it.
type Input = (&'static str, &'static [usize], fn(&Bench, usize));

const INPUTS: [Input; 9] = [
    ("runs", &[100, 1_000, 10_000], runs),
    ("transcript MB", &[1, 200, 2_000], transcript),
    ("sub-agents", &[20, 200], sub_agents),
    ("OpenCode sessions", &[500, 5_000], opencode),
    ("loop iterations", &[10, 1_000, 10_000], ralph),
    ("optim-plans events", &[20, 2_000], optim_plans),
    ("plan steps", &[10, 1_000], plans),
    ("tracked files", &[1_000, 100_000], repository),
    ("dirty files", &[10, 1_000], dirty_files),
];

fn main() {
    let wanted: Vec<String> =
        std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    for (name, sizes, jobs) in INPUTS {
        if wanted.is_empty() || wanted.iter().any(|word| name.contains(word)) {
            timing::table(name, sizes, jobs);
        }
    }
}

fn hook(world: &World, event: &str, source: &str, session: &str) -> String {
    json!({"hook_event_name": event, "source": source, "session_id": session, "cwd": world.project})
        .to_string()
}

/// A whole conversation with the server: its start, the greeting and one call.
fn mcp(tool: &str, arguments: Value) -> String {
    let client = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}});
    let messages = [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": client}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}),
    ];
    messages.map(|message| format!("{message}\n")).concat()
}

fn runs(bench: &Bench, count: usize) {
    inputs::sessions(&bench.world, count);
    let cache = bench.world.home.join(".cache");
    bench.settle();
    bench.time(
        Job::of("status --all --json")
            .named("status --all, no cache")
            .shows("Task 1")
            .after(&|| drop(fs::remove_dir_all(&cache))),
    );
    bench.time(Job::of("status --all --json").shows("Task 1"));
    bench.time(Job::of("status").shows("Task 0"));
    bench.time(Job::of("doctor").shows("claude-code"));
    bench.time(
        Job::of("mcp").named("MCP list_runs").input(mcp("list_runs", json!({}))).shows("Task 0"),
    );
    bench.time(Job::of("dismiss --older-than 0s"));
    let start = hook(&bench.world, "SessionStart", "startup", "new");
    bench.time(Job::of("hook SessionStart").named("hook, nothing to say").input(start));
}

fn transcript(bench: &Bench, megabytes: usize) {
    let id = inputs::long_session(&bench.world, megabytes << 20);
    bench.world.harness("claude");
    bench.settle();
    bench.time(Job::of("status").shows("npm publish"));
    for command in ["show", "brief", "convert claude-code --to handoff"] {
        bench.time(Job::of(command).shows("npm publish"));
    }
    bench.time(Job::of("resume --yes --headless"));
    let resumed = hook(&bench.world, "SessionStart", "resume", &id);
    bench.time(Job::of("hook SessionStart").named("hook, resumed session").input(resumed));
    for tool in ["show_run", "brief_run"] {
        bench.time(
            Job::of("mcp")
                .named(&format!("MCP {tool}"))
                .input(mcp(tool, json!({})))
                .shows("npm publish"),
        );
    }
}

fn sub_agents(bench: &Bench, count: usize) {
    inputs::sub_agents(&bench.world, count);
    bench.settle();
    bench.time(Job::of("status").shows("sub-agents cut off"));
    bench.time(Job::of("brief").shows("Cut-off sub-agents"));
    bench.time(Job::of("reap --yes").shows("nothing running"));
}

fn opencode(bench: &Bench, count: usize) {
    inputs::opencode(&bench.world, count);
    bench.settle();
    bench.time(Job::of("status --all --json").shows("Task 1"));
    bench.time(Job::of("status").shows("Task 0"));
    bench.time(Job::of("brief ses_00000000").shows("Task 0"));
}

fn ralph(bench: &Bench, iterations: usize) {
    inputs::ralph_loop(&bench.world, iterations);
    for command in ["status", "brief", "ralph status"] {
        bench.time(Job::of(command).shows("Fix the types"));
    }
    bench.time(Job::of("ralph record --action edit --result fails"));
    let record = mcp("record_iteration", json!({"action": "edit", "result": "fails"}));
    bench.time(
        Job::of("mcp").named("MCP record_iteration").input(record).shows("\"isError\":false"),
    );
}

fn optim_plans(bench: &Bench, events: usize) {
    inputs::optim_plans(&bench.world, events);
    bench.time(Job::of("optim-plans status --repo .").shows("executing"));
    bench.time(Job::of("optim-plans previous-run --repo .").shows("candidate"));
}

fn plans(bench: &Bench, steps: usize) {
    let tasks: String =
        (0..steps).map(|number| format!("- [ ] T{number:03} Step {number}\n")).collect();
    bench.time(Job::of("status").named("status, no plugin's files"));
    bench.world.write_old("specs/001-wrap/tasks.md", format!("# Tasks: Gift wrap\n\n{tasks}"));
    bench.time(Job::of("status").named("status, plugin").shows("Gift wrap"));
    bench.time(Job::of("brief").named("brief, plugin").shows("Gift wrap"));
    let sequence: String = (0..steps).map(|number| format!(" --step step{number}")).collect();
    bench
        .world
        .unhalt(&format!("state save --prompt Wrap{sequence}").split(' ').collect::<Vec<_>>())
        .ok();
    bench.time(Job::of("state show").shows("Wrap"));
    bench.time(Job::of("state save --done 1"));
}

fn repository(bench: &Bench, files: usize) {
    inputs::source_files(&bench.world, files, 0);
    bench.world.git(&["add", "-A"]);
    bench.world.git(&["commit", "-qm", "Grow"]);
    bench.world.session('1').prompt("Task").save();
    bench.settle();
    bench.world.git(&["status"]);
    bench.time(Job::of("status").program("git").named("git status, for comparison"));
    for command in [
        "status",
        "show",
        "snapshot",
        "save --objective Task --verifier true",
        "verify packet --yes",
    ] {
        bench.time(Job::of(command));
    }
    bench.time(
        Job::of("mcp")
            .named("MCP save_packet")
            .input(mcp("save_packet", json!({"objective": "Task"})))
            .shows("\"isError\":false"),
    );
}

fn dirty_files(bench: &Bench, files: usize) {
    let world = &bench.world;
    let version = std::cell::Cell::new(0);
    let edit_all = || inputs::source_files(world, files, version.replace(version.get() + 1));
    bench.time(Job::of("snapshot").after(&edit_all));
    bench.time(Job::of("snapshots"));
    let snapshot_and_edit = || {
        world.unhalt(&["snapshot"]).ok();
        edit_all();
    };
    bench.time(Job::of("restore --yes").after(&snapshot_and_edit));
    let restore = || {
        snapshot_and_edit();
        world.unhalt(&["restore", "--yes"]).ok();
    };
    bench.time(Job::of("undo").after(&restore));
}
