use std::io::Read;
use std::path::Path;

use proptest::prelude::*;
use unhalt_core::{Cause, Code, Ending, Entry, ReadAt, Result, Source, Stat, State};

use super::*;

fn stop(log: &Log) -> (State, Option<Cause>) {
    let ending = summary(log).ending;
    (ending.state, ending.cause)
}

fn cut_off(cause: Cause) -> (State, Option<Cause>) {
    (State::Interrupted, Some(cause))
}

const FINISHED: (State, Option<Cause>) = (State::Finished, None);

fn windows(log: Log, used: [f64; 2]) -> Log {
    let window = |used, second| json!({"used_percent": used, "resets_at": START + second});
    let limits = json!({"primary": window(used[0], 500), "secondary": window(used[1], 900)});
    log.event(json!({"type": "token_count", "rate_limits": limits}))
}

#[test]
fn an_errors_code_comes_before_its_wording() {
    let status = |status| json!({"http_connection_failed": {"http_status_code": status}});
    for (code, message, cause) in [
        (json!("usage_limit_exceeded"), "Limite atteinte", Cause::UsageLimit),
        (json!("usage_limit_exceeded"), "Quota exceeded.", Cause::Billing),
        (json!("usage_limit_exceeded"), "You are out of credits.", Cause::Billing),
        (json!("project_spend_limit_exceeded"), "", Cause::Billing),
        (json!("session_budget_exceeded"), "", Cause::Budget),
        (json!("context_window_exceeded"), "", Cause::ContextFull),
        (status(401), "", Cause::Auth),
        (status(429), "", Cause::RateLimit),
        (status(503), "the quota service is down", Cause::ApiError),
        (json!("other"), "stream disconnected: Rate limit is exceeded.", Cause::RateLimit),
        (json!("added_next_year"), "", Cause::ApiError),
    ] {
        let log = Log::paginated().turn("Go").fails(code.clone(), message);
        assert_eq!(stop(&log), cut_off(cause), "{code} {message}");
    }
}

#[test]
fn a_limit_lifts_when_the_last_full_window_does() {
    for (used, second) in [([100.0, 40.0], 500), ([100.0, 100.0], 900), ([99.0, 40.0], 64)] {
        let log = windows(Log::paginated().turn("Go"), used)
            .fails(json!("usage_limit_exceeded"), "Try again in 1 minute.");
        assert_eq!(summary(&log).ending.resets_at, Some(time(second)));
    }
}

#[test]
fn a_legacy_failure_is_told_from_the_counts() {
    let turn = || Log::legacy().turn("Go");
    let limited = summary(&windows(turn(), [100.0, 1.0]).silent()).ending;
    assert_eq!(
        limited,
        Ending { resets_at: Some(time(500)), ..Ending::interrupted(Cause::UsageLimit) }
    );
    let info = json!({"total_token_usage": {"total_tokens": 900}, "model_context_window": 900});
    let full = turn().event(json!({"type": "token_count", "info": info})).silent();
    assert_eq!(stop(&full), cut_off(Cause::ContextFull));
    assert_eq!(stop(&turn().silent()), cut_off(Cause::Unknown));
    assert_eq!(stop(&windows(turn(), [100.0, 1.0]).answered()), FINISHED);
    assert_eq!(stop(&turn().item(json!({"type": "Plan"})).silent()), FINISHED);
    assert_eq!(stop(&Log::paginated().turn("Go").silent()), FINISHED);
}

#[test]
fn a_legacy_error_counts_unless_the_model_went_on() {
    let failed = Log::legacy().turn("Go").event(json!({"type": "error", "message": "status 401"}));
    assert_eq!(stop(&failed), cut_off(Cause::Auth));
    assert_eq!(
        stop(&failed.clone().complete(Some("Earlier words"), Value::Null)),
        cut_off(Cause::Auth)
    );
    assert_eq!(stop(&failed.answered()), FINISHED);
}

