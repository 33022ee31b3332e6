//! Adds the bundled and the installed plugins to the adapters.

pub mod scaffold;

use unhalt_core::{
    Adapter, Context, Detail, Environment, Info, Location, Problem, Result, Scope, Summary,
};
use unhalt_engine::machine::Dirs;
use unhalt_plugin_host::installed::Installed;
use unhalt_plugin_host::{Plugin, bundled};

pub struct Plugins {
    pub bundled: Vec<Plugin>,
    /// Each by its name, with the problem if it cannot be used.
    pub installed: Vec<(String, Result<Plugin>)>,
}

impl Plugins {
    /// Reads the manifests, and nothing else.
    pub fn find(built_in: &[Box<dyn Adapter>], dirs: &Dirs) -> Self {
        let bundled = bundled::plugins(&dirs.cache);
        let infos = built_in.iter().map(|adapter| adapter.info());
        let taken = infos.chain(bundled.iter().map(Plugin::info)).collect();
        Self { installed: Installed::of(dirs).plugins(taken), bundled }
    }
}

pub fn added_to(mut adapters: Vec<Box<dyn Adapter>>, env: &Environment) -> Vec<Box<dyn Adapter>> {
    let Plugins { bundled, installed } = Plugins::find(&adapters, &Dirs::of(env));
    adapters.extend(bundled.into_iter().map(|plugin| Box::new(plugin) as _));
    adapters.extend(installed.into_iter().map(|(name, plugin)| match plugin {
        Ok(plugin) => Box::new(plugin) as _,
        Err(problem) => Box::new(Broken { name, problem }) as _,
    }));
    adapters
}

/// Stands in for a plugin that cannot be used, so that every listing names its problem.
struct Broken {
    name: String,
    problem: Problem,
}

impl Adapter for Broken {
    /// Its own name may be what is wrong with it.
    fn info(&self) -> Info {
        Info::state_file(&format!("{} (broken)", self.name.escape_debug()))
    }

    fn discover(&self, _: &Context, _: &Scope) -> Result<Vec<Location>> {
        Err(self.problem.clone())
    }

    fn summarize(&self, _: &Context, _: &Location) -> Result<Vec<Summary>> {
        Err(self.problem.clone())
    }

    fn inspect(&self, _: &Context, _: &Summary) -> Result<Detail> {
        Err(self.problem.clone())
    }
}
