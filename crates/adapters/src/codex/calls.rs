//! Follows tool calls to their ends, and tells the ledger.
//!
//! A call can outlast its output: a script goes on in a *cell*, a command in a *background
//! terminal*. The calls inside a script have no records, but each that ends leaves one.

use std::collections::{BTreeMap, VecDeque};
use std::path::Path;

use unhalt_core::{Background, Outcome, text};

use super::action::{Action, ToolCall, command_line};
use super::output::{Output, Status};
use super::patch;
use super::record::Fields;
use crate::session::ledger::{Effect, Ledger};

/// The exit code of a command that Codex itself ended.
const CUT_OFF: i64 = -1;

/// A command that had not ended when its call did.
struct Unended {
    call: String,
    command: String,
}

#[derive(Default)]
pub struct Calls {
    pub ledger: Ledger,
    pending: Vec<ToolCall>,
    /// The script that runs in each cell, and the one that each `wait` call waits for.
    cells: BTreeMap<String, String>,
    waits: BTreeMap<String, String>,
    terminals: BTreeMap<String, Unended>,
    /// The last script's commands for which no terminal is known yet.
    unplaced: VecDeque<Unended>,
}

impl Calls {
    pub fn new_turn(&mut self) {
        self.ledger.new_turn();
        self.pending.retain(|call| self.cells.values().any(|script| *script == call.id));
        self.waits.clear();
    }

    pub fn begin(&mut self, call: ToolCall) {
        if let Some(Action::Wait { cell }) = call.actions.front()
            && let Some(script) = self.cells.get(cell)
        {
            self.waits.insert(call.id, script.clone());
            // A new turn may have taken the script for dealt with.
            if let Some(index) = self.position(&script.clone()) {
                self.announce(index);
            }
            return;
        }
        self.pending.push(call);
        self.announce(self.pending.len() - 1);
    }

    /// Tells the ledger what is left of a call.
    fn announce(&mut self, index: usize) {
        let call = &self.pending[index];
        let risky: Vec<&Action> =
            call.actions.iter().filter(|action| !action.is_harmless()).collect();
        let effect = if risky.iter().any(|action| matches!(action, Action::Command(Some(_)))) {
            Effect::Command
        } else if risky.is_empty() && !call.actions.is_empty() {
            Effect::Harmless
        } else {
            Effect::Changes
        };
        let shown = if risky.is_empty() { call.actions.iter().collect() } else { risky };
        let inputs: Option<Vec<String>> =
            shown.into_iter().map(|action| self.input(call, action)).collect();
        let input = inputs.filter(|inputs| !inputs.is_empty()).map(|inputs| inputs.join("\n"));
        let input = input.as_deref().or(call.script.as_deref()).unwrap_or_default();
        self.ledger.call(&call.id, &call.tool, input, effect);
        // A script gets to a plan only once all that comes before it has ended.
        self.take_plans(index, Action::is_harmless);
    }

    fn input(&self, call: &ToolCall, action: &Action) -> Option<String> {
        match action {
            // After another tool's name, its paths alone would read like a command.
            Action::Patch(..) if call.tool != "apply_patch" => {
                Some(format!("apply_patch {}", action.input()?))
            }
            // Waiting for a terminal is waiting for its command.
            Action::Poll { terminal } if let Some(unended) = self.terminals.get(terminal) => {
                Some(unended.command.clone())
            }
            _ => action.input(),
        }
    }

    fn take_plans(&mut self, index: usize, reached: impl Fn(&Action) -> bool) {
        for action in self.pending[index].actions.iter().take_while(|action| reached(action)) {
            if let Action::Plan(steps) = action {
                self.ledger.detail.plan.clone_from(steps);
            }
        }
    }

    fn position(&self, id: &str) -> Option<usize> {
        self.pending.iter().position(|call| call.id == id)
    }

    pub fn command_ended(&mut self, item: &Fields) {
        if item.word("source") == "user_shell" {
            return;
        }
        let Some(line) = item.get("command").as_ref().and_then(command_line) else { return };
        let terminal = self.terminals.remove(item.word("process_id"));
        self.unplaced.retain(|unended| unended.command != line);
        let owner =
            self.owner(item, |action| matches!(action, Action::Command(Some(own)) if *own == line));
        let Some(code) =
            item.get::<i64>("exit_code").filter(|code| *code != CUT_OFF && !declined(item))
        else {
            return self.refuse_if_declined(item, owner);
        };
        let printed = || item.text("aggregated_output").unwrap_or_default();
        match (terminal, owner) {
            (Some(unended), _) => {
                self.ledger.command_ended(&unended.call, &line, code == 0, printed)
            }
            (None, Some((index, _))) if self.pending[index].script.is_none() => {
                self.ledger.result(&self.pending.remove(index).id, code == 0, printed);
            }
            (None, _) => {
                self.ledger.call(id(item), "exec_command", &line, Effect::Command);
                self.ledger.result(id(item), code == 0, printed);
                self.cross_off(owner);
            }
        }
    }

    pub fn patch_ended(&mut self, item: &Fields) {
        let owner = self.owner(item, |action| matches!(action, Action::Patch(..)));
        if declined(item) {
            return self.refuse_if_declined(item, owner);
        }
        self.take_edits(item);
        match owner {
            Some((index, _)) if self.pending[index].script.is_none() => {
                self.ledger.close(&self.pending.remove(index).id);
            }
            _ => self.cross_off(owner),
        }
    }

