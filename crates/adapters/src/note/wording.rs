//! What a note's words say of its work: that it is done, or that some is left. English only.

use crate::state_file::spelling::{Label, is_among, key, words};

const NEGATIVES: &str = "none nothing no n 0";
/// The verbs that an order most often starts with.
const ORDERS: &str = "add address apply ask build check clean commit complete confirm continue \
    create debug decide delete deploy do document finish fix handle implement install investigate \
    look make merge migrate move open port publish push read rebase refactor release remove rename \
    replace rerun resolve review rewrite run set ship start tag test try update upgrade verify \
    wait wire write";
/// Labels that name work which is left, but are too common to open a note by themselves.
const LOOSE_LABELS: [&str; 10] = [
    "next",
    "remaining",
    "todo",
    "todos",
    "to do",
    "still to do",
    "left to do",
    "pending",
    "outstanding",
    "in progress",
];

/// Whether a heading or a label, as [`key`] spells it, stands above the steps that are left.
pub fn announces(name: &str) -> bool {
    let name = format!(" {name} ").replace(" next js ", " ");
    has_phrase(&name, &["next", "remaining", "whats left", "what is left", "open items"])
}

pub fn announces_loosely(name: &str) -> bool {
    LOOSE_LABELS.contains(&name)
}

/// Whether a heading, as [`key`] spells it, stands above reasons or directions, which are no work.
pub fn is_reference(name: &str) -> bool {
    let subjects = "decision decisions mistakes gotchas lessons learnings setup usage";
    let phrases = ["dead ends", "how to build", "how to run", "how to test", "how to use"];
    let has = |vocabulary| words(name).any(|word| is_among(word, vocabulary));
    (has(subjects) || has_phrase(name, &phrases)) && !has("open pending needed")
}

/// Whether a text, as [`key`] spells it, holds one of these runs of whole words.
pub fn has_phrase(text: &str, phrases: &[&str]) -> bool {
    let text = format!(" {text} ");
    phrases.iter().any(|phrase| text.contains(&format!(" {phrase} ")))
}

/// A sub-heading that only ranks the steps under it.
pub fn is_group(heading: &str) -> bool {
    let ranks = "immediate immediately urgent now later next steps actions tasks high highest medium \
                 low priority short long near mid term optional required must should could nice to \
                 have do future this session week p0 p1 p2 p3";
    let name = heading.split(" (").next().unwrap_or_default();
    words(&key(name)).all(|word| is_among(word, ranks) || word.parse::<u8>().is_ok())
}

/// Whether a step without a box is marked as done, with no more work named after that.
pub fn is_done(step: &str) -> bool {
    is_marked_done(step.lines().next().unwrap_or_default())
        && !clauses(step).skip(1).any(points_ahead)
}

fn is_marked_done(line: &str) -> bool {
    const TICKS: [char; 4] = ['✅', '✔', '✓', '☑'];
    let is_done_word = |text: &str| is_among(&key(text), "done complete completed");
    let bare = line.trim_matches(['*', ' ', '\u{fe0f}']);
    // A word counts where it is set off from the step: "Mark the order complete" is still to do.
    let spaced = bare.replace(" - ", "—");
    let parts: Vec<&str> = spaced
        .split(|c| "—–:()[]|*→".contains(c))
        .map(|part| part.trim_matches(|c: char| !c.is_alphabetic()))
        .filter(|part| !part.is_empty())
        .collect();
    let is_set_off =
        [parts.first(), parts.last()].into_iter().flatten().any(|part| is_done_word(part))
            || parts.contains(&"DONE");
    let is_stamped = bare.strip_suffix(" DONE").is_some_and(|before| {
        !key(before)
            .rsplit(' ')
            .next()
            .is_some_and(|word| is_among(word, "not yet as to is when until"))
    });
    let is_struck = bare.strip_prefix("~~").is_some_and(|rest| rest.contains("~~"));
    is_struck || bare.starts_with(TICKS) || bare.ends_with(TICKS) || is_set_off || is_stamped
}

/// Whether all of a text comes to "there is nothing left".
pub fn says_none(text: &str) -> bool {
    let ends = "done complete completed finished";
    let fillers = "a all everything there is are left remaining remains to do further more next step \
                   steps open items pending outstanding work tasks action at this the time point \
                   moment for now currently required needed planned has have been was were fully \
                   project feature branch session task here on";
    let opening = key(clauses(text).next().unwrap_or_default());
    let has = |vocabulary| words(&opening).any(|word| is_among(word, vocabulary));
    let is_known = |word| [NEGATIVES, ends, fillers].iter().any(|known| is_among(word, known));
    // "Complete the feature" is a step, though each of its words is among these.
    let is_order = ["complete ", "do "].iter().any(|verb| opening.starts_with(verb));
    // "None" speaks of all the work, while "done" may speak of a part.
    (has(NEGATIVES) || has(ends) && sequel(text).is_none())
        && !is_order
        && words(&opening).all(is_known)
        && !clauses(text).skip(1).any(may_ask_for_work)
}

