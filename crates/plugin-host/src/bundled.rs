//! The plugins that come with unhalt. `plugins/build --bundle` writes their files.

use std::path::Path;

use crate::plugin::Origin;
use crate::{Manifest, Plugin};

macro_rules! bundled {
    ($($name:literal),+) => {
        [$((
            include_str!(concat!("../bundled/", $name, "/plugin.toml")),
            &include_bytes!(concat!("../bundled/", $name, "/plugin.wasm"))[..],
        )),+]
    };
}

pub fn plugins(cache_dir: &Path) -> Vec<Plugin> {
    let plugin = |(manifest, wasm)| {
        let manifest = Manifest::parse(manifest).expect("a bundled manifest is valid");
        Plugin::new(manifest, Origin::Bundled(wasm), cache_dir)
    };
    bundled!("spec-kit", "gsd", "snarktank-ralph").map(plugin).into()
}
