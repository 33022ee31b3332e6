//! Sitting out a limit, and knowing when to give up.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use unhalt_core::{Cause, Listing, Report};

use super::{Attendant, Event, signals};
use crate::examine::Examined;
use crate::{Error, Machine, Result};

const MAX_TRIES: u32 = 5;
/// A limit can still hold at the time that it named, so a wait lasts a hundredth longer, within
/// these bounds.
const MARGINS: (SignedDuration, SignedDuration) =
    (SignedDuration::from_secs(5), SignedDuration::from_secs(30));

#[derive(Default)]
pub struct Tries {
    made: u32,
    /// The run as it was before the last try.
    before: Option<Report>,
}

impl Tries {
    pub fn record(&mut self, before: &Examined) {
        self.made += 1;
        self.before = Some(before.report.clone());
    }

    /// Goes by the wall clock, in short sleeps: a laptop's timers stand still while it sleeps.
    pub fn sit_out(
        &self,
        machine: &Machine,
        run: &Listing,
        attendant: &dyn Attendant,
    ) -> Result<()> {
        let Some(until) = lifts_at(run, self.made) else { return Ok(()) };
        while machine.now() < until {
            if signals::stop_requested() {
                return Err(Error::needs_person("The wait was interrupted."));
            }
            attendant.tell(Event::Waiting { now: machine.now(), until });
            let left = machine.now().duration_until(until).try_into().unwrap_or(Duration::ZERO);
            std::thread::sleep(left.min(Duration::from_secs(1)));
        }
        Ok(())
    }

    /// Only a limit is tried again, and only while the tries get somewhere.
    pub fn deserves_another(&self, after: &Examined, attendant: &dyn Attendant) -> bool {
        let (now, Some(before)) = (&after.report, &self.before) else { return false };
        if !now.listing.cause.is_some_and(Cause::is_limit) {
            return false;
        }
        let will_lift = now.listing.resets_at > before.listing.resets_at || overruns(&now.listing);
        let reason = if self.made >= MAX_TRIES {
            format!("The limit stopped it {MAX_TRIES} times; giving up.")
        } else if work(now) == work(before) && !will_lift {
            "The limit stopped it again before it did anything; giving up.".into()
        } else {
            return true;
        };
        attendant.tell(Event::Notice(&reason));
        false
    }
}

fn work(report: &Report) -> impl PartialEq {
    (&report.packet.last_action, &report.last_reply, &report.edited, &report.plan, &report.children)
}

/// The limit still held after the time that it named, so it is about to lift.
fn overruns(run: &Listing) -> bool {
    run.resets_at.is_some_and(|named| named <= run.updated_at)
}

/// The time that the limit named, else a guess that doubles with each try.
fn lifts_at(run: &Listing, tries: u32) -> Option<Timestamp> {
    let first_guess = match run.cause? {
        Cause::RateLimit => SignedDuration::from_mins(1),
        Cause::UsageLimit if overruns(run) => SignedDuration::from_mins(1),
        Cause::UsageLimit => SignedDuration::from_mins(30),
        _ => return None,
    };
    match run.resets_at.filter(|_| !overruns(run)) {
        Some(named) => {
            let margin = run.updated_at.duration_until(named) / 100;
            named.checked_add(margin.clamp(MARGINS.0, MARGINS.1)).ok()
        }
        None => run.updated_at.checked_add(first_guess * (1 << tries)).ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_named_reset_gets_a_margin_and_an_unknown_one_backs_off() {
        let second = |run: &Listing, tries| lifts_at(run, tries).map(Timestamp::as_second);
        let mut run = Listing { cause: Some(Cause::RateLimit), ..Listing::default() };
        assert_eq!([second(&run, 0), second(&run, 3)], [Some(60), Some(480)]);
        for (named, margin) in [(10, 5), (1_000, 10), (18_000, 30)] {
            run.resets_at = Timestamp::from_second(named).ok();
            assert_eq!(second(&run, 3), Some(named + margin));
        }
        (run.cause, run.resets_at) = (Some(Cause::UsageLimit), Some(run.updated_at));
        assert_eq!([second(&run, 1), second(&run, 4)], [Some(120), Some(960)]);
        run.cause = Some(Cause::Auth);
        assert_eq!(second(&run, 0), None);
    }
}
