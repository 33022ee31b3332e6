#![no_main]

use unhalt_adapters::session::{limits, reset_time::reset_time};
use unhalt_core::memory::MemorySource;
use unhalt_core::{Cause, Timestamp};

unhalt_fuzz::target!(check);

/// Only a limit has a reset time, which survives JSON, and letter case changes no cause.
fn check(bytes: &[u8]) {
    let message = String::from_utf8_lossy(bytes);
    assert_eq!(limits::cause(&message), limits::cause(&message.to_ascii_uppercase()));
    let source = MemorySource::default();
    for at in [Timestamp::MIN, "2027-01-02T12:00:00Z".parse().unwrap(), Timestamp::MAX] {
        let resets_at = reset_time(&source, &message, at);
        let json = serde_json::to_value(resets_at).unwrap();
        assert_eq!(serde_json::from_value::<Option<Timestamp>>(json).unwrap(), resets_at);
        let ending = limits::ending(&source, &message, at);
        let is_limit = ending.cause.is_some_and(Cause::is_limit);
        assert_eq!(ending.resets_at, resets_at.filter(|_| is_limit));
    }
}
