//! The model that every harness and state file is read into, and the judging of it.
//!
//! This crate does no I/O, reads no clock and names no harness, so it builds for `wasm32`.

pub mod adapter;
pub mod conformance;
pub mod detail;
pub mod facts;
pub mod jsonl;
pub mod judge;
pub mod launch;
pub mod memory;
pub mod packet;
pub mod plan;
pub mod redact;
pub mod report;
pub mod setup;
pub mod sign;
pub mod source;
pub mod state_file;
pub mod summary;
pub mod text;

pub use adapter::{
    Adapter, Context, Edit, Environment, Info, Kind, Location, Scope, Want, Written,
};
pub use detail::{
    Background, Budget, Call, Checkout, Child, Detail, FileEdit, Note, Outcome, Replacement, Run,
    Step, StepStatus, Verifier,
};
pub use jiff::Timestamp;
pub use judge::{Check, Code, Verdict};
pub use launch::{Access, Delivery, Launch, Lift, Permissions, Request, Resumption, Via};
pub use packet::Packet;
pub use report::{Listing, Report};
pub use sign::{Activity, Sign};
pub use source::{Entry, FileKind, Problem, ReadAt, Result, Source, Stat};
pub use state_file::StateFile;
pub use summary::{Cause, Ending, Progress, State, Summary};

/// This crate's `src` folder, which a new plugin gets a copy of.
#[cfg(feature = "sources")]
pub static CORE_SRC: include_dir::Dir = include_dir::include_dir!("$CARGO_MANIFEST_DIR/src");

/// Defines an enum whose variants each have one word, in JSON and in text alike.
macro_rules! words {
    ($(#[$meta:meta])* $name:ident { $($(#[$each:meta])* $variant:ident = $word:literal,)+ }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        pub enum $name { $($(#[$each])* #[serde(rename = $word)] $variant,)+ }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub fn word(self) -> &'static str {
                match self { $(Self::$variant => $word,)+ }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.word())
            }
        }
    };
}
pub(crate) use words;

/// Returns the formatted reason as an error unless a condition holds.
#[macro_export]
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err(format!($($message)+));
        }
    };
}
