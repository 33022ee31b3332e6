//! One function for each rule.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use jiff::SignedDuration;

use super::overlay::Overlay;
use super::{PROJECT, Sample};
use crate::facts::Facts;
use crate::launch::is_plain_id;
use crate::plan::KEPT_STEPS;
use crate::{
    Adapter, Code, Kind, Progress, Request, Result, Run, Scope, State, StateFile, Via, Want,
    Written, judge, require,
};

/// How many places a file is cut at: each once at a line's end and once wherever it falls.
const CUTS: usize = 12;

/// The error says how the rule was broken.
pub type Kept = std::result::Result<(), String>;

pub struct Trial<'a> {
    pub adapter: &'a dyn Adapter,
    pub sample: &'a Sample<'a>,
    /// The sample's runs, and the files that were opened to read them.
    pub runs: &'a [Run],
    pub files: BTreeSet<PathBuf>,
}

impl Trial<'_> {
    pub fn stable_ids(&self) -> Kept {
        let first = ids(self.runs);
        require!(first.len() == self.runs.len(), "two runs have the same id");
        let now = self.sample.now + SignedDuration::from_hours(24 * 365 * 60);
        let later = Sample { now, ..self.sample.clone() }.read(self.adapter).map_err(describe)?;
        require!(ids(&later) == first, "a later reading gives {:?}, not {first:?}", ids(&later));
        for id in first {
            require!(is_plain_id(id), "`{id}` is not made of letters, digits, `-`, `_` and `.`");
            let scope = Scope { want: Want::Id(id.into()), ..self.sample.scope.clone() };
            let found = Sample { scope, ..self.sample.clone() }.read(self.adapter);
            require!(ids(&found.map_err(describe)?).contains(id), "`{id}` is not found by its id");
        }
        Ok(())
    }

    pub fn cut_files(&self) -> Kept {
        for path in &self.files {
            let bytes = self.sample.source.bytes(path).map_err(describe)?;
            for cut in cuts(&bytes) {
                let kept = match self.read_with(path, &bytes[..cut]) {
                    Ok(runs) => runs.iter().try_for_each(sound),
                    Err(problem) if Path::new(&problem.path) == path => Ok(()),
                    Err(problem) => Err(format!("the problem does not name it: {problem}")),
                };
                kept.map_err(|why| format!("with {} cut to {cut} bytes, {why}", path.display()))?;
            }
        }
        Ok(())
    }

    pub fn encodings(&self) -> Kept {
        let gist = |run: &Run| {
            let Run { summary, detail } = run.clone();
            (summary.native_id, summary.ending, summary.objective, detail.plan, detail.in_flight)
        };
        for path in &self.files {
            let Ok(Some(text)) = self.sample.source.exact_text(path) else { continue };
            let saved = format!("\u{feff}{}", crate::text::normalize(&text).replace('\n', "\r\n"));
            let runs = self.read_with(path, saved.as_bytes()).map_err(describe)?;
            let same = runs.iter().map(gist).eq(self.runs.iter().map(gist));
            require!(same, "{} reads differently with them", path.display());
        }
        Ok(())
    }

    pub fn resumes(&self) -> Kept {
        for run in self.runs.iter().filter(|run| run.summary.ending.state.is_resumable()) {
            let request = Request {
                dir: run.summary.dir.clone(),
                brief_file: self.sample.env.home.join("brief.md"),
                new_session_id: "00000000-0000-4000-8000-000000000000".into(),
                ..Request::default()
            };
            match self.adapter.resume(&self.sample.context(), run, &request).map(|way| way.via) {
                Ok(Via::Command(launch)) => {
                    require!(!launch.argv.is_empty(), "`{}` has no program", run.summary.native_id);
                }
                Ok(_) => {}
                Err(problem) => require!(Path::new(&problem.path) == run.summary.path, "{problem}"),
            }
        }
        Ok(())
    }

    pub fn round_trip(&self) -> Kept {
        let info = self.adapter.info();
        for run in self.runs.iter().filter(|_| info.kind == Kind::StateFile) {
            let report = judge::report(&info.name, run, &Facts::default());
            let written = self.adapter.write(&self.sample.context(), &report).map_err(describe)?;
            let Some(written) = written else { continue };
            let Some(back) = self.read_back(&written).map_err(describe)? else {
                return Err(format!("the written {} holds no run", written.path.display()));
            };
            let back = judge::report(&info.name, &back, &Facts::default());
            let is_lost = |part| written.lost.iter().any(|lost| lost.contains(part));
            let (objective, plan) = (&back.listing.objective, &back.plan);
            let keeps_objective = *objective == report.listing.objective || is_lost("objective");
            require!(keeps_objective, "the objective became {objective:?}");
            let keeps_plan = *plan == report.plan || report.plan.is_empty() || is_lost("plan");
            require!(keeps_plan, "the plan became {plan:?}");
        }
        Ok(())
    }

    /// From its place in the project, or else as a loose text.
    fn read_back(&self, written: &Written) -> Result<Option<Run>> {
        let dir = self.sample.env.home.join(PROJECT);
        let path = dir.join(&written.path);
        let runs = self.read_with(&path, written.text.as_bytes())?;
        if let Some(run) = runs.into_iter().find(|run| run.summary.path == path) {
            return Ok(Some(run));
        }
        let file = StateFile { path, dir, text: written.text.clone(), ..StateFile::default() };
        self.adapter.parse(&self.sample.context(), &file)
    }

    fn read_with(&self, path: &Path, content: &[u8]) -> Result<Vec<Run>> {
        let source = Overlay::replacing(self.sample.source, path, content);
        self.sample.with_source(&source).read(self.adapter)
    }
}

