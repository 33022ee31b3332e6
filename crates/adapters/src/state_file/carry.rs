//! What a writer takes from a run, and what it has to leave behind.

use unhalt_core::plan::OMISSION_NOTE;
use unhalt_core::text::count;
use unhalt_core::{Code, Note, Progress, Report, Step, StepStatus};

/// The title of the note that tells an agent how to keep a run's own file up to date.
pub const HOW_TO_NOTE: &str = "How to go on";

/// A part of a run that a format may have a place for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// The packet's field of this name.
    Field(&'static str),
    /// All the packet's fields.
    Packet,
    Plan,
    /// Which step is under way.
    Doing,
    /// A loop's count of iterations.
    Iterations,
    Branch,
    Edited,
    /// The question that waits for a person.
    Approval,
    Notes,
    /// That the run is over, or why it stopped.
    Ending,
}

/// The step to write down. What the checks call for is part of it only where the new file would
/// not raise those checks again.
pub fn next_step(run: &Report) -> Option<&str> {
    let is_delicate = run.raises(Code::OutcomeUnknown)
        || run.raises(Code::NeedsApproval)
        || run.cut_off_children().next().is_some();
    let step = match &run.next_step {
        step if run.raises(Code::OwnerAlive) => step.as_ref().or(run.last_request.as_ref()),
        Some(step) if !is_delicate => Some(step),
        _ => run.packet.next_safe_step.as_ref(),
    };
    step.map(String::as_str)
}

/// The run's plan. A run without one has its next step as its plan.
pub fn plan(run: &Report) -> Vec<Step> {
    match next_step(run) {
        Some(step) if run.plan.is_empty() => {
            vec![Step { step: step.into(), status: StepStatus::Todo }]
        }
        _ => run.plan.clone(),
    }
}

/// Whether the first open step of [`plan`] is the [`next_step`].
pub fn plan_gives_next_step(run: &Report) -> bool {
    let first = plan(run).into_iter().find(|step| !step.is_done());
    first.as_ref().map(|first| &*first.step) == next_step(run)
}

/// The run's notes, without the one that is true of its own file only.
pub fn notes(run: &Report) -> impl Iterator<Item = &Note> {
    run.notes.iter().filter(|note| note.title != HOW_TO_NOTE)
}

pub fn note<'a>(run: &'a Report, title: &str) -> Option<&'a str> {
    notes(run).find(|note| note.title == title).map(|note| &*note.text)
}

/// The run's progress, unless that counts the steps of its plan.
pub fn iterations(run: &Report) -> Option<Progress> {
    run.listing.progress.filter(|_| run.budget.is_some() || run.plan.is_empty())
}

/// What the run has beyond the parts that a format `holds`, in a few words each.
pub fn lost(run: &Report, holds: &[Part]) -> Vec<String> {
    let lacks = |part| !holds.contains(&part);
    let keeps_next_step = !lacks(Part::Plan) && plan_gives_next_step(run);
    let fields = run.packet.fields().into_iter().filter(|&(name, value)| {
        let is_kept = !lacks(Part::Field(name)) || name == "next_safe_step" && keeps_next_step;
        value.is_some() && lacks(Part::Packet) && !is_kept
    });
    let is_doing = run.plan.iter().any(|step| step.status == StepStatus::Doing);
    let has_ending = run.listing.cause.is_some() || run.listing.state.is_over();
    let has_request = run.last_request.is_some() && run.last_request != run.packet.objective;
    let parts = [
        (!run.plan.is_empty() && lacks(Part::Plan), "the plan"),
        (is_doing && !lacks(Part::Plan) && lacks(Part::Doing), "which step is under way"),
        (iterations(run).is_some() && lacks(Part::Iterations), "the count of iterations"),
        (run.branch.is_some() && lacks(Part::Branch), "the branch"),
        (!run.edited.is_empty() && lacks(Part::Edited), "the list of edited files"),
        (run.raises(Code::NeedsApproval) && lacks(Part::Approval), "the pending approval"),
        (has_ending && lacks(Part::Ending), "how it ended"),
        (note(run, OMISSION_NOTE).is_some(), "the later steps of so long a plan"),
        (has_request, "the last request"),
        (run.last_reply.is_some(), "the last reply"),
    ];
    let counted = [
        (if lacks(Part::Notes) { notes(run).count() } else { 0 }, "note"),
        (run.undelivered.len(), "undelivered prompt"),
        (run.in_flight.len(), "cut-off call"),
        (run.children.len(), "sub-agent"),
        (run.processes.len(), "background command"),
    ];
    let parts = parts.into_iter().filter(|(is_lost, _)| *is_lost).map(|(_, name)| name);
    let counted = counted.into_iter().filter(|(number, _)| *number > 0);
    let named = fields.map(|(name, _)| name).chain(parts).map(String::from);
    named.chain(counted.map(|(number, noun)| count(number, noun))).collect()
}

#[cfg(test)]
mod tests {
    use unhalt_core::{Check, Packet};

    use super::*;

    fn run() -> Report {
        Report {
            next_step: Some("Tag it".into()),
            packet: Packet {
                objective: Some("Release".into()),
                next_safe_step: Some("Look first. Then: Tag it".into()),
                ..Packet::default()
            },
            ..Report::default()
        }
    }

    #[test]
    fn a_warning_travels_only_if_the_new_file_would_not_give_it() {
        let with = |code| Report { checks: vec![Check::new(code, "")], ..run() };
        assert_eq!(next_step(&with(Code::HeadMoved)), Some("Tag it"));
        assert_eq!(next_step(&with(Code::OutcomeUnknown)), Some("Look first. Then: Tag it"));
    }

    #[test]
    fn only_what_the_run_has_is_lost() {
        assert_eq!(lost(&run(), &[]), ["objective", "next_safe_step"]);
        assert_eq!(lost(&run(), &[Part::Field("objective"), Part::Plan]), [""; 0]);
    }
}
