#![no_main]

unhalt_fuzz::adapter_target!(unhalt_adapters::handoff::Handoff, "project/HANDOFF.md");
