//! Turns one agent's prompts, calls and results, in order, into its detail.
//!
//! It keeps only what is still open and the last word on each file, so its memory does not follow
//! the transcript's length.

use std::cell::LazyCell;

use unhalt_core::text::{KEPT_CHARS, keep};
use unhalt_core::{Call, Child, Detail, FileEdit, Outcome, Verifier};

use super::edits::Edits;
use super::removal::removed_by;
use super::{brief, checkout, shell, verifier};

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
    effect: Effect,
    /// A new turn has begun since, so the model's next move is made knowing of it.
    in_earlier_turn: bool,
}

#[derive(Default)]
pub struct Ledger {
    /// Adapters set the plan, the checkout and the like directly.
    pub detail: Detail,
    open: Vec<OpenCall>,
    edits: Edits,
    last_call: Option<(String, String)>,
    verifier_call: Option<String>,
    /// It counts again if that call turns out never to have run.
    earlier_verifier: Option<Verifier>,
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
        self.detail.earlier_calls.clear();
        self.open.iter_mut().for_each(|open| open.in_earlier_turn = true);
    }

    /// Text that the model itself wrote.
    pub fn reply(&mut self, text: &str) {
        self.model_moves();
        self.detail.last_reply = keep(text).or(self.detail.last_reply.take());
    }

    /// Whatever the model does next deals with the calls that earlier turns left open.
    fn model_moves(&mut self) {
        let dealt_with = self.open.extract_if(.., |open| open.in_earlier_turn);
        self.detail.earlier_calls.extend(dealt_with.map(|open| open.call));
    }

    /// The turn ended normally, so nothing is in flight.
    pub fn settle(&mut self) {
        self.open.clear();
        self.detail.earlier_calls.clear();
    }

    /// A call begins. `input` is its command, its path or else its arguments.
    pub fn call(&mut self, id: &str, tool: &str, input: &str, effect: Effect) {
        self.close(id);
        self.model_moves();
        let input = keep(input).unwrap_or_default();
        if effect == Effect::Command {
            self.command_begins(id, &input);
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
        self.open.push(OpenCall { id: id.into(), call, effect, in_earlier_turn: false });
    }

    fn command_begins(&mut self, id: &str, line: &str) {
        let commands = shell::commands(line);
        if commands.iter().any(verifier::checks) {
            let verifier =
                Verifier { command: line.into(), passed: None, output: None, outdated: false };
            let earlier = self.detail.verifier.replace(verifier);
            if self.verifier_call.replace(id.into()).as_deref() != Some(id) {
                self.earlier_verifier = earlier;
            }
        }
        commands.iter().flat_map(removed_by).for_each(|path| self.edits.removed(&path));
    }

    pub fn open_call(&self, id: &str) -> Option<&Call> {
        self.open.iter().find(|open| open.id == id).map(|open| &open.call)
    }

    /// A call is over with no word on its success, as when a command moves to the background.
    pub fn close(&mut self, id: &str) {
        self.open.retain(|open| open.id != id);
    }

    /// A call's real result. `output` is asked for only if the call is the verifier, or ran git.
    pub fn result(&mut self, id: &str, succeeded: bool, output: impl FnOnce() -> String) {
        let open = self.open.extract_if(.., |open| open.id == id).last();
        let command = open.filter(|open| open.effect == Effect::Command);
        self.command_ended(
            id,
            command.as_ref().map_or("", |open| &open.call.input),
            succeeded,
            output,
        );
    }

    /// The end of a command, which may have outlived its call.
    pub fn command_ended(
        &mut self,
        call: &str,
        line: &str,
        succeeded: bool,
        output: impl FnOnce() -> String,
    ) {
        let output = LazyCell::new(output);
        checkout::follow(&mut self.detail.checkout, line, || output.as_str());
        if self.verifier_call.as_deref() == Some(call)
            && let Some(verifier) = &mut self.detail.verifier
        {
            let start = output.ceil_char_boundary(output.len().saturating_sub(KEPT_CHARS));
            verifier.passed = verifier::passed(&verifier.command, succeeded);
            verifier.output = keep(&output[start..]);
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
        if self.verifier_call.take_if(|call| call == id).is_some() {
            self.detail.verifier = self.earlier_verifier.take();
        }
    }

    /// An edit that succeeded.
    pub fn edit(&mut self, edit: FileEdit) {
        for verifier in self.detail.verifier.iter_mut().chain(&mut self.earlier_verifier) {
            verifier.outdated = true;
        }
        self.edits.add(edit);
    }

    /// Takes in a sub-agent, with the detail of its own ledger if its transcript survives.
    pub fn adopt(&mut self, mut child: Child, work: Option<Detail>) {
        if let Some(work) = work {
            child.edited = work.edits.iter().map(|edit| edit.path.clone()).collect();
            child.last_action = work.packet.last_action;
            child.last_reply = work.last_reply.or(child.last_reply);
            child.model = work.model.or(child.model);
            work.edits.into_iter().for_each(|edit| self.edits.add_anothers(edit));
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
        let earlier = self.open.iter().filter(|open| open.in_earlier_turn);
        detail.earlier_calls.extend(earlier.map(|open| open.call.clone()));
        detail.in_flight.splice(..0, self.open.into_iter().map(|open| open.call));
        detail.edits = self.edits.into_list();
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
    fn a_check_that_never_ran_leaves_the_one_before() {
        let mut ledger = Ledger::default();
        ledger.call("1", "sh", "npm test", Effect::Command);
        ledger.result("1", false, String::new);
        ledger.call("2", "sh", "npm run lint", Effect::Command);
        ledger.refused("2");
        let verifier = ledger.finish().verifier.unwrap();
        assert_eq!((&*verifier.command, verifier.passed), ("npm test", Some(false)));
    }

    #[test]
    fn a_commit_by_any_shell_tool_is_the_runs_own() {
        let mut ledger = Ledger::default();
        for (id, effect) in [("1", Effect::Command), ("2", Effect::Harmless)] {
            ledger.call(id, "tool", "git commit -m Rates", effect);
            ledger.result(id, true, || format!("[main abcdef{id}] Rates"));
        }
        assert_eq!(ledger.finish().checkout.own_commits, ["abcdef1"]);
    }
}
