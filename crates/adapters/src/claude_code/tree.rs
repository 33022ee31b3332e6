//! Follows `parentUuid` through a transcript, to find turns that were rewound and links that broke.

use std::ops::Range;

use super::recent::{Recent, digest};
use super::record::Record;
use super::speaker::Input;

/// What a record inherits from its ancestors.
#[derive(Clone, Copy, Default)]
struct Ancestry {
    /// The nearest prompt among them.
    turn: Option<u32>,
    /// A parent among them that was not known when its child came.
    gap: Option<u64>,
}

struct Turn {
    offset: u64,
    follows: Option<u32>,
}

#[derive(Default)]
pub struct Tree {
    records: Recent<Ancestry>,
    turns: Vec<Turn>,
    last_message: Ancestry,
}

impl Tree {
    /// Takes in the next record. False if it only repeats an earlier one.
    pub fn add(&mut self, record: &Record, offset: u64) -> bool {
        let uuid = record.uuid.word();
        if uuid.is_empty() {
            return true;
        }
        if self.records.get(digest(uuid)).is_some() {
            return false;
        }
        let is_prompt = record.is("user") && matches!(Input::of(record), Input::Prompt(_));
        let mut ancestry = self.ancestry(record, is_prompt);
        if is_prompt {
            self.turns.push(Turn { offset, follows: ancestry.turn });
            ancestry.turn = self.last_turn();
        }
        if record.is("user") || record.is("assistant") {
            self.last_message = ancestry;
        }
        self.records.add(digest(uuid), ancestry);
        true
    }

    /// Takes in a record that is no part of the conversation, but may be the parent of one.
    pub fn add_foreign(&mut self, record: &Record) {
        self.records.add(digest(record.uuid.word()), self.last_message);
    }

    fn ancestry(&self, record: &Record, is_prompt: bool) -> Ancestry {
        let in_file_order = |gap| Ancestry { turn: self.last_turn(), gap };
        if record.parent_uuid.exists() {
            let parent = digest(record.parent_uuid.word());
            let gap = (!self.turns.is_empty()).then_some(parent);
            return self.records.get(parent).unwrap_or(in_file_order(gap));
        }
        if is_prompt {
            return Ancestry::default();
        }
        // A resume loads nothing from before a compaction, so a gap there does no harm.
        let compacted = self.records.get(digest(record.logical_parent_uuid.word()));
        compacted.map_or(in_file_order(None), |before| Ancestry { gap: None, ..before })
    }

    fn last_turn(&self) -> Option<u32> {
        (self.turns.len() as u32).checked_sub(1)
    }

    /// Whether the way from the last message to the first leads through a record that is missing.
    pub fn is_broken(&self) -> bool {
        self.last_message.gap.is_some_and(|parent| self.records.never_had(parent))
    }

    /// The parts of the file that hold rewound turns, in order.
    pub fn rewound(&self) -> Vec<Range<u64>> {
        let mut dropped = Vec::new();
        let mut next = self.last_turn();
        while let Some(index) = next {
            let turn = &self.turns[index as usize];
            let first_skipped = turn.follows.map_or(0, |earlier| earlier + 1);
            if first_skipped < index {
                dropped.push(self.turns[first_skipped as usize].offset..turn.offset);
            }
            next = turn.follows;
        }
        dropped.reverse();
        dropped
    }
}
