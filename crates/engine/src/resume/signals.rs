//! What Ctrl-C and SIGTERM do while a harness runs.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGINT, SIGTERM};

#[derive(Default)]
struct Signals {
    /// While no harness runs, signals end unhalt as they would any program.
    unshielded: Arc<AtomicBool>,
    interrupted: Arc<AtomicBool>,
    terminated: Arc<AtomicBool>,
    shields: AtomicUsize,
}

static SIGNALS: LazyLock<Signals> = LazyLock::new(|| {
    let signals = Signals { unshielded: Arc::new(true.into()), ..Signals::default() };
    for (signal, flag) in [(SIGINT, &signals.interrupted), (SIGTERM, &signals.terminated)] {
        signal_hook::flag::register_conditional_default(signal, signals.unshielded.clone())
            .expect("a signal that may be handled");
        signal_hook::flag::register(signal, flag.clone()).expect("a signal that may be handled");
    }
    signals
});

/// Whether the user has asked this process to stop while a harness ran.
pub fn stop_requested() -> bool {
    SIGNALS.interrupted.load(Ordering::SeqCst) || SIGNALS.terminated.load(Ordering::SeqCst)
}

/// Keeps unhalt alive through a Ctrl-C, which the terminal sends to the harness too.
pub struct SignalShield;

impl SignalShield {
    pub fn raise() -> Self {
        SIGNALS.shields.fetch_add(1, Ordering::SeqCst);
        SIGNALS.unshielded.store(false, Ordering::SeqCst);
        Self
    }

    pub fn terminated(&self) -> bool {
        SIGNALS.terminated.load(Ordering::SeqCst)
    }
}

impl Drop for SignalShield {
    fn drop(&mut self) {
        if SIGNALS.shields.fetch_sub(1, Ordering::SeqCst) == 1 {
            SIGNALS.unshielded.store(true, Ordering::SeqCst);
        }
    }
}
