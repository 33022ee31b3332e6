//! A loop as text, for the agent that goes on with it and for its closing report.

use jiff::Timestamp;
use unhalt_core::text::{one_line, shown};

use super::phase::Phase;
use super::place::Layout;
use super::state::{Iteration, Loop};

/// A text from the file, whole and on one line. After a label, nothing in it can act as Markdown's
/// heading, rule or fence.
fn inline(text: &str) -> String {
    one_line(&shown(text, usize::MAX))
}

pub(super) fn iteration_line(item: &Iteration) -> String {
    let attempt: Vec<String> =
        [&item.action, &item.result].into_iter().flatten().map(|text| inline(text)).collect();
    let learning =
        item.learning.as_ref().map(|learning| format!(" | Learned: {}", inline(learning)));
    format!("- Iteration {}: {}{}", item.number, attempt.join(" -> "), learning.unwrap_or_default())
}

pub(super) fn learning_line(learning: &str) -> String {
    format!("- Learned: {}", inline(learning))
}

pub(super) fn next_step(state: &Loop, approach: Option<String>) -> String {
    let number = state.next_number();
    match approach {
        _ if state.is_verified() => format!(
            "Iteration {} met the completion criteria, but the loop was not closed. Check that they \
             still hold; if so, close it with no further attempt.",
            state.done
        ),
        Some(approach) => format!("Go on with iteration {number}: {approach}"),
        None => format!("Go on with iteration {number}, using what the earlier ones learnt."),
    }
}

pub(super) fn how_to_go_on(state: &Loop) -> String {
    let id = &state.place.id;
    let record = match state.place.layout() {
        Layout::External => format!(
            "Its files belong to its supervisor, so leave them alone, and do not run `aiwg \
             ralph-resume`, which skips permission prompts. To record your iterations, first copy the \
             loop with `unhalt convert {id} --to aiwg-ralph -o .`, then run `unhalt ralph resume`."
        ),
        Layout::Single | Layout::Multi => format!(
            "Then run `unhalt ralph record {id} --action TEXT --result TEXT --learning TEXT`, with \
             `--verified` if they are met. When they are, or at a limit, run `unhalt ralph finish {id}`."
        ),
    };
    format!(
        "Make one attempt an iteration, and check it against the completion criteria. {record} \
         `unhalt ralph status {id} --json` has every iteration."
    )
}

/// Lines of `Label: value`, without those that have no value.
fn labelled<const N: usize>(start: &str, rows: [(&str, Option<String>); N]) -> String {
    let rows = rows
        .into_iter()
        .filter_map(|(label, value)| Some(format!("{start}{label}: {}\n", inline(&value?))));
    rows.collect()
}

impl Loop {
    fn criteria_text(&self) -> Option<String> {
        (!self.criteria.is_empty()).then(|| self.criteria.join("; "))
    }

    /// Every iteration and learning, oldest first, as a section.
    fn history_section(&self, heading: &str) -> String {
        let loose = self.learnings.iter().map(|learning| learning_line(learning));
        let lines: String =
            self.history.iter().map(iteration_line).chain(loose).map(|line| line + "\n").collect();
        if lines.is_empty() {
            lines
        } else {
            format!("\n{heading} Iterations and learnings\n\n{lines}")
        }
    }

    /// Where it stands, in a few lines.
    pub fn standing(&self) -> String {
        let remaining = self.remaining().map_or("no limit".into(), |count| count.to_string());
        labelled(
            "",
            [
                ("Task", Some(self.task.clone())),
                ("Completion", self.criteria_text()),
                ("Previous iterations", Some(self.done.to_string())),
                ("Remaining iterations", Some(remaining)),
                ("Timeout", self.timeout_minutes.map(|minutes| format!("{minutes} minutes"))),
                ("Last result", self.last_result.clone()),
                ("Newest learning", self.newest_learning().map(String::from)),
            ],
        )
    }

    /// All that the next iteration builds on.
    pub fn context(&self) -> String {
        format!(
            "## Resume context\n\n{}{}\n### Next\n\n{} {}\n",
            self.standing(),
            self.history_section("###"),
            next_step(self, None),
            how_to_go_on(self)
        )
    }

    pub(super) fn completion_report(&self, end: Phase, now: Timestamp) -> String {
        let limit = self.limit.map_or(String::new(), |limit| format!(" of {limit}"));
        let files = self.files_modified();
        let facts = labelled(
            "- ",
            [
                ("Status", Some(end.word().into())),
                ("Task", Some(self.task.clone())),
                ("Completion", self.criteria_text()),
                ("Iterations", Some(format!("{}{limit}", self.done))),
                ("Started", super::keys::STARTED.text(&self.fields)),
                ("Ended", Some(format!("{now:.0}"))),
                ("Last result", self.last_result.clone()),
                ("Files modified", (!files.is_empty()).then(|| files.join(", "))),
            ],
        );
        format!("# Loop completion report\n\n{facts}{}", self.history_section("##"))
    }
}
