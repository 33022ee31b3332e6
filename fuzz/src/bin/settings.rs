#![no_main]

#[path = "../../../crates/engine/src/install/settings/mod.rs"]
#[allow(dead_code)]
mod settings;

use serde_json::{Value, json};
use settings::{Additions, Outcome, Presence, SettingsFile};
use unhalt_core::setup::{Part, Setting};

unhalt_fuzz::target!(check);

/// The input is a harness's settings file, taken as JSON and as TOML.
fn check(bytes: &[u8]) {
    let Ok(text) = str::from_utf8(bytes) else { return };
    let server = setting(Part::Mcp, ["servers", "unhalt"], json!({"command": "unhalt"}));
    let hook = setting(Part::Hooks, ["hooks", "Start"], json!({"command": "unhalt hook Start"}));
    installs_and_uninstalls("settings.json", text, &[&hook, &server]);
    installs_and_uninstalls("settings.toml", text, &[&server]);
}

fn setting(part: Part, keys: [&str; 2], value: Value) -> Setting {
    Setting { part, file: Default::default(), keys: keys.map(String::from).into(), value }
}

/// A file is refused, or else it gets the settings, keeps its values, and comes back byte for byte.
fn installs_and_uninstalls(name: &str, original: &str, wanted: &[&Setting]) {
    let file = |text: &str| SettingsFile::new(name.as_ref(), Some(text));
    let apply = |text: &str, wanted, additions: &mut Additions| -> Outcome<String> {
        Ok(file(text).reconcile(wanted, additions, |_, _| {})?.expect("the file stays"))
    };
    let mut additions = Additions::default();
    let Ok(installed) = apply(original, wanted, &mut additions) else { return };
    for setting in wanted {
        assert!(file(&installed).presence(setting).unwrap() != Presence::Missing, "{installed}");
    }
    assert_eq!(apply(&installed, wanted, &mut additions).unwrap(), installed);
    assert_eq!(apply(&installed, &[], &mut additions.clone()).unwrap(), original);

    // After the user's own edit, the old text is of no use.
    let removed = apply(&format!("{installed}\n"), &[], &mut additions).unwrap();
    let value = |text: &str| match name {
        "settings.toml" => toml::from_str::<Value>(text).ok(),
        _ => serde_json::from_str(text).ok(),
    };
    assert!(value(original).is_none_or(|was| value(&removed) == Some(was)), "{removed}");
}
