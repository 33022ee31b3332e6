//! Finds when a limit lifts, in the words of its message. No time is better than a guessed one.

use jiff::civil::{Date, Time, Weekday};
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};
use unhalt_core::Source;

const CUES: [&str; 5] = ["reset", "try again", "retry", "regain access", "available again"];
/// Each try may read all that follows it.
const TRIES_PER_CUE: usize = 16;
/// Common abbreviations that leave no doubt, with their offsets in hours.
const ZONES: [(&str, i8); 9] = [
    ("PST", -8),
    ("PDT", -7),
    ("MDT", -6),
    ("EST", -5),
    ("EDT", -4),
    ("CET", 1),
    ("CEST", 2),
    ("JST", 9),
    ("KST", 9),
];
const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
const FILLERS: [&str; 7] = ["at", "on", "in", "after", "and", "about", "today"];
/// A limit can outlast the time that it names. One that passed no longer ago than this is that
/// time, and not the same hour of a day or a week later.
const OVERRUN: SignedDuration = SignedDuration::from_mins(15);
/// The same for a session's limit, whose window is far shorter than a day.
const SESSION_OVERRUN: SignedDuration = SignedDuration::from_hours(1);
const SESSION_LIMITS: [&str; 3] = ["session limit", "5-hour", "5 hour"];

/// `at` is when the message was recorded: a time with no date is its next occurrence, unless it has
/// only just passed.
pub fn reset_time(source: &dyn Source, message: &str, at: Timestamp) -> Option<Timestamp> {
    if let Some(instant) = in_numbers(message, at) {
        return Some(instant);
    }
    let lower = message.to_ascii_lowercase();
    let is_session = SESSION_LIMITS.iter().any(|name| lower.contains(name));
    let earliest = at.checked_sub(if is_session { SESSION_OVERRUN } else { OVERRUN }).ok()?;
    let mut cues = CUES.iter().flat_map(|cue| lower.match_indices(cue).take(TRIES_PER_CUE));
    cues.find_map(|(start, cue)| {
        let rest = message[start + cue.len()..].trim_start_matches(char::is_alphabetic);
        let words = rest.split(|c: char| c.is_whitespace() || "(),[]{}\"\\".contains(c));
        let words: Vec<&str> = words
            .map(|word| word.trim_matches(['.', ':']))
            .filter(|word| !word.is_empty())
            .take(16)
            .collect();
        delay(&words)
            .and_then(|delay| at.checked_add(delay).ok())
            .or_else(|| clock_time(source, &words, at, earliest))
    })
}

/// `limit reached|1798920000`, or a field of an error's JSON body.
fn in_numbers(message: &str, at: Timestamp) -> Option<Timestamp> {
    let after = |mark: &str| {
        let rest = message.rsplit_once(mark)?.1.trim_start_matches(['\\', '"', ':', ' ']);
        rest.split(|c: char| !c.is_ascii_digit()).next()?.parse::<i64>().ok()
    };
    let ten_digits = |number: &i64| number.checked_ilog10() == Some(9);
    match ["|", "resets_at"].into_iter().filter_map(after).find(ten_digits) {
        Some(second) => Timestamp::from_second(second).ok(),
        None => at.checked_add(SignedDuration::from_secs(after("resets_in_seconds")?)).ok(),
    }
}

/// `in 2 days 17 hours`, `after 8h44m7s`, `in 14.036s`: the longest start that is a duration.
fn delay(words: &[&str]) -> Option<SignedDuration> {
    let words: Vec<&str> = words.iter().copied().filter(|word| !FILLERS.contains(word)).collect();
    (1..=words.len()).rev().find_map(|count| {
        let text = words[..count].join(" ");
        let span: jiff::Span = Some(text).filter(|text| !text.contains(':'))?.parse().ok()?;
        span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok()
    })
}

#[derive(Default)]
struct Stated {
    year: Option<i16>,
    month: Option<i8>,
    day: Option<i8>,
    weekday: Option<Weekday>,
    tomorrow: bool,
    time: Option<Time>,
}

