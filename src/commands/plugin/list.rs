use schemars::JsonSchema;
use serde::Serialize;
use unhalt_core::{Problem, text};
use unhalt_engine::Result;
use unhalt_plugin_host::{Grant, Plugin};

use crate::app::App;
use crate::terminal::{self, Cell, Table};

#[derive(Serialize, JsonSchema)]
pub struct Output {
    plugins: Vec<Listed>,
    problems: Vec<Problem>,
}

#[derive(Serialize, JsonSchema)]
pub struct Listed {
    pub name: String,
    description: String,
    bundled: bool,
    /// The hash of its component.
    pub blake3: String,
    grants: Vec<Grant>,
}

impl Listed {
    pub fn of(plugin: &Plugin, bundled: bool) -> Self {
        Self {
            name: plugin.manifest.name.clone(),
            description: text::excerpt(&plugin.manifest.description, 200),
            bundled,
            blake3: plugin.hash(),
            grants: plugin.manifest.grants(),
        }
    }
}

pub fn run(app: &App) -> Result<()> {
    let found = super::plugins(app);
    let mut plugins: Vec<_> = found.bundled.iter().map(|plugin| Listed::of(plugin, true)).collect();
    let mut problems = Vec::new();
    for (_, plugin) in found.installed {
        match plugin {
            Ok(plugin) => plugins.push(Listed::of(&plugin, false)),
            Err(Problem { path, message }) => {
                problems.push(Problem::new(&*text::printable(&path), text::excerpt(&message, 500)));
            }
        }
    }
    let output = Output { plugins, problems };
    app.print(&output, || {
        let mut table = Table::new(&["PLUGIN", "FROM", "HASH", "READS"]);
        for plugin in &output.plugins {
            table.push(vec![
                Cell::from(&plugin.name).whole(),
                if plugin.bundled { "bundled" } else { "installed" }.into(),
                format!("{:.12}", plugin.blake3).into(),
                (&plugin.description).into(),
            ]);
        }
        let problems = output.problems.iter().map(|problem| format!("\nProblem: {problem}"));
        table.render(terminal::width()) + &problems.collect::<String>()
    })
}
