//! The runs of a project or of the whole machine, each with its owner.

mod cache;
mod lookup;
mod owners;
mod scan;
mod short_ids;

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use jiff::{SignedDuration, Timestamp};
use rayon::prelude::*;
use unhalt_core::facts::Owner;
use unhalt_core::summary::run_id;
use unhalt_core::{Activity, Cause, Listing, Problem, Scope, State, Summary, Want, judge, text};

pub use lookup::{Choice, find, without_companions};
pub use short_ids::ShortIds;

use self::owners::Owners;
use self::scan::{Scanned, scan};
use crate::machine::Format;
use crate::marks::Marks;
use crate::{Machine, Project};

/// How long a break stays news.
pub const RECENT: SignedDuration = SignedDuration::from_hours(7 * 24);
/// A shorter objective says too little to tie a state file to a session.
const TELLING_OBJECTIVE_CHARS: usize = 16;

#[derive(Clone)]
pub struct Found<'m> {
    pub id: String,
    pub format: &'m Format,
    pub summary: Summary,
    pub owner: Owner,
    pub dismissed: bool,
    /// Its transcript is gone, and it is read from the copy in the store.
    pub kept: bool,
}

impl Found<'_> {
    pub fn state(&self) -> State {
        judge::state(&self.summary, &self.owner)
    }

    pub fn listing(&self) -> Listing {
        judge::listing(&self.format.info.name, &self.summary, &self.owner)
    }

    pub fn is_session(&self) -> bool {
        self.format.is_harness()
    }

    /// Something other than its user stopped it, lately. A limit stays news until after it lifts.
    pub fn is_break(&self, now: Timestamp) -> bool {
        let ending = &self.summary.ending;
        let last_news = ending.resets_at.unwrap_or_default().max(self.summary.updated_at);
        self.state().is_stopped()
            && ending.cause != Some(Cause::User)
            && !self.dismissed
            && now.duration_since(last_news) < RECENT
    }

    /// Its owner is in the middle of a turn.
    pub fn is_at_work(&self) -> bool {
        matches!(&self.owner, Owner::Alive(holder) if match holder.activity {
            Activity::Unknown => self.summary.ending.cause == Some(Cause::Killed),
            known => known == Activity::Busy,
        })
    }

    /// Whether the two are a session and a state file that describe the same work.
    pub fn goes_with(&self, other: &Self) -> bool {
        let (session, file) = match (self.is_session(), other.is_session()) {
            (true, false) => (self, other),
            (false, true) => (other, self),
            _ => return false,
        };
        if let Some(named) = &file.summary.session {
            return *named == session.id;
        }
        let words = |run: &Self| {
            text::one_line(run.summary.objective.as_deref().unwrap_or_default()).to_lowercase()
        };
        session.summary.dir.starts_with(&file.summary.dir) && {
            let task = words(file);
            task.len() >= TELLING_OBJECTIVE_CHARS
                && words(session).contains(task.trim_end_matches('.'))
        }
    }
}

pub struct Catalog<'m> {
    /// Newest first.
    pub runs: Vec<Found<'m>>,
    pub problems: Vec<Problem>,
}

/// What to list.
#[derive(Clone, Default)]
pub struct Query<'a> {
    /// Every project, not only the given one.
    pub everywhere: bool,
    pub harness: Option<&'a str>,
    pub want: Want,
}

impl<'m> Catalog<'m> {
    pub fn of_project(machine: &'m Machine, project: &Project) -> Self {
        Self::list(machine, project, &Query::default())
    }

    /// The run that would fail over a new or changed file in its project.
    pub fn guard(&self) -> Option<&Found<'m>> {
        self.runs.iter().find(|run| run.summary.refuses_stray_files)
    }

    pub fn list(machine: &'m Machine, project: &Project, query: &Query) -> Self {
        crate::cores::start();
        let asked = |format: &Format| query.harness.is_none_or(|name| name == format.info.name);
        let scope = project.scope(query.want.clone());
        let scanned = if query.everywhere {
            scan_everywhere(machine, scope, asked)
        } else {
            scan(machine, &scope, asked)
        };
        Self::with_owners(machine, scanned)
    }

    fn with_owners(
        machine: &'m Machine,
        Scanned { runs, kept, mut problems }: Scanned<'m>,
    ) -> Self {
        let owners = Owners::read(machine);
        let marks = Marks::read(machine).unwrap_or_else(|error| {
            problems.push(Problem::new(&machine.dirs.state, error));
            Marks::default()
        });
        let runs =
            runs.into_iter().map(|run| (run, false)).chain(kept.into_iter().map(|run| (run, true)));
        let found = runs.map(|((format, mut summary), kept)| {
            let id = run_id(&format.info.name, &summary.native_id);
            let dismissed = marks.apply(machine, &id, &mut summary);
            let owner = owners.of(format, &id, &summary);
            Found { id, format, summary, owner, dismissed, kept }
        });
        let mut runs: Vec<Found> = found.collect();
        runs.sort_unstable_by(|a, b| {
            (b.summary.updated_at, &a.id).cmp(&(a.summary.updated_at, &b.id))
        });
        let mut listed = HashSet::new();
        runs.retain(|run| listed.insert(run.id.clone()));
        owners::settle(&mut runs);

        problems.extend(machine.disk.take_problems());
        for problem in &mut problems {
            (problem.path, problem.message) =
                (text::printable(&problem.path).into(), text::excerpt(&problem.message, 500));
        }
        problems.sort();
        problems.dedup();
        Self { runs, problems }
    }
}

/// One harness's sessions in a project, as its own files have them.
pub(crate) fn unmarked(machine: &Machine, project: &Project, harness: &str) -> Vec<Summary> {
    let scanned = scan(machine, &project.scope(Want::All), |format| format.info.name == harness);
    scanned.runs.into_iter().map(|(_, summary)| summary).collect()
}

/// All sessions, and the state files of every folder in which one has worked.
fn scan_everywhere<'m>(
    machine: &'m Machine,
    mut scope: Scope,
    asked: impl Fn(&Format) -> bool + Sync,
) -> Scanned<'m> {
    let wants_files = machine.formats.iter().any(|format| !format.is_harness() && asked(format));
    scope.roots = None;
    let sessions_scope = if wants_files && scope.want != Want::Live {
        Scope { want: Want::All, ..scope.clone() }
    } else {
        scope.clone()
    };
    let mut all = scan(machine, &sessions_scope, |format| {
        format.is_harness() && (wants_files || asked(format))
    });
    if wants_files {
        let dirs: BTreeSet<_> = all.runs.iter().map(|(_, run)| run.dir.as_os_str()).collect();
        let dirs =
            dirs.into_par_iter().map(Path::new).filter(|dir| dir.is_absolute() && dir.is_dir());
        for more in dirs.map(|dir| Project::around(dir).scope(Want::All)).collect::<Vec<_>>() {
            scope.dirs.extend(more.dirs);
            scope.git_dirs.extend(more.git_dirs);
        }
        for paths in [&mut scope.dirs, &mut scope.git_dirs] {
            paths.sort();
            paths.dedup();
        }
        let files = scan(machine, &scope, |format| !format.is_harness() && asked(format));
        all.runs.retain(|(format, _)| asked(format));
        all.kept.retain(|(format, _)| asked(format));
        all.runs.extend(files.runs);
        all.problems.extend(files.problems);
    }
    all
}