/// Whether a run's summary and detail make sense, alone and together.
pub fn sound(Run { summary, detail }: &Run) -> Kept {
    let (id, state) = (&summary.native_id, summary.ending.state);
    require!(
        !matches!(state, State::Running | State::Stalled),
        "`{id}` is {state}, which only its signs of life can show"
    );
    require!(
        summary.ending.cause.is_some() == (state == State::Interrupted),
        "`{id}` is {state}, and a run has a cause exactly if it is interrupted"
    );
    require!(
        detail.checks.iter().all(|check| matches!(check.code, Code::NeedsApproval | Code::Damaged)),
        "`{id}` raises a check other than needs_approval and damaged"
    );
    // A loop counts iterations, not steps, and a very long plan is not kept whole.
    if let (Some(listed), Some(planned)) = (summary.progress, Progress::of(&detail.plan))
        && detail.budget.is_none()
        && detail.plan.len() < KEPT_STEPS
    {
        require!(
            is_part_of(listed, planned),
            "`{id}` is listed with {listed:?}, but its plan has {planned:?}"
        );
    }
    // Only a session's task list may lie too far back for its summary to see.
    let left = detail.plan.iter().any(|step| !step.is_done());
    require!(
        state != State::Finished || !left || detail.last_request.is_some(),
        "`{id}` is finished, but its plan has steps left"
    );
    Ok(())
}

/// A plan may hold steps that the progress does not count, such as a note's steps without a box.
fn is_part_of(listed: Progress, planned: Progress) -> bool {
    let left = |progress: Progress| progress.total?.checked_sub(progress.done);
    listed.done <= planned.done && left(listed).is_some() && left(listed) <= left(planned)
}

fn cuts(bytes: &[u8]) -> BTreeSet<usize> {
    let line_start = |cut| memchr::memrchr(b'\n', &bytes[..cut]).map_or(0, |end| end + 1);
    let spread = (0..CUTS).map(|step| bytes.len() * step / CUTS);
    spread.chain(bytes.len().checked_sub(1)).flat_map(|cut| [cut, line_start(cut)]).collect()
}

fn ids(runs: &[Run]) -> BTreeSet<&str> {
    runs.iter().map(|run| &*run.summary.native_id).collect()
}

fn describe(problem: crate::Problem) -> String {
    problem.to_string()
}
