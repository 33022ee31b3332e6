//! A loop in unhalt's words.

use serde_json::Value;
use unhalt_core::launch::is_plain_id;
use unhalt_core::summary::run_id;
use unhalt_core::text::{KEPT_CHARS, excerpt, keep};
use unhalt_core::{
    Check, Checkout, Detail, Ending, Note, Packet, Progress, Sign, Source, State, Step, Summary,
};

use super::external::{self, Entries};
use super::keys::{self, Key};
use super::phase::Phase;
use super::place::Layout;
use super::state::Loop;
use super::{steps, wording};
use crate::state_file::carry::HOW_TO_NOTE;
use crate::state_file::{damaged, listed_edits};

pub const CRITERIA_NOTE: &str = "Completion criteria";
pub const RESULT_NOTE: &str = "Last result";
pub const HISTORY_NOTE: &str = "Iterations and learnings, newest first";

impl Loop {
    /// What the state file says by itself.
    pub(super) fn bare_summary(&self) -> Summary {
        Summary {
            native_id: self.place.id.clone(),
            path: self.place.path.clone(),
            dir: self.place.dir().to_owned(),
            ending: Ending {
                message: self.status().as_deref().and_then(keep),
                ..self.phase.ending()
            },
            objective: keep(&self.task),
            progress: Some(Progress { done: self.done, total: self.limit }),
            // A loop that has written down its stop is known to have no owner.
            owner: if self.phase == Phase::UnderWay { vec![Sign::Untold] } else { Vec::new() },
            is_read_only: self.place.layout() == Layout::External,
            private: keys::COPIED_FROM.text(&self.fields).into(),
            ..Summary::default()
        }
    }

    pub(super) fn summary(&self, source: &dyn Source) -> Summary {
        let mut summary = self.bare_summary();
        // Times that a model wrote are guesses; a supervisor's are not.
        summary.updated_at =
            source.stat(&self.place.path).map(|stat| stat.modified).unwrap_or_default();
        if self.place.layout() == Layout::External {
            summary.updated_at = keys::UPDATED.time(&self.fields).unwrap_or(summary.updated_at);
            let session = Key(&["sessionId"]).text(&self.fields).filter(|id| is_plain_id(id));
            summary.session = session.map(|id| run_id(crate::claude_code::NAME, &id));
            if self.phase != Phase::Succeeded {
                let entries = Entries::of(source, self);
                summary.owner = entries.supervisor();
                if entries.say_aborted() {
                    summary.ending = State::Aborted.into();
                }
            }
        }
        summary
    }

    pub(super) fn detail(&self) -> Detail {
        let goes_on = self.phase.ending().state.is_resumable();
        let criteria = keep(&self.criteria.join("\n"));
        let notes = [
            (CRITERIA_NOTE, criteria.clone()),
            (RESULT_NOTE, self.last_result.as_deref().and_then(keep)),
            (HOW_TO_NOTE, goes_on.then(|| wording::how_to_go_on(self))),
            (HISTORY_NOTE, self.newest_history()),
        ];
        let plan = steps::plan(&self.fields);
        Detail {
            packet: Packet {
                last_action: self.history.last().and_then(|last| keep(last.action.as_ref()?)),
                open_risks: Key(&["blockers"]).text(self.last_analysis()).as_deref().and_then(keep),
                next_safe_step: self.next_step(&plan).filter(|_| goes_on),
                exit_condition: criteria,
                ..Packet::default()
            },
            edits: listed_edits(self.place.dir(), self.files_modified()),
            plan,
            checkout: self.checkout(),
            budget: Some(self.budget()),
            checks: self.unread_numbers(),
            notes: notes
                .into_iter()
                .filter_map(|(title, text)| Some(Note::new(title, text?)))
                .collect(),
            ..Detail::default()
        }
    }

    /// Such a value counts as missing, which for a limit means that there is none.
    fn unread_numbers(&self) -> Vec<Check> {
        let fault = |key: Key| {
            let written = key.text(&self.fields).filter(|_| key.number(&self.fields).is_none())?;
            let fault =
                format!("its `{}` is `{}`, which is no number", key.0[0], excerpt(&written, 40));
            Some(damaged(&self.place.path, &fault))
        };
        [keys::COUNTER, keys::LIMIT, keys::MINUTES].into_iter().filter_map(fault).collect()
    }

    /// What an external loop's supervisor made of the last iteration.
    fn last_analysis(&self) -> &Value {
        let last = keys::HISTORY.value(&self.fields).as_array().and_then(|items| items.last());
        last.map_or(&Value::Null, |item| &item["analysis"])
    }

    fn next_step(&self, plan: &[Step]) -> Option<String> {
        let open = plan.iter().find(|step| !step.is_done());
        let approach = Key(&["nextApproach"]).text(self.last_analysis());
        keep(&wording::next_step(self, approach.or(open.map(|open| open.step.clone()))))
    }

    fn checkout(&self) -> Checkout {
        match self.place.layout() {
            Layout::External => external::checkout(self),
            Layout::Single | Layout::Multi => Checkout {
                branch: Key(&["branch"]).value(&self.fields).as_str().and_then(keep),
                creates_branch: true,
                ..Checkout::default()
            },
        }
    }

    /// Newest first, so that whatever shortens it later drops the oldest.
    fn newest_history(&self) -> Option<String> {
        let loose = self.learnings.iter().rev().map(|learning| wording::learning_line(learning));
        let iterations = self.history.iter().rev().map(wording::iteration_line);
        let lines: Box<dyn Iterator<Item = String>> = match self.newest_learning() {
            newest if newest == self.learnings.last().map(String::as_str) => {
                Box::new(loose.chain(iterations))
            }
            _ => Box::new(iterations.chain(loose)),
        };
        let mut text = String::new();
        for line in lines {
            if text.len() > KEPT_CHARS * char::MAX_LEN_UTF8 {
                break;
            }
            text += &line;
            text.push('\n');
        }
        keep(&text)
    }
}