    pub fn take_edits(&mut self, item: &Fields) {
        if item.word("status") == "completed" || item.get("success") == Some(true) {
            patch::recorded_edits(item).into_iter().for_each(|edit| self.ledger.edit(edit));
        }
    }

    /// The pending call that an item belongs to, and which of its actions it ends.
    fn owner(&self, item: &Fields, fits: impl Fn(&Action) -> bool) -> Option<(usize, usize)> {
        let in_script = |(index, call): (usize, &ToolCall)| {
            call.script.as_ref()?;
            Some((index, call.actions.iter().position(&fits)?))
        };
        let direct = self.position(id(item)).map(|index| (index, 0));
        direct.or_else(|| self.pending.iter().enumerate().rev().find_map(in_script))
    }

    /// Takes an action that has ended off its script, which stays open: it may do more than shows.
    fn cross_off(&mut self, owner: Option<(usize, usize)>) {
        let Some((index, action)) = owner else { return };
        let actions = &mut self.pending[index].actions;
        actions.remove(action);
        if actions.iter().all(Action::is_harmless) {
            self.take_plans(index, |_| true);
        } else {
            self.announce(index);
        }
    }

    /// A script never ran only if nothing before the declined action can still be running.
    fn refuse_if_declined(&mut self, item: &Fields, owner: Option<(usize, usize)>) {
        if let Some((index, action)) = owner.filter(|_| declined(item))
            && self.pending[index].actions.iter().take(action).all(Action::is_harmless)
        {
            self.ledger.refused(&self.pending[index].id);
        }
    }

    /// `dir` is the turn's folder.
    pub fn output(&mut self, record: &Fields, dir: &Path) {
        let id = record.word("call_id");
        let id = self.waits.remove(id).unwrap_or_else(|| id.into());
        let Some(index) = self.position(&id) else { return };
        let output = Output::read(record);
        match &output.status {
            Status::InCell(cell) => return drop(self.cells.insert(cell.clone(), id)),
            Status::Aborted => return,
            Status::Ended(_) => self.take_plans(index, |_| true),
            _ => {}
        }
        self.cells.retain(|_, script| *script != id);
        let call = self.pending.remove(index);
        let was_declined =
            self.ledger.open_call(&id).is_some_and(|call| call.outcome == Outcome::NeverRan);
        if output.status == Status::Refused || was_declined && call.script.is_none() {
            self.ledger.refused(&id);
        } else if call.script.is_some() {
            self.script_ended(call, &output);
        } else {
            self.direct_call_ended(call, output, dir);
        }
    }

    fn script_ended(&mut self, call: ToolCall, output: &Output) {
        self.ledger.close(&call.id);
        let commands = call.actions.iter().filter(|action| matches!(action, Action::Command(_)));
        let unended = |action: &Action| {
            let command = text::keep(&action.input().or(call.script.clone())?)?;
            Some(Unended { call: call.id.clone(), command })
        };
        self.unplaced = commands.filter_map(unended).collect();
        output.terminals().for_each(|terminal| self.place(terminal));
    }

    /// Takes a terminal that is new to be that of the first command that has not ended.
    fn place(&mut self, terminal: &str) {
        if !self.terminals.contains_key(terminal)
            && let Some(unended) = self.unplaced.pop_front()
        {
            self.terminals.insert(terminal.into(), unended);
        }
    }

    /// Legacy releases record nothing of a call's end but this output.
    fn direct_call_ended(&mut self, mut call: ToolCall, output: Output, dir: &Path) {
        let Output { status, printed } = output;
        let unended = |line: &str| Unended {
            call: call.id.clone(),
            command: text::keep(line).unwrap_or_default(),
        };
        let ended = match (call.actions.pop_front(), &status) {
            (Some(Action::Command(Some(line))), Status::InTerminal(terminal)) => {
                self.terminals.insert(terminal.clone(), unended(&line));
                None
            }
            (Some(Action::Command(Some(line))), _) => Some(unended(&line)),
            // A poll can fail while its command runs on, as when that takes no input.
            (Some(Action::Poll { terminal }), Status::Ended(code))
                if code.is_some() || printed.contains("Unknown process") =>
            {
                self.terminals.remove(&terminal)
            }
            (Some(Action::Patch(text, folder)), _)
                if printed.contains("Success. Updated the following") =>
            {
                let edits = patch::requested_edits(&text, &dir.join(folder));
                edits.into_iter().for_each(|edit| self.ledger.edit(edit));
                None
            }
            _ => None,
        };
        if let (Some(ended), Status::Ended(Some(code))) = (ended, status) {
            self.ledger.command_ended(&ended.call, &ended.command, code == 0, || printed);
        }
        self.ledger.close(&call.id);
    }

    /// Reads `running 12, 13 | exited; poll to collect 14`.
    pub fn terminal_list(&mut self, list: &str) {
        for section in list.split('|') {
            for terminal in section.split(|c: char| !c.is_ascii_digit()).filter(|id| !id.is_empty())
            {
                if section.contains("running") {
                    self.place(terminal);
                } else {
                    self.terminals.remove(terminal);
                }
            }
        }
    }

    pub fn finish(mut self) -> Ledger {
        let background =
            |unended: Unended| Background { command: unended.command, ..Background::default() };
        self.ledger.detail.background.extend(self.terminals.into_values().map(background));
        self.ledger
    }
}

fn id<'a>(item: &Fields<'a>) -> &'a str {
    item.word(if item.has("call_id") { "call_id" } else { "id" })
}

fn declined(item: &Fields) -> bool {
    item.word("status") == "declined"
}
