#![no_main]

#[path = "../../../plugins/gsd/src/lib.rs"]
mod plugin;

unhalt_fuzz::adapter_target!(plugin::Gsd, "project/.planning/STATE.md");
