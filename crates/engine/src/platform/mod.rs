//! All code that differs between operating systems.

#[cfg_attr(windows, allow(unused_variables, reason = "it has no modes"))]
mod contents;
#[cfg_attr(windows, allow(unused_variables, reason = "it has no modes"))]
mod files;
pub mod processes;
mod shell;
mod syncing;

pub use contents::*;
pub use files::*;
pub use shell::*;
pub use syncing::*;
