//! Any run in any format that an adapter writes.

mod destination;

use std::path::Path;

use unhalt_core::facts::{Drift, EditState, EditedFile, Facts};
use unhalt_core::judge::{self, REPORT_CHARS};
use unhalt_core::source::At;
use unhalt_core::{Check, Code, Report, StateFile, Written, text};

pub use self::destination::Destination;
use crate::catalog::{Catalog, Query};
use crate::examine::{Examined, examine};
use crate::machine::Format;
use crate::own_writes::Purpose;
use crate::project::real;
use crate::{Error, ErrorKind, Machine, Project, Result};

/// The format that is the report itself.
pub const JSON: &str = "json";

/// A run that is to be converted.
pub struct Input {
    report: Report,
    origin: Origin,
}

enum Origin {
    /// A run of this machine.
    Run,
    /// A text, byte for byte.
    Text(String),
    /// A report in JSON. The file that it names is never read.
    Report,
}

impl From<Examined<'_>> for Input {
    fn from(examined: Examined) -> Self {
        Self { report: examined.report, origin: Origin::Run }
    }
}

impl Input {
    /// The run whose own file this is, else the run that the file's text describes.
    pub fn from_file(machine: &Machine, project: &Project, path: &Path) -> Result<Self> {
        let path = real(path);
        let owner = |project: &Project, everywhere| {
            let runs =
                Catalog::list(machine, project, &Query { everywhere, ..Query::default() }).runs;
            let run = runs.into_iter().find(|run| real(&run.summary.path) == path)?;
            Some(examine(machine, run).map(Self::from))
        };
        let parsed = || {
            let text = machine.source().exact_text(&path)?.unwrap_or_default();
            Self::from_text(machine, project, &path, text)
        };
        owner(project, false)
            .or_else(|| owner(&Project::around(path.parent()?), false))
            .unwrap_or_else(|| parsed().or_else(|error| owner(project, true).unwrap_or(Err(error))))
    }

    /// A text may come from anywhere, so it is not held against this repository.
    pub fn from_text(
        machine: &Machine,
        project: &Project,
        name: &Path,
        text: String,
    ) -> Result<Self> {
        let modified = machine.source().stat(name).map_or(machine.now(), |stat| stat.modified);
        let file = StateFile {
            path: name.into(),
            dir: project.cwd.clone(),
            modified,
            text: text::normalize(&text),
        };
        if let Ok(report) = serde_json::from_str(&file.text) {
            return Ok(Self { report: judge::fit_to_show(report), origin: Origin::Report });
        }
        for format in &machine.formats {
            let Some(run) = format.adapter.parse(&machine.context(), &file)? else { continue };
            let edits = run.detail.edits.iter().map(|edit| edit.path.to_string_lossy().into());
            let edits = edits.map(|path| EditedFile { path, state: EditState::Unknown }).collect();
            let facts = Facts {
                now: machine.now(),
                drift: Drift { edits, ..Drift::default() },
                ..Facts::default()
            };
            return Ok(Self {
                report: judge::report(&format.info.name, &run, &facts),
                origin: Origin::Text(text),
            });
        }
        let fault = if file.text.trim().is_empty() {
            "is empty"
        } else {
            "is in no format that unhalt reads"
        };
        Err(Error::failed(format!("{} {fault}.", name.display()))
            .hint("Give a run's id, a state file, a note, or what `--to json` printed."))
    }

    /// A copy of a run that an agent may be at work on needs the same care as that run.
    pub fn purpose(&self) -> Purpose {
        let shows_owner =
            |check: &Check| matches!(check.code, Code::OwnerAlive | Code::OwnerUnknown);
        if self.report.checks.iter().any(shows_owner) {
            Purpose::Work
        } else {
            Purpose::Preparation
        }
    }

    pub fn convert(&self, machine: &Machine, target: &str) -> Result<Written> {
        let report = &self.report;
        if target == JSON {
            let text = serde_json::to_string_pretty(report).at(&report.file)? + "\n";
            return Ok(Written { path: "run.json".into(), text, ..Written::default() });
        }
        let format = machine.formats.iter().find(|format| format.info.name == target);
        // An adapter may read a run's own file for what a report leaves out.
        let report = &match self.origin {
            Origin::Report => Report { file: String::new(), ..report.clone() },
            Origin::Run | Origin::Text(_) => report.clone(),
        };
        let written =
            format.and_then(|format| format.adapter.write(&machine.context(), report).transpose());
        let mut written = written.ok_or_else(|| unknown_target(machine, target))??;
        if let Some(text) = self.own_text(machine, target, &written.path)? {
            return Ok(Written { text, lost: Vec::new(), ..written });
        }
        let is_cut = |text: &str| text.ends_with('…') && text.chars().count() == REPORT_CHARS;
        if report.packet.fields().into_iter().filter_map(|(_, text)| text).any(is_cut) {
            written.lost.push(format!("the end of texts over {REPORT_CHARS} characters"));
        }
        Ok(written)
    }

    /// A file that is such a file as `usual` already stays as it is, unless it holds what no output may.
    fn own_text(&self, machine: &Machine, target: &str, usual: &Path) -> Result<Option<String>> {
        let file = Path::new(&self.report.file);
        let is_namesake =
            file.file_name().zip(usual.file_name()).is_some_and(|(a, b)| a.eq_ignore_ascii_case(b));
        let exact = match &self.origin {
            _ if self.report.listing.harness != target => None,
            Origin::Text(text) => file
                .extension()
                .is_none_or(|own| Some(own) == usual.extension())
                .then(|| text.clone()),
            Origin::Run if is_namesake => machine.source().exact_text(file)?,
            Origin::Run | Origin::Report => None,
        };
        Ok(exact.map(|exact| {
            let plain = text::normalize(&exact);
            Some(text::shown(&plain, usize::MAX)).filter(|shown| *shown != plain).unwrap_or(exact)
        }))
    }
}

fn unknown_target(machine: &Machine, target: &str) -> Error {
    let is_written = |format: &&Format| {
        !matches!(format.adapter.write(&machine.context(), &Report::default()), Ok(None))
    };
    let names = machine.formats.iter().filter(is_written).map(|format| &*format.info.name);
    Error::new(ErrorKind::Usage, format!("`{target}` is no format that unhalt writes."))
        .hint(format!("Choose one of: {}.", text::list(names.chain([JSON]), usize::MAX)))
}
