#![no_main]

unhalt_fuzz::adapter_target!(
    unhalt_adapters::gemini_cli::GeminiCli,
    ".gemini/tmp/project/chats/session-2027-01-02T10-00-11111111.jsonl"
);
