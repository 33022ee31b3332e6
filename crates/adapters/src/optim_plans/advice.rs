//! What the next agent is told about a run.

use serde_json::Value;
use unhalt_core::{Call, Check, Code, Detail, Environment, Note, Outcome, Packet, text};

use super::controller::{Controller, Invocation};
use super::event::{Event, Kind};
use super::output;
use super::run::PlanRun;
use super::status::Status;

const RULES: &str = "Only the user approves a launch, a retry, a finish or a recovery by hand. \
    Do not answer a nonce for them, restore the active pointer, or edit or delete the run's state.";

const GUARD: &str = "Until the run is closed, its audit fails on any change to this repository's \
    refs, configuration, hooks or worktrees, and to any file outside its artifact folder.";

/// The keys of the controller's outputs that tell how a run goes on, or how it ended.
const REPORTED: [&str; 18] = [
    "run_id",
    "status",
    "outcome",
    "artifact_dir",
    "terminal_time",
    "last_event_type",
    "next_action",
    "finalization",
    "resume_command",
    "retry_command",
    "retry_item_id",
    "retry_batch_id",
    "retry_approval_nonce",
    "execution_approval_nonce",
    "finish_approval_nonce",
    "finish_choices",
    "blocked_reason",
    "blocked_evidence",
];

/// One of the controller's outputs, a key a line.
pub fn report(output: &Value) -> Note {
    let line = |key: &&str| {
        let value = match &output[key] {
            Value::Array(items) => text::list(items.iter().filter_map(Value::as_str), items.len()),
            value => text::keep(value.as_str()?)?,
        };
        Some(format!("{key}: {value}"))
    };
    let lines: Vec<String> = REPORTED.iter().filter_map(line).collect();
    Note::new("As the optim-plans controller reports it", lines.join("\n"))
}

impl PlanRun<'_> {
    pub fn detail(&self, env: &Environment) -> Detail {
        // A relative stand-in would invite an agent to run the project's file of that name.
        let controller = Controller::named(env, &self.repo)
            .unwrap_or(Controller { script: "/PATH/TO/optim_plans.py", repo: &self.repo });
        let decision = self.decision(env).filter(|_| !self.is_closed());
        let checks = [(Code::NeedsApproval, decision.clone()), (Code::Damaged, self.damage())];
        let next_safe_step = match decision {
            _ if self.is_closed() => None,
            Some(_) => Some("Go on only as the user decides.".into()),
            None => Some(self.next_step(&controller)),
        };
        let last_action = self.log.events.last().map(|event| match event.target() {
            Some(target) => format!("{} ({})", event.name, target.id()),
            None => event.name.clone(),
        });
        Detail {
            packet: Packet { last_action, next_safe_step, ..Packet::default() },
            in_flight: self.cut_off_worker().into_iter().collect(),
            plan: self.log.plan(),
            worktrees: self
                .worktree()
                .filter(|dir| self.owns(dir))
                .into_iter()
                .map(Into::into)
                .collect(),
            checks: checks
                .into_iter()
                .filter_map(|(code, text)| Some(Check::new(code, text?)))
                .collect(),
            notes: self.notes(&controller),
            ..Detail::default()
        }
    }

    fn damage(&self) -> Option<String> {
        let path = self.log_path.display();
        match &self.log.fault {
            Some(fault) => Some(format!(
                "The controller refuses {path} ({fault}). Its whole events were read; repair that \
                 line before any controller command."
            )),
            None => self.log.unterminated.then(|| {
                format!(
                    "{path} lacks its final newline, so the controller's next write would ruin it. \
                     Add the newline before any controller command."
                )
            }),
        }
    }

    fn next_step(&self, controller: &Controller) -> String {
        if self.log.is_damaged() {
            return "Have the user repair the event log. Run no controller command until then."
                .into();
        }
        if let Some(call) = self.log.resume_call() {
            return format!("Run `{}`.", controller.line(&call));
        }
        if let Some(wait) = self.log.wait() {
            return format!(
                "See whether the {} `{}` still lives. If not, ask the user whether to report its \
                 failure, which resets the run worktree for a retry: `{}`.",
                wait.role(),
                wait.handle(),
                controller.line(&wait.failure())
            );
        }
        let item = self.log.newest_of(Kind::WorkStarted).and_then(|event| event.text("item_id"));
        match (self.status, item) {
            (Status::Initialized | Status::Planning, _) => match self.open_question() {
                Some(question) => format!("Go on planning with optim-plans. It was asking the user: {question}"),
                None => "Go on planning with optim-plans.".into(),
            },
            (Status::Validating | Status::Verifying, Some(item)) if self.has_command_line_worker() => format!(
                "Its worker is done. Ask the user whether to complete the item with `{}`.",
                controller.line(&Invocation::new("run-item").with("--item-id", item))
            ),
            _ if self.has_command_line_worker() && self.cut_off_worker().is_some() => {
                "The controller refuses every command once its worker was killed. Ask the user what \
                 to keep of the edits in the run worktree."
                    .into()
            }
            _ => "The controller offers no recovery command. Ask the user whether to go on with the \
                  plan in an optim-plans session."
                .into(),
        }
    }

    fn open_question(&self) -> Option<String> {
        let question = self.log.newest_of(Kind::Question)?;
        text::keep(question.text("prompt")?).filter(|_| {
            question.text("nonce").is_some_and(|nonce| self.log.answer(nonce).is_none())
        })
    }

    /// The worker that was started and never reported.
    fn cut_off_worker(&self) -> Option<Call> {
        let (started, later) = self.log.since(|event| event.kind == Kind::WorkStarted)?;
        let reported = |event: &Event| {
            matches!(
                event.kind,
                Kind::WorkerCompleted | Kind::RetryRestored | Kind::CheckpointCreated
            )
        };
        (self.status == Status::Executing && !later.iter().any(reported)).then(|| Call {
            tool: "worker".into(),
            input: started.item_ids().join(", "),
            outcome: Outcome::Unknown,
            harmless: false,
            child: None,
        })
    }

    fn notes(&self, controller: &Controller) -> Vec<Note> {
        let mut reported = output::candidate(&self.run_file, &self.log)
            .unwrap_or_else(|| output::status(&self.id, &self.log, controller));
        reported["artifact_dir"] = self.run_file["artifact_dir"].clone();
        if self.log.is_damaged() || !self.is_active() && !self.is_closed() {
            for key in ["next_action", "resume_command", "retry_command"] {
                reported[key] = Value::Null;
            }
        }
        let mut notes = vec![report(&reported)];
        if !self.is_closed() {
            let guard = self.worktree().map_or(String::new(), |_| format!(" {GUARD}"));
            notes.insert(0, Note::new("Rules of this run", format!("{RULES}{guard}")));
        }
        notes.extend(
            self.worktree().map(|dir| Note::new("Its run worktree", dir.to_string_lossy())),
        );
        let failure = self.log.newest(Event::is_failure);
        let evidence = failure.and_then(|event| text::keep(event.text("evidence")?));
        let evidence = evidence.filter(|_| self.status == Status::AwaitingRetryDecision);
        notes.extend(evidence.map(|evidence| Note::new("Evidence of the failure", evidence)));
        notes
    }
}
