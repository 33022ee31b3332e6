//! Runs WebAssembly plugins as adapters, trusting neither their code nor their answers.
//!
//! A plugin's manifest says what it may do. `access` holds its reads to that and `vet` its answers,
//! while `sandbox` limits its work and its memory. Nothing here starts wasmtime before one of a
//! plugin's marker files is found.

mod access;
pub mod bundled;
mod cache;
mod glob;
mod imports;
pub mod installed;
pub mod manifest;
pub mod package;
mod plugin;
mod sandbox;
mod vet;

pub use manifest::{Grant, Manifest};
pub use package::Package;
pub use plugin::Plugin;
