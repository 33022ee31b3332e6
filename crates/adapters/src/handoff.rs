//! `HANDOFF.md`: a free-form note for the next session.

use unhalt_core::text::one_line;
use unhalt_core::{
    Adapter, Context, Detail, Info, Location, Note, Report, Result, Run, Scope, State, StateFile,
    Summary, Written,
};

use crate::note::escape::escape;
use crate::note::{self, FIELD_LABELS, PARAGRAPH_HANG};
use crate::state_file::carry::{self, Part};
use crate::state_file::lines::hang;
use crate::state_file::{locate, read_past_holes};

const SPELLINGS: [&str; 3] = ["HANDOFF.md", "handoff.md", "Handoff.md"];

pub struct Handoff;

impl Adapter for Handoff {
    fn info(&self) -> Info {
        Info::state_file("handoff")
    }

    fn discover(&self, cx: &Context, scope: &Scope) -> Result<Vec<Location>> {
        Ok(locate(cx, scope, &SPELLINGS))
    }

    fn summarize(&self, cx: &Context, location: &Location) -> Result<Vec<Summary>> {
        Ok(vec![read(cx, StateFile::read(cx.source, &location.path, 0)?).summary])
    }

    fn inspect(&self, cx: &Context, run: &Summary) -> Result<Detail> {
        Ok(read(cx, StateFile::read(cx.source, &run.path, 0)?).detail)
    }

    fn parse(&self, cx: &Context, file: &StateFile) -> Result<Option<Run>> {
        let run = read(cx, file.clone());
        let is_markdown = file.text.lines().any(|line| line.starts_with("# "));
        Ok((is_markdown || run.summary.ending.state != State::Unknown).then_some(run))
    }

    fn write(&self, _cx: &Context, run: &Report) -> Result<Option<Written>> {
        let holds = [Part::Packet, Part::Plan, Part::Branch, Part::Notes];
        let mut lost = carry::lost(run, &holds);
        if !run.plan.is_sorted_by_key(|step| !step.is_done()) {
            lost.push("the order of done and open steps".into());
        }
        Ok(Some(Written {
            path: SPELLINGS[0].into(),
            text: write(run),
            lost,
            ..Written::default()
        }))
    }
}

fn read(cx: &Context, file: StateFile) -> Run {
    read_past_holes(file, |file| note::read(&file.text, file.summary(cx.source, "note")))
}

const DECISIONS: &str = "Key Decisions";
const DEAD_ENDS: &str = "Dead Ends & Mistakes";
const BUGS: &str = "Bugs Found";
const MEMORY: &str = "Working Memory";

fn write(run: &Report) -> String {
    let fields = |names: &[&str]| -> String {
        let labelled = run.packet.fields().into_iter().filter_map(|(name, value)| {
            let (_, label) = FIELD_LABELS.iter().find(|(field, _)| *field == name)?;
            Some(item("- ", &format!("{label}: "), value.filter(|_| names.contains(&name))?))
        });
        labelled.collect()
    };
    let notes = |heading: &str| -> String {
        carry::notes(run).filter(|note| heading_for(note) == heading).map(quotation).collect()
    };
    let done = run.plan.iter().filter(|step| step.is_done());
    let done: String = done.map(|step| item("- ", "[x] ", &step.step)).collect();
    let has_failed = run.verifier.as_ref().is_some_and(|verifier| verifier.passed == Some(false));
    let verifier = |here: bool| if here { fields(&["verifier"]) } else { String::new() };
    let cautions = fields(&["skipped", "open_risks", "exit_condition"]);
    let sections = [
        ("Progress This Session", done + &fields(&["last_action"])),
        (DECISIONS, notes(DECISIONS)),
        (DEAD_ENDS, notes(DEAD_ENDS)),
        (BUGS, verifier(has_failed) + &notes(BUGS)),
        ("Next Steps", next_steps(run)),
        ("Critical Files", fields(&["dirty_state", "scope"])),
        (MEMORY, fields(&["repo_ref"]) + &verifier(!has_failed) + &cautions + &notes(MEMORY)),
    ];

    let date = run.listing.updated_at.strftime("%Y-%m-%d");
    let mut text = format!("# Session Handoff\n\nDate: {date}\n");
    for (label, value) in [("Task", &run.packet.objective), ("Branch", &run.branch)] {
        if let Some(value) = value {
            text += &format!("\n{label}: {}\n", hang(&escape(value), PARAGRAPH_HANG));
        }
    }
    for (heading, body) in sections.iter().filter(|(_, body)| !body.is_empty()) {
        text += &format!("\n## {heading}\n\n{}", body.trim_start());
    }
    text
}

/// Every step gets a box, so that no word in it can make it read as done.
fn next_steps(run: &Report) -> String {
    let open = run.plan.iter().filter(|step| !step.is_done());
    let mut steps: Vec<&str> = open.map(|step| &*step.step).collect();
    if let Some(next) = carry::next_step(run).filter(|next| steps.first() != Some(next)) {
        steps.retain(|step| *step != next);
        steps.insert(0, next);
    }
    if steps.is_empty() && run.listing.state.is_over() {
        return "None.\n".into();
    }
    (1..).zip(steps).map(|(number, step)| item(&format!("{number}. "), "[ ] ", step)).collect()
}

fn item(marker: &str, label: &str, text: &str) -> String {
    format!("{marker}{label}{}\n", hang(&escape(text), marker.len()))
}

fn heading_for(note: &Note) -> &'static str {
    let title = note.title.to_lowercase();
    let headings =
        [("decision", DECISIONS), ("dead end", DEAD_ENDS), ("mistake", DEAD_ENDS), ("bug", BUGS)];
    headings.iter().find(|(word, _)| title.contains(word)).map_or(MEMORY, |(_, heading)| heading)
}

/// In a fence, a note's own headings, boxes and labels are only text.
fn quotation(note: &Note) -> String {
    let longest = note.text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest.max(2) + 1);
    let title = one_line(&note.title.replace(['*', ':'], " "));
    format!("\nRe: {title}\n\n{fence}text\n{}\n{fence}\n", note.text)
}
