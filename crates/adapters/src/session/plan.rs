//! Todo lists, for which the harnesses use much the same words.

use unhalt_core::text::keep;
use unhalt_core::{Ending, State, Step, StepStatus};

/// `None` for a step that was dropped, or that has no text.
pub fn step(text: &str, status: &str) -> Option<Step> {
    let status = match status {
        "cancelled" | "deleted" => return None,
        "completed" | "closed" => StepStatus::Done,
        "in_progress" => StepStatus::Doing,
        _ => StepStatus::Todo,
    };
    Some(Step { step: keep(text)?, status })
}

/// A turn that ended normally leaves its run open while steps remain.
pub fn open_if_left(ending: Ending, plan: &[Step]) -> Ending {
    let left = plan.iter().any(|step| !step.is_done());
    if left && ending.state == State::Finished { State::Open.into() } else { ending }
}
