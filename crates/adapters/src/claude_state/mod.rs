//! `.claude-state.md`: a session's prompt, steps and progress, or else someone's own note.

mod progress;
mod saved;
mod sections;
#[cfg(test)]
mod tests;
mod write;

use std::path::Path;

use unhalt_core::plan::Plan;
use unhalt_core::text::{excerpt, list};
use unhalt_core::{
    Adapter, Cause, Check, Checkout, Code, Context, Detail, Ending, Info, Location, Note, Packet,
    Report, Result, Run, Scope, Sign, Source, State, StateFile, Step, StepStatus, Summary, Written,
};

pub use self::saved::{Approval, Saved};
use crate::note;
use crate::state_file::carry::{self, HOW_TO_NOTE, Part};
use crate::state_file::{damaged, listed_edits, read_past_holes, spelling};

pub const NAME: &str = "claude-state";
pub const FILE: &str = ".claude-state.md";
/// Holds the branch's name alone.
const BRANCH_FILE: &str = ".claude-branch";
const CLASS_NOTE: &str = "Classification";
const QUESTION_NOTE: &str = "Question that waits for the user";

pub struct ClaudeState;

impl Adapter for ClaudeState {
    fn info(&self) -> Info {
        Info::state_file(NAME)
    }

    fn discover(&self, cx: &Context, scope: &Scope) -> Result<Vec<Location>> {
        Ok(scope.locate(cx.source, FILE))
    }

    fn summarize(&self, cx: &Context, location: &Location) -> Result<Vec<Summary>> {
        Ok(vec![read(cx, StateFile::read(cx.source, &location.path, 0)?).summary])
    }

    fn inspect(&self, cx: &Context, run: &Summary) -> Result<Detail> {
        Ok(read(cx, StateFile::read(cx.source, &run.path, 0)?).detail)
    }

    fn parse(&self, cx: &Context, file: &StateFile) -> Result<Option<Run>> {
        Ok(Saved::read(&file.text).map(|_| read(cx, file.clone())))
    }

    fn write(&self, cx: &Context, run: &Report) -> Result<Option<Written>> {
        let mut plan = carry::plan(run);
        // A file without a sequence would read as torn.
        if plan.is_empty() && run.listing.state.is_over() {
            let step = excerpt(run.packet.objective.as_deref().unwrap_or("the task"), 200);
            plan.push(Step { step, status: StepStatus::Done });
        }
        let note = |title| carry::note(run, title).map(String::from);
        let waiting = run.checks.iter().find(|check| check.code == Code::NeedsApproval);
        let question = waiting.map(|check| note(QUESTION_NOTE).unwrap_or(check.message.clone()));
        let done = (1..).zip(&plan).filter(|(_, step)| step.is_done());
        let saved = Saved {
            // So would one without a prompt.
            prompt: run.packet.objective.clone().or(plan.first().map(|first| first.step.clone())),
            class: note(CLASS_NOTE),
            completed: done.map(|(number, _)| number).collect(),
            sequence: (1..).zip(plan.into_iter().map(|step| step.step)).collect(),
            branch: run.branch.clone(),
            modified: run.edited.clone(),
            approval: question.map_or(Approval::None, Approval::Pending),
            ..Saved::default()
        };
        let holds =
            [Part::Field("objective"), Part::Plan, Part::Branch, Part::Edited, Part::Approval];
        Ok(Some(Written {
            path: FILE.into(),
            text: saved.write(cx.now),
            lost: carry::lost(run, &holds),
            ..Written::default()
        }))
    }
}

/// The branch that is recorded beside the state file at `path`.
pub fn branch_beside(source: &dyn Source, path: &Path) -> Option<String> {
    let text = source.text(&path.with_file_name(BRANCH_FILE)).ok();
    spelling::branch(text.filter(|_| path.ends_with(FILE))?.trim())
}

fn read(cx: &Context, file: StateFile) -> Run {
    read_past_holes(file, |file| {
        let start = file.summary(cx.source, "state");
        let Some(mut saved) = Saved::read(&file.text) else {
            let mut run = note::read(&file.text, start);
            run.detail
                .checks
                .extend(file.text.trim().is_empty().then(|| damaged(&file.path, "it is empty")));
            return run;
        };
        saved.branch = saved.branch.or_else(|| branch_beside(cx.source, &file.path));
        let plan = plan(&saved);
        let progress = plan.progress();
        let detail = detail(&saved, plan, file);
        let ending = match saved.next_step() {
            // The file is deleted on success, so one with a step left was cut off.
            Some(_) => Ending::interrupted(Cause::Killed),
            None if saved.sequence.is_empty() => State::Unknown.into(),
            None => State::Finished.into(),
        };
        let summary = Summary {
            ending,
            objective: saved.prompt,
            progress,
            owner: vec![Sign::Untold],
            ..start
        };
        Run { summary, detail }
    })
}

fn plan(saved: &Saved) -> Plan {
    let status =
        |number| if saved.completed.contains(number) { StepStatus::Done } else { StepStatus::Todo };
    saved
        .sequence
        .iter()
        .map(|(number, text)| Step { step: text.clone(), status: status(number) })
        .collect()
}

fn detail(saved: &Saved, plan: Plan, file: &StateFile) -> Detail {
    let mut checks = Vec::new();
    let mut notes = Vec::from_iter(plan.omission());
    match &saved.approval {
        Approval::Pending(question) => {
            let asked = if question.is_empty() {
                String::new()
            } else {
                format!(": \"{}\"", excerpt(question, 300))
            };
            let message = format!(
                "It waits for the user's decision{asked}. Record that with `unhalt state save --answer TEXT`."
            );
            checks.push(Check::new(Code::NeedsApproval, message));
            notes.extend((!question.is_empty()).then(|| Note::new(QUESTION_NOTE, question)));
        }
        Approval::Settled(remark) => notes.push(Note::new("Last approval", remark)),
        Approval::None => {}
    }
    notes.extend(saved.next_step().map(|(number, step)| {
        let text = format!(
            "Continue the sequence from step {number}: {}\nA step is recorded only after its end, so \
             this one may have run already. Check before repeating it.\nRecord each step with \
             `unhalt state save --done N`, and run `unhalt state clear` after the last.",
            excerpt(step, 200)
        );
        Note::new(HOW_TO_NOTE, text)
    }));
    notes.extend(saved.class.as_ref().map(|class| Note::new(CLASS_NOTE, class)));
    checks.extend((!saved.faults.is_empty()).then(|| damaged(&file.path, &list(&saved.faults, 5))));
    Detail {
        packet: Packet {
            objective: saved.prompt.clone(),
            last_action: saved
                .last_completed()
                .map(|(number, step)| format!("step {number}: {step}")),
            ..Packet::default()
        },
        plan: plan.steps,
        edits: listed_edits(&file.dir, saved.modified.iter().map(String::as_str)),
        checkout: Checkout { branch: saved.branch.clone(), ..Checkout::default() },
        checks,
        notes,
        ..Detail::default()
    }
}
