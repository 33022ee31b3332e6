#![no_main]

unhalt_fuzz::adapter_target!(
    unhalt_adapters::claude_code::ClaudeCode,
    ".claude/projects/-home-dev-project/11111111-1111-4111-8111-111111111111.jsonl"
);
