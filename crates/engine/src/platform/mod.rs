//! All code that differs between operating systems.

mod files;

pub use files::*;
