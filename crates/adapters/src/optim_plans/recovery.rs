//! What the controller would do next: the launch, a retry, a wait for a sub-agent or the finish.

use std::collections::HashSet;

use super::controller::Invocation;
use super::event::{Event, Kind, Target};
use super::log::Log;
use super::status::Status;

pub const FINISH_CHOICES: [&str; 6] =
    ["integrated", "pr-opened", "kept", "discarded", "failed", "aborted"];

/// A question that only a person may answer.
#[derive(Clone, Copy)]
pub struct Approval<'a> {
    pub nonce: &'a str,
    pub choice: Option<&'a str>,
}

impl Approval<'_> {
    pub fn is_given(self) -> bool {
        self.choice == Some("approve")
    }
}

pub struct Retry<'a> {
    pub target: Target<'a>,
    pub gate: Gate<'a>,
}

/// What stands between a failure and its retry.
#[derive(Clone, Copy)]
pub enum Gate<'a> {
    /// Nothing: the failure is of a kind that is retried.
    Retryable,
    /// Nothing: any failure gets one retry.
    First,
    /// A person, whom the controller may not have asked yet.
    Person(Option<Approval<'a>>),
}

impl Retry<'_> {
    /// `None` while the nonce that it needs does not exist.
    pub fn call(&self) -> Option<Invocation> {
        let call = Invocation::on(self.target, "retry-item", "retry-batch");
        match self.gate {
            Gate::Retryable | Gate::First => Some(call),
            Gate::Person(approval) => Some(call.with("--approval-nonce", approval?.nonce)),
        }
    }

    pub fn is_allowed(&self) -> bool {
        match self.gate {
            Gate::Retryable | Gate::First => true,
            Gate::Person(approval) => approval.is_some_and(Approval::is_given),
        }
    }
}

/// A sub-agent of the host's session that was registered and has not reported.
pub struct Wait<'a> {
    pub event: &'a Event,
    pub target: Target<'a>,
    pub is_validator: bool,
}

impl Wait<'_> {
    pub fn role(&self) -> &'static str {
        if self.is_validator { "validator" } else { "executor" }
    }

    pub fn handle(&self) -> &str {
        self.event.text("agent_handle").unwrap_or_default()
    }

    /// The call that reports its success, without the result.
    pub fn completion(&self) -> Invocation {
        self.identified(match self.is_validator {
            true => Invocation::on(self.target, "complete-validator", "complete-batch-validator"),
            false => Invocation::on(self.target, "complete-item", "complete-batch"),
        })
    }

    /// The call that reports its failure, with a placeholder for the evidence.
    pub fn failure(&self) -> Invocation {
        let call = match self.is_validator {
            true => self
                .identified(Invocation::on(self.target, "fail-validator", "fail-batch-validator"))
                .with("--reason", "unknown"),
            false => self.identified(Invocation::on(self.target, "fail-item", "fail-batch")),
        };
        call.with("--evidence", "<evidence>")
    }

    fn identified(&self, call: Invocation) -> Invocation {
        let (option, field) = match self.is_validator {
            true => ("--validator-nonce", "validator_nonce"),
            false => ("--assignment-nonce", "assignment_nonce"),
        };
        call.with(option, self.event.text(field).unwrap_or_default())
            .with("--agent-handle", self.handle())
    }
}

impl Log {
    /// The one call that may be made without asking anybody: the controller's `resume_command`.
    pub fn resume_call(&self) -> Option<Invocation> {
        match self.status() {
            Status::AwaitingApproval => {
                let approval = self.launch_approval().filter(|approval| approval.is_given())?;
                Some(Invocation::new("start-execution").with("--approval-nonce", approval.nonce))
            }
            Status::AwaitingRetryDecision => self.retry().filter(Retry::is_allowed)?.call(),
            _ => None,
        }
    }

    pub fn launch_approval(&self) -> Option<Approval<'_>> {
        self.approval(|event| event.asks("execution_launch"))
    }

    /// `None` if the controller has not asked yet, or a retry has overtaken the answer.
    pub fn finish_nonce(&self) -> Option<&str> {
        let nonce = self.approval(|event| event.asks("finish_run"))?.nonce;
        let later = self.answer(nonce).map_or(&[][..], |(_, later)| later);
        (!later.iter().any(|event| event.kind == Kind::RetryRestored)).then_some(nonce)
    }

    /// The retry of the newest failure; `None` if that was the final audit's.
    pub fn retry(&self) -> Option<Retry<'_>> {
        let failure = self.newest(Event::is_failure)?;
        let target = failure.target()?;
        let retries = || self.events.iter().filter(|event| event.kind == Kind::RetryRestored);
        let gate = if failure.payload["retryable"] != false {
            Gate::Retryable
        } else if !retries().any(|retry| retry.target() == Some(target)) {
            Gate::First
        } else {
            let spent: HashSet<_> = retries().map(|retry| retry.text("approval_nonce")).collect();
            Gate::Person(self.approval(|event| {
                event.asks(target.pick("execution_retry", "execution_batch_retry"))
                    && event.target() == Some(target)
                    && event.item_ids() == failure.item_ids()
                    && event.payload["failed_base_commit"] == failure.payload["base_commit"]
                    && !spent.contains(&event.text("nonce"))
            }))
        };
        Some(Retry { target, gate })
    }

    pub fn wait(&self) -> Option<Wait<'_>> {
        let (event, later) = self.since(|event| {
            matches!(event.kind, Kind::ExecutorRegistered | Kind::ValidatorRegistered)
        })?;
        let (target, is_validator) = (event.target()?, event.kind == Kind::ValidatorRegistered);
        let ends_it = |event: &Event| match event.kind {
            Kind::RetryRestored | Kind::CheckpointCreated => true,
            Kind::WorkerCompleted | Kind::WorkerFailed => !is_validator,
            Kind::ValidatorResult | Kind::ValidatorFailed | Kind::ContextLost => is_validator,
            _ => false,
        };
        let ended = later.iter().any(|event| event.target() == Some(target) && ends_it(event));
        (!ended).then_some(Wait { event, target, is_validator })
    }

    fn approval(&self, is_question: impl Fn(&Event) -> bool) -> Option<Approval<'_>> {
        let nonce = self.newest(is_question)?.text("nonce")?;
        Some(Approval { nonce, choice: self.choice(nonce) })
    }
}
