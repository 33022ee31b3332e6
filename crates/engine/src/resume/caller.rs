//! A resume that an agent asks for, and that needs no launch.

use unhalt_core::Delivery;
use unhalt_core::facts::Owner;
use unhalt_core::summary::run_id;

use super::{Options, Plan, Resume, Resumed, files};
use crate::brief::{Reader, brief};
use crate::examine::Examined;
use crate::{Result, marks};

impl<'m> Resume<'_, 'm> {
    /// An agent goes on by itself with its own run, and with one from a file that needs no command.
    pub fn is_for_the_caller(&self, examined: &Examined<'m>) -> bool {
        let wants_launch = self.options.headless || self.options.harness.is_some();
        let needs_agent = || {
            !Plan::make(self.machine, examined, &self.options)
                .is_ok_and(|plan| plan.launch.brief == Delivery::None)
        };
        examined.found.owner == Owner::Caller && self.options.harness.is_none()
            || !examined.found.is_session()
                && !wants_launch
                && self.machine.calling_harness().is_some()
                && needs_agent()
    }

    pub(super) fn hand_to_caller(&self, examined: &Examined<'m>) -> Result<Resumed<'m>> {
        if examined.found.is_session() {
            return brief(self.machine, examined, Reader::SameSession).map(Resumed::Brief);
        }
        self.confirm(examined, &mut Vec::new())?;
        let Self { machine, attendant, .. } = *self;
        let options = Options { fresh: true, ..self.options.clone() };
        let session = machine.calling_session();
        let plan = Plan::make_as(machine, examined, &options, session.unwrap_or_default().into())?;
        files::keep_uncommitted_work(machine, examined, attendant)?;
        files::apply_edits(machine, examined, &plan)?;
        if let Some((harness, session)) = machine.calling_harness().zip(session) {
            marks::take_up(machine, &examined.found, run_id(&harness.info.name, session))?;
        }
        brief(self.machine, examined, Reader::NewSession).map(Resumed::Brief)
    }
}
