#![no_main]

unhalt_fuzz::adapter_target!(
    unhalt_adapters::opencode::OpenCode,
    ".local/share/opencode/storage/session/project/ses_1.json"
);
