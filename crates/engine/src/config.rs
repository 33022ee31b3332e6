//! The user's `config.toml`. A project has none: nothing in it is trusted.

use serde::Deserialize;
use unhalt_core::source::At;
use unhalt_core::{Problem, Result, text};

use crate::Machine;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The harness in which a run with no session of its own goes on.
    pub harness: Option<String>,
}

impl Config {
    pub fn load(machine: &Machine) -> Result<Self> {
        let path = machine.dirs.config.join("config.toml");
        if !machine.source().exists(&path) {
            return Ok(Self::default());
        }
        let mut config: Self = toml::from_str(&machine.source().text(&path)?).at(&path)?;
        if let Some(name) = &mut config.harness {
            name.make_ascii_lowercase();
            let known: Vec<&str> = machine.harnesses().map(|format| &*format.info.name).collect();
            if !known.contains(&&**name) {
                let (name, known) = (text::excerpt(name, 60), known.join(", "));
                let message =
                    format!("there is no harness `{name}`; set `harness` to one of: {known}");
                return Err(Problem::new(path, message));
            }
        }
        Ok(config)
    }
}
