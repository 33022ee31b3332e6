#![no_main]

unhalt_fuzz::adapter_target!(
    unhalt_adapters::codex::Codex,
    ".codex/sessions/2027/01/02/rollout-2027-01-02T10-00-00-11111111-1111-4111-8111-111111111111.jsonl"
);
