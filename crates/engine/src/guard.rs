//! Keeps a fault in an adapter from costing more than the file that set it off.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::Once;

use unhalt_core::{Problem, Result};

thread_local! {
    static GUARDED: Cell<bool> = const { Cell::new(false) };
    /// Where the last guarded panic was. Its message may quote a file, secrets and all.
    static PLACE: Cell<String> = const { Cell::new(String::new()) };
}

/// Turns a panic in `read` into a problem with `path`. Nothing is printed.
pub fn guarded<T>(path: impl AsRef<Path>, read: impl FnOnce() -> Result<T>) -> Result<T> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |panic| match panic.location() {
            Some(place) if GUARDED.get() => PLACE.set(place.to_string()),
            _ => usual(panic),
        }));
    });
    let outer = GUARDED.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(read));
    GUARDED.set(outer);
    result.unwrap_or_else(|_| {
        let place = PLACE.take();
        Err(Problem::new(
            path,
            format!("it sets off a bug in unhalt ({place}); please report that"),
        ))
    })
}
