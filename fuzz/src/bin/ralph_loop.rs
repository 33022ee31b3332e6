#![no_main]

unhalt_fuzz::adapter_target!(
    unhalt_adapters::ralph_loop::RalphLoop,
    "project/.claude/ralph-loop.local.md"
);