#[test]
fn compacting_or_a_shell_command_finishes_nothing() {
    for log in [Log::paginated(), Log::legacy()] {
        let asides = |log: Log| {
            let compacted = log
                .started()
                .says("assistant", "Notes")
                .record("compacted", json!({"message": "Preamble\nNotes"}));
            windows(compacted, [100.0, 1.0]).silent().started().silent()
        };
        let killed =
            asides(log.clone().turn("Go").call("c1", "exec_command", json!({"cmd": "make"})));
        assert_eq!(stop(&killed), cut_off(Cause::Killed));
        assert_eq!(detail(&killed).in_flight[0].input, "make");
        assert_eq!((detail(&killed).last_reply, &*detail(&killed).notes[0].text), (None, "Notes"));
        assert_eq!(stop(&asides(log.turn("Go").answered())), FINISHED);
    }
}

#[test]
fn early_releases_end_by_their_last_move() {
    let asked = Log::legacy().prompt("# Context from my IDE setup:\n## My request for Codex:\nGo");
    assert_eq!(summary(&asked).objective.as_deref(), Some("Go"));
    assert_eq!(stop(&asked), cut_off(Cause::Killed));
    let answered = asked.clone().aborted().prompt("Again").says("assistant", "Done.");
    assert_eq!(stop(&answered), FINISHED);
    assert_eq!(stop(&asked.aborted().call("c1", "shell", json!({}))), cut_off(Cause::User));
    assert_eq!(
        stop(&answered.turn("In a newer release").says("assistant", "Wait")),
        cut_off(Cause::Killed)
    );
}

#[test]
fn a_goal_stands_in_for_the_prompt() {
    let goal = json!({"type": "thread_goal_updated", "goal": {"objective": "Make it fast"}});
    let log = Log::paginated().event(goal).started().answered().started();
    let (run, detail) = Home::of(&[&log]).only_run();
    assert_eq!(run.ending, Ending::interrupted(Cause::Killed));
    assert_eq!(run.objective.as_deref(), Some("Make it fast"));
    assert_eq!(detail.last_request, run.objective);
}

#[test]
fn a_refused_conversation_is_not_tried_again() {
    let failed = |message| detail(&Log::paginated().turn("Go").fails(json!("other"), message));
    assert!(failed(r#"{"type": "invalid_request_error"}"#).cannot_continue.is_some());
    assert!(failed("stream disconnected").cannot_continue.is_none());
}

#[test]
fn a_thread_that_moved_is_in_its_new_folder() {
    let moved = Log::paginated()
        .turn("Go")
        .aborted()
        .started()
        .record("turn_context", json!({"cwd": "/new"}))
        .prompt("On");
    let (run, detail) = Home::of(&[&moved]).only_run();
    assert_eq!((run.dir, detail.checkout.branch), ("/new".into(), None));
}

#[test]
fn a_torn_record_costs_only_itself() {
    let mut log = Log::paginated().turn("Go").record("world_state", json!({"state": {"a": "b"}}));
    log.text.truncate(log.text.len() - 5);
    let (run, detail) = Home::of(&[&log.aborted()]).only_run();
    assert_eq!((run.ending.cause, detail.checks[0].code), (Some(Cause::User), Code::Damaged));

    let mut headless =
        Log::paginated().started().record("turn_context", json!({"cwd": "/app"})).prompt("Go");
    headless.text.replace_range(40..90, "");
    assert_eq!((summary(&headless).native_id, summary(&headless).dir), (id(0), "/app".into()));
}

/// Stands in for Zstandard with a format that compresses nothing.
struct Stored(MemorySource);

impl Source for Stored {
    fn list(&self, dir: &Path) -> Vec<Entry> {
        self.0.list(dir)
    }

    fn stat(&self, path: &Path) -> Option<Stat> {
        self.0.stat(path)
    }

    fn open(&self, path: &Path) -> Result<Box<dyn ReadAt + '_>> {
        self.0.open(path)
    }

    fn decompress(&self, path: &Path) -> Result<Box<dyn Read + '_>> {
        Ok(Box::new(&self.0.files[path][..]))
    }
}

