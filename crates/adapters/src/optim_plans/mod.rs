//! optim-plans: a controller that plans, asks for approval, and does the plan's items in a worktree
//! of its own. Its state is only ever read.

mod advice;
mod controller;
mod decision;
mod event;
mod files;
mod json;
mod log;
mod output;
mod recovery;
mod run;
pub mod stand_in;
mod status;
#[cfg(test)]
mod tests;

use std::path::Path;

use serde_json::Value;
use unhalt_core::jsonl::parse_document;
use unhalt_core::launch::is_plain_id;
use unhalt_core::{
    Adapter, Check, Code, Context, Detail, Info, Location, Packet, Problem, Report, Request,
    Result, Resumption, Run, Scope, StateFile, Summary, Written, text,
};

use crate::state_file::carry::{self, Part};
use controller::Controller;
use files::{Files, LOG, POINTER};
use run::PlanRun;
use status::Status;

pub const NAME: &str = "optim-plans";

pub struct OptimPlans;

impl Adapter for OptimPlans {
    fn info(&self) -> Info {
        Info::state_file(NAME)
    }

    fn discover(&self, cx: &Context, scope: &Scope) -> Result<Vec<Location>> {
        let paths = scope.git_dirs.iter().flat_map(|git_dir| {
            let files = Files { source: cx.source, git_dir };
            files.run_dirs().into_iter().map(|dir| dir.join(LOG)).chain(files.pointers())
        });
        Ok(paths.map(Location::from).collect())
    }

    fn summarize(&self, cx: &Context, location: &Location) -> Result<Vec<Summary>> {
        let path = &location.path;
        if path.ends_with(POINTER) {
            // A pointer is no run, but one that leads nowhere is a problem.
            return Files::holding(cx.source, path).pointed_at(path).map(|_| Vec::new());
        }
        Ok(vec![PlanRun::read(cx, path)?.summary()])
    }

    fn inspect(&self, cx: &Context, run: &Summary) -> Result<Detail> {
        Ok(PlanRun::read(cx, &run.path)?.detail(cx.env))
    }

    fn resume(&self, cx: &Context, run: &Run, _request: &Request) -> Result<Resumption> {
        let via = PlanRun::read(cx, &run.summary.path)?.via(cx.env)?;
        Ok(Resumption { edits: Vec::new(), via })
    }

    fn parse(&self, cx: &Context, file: &StateFile) -> Result<Option<Run>> {
        let Ok(printed) = parse_document::<Value>(file.text.as_bytes()) else { return Ok(None) };
        let is_status =
            ["run_id", "status", "legacy_active"].iter().all(|key| printed.get(key).is_some());
        match printed.get("candidate") {
            Some(Value::Null) => {
                Err(Problem::new(&file.path, "no preserved optim-plans run was found"))
            }
            Some(candidate) => printed_run(cx, file, candidate).map(Some),
            None => is_status.then(|| printed_run(cx, file, &printed)).transpose(),
        }
    }

    fn write(&self, cx: &Context, run: &Report) -> Result<Option<Written>> {
        let (listing, file) = (&run.listing, Path::new(&run.file));
        let printed = if listing.harness == NAME && file.ends_with(LOG) {
            let run = PlanRun::read(cx, file)?;
            output::status(&run.id, &run.log, &Controller::printed(cx.env, &run.repo))
        } else {
            let own =
                run.message.as_deref().filter(|_| listing.harness == NAME).and_then(Status::named);
            let status = own.unwrap_or(Status::nearest(listing.state, listing.cause));
            let id = listing.id.split_once(':').map_or(&*listing.id, |(_, native)| native);
            let mut printed = output::bare_status(id, status, 0);
            printed["next_action"] = carry::next_step(run).into();
            printed
        };
        Ok(Some(Written {
            path: "optim-plans-status.json".into(),
            text: json::pretty(printed),
            lost: carry::lost(run, &[Part::Field("next_safe_step"), Part::Ending]),
            ..Written::default()
        }))
    }
}

/// The run that one of the controller's outputs describes. Its commands stay text.
fn printed_run(cx: &Context, file: &StateFile, printed: &Value) -> Result<Run> {
    let status = printed["status"].as_str().and_then(Status::named).ok_or_else(|| {
        Problem::new(
            &file.path,
            "`status` is none that optim-plans prints; pass its output unchanged",
        )
    })?;
    let mut summary = file.summary(cx.source, "output");
    summary.ending = status.ending(printed["outcome"].as_str());
    if let Some(id) = printed["run_id"].as_str().filter(|id| is_plain_id(id)) {
        summary.native_id = id.into();
    }
    if let Some(time) = printed["last_event_time"].as_str().and_then(|time| time.parse().ok()) {
        summary.updated_at = time;
    }
    let field = |key: &str| text::keep(printed[key].as_str()?);
    let decision = decision::awaited_at(status).filter(|_| field("resume_command").is_none());
    let detail = Detail {
        packet: Packet {
            last_action: field("last_event_type"),
            next_safe_step: field("next_action").or(field("finalization")),
            ..Packet::default()
        },
        checks: decision.map(|text| Check::new(Code::NeedsApproval, text)).into_iter().collect(),
        notes: vec![advice::report(printed)],
        ..Detail::default()
    };
    Ok(Run { summary, detail })
}
