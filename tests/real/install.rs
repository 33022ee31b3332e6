//! Installs a harness from npm, at the version that `package.json` pins.

use std::env;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

/// The `node_modules` folder that holds `package`; `None` if the test has to be skipped.
pub fn node_modules(package: &str) -> Option<PathBuf> {
    if let Some(folder) = env::var_os("UNHALT_TEST_HARNESSES") {
        let modules = Path::new(&folder).join("node_modules");
        if modules.join(package).is_dir() {
            return Some(modules.canonicalize().unwrap());
        }
    }
    let Ok(npm) = which::which("npm") else {
        assert!(!env::var("CI").is_ok_and(|ci| ci == "true"), "CI needs npm to test {package}");
        // The test runner hides what `eprintln!` prints in a test that passes.
        let notice = format!("SKIPPED: a test of the real {package} needs Node.js and npm\n");
        io::stderr().write_all(notice.as_bytes()).unwrap();
        return None;
    };

    let pins: Value = serde_json::from_str(include_str!("package.json")).unwrap();
    let version = pins["dependencies"][package].as_str().expect("a version in package.json");
    let pinned = format!("{package}@{version}");
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(pinned.replace('/', "-"));
    fs::create_dir_all(&folder).unwrap();
    let lock = File::create(folder.join("lock")).unwrap();
    lock.lock().unwrap();
    let done = folder.join("installed");
    if !done.exists() {
        let output = Command::new(npm)
            .args(["install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix", "."])
            .arg(&pinned)
            .current_dir(&folder)
            .output()
            .unwrap();
        assert!(output.status.success(), "{pinned}: {}", String::from_utf8_lossy(&output.stderr));
        File::create(done).unwrap();
    }
    Some(folder.join("node_modules"))
}

/// This machine as the names of npm's platform packages spell it, such as `linux-x64`.
pub fn platform() -> String {
    let system = if cfg!(target_os = "macos") { "darwin" } else { env::consts::OS };
    let processor = if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" };
    format!("{system}-{processor}")
}
