#![no_main]

use serde_json::Value;
use unhalt_core::jsonl::{Backward, Forward, Line};
use unhalt_core::memory::MemoryFile;

unhalt_fuzz::target!(check);

/// Both directions give the file's lines, the same records and the same damage.
fn check(bytes: &[u8]) {
    let (mut lines, mut reversed) = (Vec::new(), Vec::new());
    let mut forward = Forward::new(bytes);
    while let Some(line) = forward.next_line().unwrap() {
        lines.push(read(&line));
    }
    let file = MemoryFile { bytes, modified: Default::default() };
    let mut backward = Backward::new(&file);
    while let Some(line) = backward.next_line().unwrap() {
        reversed.push(read(&line));
    }
    reversed.reverse();
    assert_eq!(lines, reversed);
    assert_eq!(forward.damage(), backward.damage());
    let split = bytes.split_inclusive(|byte| *byte == b'\n');
    assert!(lines.iter().map(|(_, bytes, _)| bytes).eq(split));
}

fn read(line: &Line) -> (u64, Vec<u8>, Option<Value>) {
    let record = line.parse();
    if let Ok(valid) = serde_json::from_slice::<Value>(line.bytes) {
        assert_eq!(record, Some(valid));
    }
    let end: &[u8] = if line.terminated { b"\n" } else { b"" };
    (line.offset, [line.bytes, end].concat(), record)
}
