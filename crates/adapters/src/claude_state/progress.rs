//! A line under `## Progress`. Models write these, each in a wording of its own.

use std::ops::RangeInclusive;

use crate::state_file::spelling::{is_among, words};

const DONE: &str = "completed complete done finished";
const UNDER_WAY: &str = "started starting resumed resuming current next";
const UNDONE: &str = "not partially partly almost nearly failed pending until";

/// The steps that a line calls completed, which may be none; `None` if it is not understood.
pub fn completed(line: &str) -> Option<Vec<RangeInclusive<u64>>> {
    let line = line.to_lowercase();
    let word = words(&line).find(|word| is_among(word, "step steps"))?;
    let (before, after) = line.split_once(word)?;
    let (steps, rest) = numbers(after)?;
    // A step's name can say anything, so after the number only the first and the last word count.
    let is_verb = |word: &&str| is_among(word, DONE) || is_among(word, UNDER_WAY);
    let lead = words(before).filter(is_verb).last();
    let next = words(rest).next().filter(is_verb);
    let has_any = |text: &str, vocabulary| words(text).any(|word| is_among(word, vocabulary));
    let last = words(rest).last().filter(|word| is_among(word, DONE) && !has_any(rest, UNDONE));
    match lead.or(next).or(last).filter(|_| !has_any(before, UNDONE))? {
        word if is_among(word, DONE) => Some(steps),
        _ => Some(Vec::new()),
    }
}

/// The numbers that a text starts with, such as `1, 3-5 and 7`, and the text after them.
fn numbers(text: &str) -> Option<(Vec<RangeInclusive<u64>>, &str)> {
    let (first, mut rest) = number(text.trim_start_matches([' ', ':', '#']))?;
    let mut ranges = vec![first..=first];
    loop {
        let after = |marks: &[&str]| marks.iter().find_map(|mark| number(rest.strip_prefix(mark)?));
        if let Some((end, tail)) = after(&["-", "–", " to ", " through "]) {
            let start = *ranges.pop()?.start();
            ranges.push(start..=end.max(start));
            rest = tail;
        } else if let Some((next, tail)) = after(&[", and ", ", ", ",", " and "])
            && is_listed(tail)
        {
            ranges.push(next..=next);
            rest = tail;
        } else {
            return Some((ranges, rest));
        }
    }
}

fn number(text: &str) -> Option<(u64, &str)> {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
    Some((text[..text.len() - rest.len()].parse().ok()?, rest))
}

/// Whether the number before this text is a step's, and not that of `, 3 tests pass` or `, 11:45`.
fn is_listed(tail: &str) -> bool {
    let is_time = tail.strip_prefix(':').and_then(number).is_some();
    let is_date =
        tail.strip_prefix('-').and_then(number).is_some_and(|(_, day)| day.starts_with('-'));
    let noun = tail.strip_prefix(' ').filter(|rest| rest.starts_with(char::is_alphabetic));
    let noun = noun.and_then(|rest| words(rest).next());
    !is_time
        && !is_date
        && noun.is_none_or(|word| is_among(word, DONE) || is_among(word, "and at to"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_wording_gives_its_steps() {
        let none: &[u64] = &[];
        for (line, steps) in [
            ("- Completed step 2: fix what failed at 2027-02-27T09:01:00Z", Some(&[2][..])),
            ("step 2 completed at 09:02 | edits", Some(&[2])),
            ("- [2027-02-27 09:02] Step 2 done", Some(&[2])),
            ("- ✅ Step 2 (edit) - completed", Some(&[2])),
            ("- Completed steps 1, 3-5 and 7", Some(&[1, 3, 4, 5, 7])),
            ("- Completed step 1, 3 tests pass", Some(&[1])),
            ("- Completed step 1, 11:45", Some(&[1])),
            ("- Completed step 1, 2027-02-27", Some(&[1])),
            ("- Started at step 1", Some(none)),
            ("- Current step: 2", Some(none)),
            ("- Step 2 started, half done", Some(none)),
            ("- step 3 not completed", None),
            ("- Partially completed step 3", None),
            ("- Skipped step 3", None),
        ] {
            let found =
                completed(line).map(|ranges| ranges.into_iter().flatten().collect::<Vec<_>>());
            assert_eq!(found.as_deref(), steps, "{line}");
        }
    }
}
