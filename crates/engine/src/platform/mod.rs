//! All code that differs between operating systems.

mod files;
mod writing;

pub use files::*;
pub use writing::*;
