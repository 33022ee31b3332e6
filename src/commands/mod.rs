//! One file a command.

pub mod brief;
pub mod dismiss;
pub mod reap;
pub mod resume;
pub mod show;
pub mod status;
