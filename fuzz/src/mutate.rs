//! Changes that keep a record well-formed, which changes to single bytes seldom do.

use std::ops::Range;

const NUMBERS: [&str; 10] = [
    "0",
    "-1",
    "0.5",
    "1e308",
    "127",
    "4294967296",
    "253402207200000",
    "9223372036854775807",
    "-9223372036854775808",
    "18446744073709551615",
];
const TEXTS: [&str; 16] = [
    "",
    " ",
    "é",
    "İ",
    "🛒",
    "\u{2003}",
    "\u{2028}",
    r"\n",
    r"\u001b[",
    r"\ud83d",
    "../",
    "/",
    "--",
    "9999-12-30T22:00:00Z",
    "-009999-01-02T01:59:59Z",
    " ghp_0123456789abcdefghijABCDEFGHIJ012345 ",
];

pub fn mutate(data: &mut [u8], size: usize, limit: usize, seed: u32) -> usize {
    let input = &data[..size];
    let mut random = fastrand::Rng::with_seed(seed.into());
    let Some((range, new)) = change(input, &mut random) else {
        return libfuzzer_sys::fuzzer_mutate(data, size, limit);
    };
    let changed = [&input[..range.start], new, &input[range.end..]].concat();
    let size = changed.len().min(limit);
    data[..size].copy_from_slice(&changed[..size]);
    size
}

/// A part of the input and what takes its place; `None` leaves the change to libFuzzer.
fn change<'a>(input: &'a [u8], random: &mut fastrand::Rng) -> Option<(Range<usize>, &'a [u8])> {
    let (here, there) = (random.choice(0..input.len())?, random.choice(0..input.len())?);
    let number = |at| run(input, at, |byte| byte.is_ascii_digit());
    let string = |at| run(input, at, |byte| !b"\"\n".contains(&byte));
    let line = |at| run(input, at, |byte| byte != b'\n');
    Some(match random.u8(..10) {
        0 => (number(here)?, random.choice(NUMBERS)?.as_bytes()),
        1 => (string(here)?, random.choice(TEXTS)?.as_bytes()),
        2 => (here..here, random.choice(TEXTS)?.as_bytes()),
        // An id that is copied to another place can close a cycle.
        3 => (string(here)?, &input[string(there)?]),
        4 => (line(here)?, &input[line(there)?]),
        5 => (line(here)?, b""),
        _ => return None,
    })
}

/// The first run of such bytes that reaches `at` or lies after it.
fn run(input: &[u8], at: usize, belongs: impl Fn(u8) -> bool) -> Option<Range<usize>> {
    let inside = (at..input.len()).find(|&at| belongs(input[at]))?;
    let before = input[..inside].iter().rev().take_while(|byte| belongs(**byte)).count();
    let after = input[inside..].iter().take_while(|byte| belongs(**byte)).count();
    Some(inside - before..inside + after)
}
