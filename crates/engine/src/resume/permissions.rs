//! What a launch's agent may do.

use unhalt_core::launch::is_option;
use unhalt_core::{Access, Delivery, Launch, Permissions, Run, text};

use super::program::Program;
use super::{Attendant, Options, Plan};
use crate::machine::Format;
use crate::{Error, ErrorKind, Machine, Result};

impl Plan<'_> {
    /// Permissions never widen: the recorded mode holds unless the user names another, and a
    /// bypass is passed only on request.
    pub(super) fn permit(
        &mut self,
        harness: &Format,
        recorder: &Format,
        run: &Run,
        options: &Options,
    ) -> Result<()> {
        let is_given =
            |option: &&String| options.extra_args.iter().any(|word| is_option(word, option));
        let own_option = harness.info.permission_options.iter().find(is_given);
        match (own_option, options.access) {
            (Some(option), Some(_)) => {
                let message = format!("`--permissions` and `{option}` both set the mode.");
                return Err(Error::new(ErrorKind::Usage, message).hint("Give only one of them."));
            }
            (Some(_), None) => return Ok(()),
            (None, _) => {}
        }
        // Anyone may have written a state file, so it has no say.
        let recorded = run.detail.permissions.clone().filter(|_| recorder.is_harness());
        self.request.permissions = match (options.access, recorded) {
            (Some(access), _) => Some(Permissions { access, native: None }),
            (None, Some(Permissions { access: Access::Bypass, .. })) => {
                let notice = "It ran with its permission checks off. It goes on with `edit`, \
                              unless you pass `--permissions bypass`.";
                self.notices.push(notice.into());
                Some(Permissions { access: Access::Edit, native: None })
            }
            (None, Some(mode)) => Some(Permissions {
                native: mode.native.filter(|_| harness.info.name == recorder.info.name),
                ..mode
            }),
            (None, None) => None,
        };
        self.lacks_permissions = self.request.permissions.is_none();
        Ok(())
    }

    /// Refuses a headless agent whose mode nobody chose.
    pub fn require_permissions(&self) -> Result<()> {
        if self.lacks_permissions && self.request.headless && self.launch.brief != Delivery::None {
            return Err(Error::needs_person(
                "The run recorded no permission mode, and a headless agent cannot ask.",
            )
            .hint("Name one with `--permissions read-only|ask|edit|bypass`."));
        }
        Ok(())
    }

    /// The launch as the installed harness needs it, with what the user should know of that. This
    /// may run the harness's program, and with it the project's plugins for it.
    pub(super) fn secure(
        &self,
        machine: &Machine,
        attendant: &dyn Attendant,
    ) -> Result<(Launch, Vec<String>)> {
        let (program, adapter) = (Program::of(machine, self)?, &self.harness.adapter);
        attendant.waits_for("Checking the harness's permissions", || {
            let mut launch = self.launch.clone();
            match adapter.secure(&machine.context(), &program, &self.request, &mut launch) {
                Ok(notices) => Ok((launch, notices.iter().map(|notice| shown(notice)).collect())),
                Err(refusal) => {
                    Err(Error::needs_person(shown(&refusal.reason)).hint(refusal.way_out))
                }
            }
        })
    }
}

fn shown(message: &str) -> String {
    text::excerpt(message, 1_000)
}
