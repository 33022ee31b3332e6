//! The person at the terminal, as the engine sees them.

use std::cell::RefCell;
use std::io::{IsTerminal, stdin, stdout};

use indicatif::ProgressBar;
use jiff::Timestamp;
use unhalt_core::{Check, Delivery, Report, Verdict};
use unhalt_engine::Result;
use unhalt_engine::processes::offspring::Job;
use unhalt_engine::resume::{Attendant, Event, Plan};

use crate::app::App;
use crate::{terminal, views};

pub struct Person<'a> {
    app: &'a App,
    countdown: RefCell<Option<ProgressBar>>,
}

impl<'a> Person<'a> {
    pub fn new(app: &'a App) -> Self {
        Self { app, countdown: RefCell::default() }
    }

    fn asks(&self) -> bool {
        !self.app.global.yes && terminal::can_ask()
    }

    fn count_down(&self, now: Timestamp, until: Timestamp) {
        let mut countdown = self.countdown.borrow_mut();
        let spinner = countdown.get_or_insert_with(|| {
            terminal::notice(&waiting_until(self.app, until));
            ProgressBar::new_spinner().with_finish(indicatif::ProgressFinish::AndClear)
        });
        let left = now.duration_until(until).as_secs();
        spinner.set_message(format!(
            "{}:{:02}:{:02} left; Ctrl-C stops waiting",
            left / 3600,
            left / 60 % 60,
            left % 60
        ));
    }

    fn announce(&self, plan: &Plan) {
        let command = views::command_line(&plan.launch.argv);
        terminal::notice(&format!("Starting, in {}: {command}", views::path(self.app, &plan.dir)));
        if let Delivery::Typed(line) = &plan.launch.brief {
            terminal::notice(&format!(
                "This harness cannot be handed the brief safely. Once it is open, type:\n\n  {line}\n"
            ));
            // Its screen is about to cover this one. Somebody has to type anyway, even with `--yes`.
            terminal::notice("Copy that line, then press Enter to open it.");
            let _ = std::io::stdin().read_line(&mut String::new());
        }
    }
}

pub fn waiting_until(app: &App, until: Timestamp) -> String {
    let zone = app.machine.source().zone(None).unwrap_or(jiff::tz::TimeZone::UTC);
    format!(
        "Waiting for the limit to lift, until {}.",
        until.to_zoned_datetime(zone).strftime("%a %H:%M %Z")
    )
}

impl Attendant for Person<'_> {
    fn has_terminal(&self) -> bool {
        stdin().is_terminal() && stdout().is_terminal()
    }

    fn attend(&self, label: &'static str, work: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        self.countdown.take();
        terminal::busy(label, work)
    }

    fn tell(&self, event: Event) {
        if !matches!(event, Event::Waiting { .. }) {
            self.countdown.take();
        }
        match event {
            Event::Notice(message) => terminal::notice(message),
            Event::Waiting { now, until } => self.count_down(now, until),
            Event::Launching(plan) => self.announce(plan),
        }
    }

    fn accepts(&self, report: &Report, checks: &[&Check]) -> Result<bool> {
        self.countdown.take();
        if self.asks() || self.app.global.yes {
            terminal::notice(&format!(
                "{}: {}",
                report.listing.id,
                views::detail::verdict(Verdict::Review)
            ));
            checks.iter().for_each(|check| terminal::notice(&views::detail::check(check)));
        }
        if self.asks() {
            terminal::ask("Resume? The agent is told all of this.")
        } else {
            Ok(self.app.global.yes)
        }
    }

    /// `--yes` agrees to resuming, not to ending processes.
    fn ends_orphans(&self, orphans: &[Job]) -> Result<bool> {
        if !self.asks() {
            return Ok(false);
        }
        crate::commands::reap::describe(orphans);
        terminal::ask("End them first?")
    }
}
