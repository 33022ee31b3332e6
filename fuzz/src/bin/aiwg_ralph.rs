#![no_main]

unhalt_fuzz::adapter_target!(
    unhalt_adapters::aiwg_ralph::AiwgRalph,
    "project/.aiwg/ralph/current-loop.json"
);
