//! Knows the session that a launch starts. The old run is superseded only once that exists, so a
//! harness that fails to start hides no work.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use unhalt_core::summary::run_id;
use unhalt_core::{Access, Report, Summary, text};

use super::Plan;
use crate::project::real;
use crate::{Machine, Project, catalog};

const OPENING_CHARS: usize = 100;

/// What tells the new session from one that the user starts meanwhile. It is on record from before
/// the launch, so the hand-over holds even if unhalt is killed.
#[derive(Clone, Serialize, Deserialize)]
pub struct Successor {
    harness: String,
    dir: PathBuf,
    /// The launch's id. It names the brief's file, and the session too where the harness allows.
    launch: String,
    /// Otherwise its objective starts in one of these ways, as it comes from the brief.
    openings: Vec<String>,
    /// The sessions that fitted before the launch.
    earlier: Vec<String>,
    /// What the run was asked, which the new session inherits.
    pub objective: Option<String>,
    pub last_request: Option<String>,
    /// What the launch allows it.
    pub granted: Option<Access>,
}

impl Successor {
    /// `None` if the plan starts no new session.
    pub fn expected(machine: &Machine, plan: &Plan, report: &Report, brief: &str) -> Option<Self> {
        if !plan.is_new_session {
            return None;
        }
        let objectives = report.packet.objective.as_deref().into_iter().chain([brief]);
        let mut successor = Self {
            harness: plan.harness.info.name.clone(),
            dir: real(&plan.dir),
            launch: plan.request.new_session_id.clone(),
            openings: objectives.filter(|_| !plan.launch.names_session).map(opening).collect(),
            earlier: Vec::new(),
            objective: report.listing.objective.clone(),
            last_request: report.last_request.clone(),
            granted: plan.request.permissions.as_ref().map(|permissions| permissions.access),
        };
        successor.earlier = successor.fitting(machine);
        Some(successor)
    }

    /// Its id, once it has left a trace.
    pub fn find(&self, machine: &Machine) -> Option<String> {
        self.fitting(machine).into_iter().find(|id| !self.earlier.contains(id))
    }

    pub fn is(&self, id: &str, session: &Summary) -> bool {
        id == run_id(&self.harness, &session.native_id)
            && self.fits(session)
            && !self.earlier.iter().any(|earlier| earlier == id)
    }

    fn fitting(&self, machine: &Machine) -> Vec<String> {
        let sessions = catalog::unmarked(machine, &Project::around(&self.dir), &self.harness);
        let fitting = sessions.iter().filter(|session| self.fits(session));
        fitting.map(|session| run_id(&self.harness, &session.native_id)).collect()
    }

    fn fits(&self, session: &Summary) -> bool {
        let objective = session.objective.as_deref().unwrap_or_default();
        session.native_id == self.launch
            || objective.contains(&self.launch)
            || self.openings.contains(&opening(objective)) && real(&session.dir) == self.dir
    }
}

/// Without the characters that keep a harness from acting on a mention.
fn opening(objective: &str) -> String {
    text::clip(&text::one_line(&objective.replace(['\\', '{', '}'], "")), OPENING_CHARS).into()
}
