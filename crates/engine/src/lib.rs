//! Everything that touches the machine: files, git, processes, the store and launching.
//!
//! The engine neither talks to the terminal nor names a harness.

pub mod config;
pub mod disk;
pub mod error;
pub mod git;
pub mod machine;
pub mod platform;
pub mod project;
pub mod store;

pub use error::{Error, ErrorKind, Result};
pub use machine::Machine;
pub use project::Project;
