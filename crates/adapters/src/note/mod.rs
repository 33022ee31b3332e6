//! Reads a free-form note: Markdown that a person or a model wrote for the next session.

pub mod outline;
mod steps;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use unhalt_core::text::keep;
use unhalt_core::{
    Checkout, Detail, Note, Packet, Progress, Run, State, Step, StepStatus, Summary,
};

use self::outline::{Block, Kind, is_label_line, outline, unescape};
use crate::packet::{repo_ref, verifier};
use crate::state_file::spelling::{self, is_among, is_empty_value, key, words};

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

/// The run that a note describes: open, finished or unknown, and never with a cause.
pub fn read(text: &str, start: Summary) -> Run {
    let mut note = Reader { text, blocks: outline(text), used: BTreeSet::new() };
    let (state, next_step, plan) = note.work();
    let mut packet = Packet { next_safe_step: next_step, ..note.fields() };
    let mut checkout =
        packet.repo_ref.as_deref().map_or_else(Checkout::default, repo_ref::checkout);
    let branch = note.value(&["branch", "current branch"]);
    checkout.branch = branch.as_deref().and_then(spelling::branch).or(checkout.branch);
    packet.objective = note.objective();
    let verifier = packet.verifier.as_deref().and_then(verifier::parse);
    // A step that is left outweighs a status of "done".
    let stated = note.stated_state().filter(|&it| it != State::Finished || state != State::Open);
    let summary = Summary {
        ending: stated.unwrap_or(state).into(),
        objective: packet.objective.clone(),
        progress: note.progress(),
        ..start
    };
    Run {
        summary,
        detail: Detail {
            packet,
            verifier,
            plan,
            checkout,
            notes: note.rest(),
            ..Detail::default()
        },
    }
}

struct Reader<'a> {
    text: &'a str,
    blocks: Vec<Block>,
    /// The blocks that have found a place in the run.
    used: BTreeSet<usize>,
}

