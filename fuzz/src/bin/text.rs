#![no_main]

use unhalt_core::text::{excerpt, printable, shown};

unhalt_fuzz::target!(check);

const SECRET: &str = "0123456789abcdefghijKLMNOPQRST987654";

/// No text around a secret saves it, and what is shown is printable and within its limit.
fn check(bytes: &[u8]) {
    let (before, after) = bytes.split_at(bytes.len() / 2);
    let [before, after] = [before, after].map(String::from_utf8_lossy);
    let text = format!("{before}\n ghp_{SECRET} {after}");
    let limit = bytes.len() % 300 + 1;
    for (clean, limit) in [
        (shown(&text, usize::MAX), usize::MAX),
        (shown(&text, limit), limit),
        (excerpt(&text, limit), limit),
    ] {
        let part = &SECRET[..12];
        assert!(clean.matches(part).count() < printable(&text).matches(part).count(), "{clean}");
        assert!(!clean.contains(|c: char| c.is_control() && !"\n\t".contains(c)), "{clean:?}");
        assert!(clean.chars().count() <= limit);
    }
}
