//! Drives the real harnesses against a stand-in for their model's server.
//!
//! Each harness has a module with its wire format. Nothing here needs an account,
//! and only the first run needs a network, for npm.

#![cfg(unix)]

mod claude_code;
mod codex;
mod codex_modes;
mod gemini_cli;
mod inside;
mod install;
mod mcp;
mod mentions;
mod opencode;
mod opencode_rules;
#[path = "../cli/support/pty.rs"]
mod pty;
mod rig;
mod stand_in;
mod unrecorded;