impl Reader<'_> {
    /// The state, the next step and the plan: the steps that are left, and every box.
    fn work(&mut self) -> (State, Option<String>, Vec<Step>) {
        let left = steps::left(&self.blocks);
        let boxes = self.blocks.iter().enumerate().filter(|(_, block)| block.ticked().is_some());
        let mut plan: BTreeMap<usize, Step> =
            boxes.map(|(at, block)| (at, steps::step(&block.text, block.ticked()))).collect();
        plan.extend(left.steps.iter().cloned());
        let has_blank = plan.values().any(|step| step.step.is_empty());
        plan.retain(|_, step| !step.step.is_empty());
        let mut all = left.steps.iter().map(|(_, step)| step).chain(plan.values());
        let next =
            all.find(|step| step.status != StepStatus::Done).and_then(|next| keep(&next.step));
        let is_settled = match left.has_section {
            true => !left.steps.is_empty() || !left.nones.is_empty(),
            false => !plan.is_empty(),
        };
        let state = match next {
            Some(_) => State::Open,
            None if is_settled && !has_blank => State::Finished,
            None => State::Unknown,
        };
        self.used.extend(plan.keys().chain(&left.nones));
        (state, next, plan.into_values().collect())
    }

    fn progress(&self) -> Option<Progress> {
        let boxes = self.blocks.iter().filter(|block| block.ticked().is_some());
        let steps = boxes.map(|block| steps::step(&block.text, block.ticked()));
        Progress::of(&steps.filter(|step| !step.step.is_empty()).collect::<Vec<_>>())
    }

    /// What `status` says, in a note that is made of plain `key: value` lines.
    fn stated_state(&self) -> Option<State> {
        let plain = |name: &str| {
            let lines = self.blocks.iter().filter(|block| block.kind == Kind::Paragraph);
            lines.filter_map(Block::label).find(|label| !label.bold && label.key == name)
        };
        let has_sections = self.blocks.iter().skip(1).any(|block| block.level() > Some(1));
        plain("task").or(plain("next step")).filter(|_| !has_sections)?;
        let status = key(plain("status")?.value);
        let states = [
            ("done complete completed finished closed success", State::Finished),
            ("aborted abandoned cancelled canceled", State::Aborted),
            (
                "in wip active running started ongoing paused blocked pending waiting open",
                State::Open,
            ),
        ];
        let first = words(&status).next()?;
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
        self.value_before(self.blocks.len(), names)
    }

    fn value_before(&mut self, end: usize, names: &[&str]) -> Option<String> {
        let named = self.blocks[..end].iter().enumerate().filter_map(|(at, block)| {
            let label = block.label().filter(|label| names.contains(&&*label.key))?;
            if !label.value.is_empty() {
                return Some((block.depth(), at, label.value));
            }
            let under = steps::section(&self.blocks, at).next()?;
            let Block { kind, text, .. } = &self.blocks[under];
            let is_text = matches!(kind, Kind::Paragraph | Kind::Item { .. });
            (is_text && !steps::is_placeholder(text)).then_some((block.depth(), under, text))
        });
        let (_, at, text) = named.filter(|(depth, ..)| *depth <= Some(1)).min()?;
        self.used.insert(at);
        keep(&unescape(text))
    }

    fn objective(&mut self) -> Option<String> {
        let names = ["goal", "task", "feature", "objective", "current goal", "current task"];
        // Where the sub-sections each have a goal, none of those is the note's.
        let first_part = self.blocks.iter().position(|block| block.level() > Some(2));
        let parts = &self.blocks[first_part.unwrap_or(self.blocks.len())..];
        let goals =
            parts.iter().filter_map(Block::label).filter(|label| names.contains(&&*label.key));
        let end = self.blocks.len() - if goals.count() > 1 { parts.len() } else { 0 };
        self.value_before(end, &names).or_else(|| self.title()).or_else(|| {
            let (_, paragraph) = self.blocks.iter().enumerate().find(|(at, block)| {
                block.kind == Kind::Paragraph
                    && !self.used.contains(at)
                    && !is_label_line(block.first_line())
                    && block.label().is_none_or(|label| !label.bold)
                    && !steps::is_placeholder(&block.text)
                    && !is_generic(&block.text)
            })?;
            keep(&unescape(&paragraph.text))
        })
    }

    fn title(&self) -> Option<String> {
        let titles =
            self.blocks.iter().take_while(|block| block.level().is_none_or(|level| level == 1));
        let title =
            titles.filter(|block| block.level().is_some()).find(|block| !is_generic(&block.text));
        keep(&title?.text)
    }

    /// The sections that hold more than the run has already, those first that save the next agent work.
    fn rest(&self) -> Vec<Note> {
        let starts_section = |block: &Block| block.level().is_some_and(|level| level <= 2);
        let mut sections = Vec::new();
        let mut index = 0;
        for section in self.blocks.chunk_by(|_, next| !starts_section(next)) {
            let (title, body) = match section {
                [head, body @ ..] if starts_section(head) => (head.text.as_str(), body),
                body => ("The note's opening", body),
            };
            index += section.len();
            let is_new = |(at, block): (usize, &Block)| {
                !self.used.contains(&at)
                    && !steps::is_placeholder(&block.text)
                    && block.label().is_none_or(|label| label.key != "date")
            };
            if let (true, [first, ..], [.., last]) =
                ((index - body.len()..).zip(body).any(is_new), body, body)
            {
                sections.push((title, &self.text[first.span.start..last.span.end]));
            }
        }
        let weighty =
            ["dead end", "mistake", "decision", "block", "bug", "gotcha", "next", "remaining"];
        sections.sort_by_cached_key(|(title, _)| {
            weighty.iter().position(|word| key(title).contains(word)).unwrap_or(weighty.len())
        });
        let notes =
            sections.into_iter().filter_map(|(title, text)| Some(Note::new(title, keep(text)?)));
        notes.take(CARRIED_SECTIONS).collect()
    }
}

/// A title that says only that this is a note, and perhaps when it was written.
fn is_generic(title: &str) -> bool {
    let generic = "handoff hand off handover over session note notes state status claude code agent \
                   document doc project current context summary progress development next steps for \
                   the to md utc";
    words(&key(title)).all(|word| is_among(word, generic) || word.starts_with(char::is_numeric))
}
