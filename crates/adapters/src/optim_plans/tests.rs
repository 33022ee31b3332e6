use serde_json::json;
use unhalt_core::facts::Facts;
use unhalt_core::memory::MemorySource;
use unhalt_core::{Cause, Environment, State, StepStatus, Via, judge};

use super::*;

const RUN: &str = "/p/.git/optim-plans/runs/r1";
const CMD: &str = "python3 /opt/optim_plans.py";

/// A run in `/p` that is being written, an event at a time.
#[derive(Clone)]
struct Story {
    lines: Vec<String>,
    env: Environment,
    source: MemorySource,
}

impl Story {
    fn planned(worker: Value) -> Self {
        let source = MemorySource::default()
            .with(
                format!("{RUN}/run.json"),
                json!({"run_id": "r1", "repo": "/p", "topic": "Gift wrap"}).to_string(),
            )
            .with("/p/.git/HEAD", "")
            .with("/w/.git", "gitdir: /p/.git\n");
        let pointer =
            Files { source: &source, git_dir: Path::new("/p/.git") }.pointer_of(Path::new("/p"));
        let mut story = Self {
            lines: Vec::new(),
            env: Environment::default(),
            source: source.with(pointer, r#"{"run_id": "r1"}"#),
        };
        story.env.variables.insert(controller::VARIABLE.into(), "/opt/optim_plans.py".into());
        let items = json!([{"id": "A", "summary": "Wrap", "validator": {"check_ids": ["c1", "c2"]}}, {"id": "B"}]);
        story
            .then(
                "execution_manifest_created",
                json!({"manifest": {"items": items, "worker": worker}}),
            )
            .then("pending_question", json!({"stage": "execution_launch", "nonce": "n1"}))
    }

    fn started() -> Self {
        Self::planned(json!({"adapter": "claude", "argv": ["claude"]}))
            .answered("n1", "approve")
            .then("execution_started", json!({"run_worktree": "/w"}))
    }

    fn then(mut self, kind: &str, payload: Value) -> Self {
        let seq = self.lines.len() + 1;
        let time = format!("2027-03-01T10:00:{seq:02}Z");
        self.lines.push(
            json!({"schema": 1, "seq": seq, "time": time, "type": kind, "payload": payload})
                .to_string()
                + "\n",
        );
        self
    }

    fn answered(self, nonce: &str, choice: &str) -> Self {
        self.then("answer_recorded", json!({"nonce": nonce, "choice": choice}))
    }

    fn with_context<T>(&self, work: impl FnOnce(&Context) -> T) -> T {
        let source = self.source.clone().with(format!("{RUN}/{LOG}"), self.lines.concat());
        work(&Context { source: &source, env: &self.env, now: Default::default() })
    }

    fn printed(&self) -> std::result::Result<String, String> {
        self.with_context(|cx| stand_in::status(cx, Path::new("/p")))
    }

    fn status(&self) -> Value {
        serde_json::from_str(&self.printed().unwrap()).unwrap()
    }

    fn run(&self) -> Run {
        self.with_context(|cx| {
            let summary =
                OptimPlans.summarize(cx, &Path::new(RUN).join(LOG).into()).unwrap().remove(0);
            Run { detail: OptimPlans.inspect(cx, &summary).unwrap(), summary }
        })
    }

    fn codes(&self) -> Vec<Code> {
        self.run().detail.checks.iter().map(|check| check.code).collect()
    }

    fn launch(&self) -> Option<unhalt_core::Launch> {
        let resume = |cx: &Context| OptimPlans.resume(cx, &self.run(), &Request::default());
        match self.with_context(resume).ok()?.via {
            Via::Command(launch) => Some(launch),
            _ => None,
        }
    }
}

#[test]
fn the_pointer_is_named_by_the_hash_of_the_folder() {
    let files = Files { source: &MemorySource::default(), git_dir: Path::new("/g") };
    // printf /srv/shop | sha256sum
    assert_eq!(
        files.pointer_of(Path::new("/srv/shop")),
        Path::new("/g/optim-plans/worktrees/e7c7ea0ba435fd31/active.json")
    );
}

#[test]
fn a_launch_is_run_only_once_it_is_approved() {
    let asked = Story::planned(json!({"platform": "codex"}));
    for waiting in [asked.clone(), asked.clone().answered("n1", "stop")] {
        assert_eq!((waiting.codes(), waiting.launch()), (vec![Code::NeedsApproval], None));
        assert_eq!(waiting.status().get("resume_command"), None);
    }
    let mut approved = asked.answered("n1", "approve");
    approved.env.variables.insert("CLAUDE_CONFIG_DIR".into(), "/c".into());
    let launch = approved.launch().unwrap();
    assert_eq!(
        launch.argv.join(" "),
        format!("{CMD} start-execution --repo /p --approval-nonce n1")
    );
    assert_eq!(launch.argv.join(" "), approved.status()["resume_command"]);
    assert_eq!((launch.env.len(), launch.unset), (0, vec!["CLAUDE_CONFIG_DIR".to_owned()]));
    assert_eq!(approved.codes(), []);
}

#[test]
fn a_second_retry_needs_a_fresh_approval() {
    let failure = json!({"item_id": "A", "retryable": false, "base_commit": "c"});
    let question = json!({"stage": "execution_retry", "item_id": "A", "failed_base_commit": "c", "nonce": "n2"});
    let first = Story::started().then("audit_failed", failure.clone());
    assert_eq!(first.status()["resume_command"], format!("{CMD} retry-item --repo /p --item-id A"));
    assert_eq!(first.status().get("retry_command"), None);
    assert!(first.launch().unwrap().env.keys().all(|name| name.starts_with("CLAUDE")));
    assert_eq!(first.run().detail.worktrees, [Path::new("/w")]);

    let second =
        first.then("retry_restored", json!({"item_id": "A"})).then("audit_failed", failure.clone());
    assert_eq!(second.status().get("retry_command"), Some(&Value::Null));
    let asked = second.then("pending_question", question);
    assert_eq!((asked.codes(), asked.launch()), (vec![Code::NeedsApproval], None));
    let approved = asked.answered("n2", "approve");
    assert_eq!(approved.launch().unwrap().argv[5..], ["--item-id", "A", "--approval-nonce", "n2"]);

    let third = approved
        .then("retry_restored", json!({"item_id": "A", "approval_nonce": "n2"}))
        .then("audit_failed", failure);
    assert_eq!((&third.status()["retry_approval_nonce"], third.launch()), (&Value::Null, None));
}

#[test]
fn a_retry_spends_an_answered_finish_nonce() {
    let failed = |story: Story| {
        story.then("batch_worker_failed", json!({"batch_id": "X", "item_ids": ["A", "B"]}))
    };
    let asked = failed(Story::started())
        .then("pending_question", json!({"stage": "finish_run", "nonce": "f"}));
    let nonce_after_retry = |story: Story| {
        failed(story.then("batch_retry_restored", json!({"batch_id": "X"}))).status()["finish_approval_nonce"].clone()
    };
    assert_eq!(nonce_after_retry(asked.clone()), "f");
    assert_eq!(nonce_after_retry(asked.answered("f", "kept")), Value::Null);
}

#[test]
fn a_wait_lasts_until_its_own_agent_reports() {
    let registered =
        json!({"item_id": "A", "agent_handle": "h 1", "validator_nonce": "v", "attempt": 1});
    let waiting = Story::started()
        .then("validator_agent_registered", registered)
        .then("validator_failed", json!({"item_id": "B"}));
    let action = waiting.status()["next_action"].as_str().unwrap().to_owned();
    assert!(
        action.contains(
            r#"--agent-handle 'h 1' --result '{"attempt":1,"checked_items":["c1","c2"],"#
        ),
        "{action}"
    );
    assert!(action.ends_with("--reason unknown --evidence '<evidence>'"), "{action}");
    assert_eq!(
        waiting.then("validator_failed", json!({"item_id": "A"})).status().get("active_wait"),
        None
    );
}

#[test]
fn items_follow_the_events_until_the_run_is_closed() {
    let story = Story::started()
        .then("batch_started", json!({"batch_id": "X", "item_ids": ["A", "B"]}))
        .then("checkpoint_created", json!({"item_id": "A"}));
    let Run { summary, detail } = story.run();
    assert_eq!((summary.ending.cause, summary.refuses_stray_files), (Some(Cause::Killed), true));
    let plan: Vec<_> = detail.plan.iter().map(|step| (&*step.step, step.status)).collect();
    assert_eq!(plan, [("Wrap", StepStatus::Done), ("B", StepStatus::Doing)]);

    let closed = story
        .then("run_finished", json!({"outcome": "discarded"}))
        .then("checkpoint_created", json!({"item_id": "B"}));
    let Run { summary, detail } = closed.run();
    assert_eq!((summary.ending.state, summary.refuses_stray_files), (State::Aborted, false));
    assert_eq!(
        (&closed.status()["status"], detail.plan[1].status),
        (&json!("completed"), StepStatus::Doing)
    );
}

#[test]
fn an_invalid_log_is_an_error_of_status_but_still_a_run() {
    let story = Story::started().then("worker_failed", json!({"item_id": "A"}));
    let faults = [
        ("{\"schema\": 1, \"se", "Invalid JSON in events.jsonl:7: "),
        (
            "{\"schema\": 1, \"seq\": 6, \"seq\": 6, \"type\": \"x\"}\n",
            "Invalid JSON in events.jsonl:7: ",
        ),
        (
            "{\"schema\": 1, \"seq\": 9, \"type\": \"x\"}\n",
            "event sequence gap or schema mismatch at line 7",
        ),
        ("{\"schema\": 1, \"seq\": 6}\n", "event type missing at line 7"),
        ("[]\n", "event sequence gap or schema mismatch at line 7"),
    ];
    for (line, message) in faults {
        let mut broken = story.clone();
        broken.lines.extend(["\n".into(), line.into()]);
        assert!(broken.printed().unwrap_err().starts_with(message), "{line}");
        assert_eq!(broken.run().summary.ending.cause, Some(Cause::Failed));
        assert_eq!((broken.codes(), broken.launch()), (vec![Code::Damaged], None));
    }
}

#[test]
fn no_command_is_run_on_a_log_without_its_final_newline() {
    let mut story = Story::started().then("worker_failed", json!({"item_id": "A"}));
    story.lines.last_mut().unwrap().pop();
    assert!(story.status()["resume_command"].is_string());
    assert_eq!((story.codes(), story.launch()), (vec![Code::Damaged], None));
}

#[test]
fn no_retry_resets_a_folder_that_is_no_worktree_of_the_repository() {
    let story = Story::started()
        .then("execution_started", json!({"run_worktree": "/home"}))
        .then("worker_failed", json!({"item_id": "A"}));
    assert_eq!((story.codes(), story.launch()), (vec![Code::NeedsApproval], None));
    assert_eq!(story.run().detail.worktrees.len(), 0);
}

#[test]
fn a_printed_status_is_read_and_written_again() {
    let story = Story::started().then("execution_blocked", json!({"item_id": "A"}));
    let file = StateFile { text: story.printed().unwrap(), ..StateFile::default() };
    let run = story.with_context(|cx| OptimPlans.parse(cx, &file)).unwrap().unwrap();
    assert_eq!(
        (run.summary.ending.cause, run.detail.checks[0].code),
        (Some(Cause::Failed), Code::NeedsApproval)
    );
    let write = |run| {
        story
            .with_context(|cx| OptimPlans.write(cx, &judge::report(NAME, run, &Facts::default())))
            .unwrap()
            .unwrap()
            .text
    };
    let again: Value = serde_json::from_str(&write(&run)).unwrap();
    assert_eq!((&again["run_id"], &again["status"]), (&json!("r1"), &json!("blocked")));
    assert_eq!(write(&story.run()), file.text);
}
