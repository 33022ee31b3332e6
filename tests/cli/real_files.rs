//! Files that are too large, too deep or out of reach: each is named, and hides no other run.

use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;

use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use serde_json::{Value, json};
use unhalt_core::jsonl::MAX_LINE_BYTES;
use unhalt_core::source::MAX_TEXT_BYTES;
use unhalt_core::state_file::MAX_STATE_FILE_BYTES;

use crate::support::session::TASK;
use crate::support::{Ran, World, assert_has};

const LOOP: &str = ".aiwg/ralph/current-loop.json";
const DEPTH: usize = 20_000;

/// A project with one sound run, `11111111`.
fn world() -> World {
    let world = World::without_git();
    world.session('1').prompt(TASK).bash("npm test").save();
    world
}

/// Adds NUL bytes that take no room on the disk.
fn pad(path: &Path, bytes: u64) -> File {
    let file = File::options().append(true).open(path).unwrap();
    file.set_len(file.metadata().unwrap().len() + bytes).unwrap();
    file
}

/// Asserts that a status lists the sound run, and names exactly these paths for these causes.
#[track_caller]
fn assert_problems(status: &Value, expected: &[(&Path, &str)]) {
    assert_has(&status["runs"].to_string(), &["claude-code:11111111"]);
    let problems = status["problems"].as_array().unwrap();
    assert_eq!(problems.len(), expected.len(), "{problems:#?}");
    for (path, cause) in expected {
        let problem = problems.iter().find(|problem| problem["path"].as_str() == path.to_str());
        let problem = problem.unwrap_or_else(|| panic!("{path:?} is not in {problems:#?}"));
        assert_has(problem["message"].as_str().unwrap(), &[cause]);
    }
}

fn damage(report: &Value) -> &str {
    let mut checks = report["checks"].as_array().unwrap().iter();
    checks.find(|check| check["code"] == "damaged").unwrap()["message"].as_str().unwrap()
}

#[test]
fn a_file_over_its_limit_is_refused_with_that_limit() {
    let world = world();
    let notes =
        ["HANDOFF.md", "resume-packet.yaml", ".claude-state.md", ".claude/ralph-loop.local.md"];
    let notes = notes.map(|name| world.write(name, "#"));
    notes.iter().for_each(|note| drop(pad(note, MAX_STATE_FILE_BYTES)));
    let state = world.write(LOOP, "{");
    pad(&state, MAX_TEXT_BYTES);
    let mut expected = notes.each_ref().map(|note| (&**note, "larger than 2 MiB")).to_vec();
    expected.push((&state, "larger than 16 MiB"));
    assert_problems(&world.json(&["status"]), &expected);
}

#[test]
fn a_file_at_its_limit_is_read() {
    let world = world();
    let mut note = "# Ship it\n\n- [ ] Tag the release\n\n".to_owned();
    note += &"x".repeat(MAX_STATE_FILE_BYTES as usize - note.len());
    world.write_old("HANDOFF.md", note);
    assert_eq!(world.json(&["show", "handoff"])["next_step"], "Tag the release");
}

#[cfg(target_os = "linux")]
#[test]
fn a_note_of_tiny_steps_takes_little_memory() {
    let world = World::without_git();
    // The output overfills the pipe, so the process is still there to be measured.
    let peak_bytes = |steps: usize| {
        world.write_old("HANDOFF.md", format!("## Next\n{}", "- a\n".repeat(steps)));
        let mut show = world.command("unhalt");
        let mut child =
            show.args(["show", "--json"]).stdout(std::process::Stdio::piped()).spawn().unwrap();
        std::io::Read::read_exact(child.stdout.as_mut().unwrap(), &mut [0]).unwrap();
        let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
        let rest = child.wait_with_output().unwrap().stdout;
        assert_has(&String::from_utf8_lossy(&rest), &["more open ones"]);
        let peak = status.split_whitespace().skip_while(|word| *word != "VmHWM:").nth(1);
        peak.unwrap().parse::<usize>().unwrap() << 10
    };
    let (small, large) = (peak_bytes(20_000), peak_bytes(120_000));
    assert!(large.saturating_sub(small) < 100_000 * 120, "{small} and {large} bytes");
}

