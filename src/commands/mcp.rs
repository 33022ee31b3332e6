//! The MCP server. It has no tool that launches, ends or restores anything.

use std::path::PathBuf;

use rmcp::handler::server::wrapper::Parameters;
use rmcp::{Json, ServerHandler, ServiceExt, tool, tool_handler, tool_router};
use schemars::JsonSchema;
use serde::Deserialize;
use unhalt_adapters::aiwg_ralph::Attempt;
use unhalt_core::facts::Owner;
use unhalt_core::{Packet, Report, Want, text};
use unhalt_engine::brief::{Reader, brief};
use unhalt_engine::catalog::{self, Catalog, Found, Query};
use unhalt_engine::examine::{examine, examine_for_caller};
use unhalt_engine::{Error, Project, Result};

use super::ralph::back_end;
use super::ralph::output::Changed;
use super::{save, status};
use crate::app::App;
use crate::cli::Global;

/// Serve an agent the tools to list, show and brief runs and to record its progress, over MCP
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude mcp add --scope user unhalt -- unhalt mcp")]
pub struct Args {}

pub fn run(app: &App, _: Args) -> Result<()> {
    let serve = || -> Result<(), Box<dyn std::error::Error>> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
        let served = runtime.block_on(async {
            let server = Server { dir: app.cwd.clone() };
            server.serve(rmcp::transport::stdio()).await?.waiting().await?;
            Ok(())
        });
        // A read of standard input cannot be cancelled.
        runtime.shutdown_background();
        served
    };
    serve().map_err(|error| {
        Error::failed(format!("The MCP session broke off: {error}"))
            .hint("A harness starts this command; `unhalt install` sets that up.")
    })
}

/// It keeps nothing between calls, so nothing in it can go stale.
struct Server {
    dir: PathBuf,
}

/// The text of a failure is for the agent to read.
type Answer<T> = Result<T, String>;

#[derive(Deserialize, JsonSchema)]
struct ListRuns {
    /// Every project, not only this one.
    #[serde(default)]
    all_projects: bool,
    /// Add the runs that are over.
    #[serde(default)]
    finished: bool,
    /// Only runs that were active within this time, such as `12h` or `3d`.
    since: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct WhichRun {
    /// Any unambiguous part of the run's id. Leave it out for your own session.
    id: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct SavePacket {
    #[serde(flatten)]
    packet: Packet,
    /// The project's worktree in which you work, if you did not start there.
    worktree: Option<PathBuf>,
}

#[derive(Deserialize, JsonSchema)]
struct RecordIteration {
    /// Any unambiguous part of the loop's id, if the project has several.
    id: Option<String>,
    /// What was tried.
    action: String,
    /// What the check against the completion criteria showed.
    result: String,
    /// What later iterations should know.
    learning: Option<String>,
    /// The completion criteria are met now.
    #[serde(default)]
    verified: bool,
}

#[tool_router]
impl Server {
    /// List this project's agent runs that are not over (sessions, loops, plans), with why each stopped.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    fn list_runs(&self, Parameters(asked): Parameters<ListRuns>) -> Answer<Json<status::Output>> {
        let since = asked.since.as_deref().map(crate::cli::duration).transpose();
        let since = since.map_err(|how| format!("`since` is no duration; {how}."))?;
        let args = status::Args {
            all: asked.all_projects,
            finished: asked.finished,
            since,
            ..Default::default()
        };
        self.answer(|app| Ok(Json(args.output(app, &args.catalog(app)?))))
    }

    /// Show one run in full: its calls in flight, edits, plan and sub-agents, and whether resuming is safe.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    fn show_run(&self, Parameters(run): Parameters<WhichRun>) -> Answer<Json<Report>> {
        self.answer(|app| Ok(Json(examine(&app.machine, run.find(app)?)?.report)))
    }

    /// Get the brief for going on with a run: what is done, what is uncertain and what comes next.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    fn brief_run(&self, Parameters(run): Parameters<WhichRun>) -> Answer<String> {
        self.answer(|app| {
            let examined = examine_for_caller(&app.machine, run.find(app)?)?;
            brief(&app.machine, &examined, Reader::of(&app.machine, &examined))
        })
    }

    /// Write resume-packet.yaml, so that another run can go on safely. Use it before a compaction, a
    /// handoff or a long step. Fields that you leave out are kept; git fills in repo_ref and dirty_state.
    #[tool(annotations(destructive_hint = false, open_world_hint = false))]
    fn save_packet(&self, Parameters(given): Parameters<SavePacket>) -> Answer<Json<save::Output>> {
        self.answer(|app| {
            let project = Project::around(&app.cwd.join(given.worktree.unwrap_or_default()));
            if !app.project().worktrees.contains(&project.root) {
                return Err(Error::failed(format!(
                    "{} is no worktree of this project.",
                    project.root.display()
                )));
            }
            save::save(&app.machine, &project, given.packet).map(Json)
        })
    }

    /// Add one finished iteration to the project's AIWG Ralph loop.
    #[tool(annotations(destructive_hint = false, open_world_hint = false))]
    fn record_iteration(
        &self,
        Parameters(given): Parameters<RecordIteration>,
    ) -> Answer<Json<Changed>> {
        let RecordIteration { id, action, result, learning, verified } = given;
        let attempt = Attempt { action, result, learning, verified };
        self.answer(|app| {
            back_end::record(&app.machine, app.project(), id.as_deref(), &attempt).map(Json)
        })
    }
}

#[tool_handler(name = "unhalt")]
impl ServerHandler for Server {}

impl Server {
    fn answer<T>(&self, work: impl FnOnce(&App) -> Result<T>) -> Answer<T> {
        self.app().and_then(|app| work(&app)).map_err(|Error { message, hint, .. }| {
            text::shown(format!("{message} {}", hint.unwrap_or_default()).trim_end(), usize::MAX)
        })
    }

    /// The session variable dates from the server's start, and a harness can change sessions without
    /// restarting it. So the variable counts only if no process shows the calling session.
    fn app(&self) -> Result<App> {
        let mut app = App::new(Global { dir: Some(self.dir.clone()), ..Global::default() })?;
        let harness = app.machine.calling_harness();
        let name = harness.and_then(|harness| harness.info.session_variable.clone());
        let Some((name, value)) =
            name.and_then(|name| app.machine.env.variables.remove_entry(&name))
        else {
            return Ok(app);
        };
        let live = Query { want: Want::Live, ..Query::default() };
        let runs = Catalog::list(&app.machine, app.project(), &live).runs;
        let caller = runs.into_iter().find(|run| run.owner == Owner::Caller);
        let session = caller.map_or(value, |run| run.summary.native_id);
        app.machine.env.variables.insert(name, session);
        Ok(app)
    }
}

impl WhichRun {
    fn find<'a>(&self, app: &'a App) -> Result<Found<'a>> {
        catalog::find(&app.machine, app.project(), self.id.as_deref())?.only()
    }
}