/// `Jan 5th, 2027 8:19 PM`, `Mon 12:00am (Asia/Tokyo)`, `2027-01-03 00:00 UTC`.
fn clock_time(
    source: &dyn Source,
    words: &[&str],
    at: Timestamp,
    earliest: Timestamp,
) -> Option<Timestamp> {
    let mut stated = Stated::default();
    let mut words = words.iter().copied().peekable();
    while stated.time.is_none() {
        let word = words.next()?;
        if let Ok(instant) = word.parse() {
            return Some(instant);
        }
        let halves = ["am", "pm", "a.m", "p.m"];
        let half = words.next_if(|next| halves.iter().any(|half| next.eq_ignore_ascii_case(half)));
        let half = half.unwrap_or_default().replace('.', "");
        stated.take(&format!("{word}{half}").to_ascii_lowercase())?;
    }
    stated.resolve(at, earliest, &zone(source, words.next().unwrap_or_default())?)
}

/// The zone that the word after a time names, else the machine's. `None` for an unknown name.
fn zone(source: &dyn Source, word: &str) -> Option<TimeZone> {
    let capitals = word.chars().take_while(char::is_ascii_uppercase).count();
    if let Some((_, hours)) = ZONES.iter().find(|(name, _)| *name == word) {
        Some(TimeZone::fixed(Offset::constant(*hours)))
    } else if let Some(zone) = fixed_zone(word) {
        Some(zone)
    } else if capitals > 0 && word.contains('/') {
        source.zone(Some(word))
    } else if capitals == word.len() && (2..=5).contains(&capitals) && word.ends_with('T') {
        None
    } else {
        source.zone(None)
    }
}

impl Stated {
    /// `None` for a word that is no part of a time.
    fn take(&mut self, word: &str) -> Option<()> {
        let named = |names: &[&str]| {
            names.iter().position(|name| word.len() >= 3 && name.starts_with(word))
        };
        if let Some(time) = time_of_day(word) {
            self.time = Some(time);
        } else if let Some(month) = named(&MONTHS) {
            self.month = Some(month as i8 + 1);
        } else if let Some(weekday) = named(&WEEKDAYS) {
            self.weekday = Weekday::from_monday_zero_offset(weekday as i8).ok();
        } else if let Ok(date) = word.parse::<Date>() {
            (self.year, self.month, self.day) =
                (Some(date.year()), Some(date.month()), Some(date.day()));
        } else if word == "tomorrow" {
            self.tomorrow = true;
        } else if !FILLERS.contains(&word) {
            match word.trim_end_matches(char::is_alphabetic).parse().ok()? {
                day @ 1..=31 => self.day = Some(day as i8),
                year => self.year = Some(year),
            }
        }
        Some(())
    }

    fn resolve(&self, at: Timestamp, earliest: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        let today = zone.to_datetime(at).date();
        let instant = |date: Date| zone.to_timestamp(date.to_datetime(self.time?)).ok();
        if let (Some(month), Some(day)) = (self.month, self.day) {
            let years = self.year.map_or(today.year() - 1..=today.year() + 1, |year| year..=year);
            let instants = years.filter_map(|year| instant(Date::new(year, month, day).ok()?));
            return instants.min_by_key(|instant| at.duration_until(*instant).abs());
        }
        let first_day = if self.tomorrow { today.tomorrow() } else { today.yesterday() };
        let days = first_day.ok()?.series(jiff::Span::new().days(1)).take(9);
        days.filter(|date| self.weekday.is_none_or(|weekday| date.weekday() == weekday))
            .filter_map(instant)
            .find(|instant| *instant > earliest)
    }
}

/// `5am`, `3:45pm`, `00:00`.
fn time_of_day(word: &str) -> Option<Time> {
    let digits = word.trim_end_matches(['a', 'p', 'm']);
    let mut parts = digits.split(':').map(|part| part.parse::<i8>().ok());
    let (hour, minute) = (parts.next()??, parts.next());
    let hour = match &word[digits.len()..] {
        "am" => hour % 12,
        "pm" => hour % 12 + 12,
        "" if minute.is_some() => hour,
        _ => return None,
    };
    Time::new(hour, minute.unwrap_or(Some(0))?, 0, 0).ok()
}

/// `UTC`, `GMT-3`, `GMT+5:30`, `+08:00`.
fn fixed_zone(name: &str) -> Option<TimeZone> {
    let bare = Some(name).filter(|name| name.starts_with(['+', '-']));
    let offset = name.strip_prefix("UTC").or(name.strip_prefix("GMT")).or(bare)?;
    let (hours, minutes) = offset.split_once(':').unwrap_or((offset, "0"));
    let hours: i8 = if hours.is_empty() { 0 } else { hours.parse().ok()? };
    let minutes =
        i32::from(minutes.parse::<u8>().ok()?) * if offset.starts_with('-') { -1 } else { 1 };
    Offset::from_seconds((i32::from(hours) * 60 + minutes) * 60).ok().map(TimeZone::fixed)
}