#[test]
fn endless_input_is_refused() {
    let world = world();
    let mut convert = world.command("unhalt");
    convert.args(["convert", "-", "--to", "packet"]);
    let ran = Ran::of(convert.stdin(File::open("/dev/zero").unwrap())).exits(1);
    assert_has(&ran.stderr, &["larger than 16 MiB"]);
}

#[test]
fn a_line_over_the_limit_costs_only_itself() {
    let world = world();
    let session = world.session('2').prompt(TASK).reply("Done.");
    let path = session.prompt("Now the docs.").save().path();
    let text = fs::read_to_string(&path).unwrap();
    let (start, last) = text.trim_end().rsplit_once('\n').unwrap();
    world.write(&path, format!("{start}\n"));
    writeln!(pad(&path, MAX_LINE_BYTES as u64 + (1 << 20)), "\n{last}").unwrap();
    let report = world.json(&["show", "22222222"]);
    assert_eq!(report["last_request"], "Now the docs.");
    assert_has(damage(&report), &[path.to_str().unwrap(), "1 unreadable line"]);
}

#[test]
fn a_transcript_with_nothing_readable_is_named() {
    let world = world();
    let zeroed = world.session('2').save().path();
    pad(&zeroed, 64 << 10);
    world.session('3').save();
    assert_problems(&world.json(&["status"]), &[(&zeroed, "none of its messages is readable")]);
}

