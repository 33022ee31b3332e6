//! The user's `config.toml`. A project has none: nothing in it is trusted.

use std::path::Path;

use serde::Deserialize;
use unhalt_core::source::At;
use unhalt_core::{Result, Source};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The harness in which a run with no session of its own goes on.
    pub harness: Option<String>,
}

impl Config {
    pub fn load(source: &dyn Source, config_dir: &Path) -> Result<Self> {
        let path = config_dir.join("config.toml");
        if !source.exists(&path) {
            return Ok(Self::default());
        }
        toml::from_str(&source.text(&path)?).at(&path)
    }
}
