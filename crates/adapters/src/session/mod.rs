//! What the harnesses' adapters share.

pub mod brief;
pub mod checkout;
pub mod children;
pub mod diff;
mod edits;
pub mod harness;
pub mod ledger;
pub mod limits;
pub mod owner;
pub mod plan;
mod removal;
pub mod reset_time;
mod shell;
mod verifier;
