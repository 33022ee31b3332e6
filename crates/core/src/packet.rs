//! The resume packet: what another run needs in order to go on safely.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A field that is not known is `None`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Packet {
    /// The goal of the work.
    pub objective: Option<String>,
    /// `BRANCH @ COMMIT`, perhaps with a remark after a comma.
    pub repo_ref: Option<String>,
    /// The changed files, and whether they are committed.
    pub dirty_state: Option<String>,
    /// The files and systems that the work is meant to touch.
    pub scope: Option<String>,
    /// What was left alone on purpose.
    pub skipped: Option<String>,
    /// The last command or edit.
    pub last_action: Option<String>,
    /// The check to run again, with its last result in brackets.
    pub verifier: Option<String>,
    /// What is still unproven.
    pub open_risks: Option<String>,
    /// The first thing to do, for a reader who knows nothing else.
    pub next_safe_step: Option<String>,
    /// When to stop or to ask a person.
    pub exit_condition: Option<String>,
}

macro_rules! named_fields {
    ($($field:ident),+) => {
        impl Packet {
            /// Every field with its name, in the order in which they are written.
            pub fn fields(&self) -> [(&'static str, Option<&str>); 10] {
                [$((stringify!($field), self.$field.as_deref())),+]
            }

            pub fn fields_mut(&mut self) -> [(&'static str, &mut Option<String>); 10] {
                [$((stringify!($field), &mut self.$field)),+]
            }

            /// Takes from `other` each field that is missing here.
            pub fn or(self, other: Self) -> Self {
                Self { $($field: self.$field.or(other.$field)),+ }
            }
        }
    };
}

named_fields!(
    objective,
    repo_ref,
    dirty_state,
    scope,
    skipped,
    last_action,
    verifier,
    open_risks,
    next_safe_step,
    exit_condition
);
