//! Drives the real harnesses against a stand-in for their model's server.
//!
//! Each harness has one module, with its wire format and its tests. Nothing here needs an account,
//! and only the first run needs a network, for npm.

#![cfg(unix)]

mod claude_code;
mod codex;
mod gemini_cli;
mod inside;
mod install;
mod mcp;
mod opencode;
mod rig;
mod stand_in;
mod unrecorded;
