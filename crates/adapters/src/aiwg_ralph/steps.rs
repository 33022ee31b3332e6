//! The phases that a model may keep in a loop's state, as a plan.

use std::collections::HashMap;

use serde_json::Value;
use unhalt_core::{Step, StepStatus, text};

use super::keys::{Key, STATUS, prose};
use super::phase::Phase;

const NAME: Key = Key(&["name", "title", "description", "phase", "id"]);

const LISTS: [(Key, StepStatus); 3] = [
    (Key(&["phasesCompleted"]), StepStatus::Done),
    (Key(&["phasesInProgress"]), StepStatus::Doing),
    (Key(&["phasesRemaining", "phasesPending"]), StepStatus::Todo),
];

/// `phases` gives the order, and the lists of phases by status add to it.
pub fn plan(fields: &Value) -> Vec<Step> {
    let mut plan = steps(Key(&["phases"]).value(fields));
    let places: HashMap<String, usize> =
        plan.iter().enumerate().map(|(index, step)| (step.step.clone(), index)).collect();
    for (key, status) in LISTS {
        for Step { step, .. } in steps(key.value(fields)) {
            match places.get(&step) {
                Some(&index) => plan[index].status = status,
                None => plan.push(Step { step, status }),
            }
        }
    }
    plan
}

/// From a list of texts or objects, or from a map of names to either.
fn steps(phases: &Value) -> Vec<Step> {
    let step = |name: Option<String>, status: Option<String>| {
        Some(Step {
            step: text::keep(&name?)?,
            status: Phase::of_step(&status.unwrap_or_default()),
        })
    };
    match phases {
        Value::Array(items) => items
            .iter()
            .filter_map(|item| step(NAME.text(item).or(prose(item)), STATUS.text(item)))
            .collect(),
        Value::Object(named) => named
            .iter()
            .filter_map(|(name, value)| {
                step(Some(name.clone()), STATUS.text(value).or(prose(value)))
            })
            .collect(),
        _ => Vec::new(),
    }
}
