//! The controller's word for where a run stands, and unhalt's.

use serde::de::IntoDeserializer;
use serde::de::value::Error;
use serde::{Deserialize, Serialize};
use unhalt_core::{Cause, Ending, State};

use super::event::{Event, Kind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Initialized,
    Planning,
    AwaitingApproval,
    Executing,
    Validating,
    Verifying,
    AwaitingRetryDecision,
    Blocked,
    ContextIntegrityRecovery,
    AwaitingIntegration,
    LegacyActive,
    Completed,
    Failed,
    Aborted,
}

impl Status {
    pub fn named(word: &str) -> Option<Self> {
        Self::deserialize(IntoDeserializer::<Error>::into_deserializer(word)).ok()
    }

    /// The status that an event sets, if it sets one.
    pub fn after(event: &Event) -> Option<Self> {
        Some(match event.kind {
            Kind::ManifestCreated => Self::AwaitingApproval,
            Kind::Question if event.asks("execution_launch") => Self::AwaitingApproval,
            Kind::ExecutionStarted
            | Kind::WorkStarted
            | Kind::Advanced
            | Kind::ExecutorRegistered
            | Kind::ValidatorRegistered
            | Kind::RetryRestored
            | Kind::CheckpointCreated => Self::Executing,
            Kind::WorkerCompleted => Self::Validating,
            Kind::ValidatorResult if event.text("status") == Some("pass") => Self::Verifying,
            Kind::ValidatorResult
            | Kind::WorkerFailed
            | Kind::ValidatorFailed
            | Kind::CheckFailed
            | Kind::AwaitingRetry => Self::AwaitingRetryDecision,
            Kind::ContextLost => Self::ContextIntegrityRecovery,
            Kind::Blocked => Self::Blocked,
            Kind::AwaitingIntegration => Self::AwaitingIntegration,
            Kind::Finished => match event.text("outcome") {
                Some("failed") => Self::Failed,
                Some("aborted") => Self::Aborted,
                _ => Self::Completed,
            },
            Kind::Question | Kind::Answer | Kind::SourceSnapshot | Kind::Legacy | Kind::Other => {
                return None;
            }
        })
    }

    /// An item is being worked on, validated or verified.
    pub fn is_at_work(self) -> bool {
        matches!(self, Self::Executing | Self::Validating | Self::Verifying)
    }

    /// `outcome` is that of the event which closed the run.
    pub fn ending(self, outcome: Option<&str>) -> Ending {
        let ending = match self {
            Self::Initialized
            | Self::Planning
            | Self::AwaitingApproval
            | Self::AwaitingIntegration
            | Self::LegacyActive => State::Open.into(),
            Self::Executing | Self::Validating | Self::Verifying => {
                Ending::interrupted(Cause::Killed)
            }
            Self::AwaitingRetryDecision | Self::Blocked | Self::ContextIntegrityRecovery => {
                Ending::interrupted(Cause::Failed)
            }
            Self::Completed if outcome != Some("discarded") => State::Finished.into(),
            Self::Completed | Self::Failed | Self::Aborted => State::Aborted.into(),
        };
        Ending { message: Some(self.to_string()), ..ending }
    }

    /// The nearest status for a run of another format.
    pub fn nearest(state: State, cause: Option<Cause>) -> Self {
        match (state, cause) {
            (State::Finished | State::Superseded, _) => Self::Completed,
            (State::Aborted, _) => Self::Aborted,
            (State::Open, _) => Self::Planning,
            (State::Unknown, _) => Self::Initialized,
            (_, Some(Cause::Failed)) => Self::Blocked,
            (State::Running | State::Stalled | State::Interrupted, _) => Self::Executing,
        }
    }
}

impl std::fmt::Display for Status {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(formatter)
    }
}
