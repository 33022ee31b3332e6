//! The built-in adapters: one module a format.

pub mod claude_code;
pub mod session;
pub mod state_file;

use unhalt_core::Adapter;

/// Harnesses come in the order in which they are preferred for a new session.
pub fn built_in() -> Vec<Box<dyn Adapter>> {
    vec![Box::new(claude_code::ClaudeCode)]
}
