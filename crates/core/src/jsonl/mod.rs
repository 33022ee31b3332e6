//! Reads files of one JSON record a line, from either end, in bounded memory.
//!
//! A torn line, a NUL block or a lone surrogate costs at most its own record.

mod backward;
mod field;
mod forward;
mod repair;

use std::cell::{Cell, OnceCell};

use serde::Deserialize;
use serde::de::DeserializeOwned;

pub use backward::Backward;
pub use field::Field;
pub use forward::Forward;
pub use repair::{mask_surrogates, unmask_surrogates};

/// A longer line is skipped and counts as damage.
pub const MAX_LINE_BYTES: usize = 128 << 20;

/// The unreadable parts that a reader has met. Only a line that is parsed can show itself as one.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Damage {
    pub lines: u64,
    pub first_offset: u64,
}

impl Damage {
    fn note(cell: &Cell<Self>, offset: u64) {
        let Self { lines, first_offset } = cell.get();
        let first_offset = if lines == 0 { offset } else { first_offset.min(offset) };
        cell.set(Self { lines: lines + 1, first_offset });
    }

    /// The `damaged` check for a file, if there is any damage.
    pub fn check(self, path: &std::path::Path) -> Option<crate::Check> {
        (self.lines > 0).then(|| {
            crate::Check::new(
                crate::Code::Damaged,
                format!(
                    "{} has {}, the first at byte {}. The rest was read, but the harness may \
                     forget what follows; `--fresh` starts from the brief instead.",
                    path.display(),
                    crate::text::count(self.lines as usize, "unreadable line"),
                    self.first_offset
                ),
            )
        })
    }
}

pub struct Line<'a> {
    /// Without its newline.
    pub bytes: &'a [u8],
    pub offset: u64,
    /// False for a last line with no newline, which a kill may have torn.
    pub terminated: bool,
    damage: &'a Cell<Damage>,
    repaired: OnceCell<Option<Vec<u8>>>,
}

impl<'a> Line<'a> {
    fn new(bytes: &'a [u8], offset: u64, terminated: bool, damage: &'a Cell<Damage>) -> Self {
        Self { bytes, offset, terminated, damage, repaired: OnceCell::new() }
    }

    /// The line's record; `None` if it has none, or one of another shape than `T`.
    pub fn parse<'s, T: Deserialize<'s>>(&'s self) -> Option<T> {
        match serde_json::from_slice(self.bytes) {
            Ok(record) => Some(record),
            Err(_) => {
                serde_json::from_slice(self.repaired.get_or_init(|| self.repair()).as_ref()?).ok()
            }
        }
    }

    fn repair(&self) -> Option<Vec<u8>> {
        let salvaged = repair::salvage(self.bytes, self.terminated);
        if salvaged.lost {
            Damage::note(self.damage, self.offset);
        }
        salvaged.record
    }
}

/// Parses one whole JSON text, such as a file or a raw part of a record, as leniently as a line.
pub fn parse_document<T: DeserializeOwned>(bytes: &[u8]) -> serde_json::Result<T> {
    serde_json::from_slice(bytes)
        .or_else(|_| serde_json::from_slice(&repair::mend_text(repair::without_padding(bytes))))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;
    use crate::memory::MemoryFile;

    /// The records and the count of damaged lines, which both directions must agree on.
    fn read(bytes: &[u8]) -> (Vec<Value>, u64) {
        let (mut records, mut reversed) = (Vec::new(), Vec::new());
        let mut forward = Forward::new(bytes);
        while let Some(line) = forward.next_line().unwrap() {
            records.extend(line.parse::<Value>().map(|record| (line.offset, record)));
        }
        let file = MemoryFile { bytes, modified: Default::default() };
        let mut backward = Backward::new(&file);
        while let Some(line) = backward.next_line().unwrap() {
            reversed.extend(line.parse::<Value>().map(|record| (line.offset, record)));
        }
        reversed.reverse();
        assert_eq!(records, reversed);
        assert_eq!(forward.damage(), backward.damage());
        (records.into_iter().map(|(_, record)| record).collect(), forward.damage().lines)
    }

    #[test]
    fn encoding_quirks_cost_nothing() {
        let (records, damaged) =
            read(b"\xef\xbb\xbf{\"a\":1}\r\n\r\n{\"b\":\"x\\ud83d \\\\ud83d \\ud83d\\ude00\"}");
        assert_eq!(records, [json!({"a": 1}), json!({"b": "x\u{fffd} \\ud83d 😀"})]);
        assert_eq!(damaged, 0);
    }

    #[test]
    fn a_record_behind_a_torn_one_or_a_nul_block_survives() {
        let (records, damaged) = read(b"{\"a\":\"to{\"b\":{\"c\":\"}\\\"\"}}\n\0\0{\"d\":1}\n");
        assert_eq!(records, [json!({"b": {"c": "}\""}}), json!({"d": 1})]);
        assert_eq!(damaged, 2);
    }

    #[test]
    fn a_document_survives_nuls_after_its_end() {
        assert_eq!(parse_document::<Value>(b"{\"a\":1}\n\0\0").unwrap(), json!({"a": 1}));
    }

    #[test]
    fn nuls_at_the_end_are_damage() {
        assert_eq!(read(b"{\"a\":1}\n\0\0"), (vec![json!({"a": 1})], 1));
    }

    #[test]
    fn a_torn_last_line_is_no_damage_and_gives_no_inner_record() {
        assert_eq!(read(b"{\"a\":1}\n{\"b\":{\"c\":2}"), (vec![json!({"a": 1})], 0));
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 48,
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_cut_file_gives_exactly_its_whole_records(
            texts in prop::collection::vec((any::<String>(), 0..600usize), 0..12),
            cut in any::<prop::sample::Index>(),
        ) {
            let records: Vec<Value> =
                texts.iter().map(|(text, times)| json!({"in": {"text": text.repeat(*times)}})).collect();
            let file: String = records.iter().map(|record| format!("{record}\n")).collect();
            let cut = cut.index(file.len() + 1);
            let whole = file.match_indices('\n').filter(|(end, _)| *end <= cut).count();
            prop_assert_eq!(read(&file.as_bytes()[..cut]), (records[..whole].to_vec(), 0));
        }
    }
}
