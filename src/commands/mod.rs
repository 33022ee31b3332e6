//! One file a command.

pub mod brief;
pub mod convert;
pub mod demo;
pub mod dismiss;
pub mod optim_plans;
#[cfg(feature = "plugins")]
pub mod plugin;
pub mod ralph;
pub mod reap;
pub mod restore;
pub mod resume;
pub mod save;
pub mod show;
pub mod snapshot;
pub mod snapshots;
pub mod state;
pub mod status;
pub mod undo;
pub mod verify;
