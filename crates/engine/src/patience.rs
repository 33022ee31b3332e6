//! Waiting for something that gives no signal, such as another process's end.

use std::time::{Duration, Instant};

const POLL: Duration = Duration::from_millis(10);

/// Whether the condition came to hold within `patience`.
pub fn wait_until(patience: Duration, mut holds: impl FnMut() -> bool) -> bool {
    let deadline = Instant::now() + patience;
    while !holds() {
        if Instant::now() > deadline {
            return false;
        }
        std::thread::sleep(POLL);
    }
    true
}
