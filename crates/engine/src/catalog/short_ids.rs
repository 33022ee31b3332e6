//! The short part of an id that people are shown, and that names the run when they type it.

use std::collections::HashMap;

use unhalt_core::text;

use super::{Catalog, Found, Query};
use crate::{Machine, Project};

const SHORT_CHARS: usize = 8;
/// An id up to this long is shown whole.
const WHOLE_CHARS: usize = 16;

/// For each whole id, how much of the native one tells it from the others.
pub struct ShortIds(HashMap<String, usize>);

impl ShortIds {
    /// `runs` must be all that a typed id is looked for in.
    pub fn among(runs: &[Found]) -> Self {
        let mut sorted: Vec<&Found> = runs.iter().collect();
        sorted.sort_unstable_by_key(|run| &run.summary.native_id);
        let needed = |(index, run): (usize, &&Found)| {
            let native = &run.summary.native_id;
            let shared = |other: &&Found| {
                let pairs = native.bytes().zip(other.summary.native_id.bytes());
                pairs.take_while(|(own, other)| own == other).count()
            };
            let neighbours = [index.wrapping_sub(1), index + 1].map(|index| sorted.get(index));
            let least = least_to_show(native);
            let lengths = neighbours.into_iter().flatten().map(|other| shared(other) + 1);
            (run.id.clone(), lengths.fold(least, usize::max))
        };
        Self(sorted.iter().enumerate().map(needed).collect())
    }

    /// For a few runs, as the list of this project or else of all projects has them.
    pub fn look_up(machine: &Machine, project: &Project, runs: &[Found]) -> Self {
        let listed = |everywhere| {
            let query = Query { everywhere, ..Query::default() };
            Self::among(&Catalog::list(machine, project, &query).runs)
        };
        let here = listed(false);
        if runs.iter().all(|run| here.0.contains_key(&run.id)) { here } else { listed(true) }
    }

    /// Where another run's native id starts with all of this one's, it takes the harness too.
    pub fn of(&self, run: &Found) -> String {
        let native = &run.summary.native_id;
        let length = self.0.get(&run.id).filter(|length| **length <= native.len());
        text::printable(length.map_or(&run.id, |end| &native[..native.ceil_char_boundary(*end)]))
            .into()
    }
}

/// An id that is made of words is not cut inside one.
fn least_to_show(native: &str) -> usize {
    if native.len() <= WHOLE_CHARS {
        return native.len();
    }
    let word_end = native.bytes().take(WHOLE_CHARS).skip(SHORT_CHARS).position(|byte| byte == b'-');
    SHORT_CHARS + word_end.unwrap_or_default()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_short_id_ends_where_a_word_does() {
        for (native, short) in [
            ("7f3a21c9-52d4-4b0e-9a77-0c1de6b3f8a2", "7f3a21c9"),
            ("ralph-wrap-gifts-1a2b3c4d", "ralph-wrap"),
            ("0123456789abcdef0123456789abcdef", "01234567"),
            ("loop-1a2b3c4d", "loop-1a2b3c4d"),
        ] {
            assert_eq!(&native[..super::least_to_show(native)], short);
        }
    }
}
