#![no_main]

unhalt_fuzz::adapter_target!(
    unhalt_adapters::optim_plans::OptimPlans,
    "project/.git/optim-plans/runs/1/events.jsonl"
);
