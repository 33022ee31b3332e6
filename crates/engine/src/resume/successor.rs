//! Watches for the session that a launch starts. The old run is superseded only once that exists,
//! so a harness that fails to start hides no work.

use std::collections::HashSet;

use unhalt_core::summary::run_id;

use super::Plan;
use crate::catalog::{Catalog, Found, Query};
use crate::examine::Examined;
use crate::{Machine, Project, Result, marks};

pub struct Successor<'a> {
    machine: &'a Machine,
    run: &'a Examined<'a>,
    plan: &'a Plan<'a>,
    supersedes: bool,
    earlier: HashSet<String>,
    pub id: Option<String>,
}

impl<'a> Successor<'a> {
    pub fn expected(
        machine: &'a Machine,
        run: &'a Examined<'a>,
        plan: &'a Plan<'a>,
        supersedes: bool,
    ) -> Self {
        let mut successor =
            Self { machine, run, plan, supersedes, earlier: HashSet::new(), id: None };
        successor.earlier = successor.sessions().into_iter().collect();
        successor
    }

    fn sessions(&self) -> Vec<String> {
        let Some(format) = self.plan.new_session_in else { return Vec::new() };
        let project = Project::around(&self.plan.dir);
        let query = Query { harness: Some(&format.info.name), ..Query::default() };
        let named = self
            .plan
            .launch
            .names_session
            .then(|| run_id(&format.info.name, &self.plan.request.new_session_id));
        let sessions = Catalog::list(self.machine, &project, &query).runs.into_iter();
        let fits = |run: &Found| {
            named.as_ref().map_or_else(
                || crate::project::real(&run.summary.dir) == project.cwd,
                |id| *id == run.id,
            )
        };
        sessions.filter(fits).map(|run| run.id).collect()
    }

    pub fn look(&mut self) -> Result<()> {
        if self.id.is_none() {
            self.id = self.sessions().into_iter().rfind(|id| !self.earlier.contains(id));
            if let Some(id) = &self.id {
                marks::hand_over(self.machine, self.run, id, self.supersedes)?;
            }
        }
        Ok(())
    }
}
