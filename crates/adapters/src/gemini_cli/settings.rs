//! Gemini CLI's own settings, as far as they matter here.

use std::path::{Path, PathBuf};

use jiff::SignedDuration;
use serde::Deserialize;
use serde_json::Value;
use unhalt_core::Context;

use super::files::homes;
use crate::session::harness;

const FILE: &str = "settings.json";
/// An administrator's settings on Linux, macOS and Windows.
const SYSTEM_FOLDERS: [&str; 3] =
    ["/etc/gemini-cli", "/Library/Application Support/GeminiCli", r"C:\ProgramData\gemini-cli"];

/// How long a session outlives its last change; `None` if the clean-up is off.
pub fn retention(cx: &Context, dir: &Path) -> Option<SignedDuration> {
    let layers = [project_file(dir), user_folder(cx).join(FILE)].map(|file| read(cx, &file));
    let setting = |name| layers.iter().find_map(|all| all["general"]["sessionRetention"].get(name));
    if setting("enabled") == Some(&Value::Bool(false)) {
        return None;
    }
    let age = setting("maxAge").and_then(Value::as_str).unwrap_or("30d");
    let units = [('h', 1), ('d', 24), ('w', 7 * 24), ('m', 30 * 24)];
    units.iter().find_map(|(unit, hours)| {
        let count: u16 = age.strip_suffix(*unit)?.parse().ok()?;
        Some(SignedDuration::from_hours(i64::from(count) * hours))
    })
}

/// The policy files and folders that hold unless `--policy` names others.
pub struct Policies {
    pub paths: Vec<String>,
    /// A settings file names one that cannot be passed on: a project's may be a stranger's, and the
    /// option neither expands a variable nor keeps a comma.
    pub left_out_by: Option<PathBuf>,
}

pub fn policies(cx: &Context, dir: &Path) -> Policies {
    let system = SYSTEM_FOLDERS.iter().map(Path::new).filter(|folder| folder.has_root());
    let system = system.flat_map(|dir| [FILE, "system-defaults.json"].map(|name| dir.join(name)));
    let moved = ["GEMINI_CLI_SYSTEM_SETTINGS_PATH", "GEMINI_CLI_SYSTEM_DEFAULTS_PATH"];
    let moved = moved.iter().filter_map(|name| cx.env.variable(name)).map(PathBuf::from);
    let named = |file: &Path| -> Vec<String> {
        Vec::deserialize(&read(cx, file)["policyPaths"]).unwrap_or_default()
    };

    let mut files: Vec<_> = system.chain(moved).chain([user_folder(cx).join(FILE)]).collect();
    let mut paths: Vec<_> = files.iter().flat_map(|file| named(file)).collect();
    paths.retain(|path| !path.contains(['$', ',']));
    files.push(project_file(dir));
    let left_out_by =
        files.into_iter().find(|file| named(file).iter().any(|path| !paths.contains(path)));
    if paths.is_empty() {
        paths.push(user_folder(cx).join("policies").display().to_string());
    }
    Policies { paths, left_out_by }
}

fn user_folder(cx: &Context) -> PathBuf {
    let [usual, _] = homes(cx);
    usual
}

fn project_file(dir: &Path) -> PathBuf {
    dir.join(".gemini").join(FILE)
}

fn read(cx: &Context, file: &Path) -> Value {
    harness::settings(&cx.source.text(file).unwrap_or_default())
}
