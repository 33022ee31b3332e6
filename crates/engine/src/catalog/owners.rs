//! Who owns each run: by its harness's signs of life, by the caller's environment, or by a claim.

use unhalt_core::facts::{Holder, Owner};
use unhalt_core::{Activity, Sign, Summary};

use super::Found;
use crate::Machine;
use crate::machine::Format;
use crate::ownership::Claims;
use crate::processes::Processes;

pub struct Owners<'m> {
    machine: &'m Machine,
    processes: Processes,
    claims: Claims,
}

impl<'m> Owners<'m> {
    pub fn read(machine: &'m Machine) -> Self {
        Self { machine, processes: Processes::new(&machine.env), claims: Claims::read(machine) }
    }

    pub fn of(&self, format: &Format, id: &str, run: &Summary) -> Owner {
        let variable = format.info.session_variable.as_ref();
        let calling = variable.and_then(|name| self.machine.env.variable(name));
        let is_by_lock = || run.owner.iter().any(|sign| matches!(sign, Sign::HeldLock { .. }));
        match self.processes.owner(&run.owner, &run.dir) {
            _ if calling == Some(&run.native_id) => Owner::Caller,
            // One server can hold the locks of many sessions, of which only one is calling.
            Owner::Caller if calling.is_some() && is_by_lock() => Owner::Alive(Holder::default()),
            proven @ (Owner::Alive(_) | Owner::Caller) => proven,
            unproven => self.claimant(format, id).unwrap_or(unproven),
        }
    }

    fn claimant(&self, format: &Format, id: &str) -> Option<Owner> {
        Some(match self.claims.owner(id, &self.processes)? {
            // A launch also claims the sessions whose work it takes over.
            Owner::Caller if format.is_harness() && self.machine.calling_session().is_some() => {
                Owner::Alive(Holder {
                    activity: Activity::Idle,
                    resumed: true,
                    ..Holder::default()
                })
            }
            claimant => claimant,
        })
    }
}

/// What one run's owner says about another's.
pub fn settle(runs: &mut [Found]) {
    let living = runs.iter().filter(|run| matches!(run.owner, Owner::Alive(_) | Owner::Caller));
    let living: Vec<(String, Owner)> =
        living.map(|run| (run.id.clone(), run.owner.clone())).collect();
    for run in runs {
        if let Owner::Perhaps(pid) = run.owner
            && living
                .iter()
                .any(|(_, owner)| matches!(owner, Owner::Alive(holder) if holder.pid == Some(pid)))
        {
            run.owner = Owner::Gone;
        }
        if !run.is_session() {
            let sessions_owner = living
                .iter()
                .find(|(id, _)| run.summary.session.as_ref() == Some(id))
                .map(|(_, owner)| owner);
            run.owner = match sessions_owner.unwrap_or(&run.owner) {
                // The calling agent is the one to go on with its own state file.
                Owner::Caller => Owner::Gone,
                _ if run.summary.ending.state.is_over() => Owner::Gone,
                owner => owner.clone(),
            };
        }
    }
}
