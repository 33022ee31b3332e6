#![no_main]

#[path = "../../../plugins/spec-kit/src/lib.rs"]
mod plugin;

unhalt_fuzz::adapter_target!(plugin::SpecKit, "project/specs/001-cart/tasks.md");