/// Of a text that calls something done, the first sentence that goes beyond a plain report.
pub fn sequel(text: &str) -> Option<&str> {
    let reports = |word: &str| {
        word.ends_with("ed")
            || is_among(word, NEGATIVES)
            || is_among(word, "is are was were done complete pass passes passing works ready see")
    };
    let is_report =
        |sentence| words(&key(sentence)).any(reports) && !clauses(sentence).any(may_ask_for_work);
    let mut sentences = sentences(text);
    let qualified = sentences.next().filter(|first| clauses(first).skip(1).any(is_reservation));
    qualified.or_else(|| sentences.find(|sentence| !is_report(sentence)))
}

/// The first sentence of any prose that plainly names work to come.
pub fn work_ahead(text: &str) -> Option<&str> {
    let names_work = |label: Label| {
        announces_loosely(&label.key) && !is_placeholder(label.value) && !says_none(label.value)
    };
    sentences(text).find(|sentence| {
        Label::of(sentence).is_some_and(names_work) || clauses(sentence).any(points_ahead)
    })
}

/// "Now write the tests", "the docs still need a table".
fn points_ahead(clause: &str) -> bool {
    let clause = key(clause);
    let phrases = [
        "still need",
        "still needs",
        "still to",
        "still have to",
        "still has to",
        "now need",
        "now we need",
        "remain to",
        "remains to",
        "yet to",
        "next step is",
    ];
    let leads_to_order = |part: &str| {
        let (first, rest) = part.split_once(' ').unwrap_or_default();
        is_among(first, "now next then please") && is_order(rest)
    };
    // Neither "left to right" nor "left to the caller".
    let is_left_to_do =
        clause.split("left to ").skip(1).any(|rest| rest.starts_with("be ") || is_order(rest));
    clause.split(" and ").flat_map(|part| part.split(" but ")).any(leads_to_order)
        || (has_phrase(&clause, &phrases) || is_left_to_do) && !is_negative(&clause)
}

/// Errs towards yes, so it suits only words that stand beside "none" or "done".
pub fn may_ask_for_work(clause: &str) -> bool {
    is_reservation(clause) || points_ahead(clause) || is_order(&key(clause))
}

/// "But not the lexer", "tests next".
fn is_reservation(clause: &str) -> bool {
    let cues = "still yet need needs todo should must remain remains remaining left later pending \
                waiting missing not broken fails failing blocked untested unfinished";
    let said = key(clause);
    let has = |vocabulary| words(&said).any(|word| is_among(word, vocabulary));
    let is_next = [words(&said).next(), words(&said).last()].contains(&Some("next"));
    has("but except however") || (has(cues) || is_next) && !is_negative(&said)
}

/// "Test the parser" is one, and "test suite is green" is not.
fn is_order(clause: &str) -> bool {
    let reports =
        "is are was were has passes passed succeeded succeeds works complete completed done";
    let mut words = words(clause);
    words.next().is_some_and(|verb| is_among(verb, ORDERS))
        && !words.take(2).any(|word| is_among(word, reports))
}

fn is_negative(clause: &str) -> bool {
    words(clause).any(|word| is_among(word, NEGATIVES))
}

fn sentences(text: &str) -> impl Iterator<Item = &str> {
    let parts = text.split(". ").flat_map(|part| part.split(".\n"));
    parts.flat_map(|part| part.split([';', '!'])).map(str::trim).filter(has_words)
}

fn clauses(text: &str) -> impl Iterator<Item = &str> {
    let parts =
        sentences(text).flat_map(|part| part.split(" - ")).flat_map(|part| part.split("~~"));
    parts.flat_map(|part| part.split([',', ':', '(', '—', '–', '→', '\n'])).filter(has_words)
}

fn has_words(text: &&str) -> bool {
    text.contains(char::is_alphanumeric)
}

/// Text that only holds a place: all in italics, or a bare `TBD` or the like.
pub fn is_placeholder(text: &str) -> bool {
    let text = text.trim();
    let is_italic = ['_', '*'].into_iter().any(|mark| {
        let inner = text.strip_prefix(mark).and_then(|rest| rest.strip_suffix(mark));
        inner.is_some_and(|inner| !inner.starts_with(mark))
    });
    (is_italic
        || ["", "tbd", "todo", "none yet", "to be filled in", "to be determined"]
            .contains(&&*key(text)))
        && !says_none(text)
}
