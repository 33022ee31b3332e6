//! A note's steps: those under the headings and labels that announce what is left, and its boxes.

use std::ops::Range;

use unhalt_core::text::keep;
use unhalt_core::{Step, StepStatus};

use super::escape::unescape;
use super::outline::{Block, Kind, Outline};
use super::wording::{self, has_phrase, is_placeholder, says_none};
use crate::state_file::lines::after_marker;
use crate::state_file::spelling::key;

/// What a block is to a section of steps.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Step,
    /// A label that has its one step after the colon.
    LabelledStep,
    /// It says "none", or the like.
    Denial,
}

pub struct Steps<'a> {
    outline: &'a Outline,
    /// One for each block. A step is made from its block when asked for, as there can be very many.
    roles: Vec<Option<Role>>,
    has_section: bool,
}

impl<'a> Steps<'a> {
    pub fn of(outline: &'a Outline) -> Self {
        // A title such as "For the next session" stands above all of the note, so it comes last.
        let title = outline.all().next().filter(|block| block.level() == Some(1));
        let from = |first| {
            let mut steps = Self::none(outline);
            steps.take_sections(first, announces_steps, |head| !is_aside(head));
            if steps.first_open().is_none() {
                steps.take_sections(first, announces_steps, is_aside);
            }
            steps
        };
        let steps = from(usize::from(title.is_some()));
        let has_parts = outline.all().skip(1).any(|block| block.level().is_some());
        let may_head = |title: Block| !has_parts || key(title.text).contains("next step");
        if !steps.has_section && title.is_some_and(may_head) {
            return from(0);
        }
        steps
    }

    fn none(outline: &'a Outline) -> Self {
        Self { outline, roles: vec![None; outline.end()], has_section: false }
    }

    /// The sections' steps and the boxes, in the note's order.
    pub fn all(&self) -> impl Iterator<Item = Step> {
        self.outline.all().filter_map(|block| self.step(block))
    }

    pub fn boxes(&self) -> impl Iterator<Item = Step> {
        let boxes = self.outline.all().filter(|block| block.ticked().is_some());
        boxes.filter_map(|block| self.step(block))
    }

    pub fn next(&self) -> Option<Step> {
        self.first_open().or_else(|| self.boxes().find(is_open))
    }

    /// Whether a block is a step, or says that there is none.
    pub fn holds(&self, block: Block) -> bool {
        self.roles[block.at].is_some() || block.ticked().is_some()
    }

    /// Whether a note with no step left says so, rather than leaving that open.
    pub fn are_settled(&self) -> bool {
        let is_blank = |block: Block| block.ticked() == Some(false) && self.step(block).is_none();
        let is_stated = match self.has_section {
            true => self.roles.iter().any(Option::is_some),
            false => self.boxes().next().is_some(),
        };
        is_stated && !self.outline.all().any(is_blank)
    }

