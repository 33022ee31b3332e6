#![no_main]

#[path = "../../../crates/plugin-host/src/glob.rs"]
#[allow(dead_code)]
mod glob;

use std::path::{Component, Path};

use glob::{Glob, Reach};
use unhalt_core::memory::MemorySource;

unhalt_fuzz::target!(check);

/// The input is a manifest's glob and a path, a line each. A match lies below the glob's base and
/// is led up to, and both ways of matching agree.
fn check(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let Some((pattern, path)) = text.split_once('\n') else { return };
    let Ok(glob) = Glob::try_from(pattern.to_owned()) else { return };
    assert_eq!(glob.to_string(), pattern);

    let base = Path::new("/base");
    let path = base.join(path);
    let reach = glob.reach(base, &path);
    if reach != Reach::Match {
        return;
    }
    assert!(path.starts_with(base) && path.components().all(|part| part != Component::ParentDir));
    for folder in path.ancestors().take_while(|folder| folder.starts_with(base)) {
        assert_ne!(glob.reach(base, folder), Reach::Outside, "{folder:?}");
    }
    let (fixed, rest) = glob.split();
    assert_eq!(rest.reach(&base.join(fixed), &path), Reach::Match);
    assert!(glob.names(&path));
    assert!(glob.is_recursive() || glob.is_present(&MemorySource::default().with(&path, ""), base));
}
