//! Turns one agent's prompts, calls and results, in order, into its detail.
//!
//! It keeps only what is still open and the last word on each file, so its memory does not follow
//! the transcript's length.

use std::collections::BTreeMap;
use std::path::PathBuf;

use unhalt_core::text::{KEPT_CHARS, keep};
use unhalt_core::{Call, Child, Detail, FileEdit, Outcome, Verifier};

use super::brief;
use super::removal::{may_cover, removed_by};
use super::verifier::is_verifier;

/// How much of the edited files' text is kept in all. Further files are known by name only.
const EDIT_TEXT_BYTES: usize = 12 << 20;

/// How many calls are kept open at once. Each new call looks at all of them.
const OPEN_CALLS: usize = 1_000;

/// What kind of thing a call does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    /// Runs its input in a shell.
    Command,
    /// Changes nothing by itself.
    Harmless,
    /// An edit, or a tool of which nothing is known.
    Changes,
}

struct OpenCall {
    id: String,
    call: Call,
    /// A new turn has begun since, so the model's next move is made knowing of it.
    in_earlier_turn: bool,
}

#[derive(Default)]
pub struct Ledger {
    /// Adapters set the plan, the checkout and the like directly.
    pub detail: Detail,
    open: Vec<OpenCall>,
    edits: BTreeMap<PathBuf, FileEdit>,
    edit_text_bytes: usize,
    last_call: Option<(String, String)>,
    verifier_call: Option<String>,
}

impl Ledger {
    /// A real prompt, which starts a turn.
    pub fn prompt(&mut self, text: &str) {
        self.request(text);
        self.new_turn();
    }

    /// A real prompt that joins the turn under way.
    pub fn request(&mut self, text: &str) {
        let known = self.detail.last_request.take();
        self.detail.last_request = if brief::is_brief(text) {
            known.or_else(|| brief::last_request(text))
        } else {
            keep(text).or(known)
        };
    }

    pub fn new_turn(&mut self) {
        self.detail.refused_calls = 0;
        self.open.iter_mut().for_each(|open| open.in_earlier_turn = true);
    }

    /// Text that the model itself wrote.
    pub fn reply(&mut self, text: &str) {
        self.open.retain(|open| !open.in_earlier_turn);
        self.detail.last_reply = keep(text).or(self.detail.last_reply.take());
    }

    /// The turn ended normally, so nothing is in flight.
    pub fn settle(&mut self) {
        self.open.clear();
    }

    /// A call begins. `input` is its command, its path or else its arguments.
    pub fn call(&mut self, id: &str, tool: &str, input: &str, effect: Effect) {
        self.open.retain(|open| !open.in_earlier_turn && open.id != id);
        let input = keep(input).unwrap_or_default();
        if effect == Effect::Command && is_verifier(&input) {
            let verifier =
                Verifier { command: input.clone(), passed: None, output: None, outdated: false };
            self.detail.verifier = Some(verifier);
            self.verifier_call = Some(id.into());
        }
        if effect == Effect::Command {
            for removed in removed_by(&input) {
                let covered =
                    self.edits.values_mut().filter(|edit| may_cover(&removed, &edit.path));
                covered.for_each(|edit| edit.deleted = true);
            }
        }
        self.last_call = Some((tool.into(), input.clone()));
        let harmless = effect == Effect::Harmless;
        let call =
            Call { tool: tool.into(), input, outcome: Outcome::Unknown, harmless, child: None };
        if self.open.len() == OPEN_CALLS {
            let matters_less =
                |open: &OpenCall| open.call.harmless || open.call.outcome == Outcome::NeverRan;
            self.open.remove(self.open.iter().position(matters_less).unwrap_or(0));
        }
        self.open.push(OpenCall { id: id.into(), call, in_earlier_turn: false });
    }

    pub fn open_call(&self, id: &str) -> Option<&Call> {
        self.open.iter().find(|open| open.id == id).map(|open| &open.call)
    }

    /// A call is over with no word on its success, as when a command moves to the background.
    pub fn close(&mut self, id: &str) {
        self.open.retain(|open| open.id != id);
    }

    /// A call's real result. `output` is asked for only if the call is the verifier.
    pub fn result(&mut self, id: &str, succeeded: bool, output: impl FnOnce() -> String) {
        self.close(id);
        if self.verifier_call.as_deref() == Some(id)
            && let Some(verifier) = &mut self.detail.verifier
        {
            let output = output();
            let tail =
                &output[output.ceil_char_boundary(output.len().saturating_sub(KEPT_CHARS))..];
            (verifier.passed, verifier.output) = (Some(succeeded), keep(tail));
        }
    }

