//! All code that differs between operating systems.

mod files;
pub mod processes;
mod writing;

pub use files::*;
pub use writing::*;
