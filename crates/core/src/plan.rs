//! A plan that is read from a file, in memory that does not grow with the file.

use crate::{Note, Progress, Step};

/// How many done steps a plan keeps, and how many others.
pub const KEPT_STEPS: usize = 10_000;
/// The title of the note which says that steps were left out.
pub const OMISSION_NOTE: &str = "Steps that are not listed";

/// Collected from steps: it counts them all, and keeps the first of them in their order.
#[derive(Default)]
pub struct Plan {
    pub steps: Vec<Step>,
    done: usize,
    open: usize,
}

impl Plan {
    /// `None` for a plan with no steps.
    pub fn progress(&self) -> Option<Progress> {
        let total = (self.done + self.open) as u64;
        (total > 0).then_some(Progress { done: self.done as u64, total: Some(total) })
    }

    /// `None` if every step was kept.
    pub fn omission(&self) -> Option<Note> {
        let [done, open] = [self.done, self.open].map(|count| count.saturating_sub(KEPT_STEPS));
        let text = format!("The file has {done} more done steps and {open} more open ones.");
        (done + open > 0).then(|| Note::new(OMISSION_NOTE, text))
    }
}

impl FromIterator<Step> for Plan {
    fn from_iter<T: IntoIterator<Item = Step>>(steps: T) -> Self {
        let mut plan = Self::default();
        for step in steps {
            let count = if step.is_done() { &mut plan.done } else { &mut plan.open };
            *count += 1;
            plan.steps.extend((*count <= KEPT_STEPS).then_some(step));
        }
        plan
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::StepStatus;

    #[test]
    fn the_next_step_is_kept_behind_any_number_of_done_ones() {
        let step = |status| Step { step: "Ship".into(), status };
        let done = std::iter::repeat_n(step(StepStatus::Done), KEPT_STEPS + 2);
        let plan: Plan = done.chain([step(StepStatus::Todo)]).collect();
        assert_eq!(plan.steps[KEPT_STEPS..], [step(StepStatus::Todo)]);
        assert_eq!(plan.progress(), Some(Progress { done: 10_002, total: Some(10_003) }));
        assert!(plan.omission().unwrap().text.contains("2 more done steps and 0 more open"));
    }
}
