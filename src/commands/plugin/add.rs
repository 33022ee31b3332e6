use std::path::Path;

use unhalt_core::text;
use unhalt_engine::Result;
use unhalt_engine::store::Store;
use unhalt_plugin_host::installed::Installed;
use unhalt_plugin_host::{Grant, Manifest, Package, Plugin};

use super::list::Listed;
use crate::app::App;
use crate::terminal;

pub fn run(app: &App, path: &Path) -> Result<()> {
    let package = Package::read(app.machine.source(), &app.cwd.join(path))?;
    let manifest = &package.manifest;
    let granted = super::check_claims(app, manifest)?.map(|earlier| earlier.grants());
    let mut wanted = manifest.grants();
    wanted.retain(|grant| granted.as_ref().is_none_or(|granted| !granted.contains(grant)));
    if granted.is_none() || !wanted.is_empty() {
        app.preview(&request(manifest, granted.is_some(), &wanted))?;
        app.confirm("Allow this?")?;
    }
    let plugin = terminal::busy("Compiling", || Plugin::load(&package, &app.machine.dirs.cache))?;
    Installed::of(&app.machine.dirs).add(&Store::of_user(&app.machine), &package)?;
    let listed = Listed::of(&plugin, false);
    app.print(&listed, || {
        let done = if granted.is_some() { "Updated" } else { "Added" };
        format!("{done} the plugin {}, pinned to {:.12}.", listed.name, listed.blake3)
    })
}

fn request(manifest: &Manifest, is_update: bool, wanted: &[Grant]) -> String {
    let about = text::keep(&text::excerpt(&manifest.description, 100));
    let about = about.map(|about| format!(" ({about})")).unwrap_or_default();
    let asks = if is_update { "now also wants to" } else { "wants to" };
    let width = wanted.iter().map(|grant| grant.action.len()).max().unwrap_or_default();
    let lines = wanted.iter().map(|grant| format!("\n  {:width$}  {}", grant.action, grant.target));
    format!(
        "The plugin {}{about} {asks}:{}\nA path without `~/` lies in whichever project you are in.\n\
         Only your own `resume` or `reap` starts or ends a process.",
        manifest.name,
        lines.collect::<String>()
    )
}
