//! What is known of the latest ids, in memory that a transcript's length does not set.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

/// At least this many are remembered. No context holds as many records.
const REMEMBERED: usize = 100_000;

/// Stands for an id at a fraction of its size.
pub fn digest(id: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    id.hash(&mut hasher);
    hasher.finish()
}

#[derive(Default)]
pub struct Recent<V> {
    newer: HashMap<u64, V>,
    older: HashMap<u64, V>,
}

impl<V: Copy> Recent<V> {
    pub fn get(&self, id: u64) -> Option<V> {
        self.newer.get(&id).or_else(|| self.older.get(&id)).copied()
    }

    /// The first value for an id stays.
    pub fn add(&mut self, id: u64, value: V) {
        if self.newer.len() == REMEMBERED {
            std::mem::swap(&mut self.newer, &mut self.older);
            self.newer.clear();
        }
        self.newer.entry(id).or_insert(value);
    }

    /// Whether the id is sure never to have been added.
    pub fn never_had(&self, id: u64) -> bool {
        self.older.is_empty() && !self.newer.contains_key(&id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_forgets_the_oldest_and_then_vouches_for_no_absence() {
        let mut recent = Recent::default();
        assert!(recent.never_had(0));
        let last = 2 * REMEMBERED as u64;
        (0..=last).for_each(|id| recent.add(id, id));
        assert_eq!(
            [recent.get(0), recent.get(last / 2), recent.get(last)],
            [None, Some(last / 2), Some(last)]
        );
        assert!(!recent.never_had(0));
    }
}
