//! The built-in adapters: one module a format.

pub mod aiwg_ralph;
pub mod claude_code;
pub mod claude_state;
pub mod codex;
pub mod gemini_cli;
pub mod handoff;
mod note;
pub mod opencode;
pub mod optim_plans;
pub mod packet;
pub mod ralph_loop;
pub mod session;
pub mod setup;
pub mod state_file;

use unhalt_core::Adapter;

/// Harnesses come in the order in which they are preferred for a new session.
pub fn built_in() -> Vec<Box<dyn Adapter>> {
    vec![
        Box::new(claude_code::ClaudeCode),
        Box::new(codex::Codex),
        Box::new(gemini_cli::GeminiCli),
        Box::new(opencode::OpenCode),
        // A text with no name is offered to these in order, so the most lenient comes last.
        Box::new(optim_plans::OptimPlans),
        Box::new(aiwg_ralph::AiwgRalph),
        Box::new(ralph_loop::RalphLoop),
        Box::new(claude_state::ClaudeState),
        Box::new(packet::PacketFile),
        Box::new(handoff::Handoff),
    ]
}
