use schemars::JsonSchema;
use serde::Serialize;
use unhalt_engine::store::Store;
use unhalt_engine::{Error, ErrorKind, Result};
use unhalt_plugin_host::{Manifest, manifest};

use crate::app::App;
use crate::plugins::scaffold;
use crate::terminal;

#[derive(Serialize, JsonSchema)]
pub struct Output {
    dir: String,
}

pub fn run(app: &App, name: &str) -> Result<()> {
    manifest::check_name(name)
        .map_err(|why| Error::new(ErrorKind::Usage, format!("Nothing was written: {why}.")))?;
    let programs = [(name.into(), Vec::new())].into();
    super::check_claims(app, &Manifest { name: name.into(), programs, ..Manifest::default() })?;
    let dir = app.cwd.join(name);
    Store::of(&app.machine, app.project()).apply("plugin new", &scaffold::edits(name, &dir)?)?;
    app.print(&Output { dir: dir.display().to_string() }, || {
        format!(
            "Wrote the plugin {name}. src/session.rs reads the format, and plugin.toml names its \
             files.\n\n{}",
            terminal::next(&format!("cd {name} && cargo test"))
        )
    })
}
