//! What a person has to decide about a run before it may go on.

use unhalt_core::{Environment, text};

use super::controller::{self, Controller};
use super::recovery::{Approval, FINISH_CHOICES, Gate, Retry};
use super::run::PlanRun;
use super::status::Status;

/// The decision that a status waits for when it has no `resume_command`.
pub fn awaited_at(status: Status) -> Option<String> {
    let finish = |why| {
        format!(
            "{why} Choose how the run ends ({}) and approve that finish in an optim-plans session.",
            FINISH_CHOICES.join(", ")
        )
    };
    Some(match status {
        Status::AwaitingApproval => {
            "Its launch is not approved. Read the plan, then approve or stop it in an optim-plans \
             session."
                .into()
        }
        Status::AwaitingRetryDecision => finish("It failed, and no retry may run unasked."),
        Status::Blocked => finish("It failed too often to be retried again."),
        Status::AwaitingIntegration => finish("Its items are done, but it is not closed."),
        Status::LegacyActive => "An older controller made it, so it can only be closed. Choose \
            kept, failed or aborted, and approve that finish in an optim-plans session."
            .into(),
        Status::ContextIntegrityRecovery => "Its plan file is missing or too long, and the \
            controller has no way on from there. Decide what to keep from its run worktree."
            .into(),
        _ => return None,
    })
}

impl PlanRun<'_> {
    /// What a person has to decide or do before anything may be started.
    pub fn decision(&self, env: &Environment) -> Option<String> {
        if let Some(other) = self.active.as_ref().filter(|_| !self.is_active()) {
            return Some(format!(
                "Its folder's active run is another one, so no controller command reaches it. \
                 Go on with `unhalt resume {other}`, or `unhalt dismiss` this run."
            ));
        }
        if !self.is_active() {
            return Some(format!(
                "Its pointer {} is lost or unreadable, so no controller command reaches it. Decide \
                 whether to restore it, which unhalt never does, or to `unhalt dismiss` the run.",
                self.files.pointer_of(&self.repo).display()
            ));
        }
        let Some(call) = self.log.resume_call() else {
            let decision = self.particular_decision().or_else(|| awaited_at(self.status))?;
            return Some(format!(
                "{decision} Its status is `{}`; `unhalt optim-plans status --repo .` has the rest.",
                self.status
            ));
        };
        if let Some(objection) = self.objection(&call) {
            return Some(format!(
                "Its recovery command is not run, because {objection}. Read {}, and call the \
                 controller yourself if you trust it.",
                self.log_path.display()
            ));
        }
        Controller::named(env, &self.repo).is_none().then(|| {
            format!(
                "It can go on, but its state does not say where the controller is. Set {} to the \
                 absolute path of optim-plans' scripts/optim_plans.py, and resume again.",
                controller::VARIABLE
            )
        })
    }

    /// Where the log says more about the decision than the status does.
    fn particular_decision(&self) -> Option<String> {
        match (self.status, self.log.launch_approval(), self.log.retry()) {
            (Status::AwaitingApproval, None, _) => Some(
                "It stopped before it asked whether to launch, so there is no nonce to approve. \
                 Decide in an optim-plans session whether to plan it again."
                    .into(),
            ),
            (Status::AwaitingApproval, Some(Approval { choice: Some(choice), .. }), _) => {
                Some(format!(
                    "Its launch was answered with `{}`, and that question cannot be answered again. \
                 Decide in an optim-plans session whether to plan it again.",
                    text::excerpt(choice, 40)
                ))
            }
            (Status::AwaitingRetryDecision, _, Some(Retry { target, gate: Gate::Person(_) })) => {
                Some(format!(
                    "{} failed again after a retry. In an optim-plans session, approve another retry, \
                 which discards what is uncommitted in the run worktree, or a finish ({}).",
                    text::excerpt(target.id(), 60),
                    FINISH_CHOICES.join(", ")
                ))
            }
            _ => None,
        }
    }
}
