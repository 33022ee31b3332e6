//! One file a command.

pub mod brief;
pub mod dismiss;
pub mod reap;
pub mod restore;
pub mod resume;
pub mod show;
pub mod snapshot;
pub mod snapshots;
pub mod status;
pub mod undo;
