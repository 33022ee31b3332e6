#![no_main]

unhalt_fuzz::adapter_target!(
    unhalt_adapters::claude_state::ClaudeState,
    "project/.claude-state.md"
);
