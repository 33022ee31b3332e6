//! Reads a free-form note: Markdown that a person or a model wrote for the next session.

pub mod escape;
mod marks;
mod outline;
mod steps;
#[cfg(test)]
mod tests;
mod wording;

use std::collections::{BTreeMap, BTreeSet};

use unhalt_core::plan::Plan;
use unhalt_core::text::keep;
use unhalt_core::{Checkout, Detail, Note, Packet, Run, State, Step, Summary};

use self::escape::unescape;
pub use self::outline::PARAGRAPH_HANG;
use self::outline::{Block, Kind, Outline};
use self::steps::Steps;
use self::wording::is_placeholder;
use crate::packet::{repo_ref, verifier};
use crate::state_file::spelling::{self, is_among, is_empty_value, is_label_line, key, words};

/// The labels under which a note holds the packet's other fields.
pub const FIELD_LABELS: [(&str, &str); 8] = [
    ("repo_ref", "Checkout at handoff"),
    ("dirty_state", "Uncommitted changes"),
    ("scope", "In scope"),
    ("skipped", "Left alone on purpose"),
    ("last_action", "Last action"),
    ("verifier", "Verify with"),
    ("open_risks", "Open risks"),
    ("exit_condition", "Stop condition"),
];

/// More sections than this would not fit into a brief.
const CARRIED_SECTIONS: usize = 20;

/// The run that a note describes. It is never interrupted, and so has no cause.
pub fn read(text: &str, start: Summary) -> Run {
    let outline = Outline::of(text);
    let mut note =
        Reader { outline: &outline, steps: Steps::of(&outline), values: BTreeSet::new() };
    let mut packet = note.fields();
    let mut checkout =
        packet.repo_ref.as_deref().map_or_else(Checkout::default, repo_ref::checkout);
    let branch = note.value(&["branch", "current branch"]);
    checkout.branch = branch.as_deref().and_then(spelling::branch).or(checkout.branch);
    packet.objective = note.objective();

    let next = note.steps.next();
    let (state, stray) = note.state(next.is_some());
    packet.next_safe_step = next.or(stray.clone()).map(|next| next.step);
    let plan: Plan = note.steps.all().chain(stray).collect();
    let summary = Summary {
        ending: state.into(),
        objective: packet.objective.clone(),
        progress: note.steps.boxes().collect::<Plan>().progress(),
        ..start
    };
    let detail = Detail {
        verifier: packet.verifier.as_deref().and_then(verifier::parse),
        packet,
        notes: plan.omission().into_iter().chain(note.rest(text)).collect(),
        plan: plan.steps,
        checkout,
        ..Detail::default()
    };
    Run { summary, detail }
}

struct Reader<'a> {
    outline: &'a Outline,
    steps: Steps<'a>,
    /// The blocks that were taken as the value of a label.
    values: BTreeSet<usize>,
}

