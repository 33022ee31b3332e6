//! All code that differs between operating systems.

#[cfg_attr(windows, allow(unused_variables, reason = "it has no modes"))]
mod files;
pub mod processes;
mod shell;
#[cfg_attr(windows, allow(unused_variables, reason = "it has no modes"))]
mod writing;

pub use files::*;
pub use shell::*;
pub use writing::*;
