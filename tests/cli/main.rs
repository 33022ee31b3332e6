//! End-to-end tests of the binary, each in a home folder of its own.

mod support;

mod as_saved;
mod briefs;
mod conformance;
mod convert;
#[cfg(debug_assertions)]
mod crashes;
mod drift;
mod handover;
mod hooks;
mod install;
mod limits;
mod mcp;
mod opencode;
mod optim_plans;
mod orphans;
mod own_writes;
mod ownership;
mod packet;
#[cfg(feature = "plugins")]
mod plugins;
mod ralph;
mod ralph_loop;
mod readme;
mod real_files;
mod reference;
mod resume;
mod skills;
mod snapshots;
mod state;
mod status;
mod stored;
mod terminal;
mod undo;
mod untrusted;
