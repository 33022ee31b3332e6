//! The threads that reading is shared among.

use std::sync::Once;

/// Makes the caller one of them. A command lasts milliseconds, and would otherwise spend one of
/// those waiting for the first thread to start.
pub fn start() {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        // The caller may end or block, so there must be another.
        let count = std::thread::available_parallelism().map_or(2, |cores| cores.get().max(2));
        // A pool that the program has set up already does as well.
        let _ =
            rayon::ThreadPoolBuilder::new().num_threads(count).use_current_thread().build_global();
    });
}
