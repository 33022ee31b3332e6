//! The plugin command, the sandbox and the bundled plugins.

mod answers;
mod bundled;
mod cache;
mod command;
mod sandbox;
pub mod scripted;
