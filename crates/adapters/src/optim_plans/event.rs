//! One line of a run's log.

use serde_json::Value;

/// The event types that mean the same to a reader. A batch twin has the kind of its single type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Question,
    Answer,
    ManifestCreated,
    SourceSnapshot,
    ExecutionStarted,
    WorkStarted,
    /// A step of execution that says no more than that it went on.
    Advanced,
    ExecutorRegistered,
    ValidatorRegistered,
    WorkerCompleted,
    WorkerFailed,
    ValidatorResult,
    ValidatorFailed,
    /// The verification command or an audit failed.
    CheckFailed,
    AwaitingRetry,
    RetryRestored,
    CheckpointCreated,
    ContextLost,
    Blocked,
    AwaitingIntegration,
    Finished,
    /// Written only by controllers from before the manifest.
    Legacy,
    Other,
}

impl Kind {
    fn of(name: &str) -> Self {
        match name {
            "pending_question" => Self::Question,
            "answer_recorded" => Self::Answer,
            "execution_manifest_created" => Self::ManifestCreated,
            "source_snapshot_committed" => Self::SourceSnapshot,
            "execution_started" => Self::ExecutionStarted,
            "item_started" | "batch_started" => Self::WorkStarted,
            "host_agent_registered" | "batch_agent_registered" => Self::ExecutorRegistered,
            "worker_completed" | "batch_completed" => Self::WorkerCompleted,
            "item_verified" | "final_audit_passed" => Self::Advanced,
            "awaiting_retry_decision" => Self::AwaitingRetry,
            "awaiting_integration" | "integration_verification_failed" => Self::AwaitingIntegration,
            "run_finished" => Self::Finished,
            "item_completed"
            | "execution_completed"
            | "run_completed"
            | "worker_result_recorded" => Self::Legacy,
            _ => Self::of_twinned(name.strip_prefix("batch_").unwrap_or(name)),
        }
    }

    fn of_twinned(name: &str) -> Self {
        match name {
            "host_spawn_authorized"
            | "host_resume_authorized"
            | "validator_assigned"
            | "validator_spawn_authorized"
            | "validator_resume_authorized"
            | "checkpoint_prepared" => Self::Advanced,
            "validator_agent_registered" => Self::ValidatorRegistered,
            "worker_failed" => Self::WorkerFailed,
            "validator_result_recorded" => Self::ValidatorResult,
            "validator_protocol_rejected" | "validator_failed" => Self::ValidatorFailed,
            "verification_failed" | "audit_failed" => Self::CheckFailed,
            "retry_restored" => Self::RetryRestored,
            "checkpoint_created" => Self::CheckpointCreated,
            "context_integrity_recovery" => Self::ContextLost,
            "execution_blocked" => Self::Blocked,
            _ => Self::Other,
        }
    }
}

/// What a piece of work is done on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target<'a> {
    Item(&'a str),
    Batch(&'a str),
}

impl<'a> Target<'a> {
    pub fn id(self) -> &'a str {
        let (Self::Item(id) | Self::Batch(id)) = self;
        id
    }

    /// The controller has most words twice: for an item and for a batch.
    pub fn pick<T>(self, item: T, batch: T) -> T {
        match self {
            Self::Item(_) => item,
            Self::Batch(_) => batch,
        }
    }
}

#[derive(Debug)]
pub struct Event {
    /// Its type, as the log spells it.
    pub name: String,
    pub kind: Kind,
    pub time: Value,
    pub payload: Value,
}

impl Event {
    /// `None` for a record with no type.
    pub fn of(mut record: Value) -> Option<Self> {
        let name = record["type"].as_str()?.to_owned();
        let (time, payload) = (record["time"].take(), record["payload"].take());
        Some(Self { kind: Kind::of(&name), name, time, payload })
    }

    pub fn text(&self, field: &str) -> Option<&str> {
        self.payload[field].as_str()
    }

    pub fn target(&self) -> Option<Target<'_>> {
        self.text("batch_id").map(Target::Batch).or(self.text("item_id").map(Target::Item))
    }

    pub fn item_ids(&self) -> Vec<&str> {
        match self.payload["item_ids"].as_array() {
            Some(ids) => ids.iter().filter_map(Value::as_str).collect(),
            None => self.text("item_id").into_iter().collect(),
        }
    }

    pub fn asks(&self, stage: &str) -> bool {
        self.kind == Kind::Question && self.text("stage") == Some(stage)
    }

    pub fn is_failure(&self) -> bool {
        match self.kind {
            Kind::WorkerFailed | Kind::ValidatorFailed | Kind::CheckFailed => true,
            Kind::ValidatorResult => self.text("status") == Some("fail"),
            _ => false,
        }
    }

    /// It closes the run and leaves its branch and worktree in place.
    pub fn preserves_run(&self) -> bool {
        self.kind == Kind::Finished && self.payload["preserved"] == true
    }
}
