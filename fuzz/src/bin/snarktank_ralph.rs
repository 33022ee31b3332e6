#![no_main]

#[path = "../../../plugins/snarktank-ralph/src/lib.rs"]
mod plugin;

unhalt_fuzz::adapter_target!(plugin::Ralph, "project/prd.json");
