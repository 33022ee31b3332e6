//! From what the user typed, or did not type, to one run.

use unhalt_core::facts::Owner;
use unhalt_core::{State, Want, text};

use super::{Catalog, Found, Query};
use crate::{Error, ErrorKind, Machine, Project, Result};

pub enum Choice<'m> {
    One(Box<Found<'m>>),
    /// A person has to pick.
    Several(Vec<Found<'m>>),
}

impl<'m> Choice<'m> {
    fn among(mut runs: Vec<Found<'m>>) -> Option<Self> {
        match runs.len() {
            0 | 1 => runs.pop().map(|run| Self::One(run.into())),
            _ => Some(Self::Several(runs)),
        }
    }

    /// The run, for a caller that has nobody to ask.
    pub fn only(self) -> Result<Found<'m>> {
        match self {
            Self::One(run) => Ok(*run),
            Self::Several(runs) => {
                let ids = text::list(runs.iter().map(|run| &run.id), 10);
                Err(Error::needs_person(format!("Several runs fit: {ids}."))
                    .hint("Name one by its id."))
            }
        }
    }
}

/// How well a part fits an id. Best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Whole,
    Harness,
    Start,
    Inside,
}

fn fit(run: &Found, part: &str) -> Option<Fit> {
    let native = &run.summary.native_id;
    if run.id == part || native == part {
        Some(Fit::Whole)
    } else if run.format.info.name == part {
        (!run.state().is_over()).then_some(Fit::Harness)
    } else if native.starts_with(part) || part.contains(':') && run.id.starts_with(part) {
        Some(Fit::Start)
    } else {
        native.contains(part).then_some(Fit::Inside)
    }
}

/// The run that any unambiguous part of an id names, in this project or else in any. With no id:
/// the calling session's own run, else the one break, else the one resumable run.
pub fn find<'m>(machine: &'m Machine, project: &Project, part: Option<&str>) -> Result<Choice<'m>> {
    let Some(part) = part else {
        return Catalog::of_project(machine, project).default_choice(machine);
    };
    let named = |name: &str| machine.formats.iter().any(|format| format.info.name == name);
    let mut query = match part.split_once(':') {
        Some((harness, native)) if named(harness) => {
            Query { harness: Some(harness), want: Want::Id(native.into()), everywhere: false }
        }
        _ if named(part) => Query { harness: Some(part), ..Query::default() },
        _ => Query { want: Want::Id(part.into()), ..Query::default() },
    };
    let best = |query: &Query| {
        let mut runs = Catalog::list(machine, project, query).runs;
        let best = runs.iter().filter_map(|run| fit(run, part)).min();
        runs.retain(|run| best.is_some() && fit(run, part) == best);
        (best, runs)
    };
    let (fit_here, mut runs) = best(&query);
    if fit_here.is_none_or(|fit| fit == Fit::Inside) && !named(part) {
        query.everywhere = true;
        let (fit_anywhere, anywhere) = best(&query);
        if fit_anywhere != fit_here {
            runs = anywhere;
        }
    }
    if runs.is_empty() && !named(part) {
        // The harness's name is a part of the id too, as `ralph` is of `ralph-loop:loop-1`.
        runs = Catalog::of_project(machine, project).runs;
        runs.retain(|run| run.id.contains(part) && !run.state().is_over());
    }
    match Choice::among(runs) {
        // A state file's owner can be the session that it names, which this query left out.
        Some(Choice::One(run)) if run.summary.session.is_some() => {
            let all = Catalog::of_project(machine, &Project::around(&run.summary.dir)).runs;
            Ok(Choice::One(all.into_iter().find(|same| same.id == run.id).map_or(run, Box::new)))
        }
        None if named(part) => Err(Catalog::list(machine, project, &query).nothing_to_resume()),
        choice => choice.ok_or_else(|| {
            Error::failed(format!("No run has `{}` in its id.", text::excerpt(part, 100)))
                .hint("`unhalt status --all --everything --finished` lists every run.")
        }),
    }
}

impl<'m> Catalog<'m> {
    fn default_choice(&self, machine: &Machine) -> Result<Choice<'m>> {
        let now = machine.now();
        let rules: [&dyn Fn(&Found) -> bool; 4] = [
            &|run| run.owner == Owner::Caller && !run.state().is_over(),
            &|run| run.is_break(now),
            &|run| run.state().is_resumable() && !run.dismissed,
            &|run| matches!(run.state(), State::Running | State::Stalled),
        ];
        let choice = rules.iter().find_map(|rule| {
            let fitting: Vec<&Found> = self.runs.iter().filter(|run| rule(run)).collect();
            Choice::among(without_companions(&fitting).cloned().collect())
        });
        choice.ok_or_else(|| self.nothing_to_resume())
    }

    /// Names the newest run that is over and left work to look at.
    fn nothing_to_resume(&self) -> Error {
        let previous = self.runs.iter().find_map(|run| {
            Some(format!("The previous run is {}: {}\n", run.id, run.summary.preserved.as_ref()?))
        });
        let hint = previous.unwrap_or_default() + "`unhalt status --all` looks in every project.";
        Error::new(ErrorKind::NothingToResume, "Nothing in this project is waiting to be resumed.")
            .hint(hint)
    }
}

/// Leaves out each state file whose work a session among these describes too.
pub fn without_companions<'a, 'm>(runs: &[&'a Found<'m>]) -> impl Iterator<Item = &'a Found<'m>> {
    let stands_alone =
        |run: &&Found| run.is_session() || !runs.iter().any(|session| session.goes_with(run));
    runs.iter().copied().filter(stands_alone)
}