    /// The files prove that a call was refused before it started.
    pub fn refused(&mut self, id: &str) {
        if self.open_call(id).is_some_and(|call| call.outcome != Outcome::NeverRan) {
            self.never_ran(id);
            self.detail.refused_calls += 1;
        }
    }

    /// The files prove that a call did not start.
    pub fn never_ran(&mut self, id: &str) {
        if let Some(open) = self.open.iter_mut().find(|open| open.id == id) {
            open.call.outcome = Outcome::NeverRan;
        }
    }

    /// An edit that succeeded. It replaces what was known of that file.
    pub fn edit(&mut self, edit: FileEdit) {
        if let Some(verifier) = &mut self.detail.verifier {
            verifier.outdated = true;
        }
        self.remember(edit);
    }

    fn remember(&mut self, mut edit: FileEdit) {
        let size = |edit: &FileEdit| edit.whole.iter().chain(&edit.fragment).map(String::len).sum();
        self.edit_text_bytes -= self.edits.get(&edit.path).map_or(0, size);
        if size(&edit) > EDIT_TEXT_BYTES - self.edit_text_bytes {
            (edit.whole, edit.fragment) = (None, None);
        }
        self.edit_text_bytes += size(&edit);
        self.edits.insert(edit.path.clone(), edit);
    }

    /// Takes in a sub-agent, with the detail of its own ledger if its transcript survives.
    pub fn adopt(&mut self, mut child: Child, work: Option<Detail>) {
        if let Some(work) = work {
            child.edited = work.edits.iter().map(|edit| edit.path.clone()).collect();
            child.last_action = work.packet.last_action;
            child.last_reply = work.last_reply.or(child.last_reply);
            child.model = work.model.or(child.model);
            for edit in work.edits {
                // Which of two agents wrote a file last is not known here, so neither text is proof.
                if self.edits.contains_key(&edit.path) {
                    self.remember(FileEdit { path: edit.path, ..FileEdit::default() });
                } else {
                    self.remember(edit);
                }
            }
            let calls = work
                .in_flight
                .into_iter()
                .map(|call| Call { child: Some(child.id.clone()), ..call });
            self.detail.in_flight.extend(calls);
            self.detail.background.extend(work.background);
            self.detail.checks.extend(work.checks);
            self.detail.checkout.own_commits.extend(work.checkout.own_commits);
            self.detail.verifier = self.detail.verifier.take().or(work.verifier);
        }
        self.detail.children.push(child);
    }

    pub fn finish(self) -> Detail {
        let mut detail = self.detail;
        detail.in_flight.splice(..0, self.open.into_iter().map(|open| open.call));
        detail.edits = self.edits.into_values().collect();
        detail.packet.last_action = self.last_call.map(|(tool, input)| format!("{tool}: {input}"));
        if let Some(verifier) = &mut detail.verifier {
            verifier.output = verifier.output.as_deref().map(last_lines);
        }
        detail.checkout.watches_head = true;
        detail
    }
}

/// Secrets go before the cut, which could otherwise part one from what marks it as a secret.
fn last_lines(output: &str) -> String {
    const LINES: usize = 12;
    let clean = unhalt_core::text::shown(output, usize::MAX);
    let lines: Vec<&str> = clean.lines().filter(|line| !line.trim().is_empty()).collect();
    lines[lines.len().saturating_sub(LINES)..].join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn among_too_many_open_calls_the_harmless_ones_give_way() {
        let mut ledger = Ledger::default();
        ledger.call("first", "shell", "npm publish", Effect::Command);
        for id in 0..OPEN_CALLS + 5 {
            ledger.call(&id.to_string(), "read", "", Effect::Harmless);
        }
        let in_flight = ledger.finish().in_flight;
        assert_eq!((in_flight.len(), &*in_flight[0].input), (OPEN_CALLS, "npm publish"));
    }

    #[test]
    fn edited_text_is_kept_only_up_to_a_total() {
        let mut ledger = Ledger::default();
        for path in ["a", "a", "a", "b", "c"] {
            let whole = Some("x".repeat(EDIT_TEXT_BYTES / 2));
            ledger.edit(FileEdit { path: path.into(), whole, ..FileEdit::default() });
        }
        let kept: Vec<bool> =
            ledger.finish().edits.iter().map(|edit| edit.whole.is_some()).collect();
        assert_eq!(kept, [true, true, false]);
    }
}
