#![no_main]

use unhalt_adapters::session::checkout;
use unhalt_adapters::session::ledger::{Effect, Ledger};
use unhalt_core::{Checkout, FileEdit};

unhalt_fuzz::target!(check);

/// The input is a shell command, a NUL and the command's output. Only hashes count as commits,
/// and a command that has a result is not in flight.
fn check(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let (command, output) = text.split_once('\0').unwrap_or((&text, ""));

    let mut left = Checkout::default();
    checkout::follow(&mut left, command, || output);
    for commit in left.own_commits.iter().chain(&left.commit) {
        assert!(output.contains(commit) && commit.bytes().all(|byte| byte.is_ascii_hexdigit()));
    }

    let mut ledger = Ledger::default();
    ledger.edit(FileEdit { path: "/project/src/cart.js".into(), ..FileEdit::default() });
    ledger.call("1", "shell", command, Effect::Command);
    ledger.result("1", true, || output.into());
    let detail = ledger.finish();
    assert_eq!((detail.in_flight.len(), detail.edits.len()), (0, 1));
}