#[test]
fn deep_json_is_a_problem_in_a_state_file_and_harmless_in_a_call() {
    let world = world();
    let deep = "[".repeat(DEPTH) + &"]".repeat(DEPTH);
    let state = world.write(LOOP, format!(r#"{{"task": "Do it", "notes": {deep}}}"#));
    let path = world.session('2').prompt(TASK).bash("make").save().path();
    let call = format!(r#""command":"make","more":{deep}"#);
    world.write_old(&path, world.read(&path).replace(r#""command":"make""#, &call));
    assert_problems(&world.json(&["status"]), &[(&state, "recursion limit exceeded at line 1")]);
    assert_eq!(world.json(&["show", "22222222"])["in_flight"][0]["input"], "make");
}

#[test]
fn deep_markdown_is_read() {
    let world = world();
    let deep = ["- ", "> ", "[*_"].map(|mark| mark.repeat(DEPTH) + "x\n\n").concat();
    world.write_old("HANDOFF.md", format!("## Notes\n\n{deep}## Next steps\n\n- Tag it\n"));
    assert_eq!(world.json(&["show", "handoff"])["next_step"], "Tag it");
}

#[test]
fn yaml_that_is_deep_or_swells_is_named_and_keeps_its_other_fields() {
    let world = world();
    let layer = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9));
    let bomb = format!("a0: &a0 [x]\n{}scope: *a20\n", (1..=20).map(layer).collect::<String>());
    for excess in [bomb, format!("scope: {}\n", "[".repeat(DEPTH))] {
        world.write_old("resume-packet.yaml", format!("{excess}next_safe_step: Tag it\n"));
        let report = world.json(&["show", "packet"]);
        assert_eq!(report["next_step"], "Tag it");
        assert_has(damage(&report), &["resume-packet.yaml", "nests too deeply or repeats"]);
    }
}

#[test]
fn what_may_not_be_read_is_named_once() {
    let world = world();
    let transcript = world.session('2').prompt(TASK).save().path();
    let subagents = world.session('1').path().with_extension("").join("subagents");
    let agent = world.write(subagents.join("agent-a1.jsonl"), "");
    let note = world.write("HANDOFF.md", "- [ ] Tag it\n");
    world.write(LOOP, "{}");
    world.write(world.home.join(".codex/sessions/2027/note"), "");
    let barred = [transcript, agent, note, world.project.join(".aiwg"), world.home.join(".codex")];
    let set_mode = |mode| {
        for path in &barred {
            fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
        }
    };
    set_mode(0o000);
    let status = status_without_privileges(&world);
    set_mode(0o700);
    assert_problems(&status, &barred.each_ref().map(|path| (&**path, "permission denied")));
}

/// Root may read anything, so it hands the command to another user, with a copy within their reach.
fn status_without_privileges(world: &World) -> Value {
    const NOBODY: u32 = 65534;
    if !rustix::process::geteuid().is_root() {
        return world.json(&["status"]);
    }
    let copy = r#"cat "$PATH/unhalt" > "$PATH/copy" && /bin/chmod 755 "$PATH/copy" ../.."#;
    Ran::of(world.command("sh").args(["-c", copy])).ok();
    let ran = Ran::of(world.command("copy").args(["status", "--json"]).uid(NOBODY).gid(NOBODY));
    serde_json::from_str(&ran.ok()).unwrap()
}

#[test]
fn a_transcript_that_keeps_changing_hides_no_other_run() {
    let world = world();
    let path = world.session('2').prompt(TASK).bash(&"x".repeat(100_000)).save().path();
    let text = world.read(&path);
    std::thread::scope(|scope| {
        let reader = scope.spawn(|| {
            for _ in 0..10 {
                let status = world.json(&["status"]);
                let is_named = status["problems"] != json!([]);
                assert_problems(&status, is_named.then_some((&*path, "")).as_slice());
            }
        });
        while !reader.is_finished() {
            fs::write(&path, &text).unwrap();
            pad(&path, 0).write_all(text.as_bytes()).unwrap();
            pad(&path, 0).set_len(500).unwrap();
            fs::remove_file(&path).unwrap();
        }
    });
}

/// Spoils bytes all over a file, one at a time. The file holds the one other run, `id`.
fn assert_damage_costs_only(world: &World, path: &Path, id: &str) {
    assert_eq!(world.json(&["show", id])["objective"], TASK);
    let whole = fs::read(path).unwrap();
    let used: Vec<usize> = (0..whole.len()).filter(|at| whole[*at] != 0).collect();
    let mut named = 0;
    for at in used.iter().step_by(used.len() / 60) {
        let mut spoiled = whole.clone();
        spoiled[*at] ^= 0xa5;
        fs::write(path, spoiled).unwrap();
        let status = world.json(&["status"]);
        let is_named = status["problems"] != json!([]);
        assert_problems(&status, is_named.then_some((path, "")).as_slice());
        named += usize::from(is_named);
        assert!(matches!(world.unhalt(&["show", id]).status, Some(0 | 1)), "byte {at}");
    }
    assert!(named > 0);
}

#[test]
fn a_damaged_database_hides_no_other_run() {
    let world = world();
    let database = crate::opencode::database(&world, "opencode.db");
    crate::opencode::ask_for(&database, "ses_here", &world.project, TASK);
    let path = database.path().unwrap().to_owned();
    drop(database);
    assert_damage_costs_only(&world, path.as_ref(), "ses_here");
}

#[test]
fn a_damaged_compressed_transcript_hides_no_other_run() {
    const ID: &str = "019a5e07-0000-7000-8000-000000000002";
    let world = world();
    let lines = [
        ("session_meta", json!({"id": ID, "cwd": world.project, "source": "cli"})),
        ("event_msg", json!({"type": "task_started"})),
        ("event_msg", json!({"type": "user_message", "message": TASK})),
    ];
    let record = |(kind, payload)| {
        let record = json!({"timestamp": "2027-01-02T10:00:00Z", "type": kind, "payload": payload});
        format!("{record}\n")
    };
    let packed = compress_to_vec(lines.map(record).concat().as_bytes(), CompressionLevel::Fastest);
    let name = format!(".codex/sessions/2027/01/02/rollout-2027-01-02T10-00-00-{ID}.jsonl.zst");
    assert_damage_costs_only(&world, &world.write_old(world.home.join(name), packed), ID);
}