#[cfg(test)]
mod tests {
    use unhalt_core::memory::MemorySource;

    use super::reset_time;

    #[test]
    fn a_message_that_is_all_cues_takes_linear_time() {
        let message = "reset".repeat(40_000) + " try again in 5s";
        let at = "2026-12-26T17:05:12Z".parse().unwrap();
        let found = reset_time(&MemorySource::default(), &message, at);
        assert_eq!(found, "2026-12-26T17:05:17Z".parse().ok());
    }

    #[test]
    fn a_time_that_has_just_passed_is_not_put_off_to_its_next_turn() {
        for (recorded, message, expected) in [
            ("01-04T10:03", "resets 10am", "01-04T10:00"),
            ("01-04T10:40", "You've hit your session limit · resets 10am", "01-04T10:00"),
            ("01-04T10:40", "You've hit your weekly limit · resets 10am", "01-05T10:00"),
            ("01-05T00:02", "try again at 11:59 PM.", "01-04T23:59"),
            ("01-04T00:03", "resets Mon 12:00am", "01-04T00:00"),
            ("01-05T00:02", "resets Jan 4, 11:59pm", "01-04T23:59"),
            ("01-04T10:03", "resets tomorrow at 10am", "01-05T10:00"),
        ] {
            let time = |text| format!("2027-{text}:00Z").parse().ok();
            let found = reset_time(&MemorySource::default(), message, time(recorded).unwrap());
            assert_eq!(found, time(expected), "{message}");
        }
    }

    #[test]
    fn each_spelling_counts_from_the_record() {
        let saturday = "2026-12-26T17:05:12Z".parse().unwrap();
        for (message, expected) in [
            ("limit reached|1798920000", Some("2027-01-02T20:00:00Z")),
            ("resets 6:30pm", Some("2026-12-26T18:30:00Z")),
            ("resets 12am.", Some("2026-12-27T00:00:00Z")),
            ("resets 5:05pm", Some("2026-12-26T17:05:00Z")),
            ("resets Saturday 9am", Some("2027-01-02T09:00:00Z")),
            ("resets Jan 1 at 9pm (UTC)", Some("2027-01-01T21:00:00Z")),
            ("try again at Feb 2nd, 2028 8:19 PM.", Some("2028-02-02T20:19:00Z")),
            ("Access resets at 11:15 PM GMT+5:30.", Some("2026-12-26T17:45:00Z")),
            ("(resets 2026-12-28 00:00 UTC)", Some("2026-12-28T00:00:00Z")),
            ("try again in 1 day 2 hours and 3 minutes. Sorry", Some("2026-12-27T19:08:12Z")),
            ("will reset after 1h2m3s.", Some("2026-12-26T18:07:15Z")),
            ("[retrying in 2m 8s attempt #1]", Some("2026-12-26T17:07:20Z")),
            ("resets 7pm\n/upgrade to raise your limit", Some("2026-12-26T19:00:00Z")),
            ("resets 7 p.m. PST", Some("2026-12-27T03:00:00Z")),
            ("resets at 2026-12-27 08:00:00 +08:00", Some("2026-12-27T00:00:00Z")),
            ("You will regain access on 2027-01-01 at 00:00 UTC.", Some("2027-01-01T00:00:00Z")),
            (r#"{"type":"limit","resets_at":1798920000}"#, Some("2027-01-02T20:00:00Z")),
            (r#"{\"resets_in_seconds\": 48}"#, Some("2026-12-26T17:06:00Z")),
            (r#"{"retryDelay":"18s"}"#, Some("2026-12-26T17:05:30Z")),
            ("Too many requests | 429", None),
            ("resets 9pm IST", None),
            ("resets 9pm (Mars/Olympus)", None),
            ("wait for limits to reset (every 5h)", None),
            ("Try again later.", None),
        ] {
            let found = reset_time(&MemorySource::default(), message, saturday);
            assert_eq!(found, expected.map(|time| time.parse().unwrap()), "{message}");
        }
    }
}
