//! End-to-end tests of the binary, each in a home folder of its own.

mod support;

mod handover;
mod limits;
mod optim_plans;
mod orphans;
mod ownership;
mod ralph;
mod resume;
mod status;
mod untrusted;
