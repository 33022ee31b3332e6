//! Everything that touches the machine: files, git, processes, the store and launching.
//!
//! The engine neither talks to the terminal nor names a harness.

pub mod brief;
mod caller;
pub mod catalog;
mod config;
pub mod convert;
mod cores;
pub mod disk;
pub mod doctor;
pub mod error;
pub mod examine;
pub mod expiry;
pub mod git;
mod guard;
pub mod hook;
pub mod install;
pub mod kept;
pub mod machine;
pub mod marks;
pub mod own_writes;
mod ownership;
mod patience;
pub mod platform;
pub mod processes;
mod programs;
pub mod project;
pub mod resume;
pub mod store;
pub mod verification;

pub use error::{Error, ErrorKind, Result};
pub use machine::Machine;
pub use project::Project;