#[test]
fn a_long_compressed_file_ends_like_a_plain_one() {
    let filler = Log { text: String::new(), ..Log::paginated() }
        .record("world_state", json!({"a": "x".repeat(1 << 20)}));
    let mut log = Log::paginated().turn("Go");
    log.text += &filler.text.repeat(9);
    let plain = log.call("c1", "exec_command", json!({"cmd": "make"}));
    let packed = Log { path: plain.path.with_extension("jsonl.zst"), ..plain.clone() };
    assert_eq!(Home::of(&[&plain, &packed]).only_run().0.path, plain.path);

    let home = Home::of(&[&packed]);
    let cx = Context { source: &Stored(home.source.clone()), ..home.cx() };
    let run = Codex.summarize(&cx, &packed.path.into()).unwrap().remove(0);
    assert_eq!((run.ending.cause, run.during.as_deref()), (Some(Cause::Killed), Some("make")));
}

/// A log, with the ending and the number of open calls that hold from each length on.
struct Story {
    log: Log,
    stages: Vec<(usize, (State, Option<Cause>), usize)>,
}

impl Story {
    fn then(&mut self, add: impl FnOnce(Log) -> Log, stop: (State, Option<Cause>), open: usize) {
        self.log = add(self.log.clone());
        // A record counts once it is whole, even without its newline.
        self.stages.push((self.log.text.len() - 1, stop, open));
    }

    fn turn(&mut self, words: &str, commands: usize, end: u8) {
        let killed = cut_off(Cause::Killed);
        self.then(Log::started, killed, 0);
        self.then(|log| log.prompt(words), killed, 0);
        for _ in 0..commands {
            self.then(|log| log.call("c", "exec_command", json!({"cmd": words})), killed, 1);
            self.then(
                |log| log.output("c", json!(format!("Exit code: 0\nOutput:\n{words}"))),
                killed,
                0,
            );
        }
        let limit = json!("usage_limit_exceeded");
        match end {
            0 => self.then(Log::answered, FINISHED, 0),
            1 => self.then(Log::aborted, cut_off(Cause::User), 0),
            2 => self.then(|log| log.fails(limit, "No more"), cut_off(Cause::UsageLimit), 0),
            _ => {}
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 300,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_rollout_cut_at_any_byte_ends_as_its_whole_records_do(
        paginated: bool,
        turns in prop::collection::vec((any::<String>(), 0..3usize, 0..4u8), 1..4),
        cut in any::<prop::sample::Index>(),
    ) {
        let log = if paginated { Log::paginated() } else { Log::legacy() };
        let mut story = Story { log, stages: Vec::new() };
        for (noise, commands, end) in turns {
            let quoted = r#"{"timestamp":"","type":"event_msg","payload":{"type":"turn_aborted"}}"#;
            story.turn(&format!("{noise}{quoted}\naborted by user"), commands, end);
        }
        let cut = cut.index(story.log.text.len() + 1);
        let mut home = Home::of(&[&story.log]);
        home.source.files.values_mut().for_each(|bytes| bytes.truncate(cut));

        match story.stages.iter().rfind(|(from, ..)| *from <= cut) {
            None => prop_assert_eq!(home.runs(Want::All), []),
            Some((_, stop, open)) => {
                let (run, detail) = home.only_run();
                prop_assert_eq!((run.ending.state, run.ending.cause), *stop);
                prop_assert_eq!((detail.in_flight.len(), detail.checks), (*open, vec![]));
            }
        }
    }
}

#[test]
fn a_thread_begun_from_a_brief_has_the_briefs_objective() {
    let log = Log::paginated().turn("# unhalt brief for x\nobjective: Ship it\n");
    let (run, detail) = Home::of(&[&log]).only_run();
    assert_eq!(run.objective.as_deref(), Some("Ship it"));
    assert_eq!(detail.last_request, run.objective);
}