impl Reader<'_> {
    /// The state, and for a note that only seems finished the work that it still names.
    fn state(&self, has_next_step: bool) -> (State, Option<Step>) {
        let by_steps = match has_next_step {
            true => State::Open,
            false if self.steps.are_settled() => State::Finished,
            false => State::Unknown,
        };
        match self.stated_state().unwrap_or(by_steps) {
            State::Finished if has_next_step => (State::Open, None),
            State::Finished => {
                let stray = self.steps.stray(|block| self.values.contains(&block.at));
                (if stray.is_some() { State::Open } else { State::Finished }, stray)
            }
            state => (state, None),
        }
    }

    /// What `status` says, in a note that is made of plain `key: value` lines.
    fn stated_state(&self) -> Option<State> {
        let plain = |name: &str| {
            let lines = self.outline.all().filter(|block| block.kind == Kind::Paragraph);
            lines.filter_map(Block::label).find(|label| !label.bold && label.key == name)
        };
        let has_sections = self.outline.all().skip(1).any(|block| block.level() > Some(1));
        plain("task").or(plain("next step")).filter(|_| !has_sections)?;
        let status = plain("status")?.value.to_lowercase();
        let first = words(&status).next()?;
        let (_, remark) = status.split_once(first)?;
        let states = [
            (
                "done complete completed finished closed success",
                if wording::may_ask_for_work(remark) { State::Open } else { State::Finished },
            ),
            ("aborted abandoned cancelled canceled", State::Aborted),
            (
                "in wip active running started ongoing paused blocked pending waiting open",
                State::Open,
            ),
        ];
        states.into_iter().find(|(spellings, _)| is_among(first, spellings)).map(|(_, state)| state)
    }

    fn fields(&mut self) -> Packet {
        let mut packet = Packet::default();
        for (name, field) in packet.fields_mut() {
            let label = FIELD_LABELS.iter().find(|(field, _)| *field == name);
            *field = label.and_then(|(_, label)| self.value(&[&key(label)]));
        }
        let blockers = self.value(&["blockers", "blocker"]).filter(|text| !is_empty_value(text));
        let risks = [packet.open_risks.take(), blockers.map(|text| format!("blocked by: {text}"))];
        packet.open_risks =
            risks.into_iter().flatten().reduce(|one, other| format!("{one}\n{other}"));
        packet
    }

    /// The text after or under the first label with one of these names. List items come last, as
    /// they often speak of something else than the note as a whole.
    fn value(&mut self, names: &[&str]) -> Option<String> {
        self.value_before(self.outline.end(), names)
    }

    fn value_before(&mut self, end: usize, names: &[&str]) -> Option<String> {
        let outline = self.outline;
        let shallow = outline.blocks(0..end).filter(|block| block.depth() <= Some(1));
        let named = shallow.filter_map(|block| {
            let label = block.label().filter(|label| names.contains(&&*label.key))?;
            if !label.value.is_empty() {
                return Some((block.depth(), block.at, label.value));
            }
            let Block { at, kind, text } = outline.blocks(outline.under(block)).next()?;
            let is_text = matches!(kind, Kind::Paragraph | Kind::Item { .. });
            (is_text && !is_placeholder(text)).then_some((block.depth(), at, text))
        });
        let (_, at, text) = named.min()?;
        self.values.insert(at);
        keep(&unescape(text))
    }

    /// Whether a block has found a place in the run.
    fn is_used(&self, block: Block) -> bool {
        self.values.contains(&block.at) || self.steps.holds(block)
    }

    fn objective(&mut self) -> Option<String> {
        let names = ["goal", "task", "feature", "objective", "current goal", "current task"];
        // Where the sub-sections each have a goal, none of those is the note's.
        let whole = self.outline.end();
        let first_part = self.outline.all().position(|block| block.level() > Some(2));
        let first_part = first_part.unwrap_or(whole);
        let labels = self.outline.blocks(first_part..whole).filter_map(Block::label);
        let goals = labels.filter(|label| names.contains(&&*label.key)).count();
        let stated = self.value_before(if goals > 1 { first_part } else { whole }, &names);
        stated.or_else(|| self.title()).or_else(|| self.first_paragraph())
    }

    fn title(&self) -> Option<String> {
        let mut opening = self.outline.all().take_while(|block| block.level() <= Some(1));
        keep(opening.find(|block| block.level().is_some() && !is_generic(block.text))?.text)
    }

    fn first_paragraph(&self) -> Option<String> {
        let paragraph = self.outline.all().find(|&block| {
            block.kind == Kind::Paragraph
                && !self.is_used(block)
                && !is_label_line(block.first_line())
                && block.label().is_none_or(|label| !label.bold)
                && !is_placeholder(block.text)
                && !is_generic(block.text)
        })?;
        keep(&unescape(paragraph.text))
    }

    /// The sections that hold more than the run has already, those first that save the next agent work.
    fn rest(&self, text: &str) -> Vec<Note> {
        let weighty =
            ["dead end", "mistake", "decision", "block", "bug", "gotcha", "next", "remaining"];
        let is_new = |block: Block| {
            !self.is_used(block)
                && !is_placeholder(block.text)
                && block.label().is_none_or(|label| label.key != "date")
        };
        let heads = self.outline.all().filter(|block| matches!(block.level(), Some(..=2)));
        let mut sections = BTreeMap::new();
        let (mut title, mut start) = ("The note's opening", 0);
        for (next_title, end) in
            heads.map(|head| (head.text, head.at)).chain([("", self.outline.end())])
        {
            if self.outline.blocks(start..end).any(is_new) {
                let name = key(title);
                let rank = weighty.iter().take_while(|word| !name.contains(**word)).count();
                sections.insert((rank, start), (title, &text[self.outline.span(start..end)]));
            }
            if sections.len() > CARRIED_SECTIONS {
                sections.pop_last();
            }
            (title, start) = (next_title, end + 1);
        }
        sections
            .into_values()
            .filter_map(|(title, text)| Some(Note::new(title, keep(text)?)))
            .collect()
    }
}

/// A title that says only that this is a note, and perhaps when it was written.
fn is_generic(title: &str) -> bool {
    let generic = "handoff hand off handover over session note notes state status claude code agent \
                   document doc project current context summary progress development next steps for \
                   the to md utc";
    words(&key(title)).all(|word| is_among(word, generic) || word.starts_with(char::is_numeric))
}
