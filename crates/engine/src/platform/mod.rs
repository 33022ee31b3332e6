//! All code that differs between operating systems.

mod files;
pub mod processes;
mod shell;
mod writing;

pub use files::*;
pub use shell::*;
pub use writing::*;
