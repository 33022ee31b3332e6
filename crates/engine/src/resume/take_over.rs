//! Frees a run that sits stalled in another terminal. Nothing else ever ends an owner.

use std::time::Duration;

use unhalt_core::facts::{Holder, Owner};
use unhalt_core::{State, Want};

use super::{Attendant, Event};
use crate::catalog::{Catalog, Found, Query};
use crate::ownership::Claims;
use crate::patience::wait_until;
use crate::platform::processes::Signal;
use crate::processes::Processes;
use crate::{Error, Machine, Project, Result};

const PATIENCE: Duration = Duration::from_secs(10);

/// `run` must have been looked up just now. One that is not stalled is left for the checks.
pub fn free(machine: &Machine, run: &Found, attendant: &dyn Attendant) -> Result<()> {
    let (State::Stalled, Owner::Alive(Holder { pid, .. })) = (run.state(), &run.owner) else {
        return Ok(());
    };
    let refusal = |reason: String| {
        Error::needs_person(reason).hint("Go on in that session, or quit it yourself.")
    };
    let processes = Processes::new(&machine.env);
    let owner = pid
        .and_then(|pid| processes.record(pid))
        .ok_or_else(|| refusal("This system does not tell which process owns it.".into()))?;

    let query = Query { everywhere: true, want: Want::Live, harness: Some(&run.format.info.name) };
    let live = Catalog::list(machine, &Project::around(&run.summary.dir), &query).runs;
    let shares_owner =
        |other: &&Found| matches!(&other.owner, Owner::Alive(holder) if holder.pid == *pid);
    if let Some(busy) =
        live.iter().filter(shares_owner).find(|other| other.state() != State::Stalled)
    {
        return Err(refusal(format!(
            "Its owner, process {}, is in use for {}.",
            owner.pid, busy.id
        )));
    }

    attendant.tell(Event::Notice(&format!("Ending its stalled owner, process {}.", owner.pid)));
    if let Some(survivor) = processes.end(vec![owner], Signal::Terminate, PATIENCE).first() {
        return Err(refusal(format!("Process {} did not end when asked.", survivor.pid)));
    }
    // The unhalt that started that owner lets go of the run only once it has seen it end.
    wait_until(PATIENCE, || {
        Claims::read(machine).owner(&run.id, &Processes::new(&machine.env)).is_none()
    });
    Ok(())
}