    /// Work that is named in another way than as a step, in a block that is not `exempt`.
    pub fn stray(&self, exempt: impl Fn(Block) -> bool) -> Option<Step> {
        let mut loose = Self::none(self.outline);
        let is_head = |block: Block| {
            block.label().is_some_and(|label| wording::announces_loosely(&label.key))
        };
        loose.take_sections(0, is_head, |_| true);
        let in_prose = |block: Block<'a>| match block.kind {
            Kind::Opaque | Kind::Item { ticked: Some(_), .. } => None,
            _ if self.roles[block.at] == Some(Role::Step) => wording::sequel(block.text),
            _ if self.roles[block.at] == Some(Role::LabelledStep) => {
                wording::sequel(block.label()?.value)
            }
            Kind::Heading(_) => None,
            _ => half_ticked(block.text).or_else(|| wording::work_ahead(block.text)),
        };
        loose.first_open().or_else(|| {
            let text =
                self.outside_reference().filter(|block| !exempt(*block)).find_map(in_prose)?;
            step(text, Some(false))
        })
    }

    /// The blocks apart from the prose of sections that only explain, such as "Decisions".
    fn outside_reference(&self) -> impl Iterator<Item = Block<'a>> {
        let mut is_reference = false;
        self.outline.all().filter(move |block| {
            if let Some(level) = block.level() {
                is_reference = level > 1 && wording::is_reference(&key(block.text));
            }
            !is_reference || self.holds(*block)
        })
    }

    fn first_open(&self) -> Option<Step> {
        self.first_open_in(0..self.outline.end())
    }

    fn first_open_in(&self, blocks: Range<usize>) -> Option<Step> {
        let listed = self.outline.blocks(blocks).filter(|block| self.roles[block.at].is_some());
        listed.filter_map(|block| self.step(block)).find(is_open)
    }

    fn step(&self, block: Block) -> Option<Step> {
        match (self.roles[block.at], block.ticked()) {
            (Some(Role::LabelledStep), _) => step(block.label()?.value, None),
            (Some(Role::Step), ticked) | (_, ticked @ Some(_)) => step(block.text, ticked),
            _ => None,
        }
    }

    /// Takes the steps under each outermost head that is wanted, from the block `at` on.
    fn take_sections(
        &mut self,
        mut at: usize,
        is_head: impl Fn(Block) -> bool,
        is_wanted: impl Fn(Block) -> bool,
    ) {
        let outline = self.outline;
        while let Some(head) = outline.blocks(at..outline.end()).find(|block| is_head(*block)) {
            let section = outline.under(head);
            at = section.end;
            self.has_section = true;
            if !is_wanted(head) {
                continue;
            }
            let is_listed = self.take_listed(section.clone());
            let label = head.label().filter(|label| {
                wording::announces(&label.key) || wording::announces_loosely(&label.key)
            });
            match label.map(|label| label.value).filter(|text| !text.is_empty()) {
                _ if is_listed => {}
                Some(text) => self.take(head, text, Role::LabelledStep),
                None => self.take_text(section.clone()),
            }
            // What stands under a listed step that is done only describes it.
            let whole = head.at..section.end;
            let has_denial = self.roles[whole.clone()].contains(&Some(Role::Denial));
            if (has_denial || !is_listed) && self.first_open_in(whole).is_none() {
                self.take_afterthoughts(section);
            }
        }
    }

    /// A section's steps are its outermost items and its sub-headings. False if it has neither.
    fn take_listed(&mut self, section: Range<usize>) -> bool {
        let outline = self.outline;
        let own = outline.blocks(section.clone()).take_while(|block| block.level().is_none());
        let outermost = own.clone().filter_map(Block::depth).min();
        for item in own.clone().filter(|block| outermost.is_some() && block.depth() == outermost) {
            self.take(item, item.text, Role::Step);
        }
        let mut is_listed = outermost.is_some();
        let mut at = section.start + own.count();
        while let Some(heading) = outline.blocks(at..section.end).next() {
            let under = outline.under(heading);
            at = under.end;
            if !wording::is_group(heading.text) {
                self.take(heading, heading.text, Role::Step);
            } else if !self.take_listed(under.clone()) {
                self.take_text(under.clone());
            }
            is_listed |= self.roles[heading.at..under.end].iter().any(Option::is_some);
        }
        is_listed
    }

    /// Without a list, the step is a section's first text.
    fn take_text(&mut self, section: Range<usize>) {
        let own = self.outline.blocks(section).take_while(|block| block.level().is_none());
        let texts = own.filter(|block| !is_placeholder(block.text));
        if let Some(first) = texts.min_by_key(|block| block.kind == Kind::Opaque) {
            self.take(first, first.text, Role::Step);
        }
    }

    /// Takes whatever else in a section may ask for work, after it has said "none" or "done".
    fn take_afterthoughts(&mut self, section: Range<usize>) {
        for block in self.outline.blocks(section) {
            let is_free =
                !self.holds(block) && block.kind != Kind::Opaque && block.level().is_none();
            if is_free && wording::may_ask_for_work(block.text) {
                self.take(block, block.text, Role::Step);
            }
        }
    }

    fn take(&mut self, block: Block, text: &str, role: Role) {
        self.roles[block.at] = match block.ticked() {
            None if says_none(text) => Some(Role::Denial),
            None if is_placeholder(text) => None,
            _ => Some(role),
        };
    }
}

fn is_open(step: &Step) -> bool {
    !step.is_done()
}

fn announces_steps(block: Block) -> bool {
    block.label().is_some_and(|label| match block.kind {
        Kind::Heading(_) => wording::announces(&key(block.text)),
        _ if label.bold => wording::announces(&label.key),
        _ => ["next step", "next steps"].contains(&&*label.key),
    })
}

/// "For the next agent" and "Remaining budget: 12" hold steps only in a note that has no others.
fn is_aside(head: Block) -> bool {
    let Some(label) = head.label() else { return false };
    let is_figure = !label.value.is_empty() && !label.value.contains(char::is_alphabetic);
    is_figure
        || !label.key.contains("next step")
            && has_phrase(&label.key, &["for the next", "for next", "to the next"])
}

/// The text after a box such as `[~]`, which some use for a step that is under way.
fn half_ticked(text: &str) -> Option<&str> {
    text.strip_prefix('[')?.strip_prefix(['~', '/', '>', '-'])?.strip_prefix("] ")
}

/// `None` for one with no words.
fn step(text: &str, ticked: Option<bool>) -> Option<Step> {
    let text = after_marker(text).unwrap_or(text).trim();
    let is_done = ticked.unwrap_or_else(|| wording::is_done(text));
    let unbolded = text.strip_prefix("**").and_then(|rest| rest.split_once("**"));
    let text = unbolded.map_or(text.into(), |(bold, rest)| [bold, rest].concat());
    let status = if is_done { StepStatus::Done } else { StepStatus::Todo };
    Some(Step { step: keep(&unescape(&text))?, status })
}
