//! End-to-end tests of the binary, each in a home folder of its own.

mod support;

mod limits;
mod orphans;
mod ownership;
mod resume;
mod optim_plans;
mod ralph;
mod status;
mod untrusted;
