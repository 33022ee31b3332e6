//! What a note says is left to do.

use std::ops::Range;

use unhalt_core::text::keep;
use unhalt_core::{Step, StepStatus};

use super::outline::{Block, Kind, after_marker, is_label_line, unescape};
use crate::state_file::spelling::{is_among, key, words};

/// The steps under the headings and labels that announce what is left.
#[derive(Debug, Default)]
pub struct Left {
    /// Each with the index of its block.
    pub steps: Vec<(usize, Step)>,
    /// The blocks that say "none", or the like.
    pub nones: Vec<usize>,
    pub has_section: bool,
}

pub fn left(blocks: &[Block]) -> Left {
    // A title such as "For the next session" stands above all of the note, so it comes last.
    let title = usize::from(blocks.first().is_some_and(|block| block.level() == Some(1)));
    let left = left_from(blocks, title);
    let has_parts = blocks.iter().skip(1).any(|block| block.level().is_some());
    if left.has_section || title == 0 || has_parts && !key(&blocks[0].text).contains("next step") {
        left
    } else {
        left_from(blocks, 0)
    }
}

fn left_from(blocks: &[Block], mut index: usize) -> Left {
    let (mut left, mut asides) = (Left::default(), Vec::new());
    while index < blocks.len() {
        if !announces_steps(&blocks[index]) {
            index += 1;
            continue;
        }
        left.has_section = true;
        let steps = if is_aside(&blocks[index]) { &mut asides } else { &mut left.steps };
        let section = section(blocks, index);
        let chosen = steps_in(blocks, section.clone());
        let stated = blocks[index].label().filter(|label| announces(&label.key));
        let stated = stated.map(|label| label.value).filter(|text| !text.is_empty());
        let is_listed =
            chosen.iter().any(|&at| blocks[at].depth().or(blocks[at].level()).is_some());
        let texts: Vec<(usize, &str)> = match stated {
            Some(text) if !is_listed => vec![(index, text)],
            _ => chosen.into_iter().map(|at| (at, &*blocks[at].text)).collect(),
        };
        for (at, text) in texts {
            let ticked = blocks[at].ticked();
            if ticked.is_none() && says_none(text) {
                left.nones.push(at);
            } else if ticked.is_some() || !is_placeholder(text) {
                steps.push((at, step(text, ticked)));
            }
        }
        index = section.end;
    }
    if left.steps.iter().all(|(_, step)| step.status == StepStatus::Done) {
        left.steps.extend(asides);
    }
    left
}

/// "For the next agent" and "Remaining budget: 12" hold steps only in a note that has no others.
fn is_aside(block: &Block) -> bool {
    let Some(label) = block.label() else { return false };
    let name = format!(" {} ", label.key);
    let is_figure = !label.value.is_empty() && !label.value.contains(char::is_alphabetic);
    is_figure
        || !name.contains(" next step")
            && [" for the next ", " for next ", " to the next "]
                .iter()
                .any(|phrase| name.contains(phrase))
}

fn announces_steps(block: &Block) -> bool {
    block.label().is_some_and(|label| match block.kind {
        Kind::Heading(_) => announces(&key(&block.text)),
        _ if label.bold => announces(&label.key),
        _ => ["next step", "next steps"].contains(&&*label.key),
    })
}

fn announces(name: &str) -> bool {
    let name = format!(" {name} ").replace(" next js ", " ");
    [" next ", " remaining ", " whats left ", " what is left ", " open items "]
        .iter()
        .any(|phrase| name.contains(phrase))
}

/// The blocks under a heading or a label.
pub fn section(blocks: &[Block], index: usize) -> Range<usize> {
    let head = &blocks[index];
    let has_value = head.label().is_some_and(|label| !label.value.is_empty());
    let belongs = |(offset, block): &(usize, &Block)| match (head.kind, block.kind) {
        (Kind::Heading(level), _) => block.level().is_none_or(|other| other > level),
        (Kind::Item { depth, .. }, _) => block.depth().is_some_and(|other| other > depth),
        (_, Kind::Heading(_)) => false,
        (_, Kind::Paragraph) => *offset == 0 && !has_value && !is_label_line(block.first_line()),
        _ => true,
    };
    let length = blocks[index + 1..].iter().enumerate().take_while(belongs).count();
    index + 1..index + 1 + length
}

/// A section's steps are its outermost items, else its sub-headings, else its first text.
fn steps_in(blocks: &[Block], section: Range<usize>) -> Vec<usize> {
    let first_heading = section.clone().find(|&at| blocks[at].level().is_some());
    let own = section.start..first_heading.unwrap_or(section.end);
    let outermost = own.clone().filter_map(|at| blocks[at].depth()).min();
    let mut steps: Vec<usize> =
        own.clone().filter(|&at| outermost.is_some() && blocks[at].depth() == outermost).collect();
    let mut heading = own.end;
    while heading < section.end {
        let under = self::section(blocks, heading);
        if is_group(&blocks[heading].text) {
            steps.extend(steps_in(blocks, under.clone()));
        } else {
            steps.push(heading);
        }
        heading = under.end;
    }
    if steps.is_empty() {
        let texts = own.filter(|&at| !is_placeholder(&blocks[at].text));
        steps.extend(texts.min_by_key(|&at| blocks[at].kind == Kind::Opaque));
    }
    steps
}

/// A sub-heading that only ranks the steps under it.
fn is_group(heading: &str) -> bool {
    let ranks = "immediate immediately urgent now later next steps actions tasks high highest medium \
                 low priority short long near mid term optional required must should could nice to \
                 have do future this session week p0 p1 p2 p3";
    let name = heading.split(" (").next().unwrap_or_default();
    words(&key(name)).all(|word| is_among(word, ranks) || word.parse::<u8>().is_ok())
}

pub fn step(text: &str, ticked: Option<bool>) -> Step {
    let text = after_marker(text).unwrap_or(text).trim();
    let is_done = ticked.unwrap_or_else(|| is_marked_done(text.lines().next().unwrap_or_default()));
    let unbolded = text.strip_prefix("**").and_then(|rest| rest.split_once("**"));
    let text = unbolded.map_or(text.into(), |(bold, rest)| [bold, rest].concat());
    Step {
        step: keep(&unescape(&text)).unwrap_or_default(),
        status: if is_done { StepStatus::Done } else { StepStatus::Todo },
    }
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

fn says_none(text: &str) -> bool {
    let ends = "none nothing no n done complete completed finished";
    let fillers = "a all everything there is are left remaining remains to do further more next step \
                   steps open items pending outstanding work tasks action at this the time point \
                   moment for now currently required needed planned has have been was were fully \
                   project feature branch session task here on";
    let opening =
        key(text.split(['.', ',', ';', ':', '—', '–', '!', '\n']).next().unwrap_or_default());
    // "Complete the feature" is a step, though each of its words is among these.
    let is_order = ["complete ", "do "].iter().any(|verb| opening.starts_with(verb));
    let opening = opening.split(" all ").next().unwrap_or_default();
    !is_order
        && words(opening).any(|word| is_among(word, ends))
        && words(opening).all(|word| is_among(word, ends) || is_among(word, fillers))
        && !words(&key(text)).any(|word| is_among(word, "but except however"))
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
