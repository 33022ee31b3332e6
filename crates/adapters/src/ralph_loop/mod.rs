//! Claude Code's ralph-loop plugin: a Stop hook feeds one prompt back until a promise is given.

mod front_matter;
mod hook;
#[cfg(test)]
mod tests;

use unhalt_core::launch::{is_plain_id, is_uuid};
use unhalt_core::summary::run_id;
use unhalt_core::text::{keep, normalize, one_line};
use unhalt_core::{
    Adapter, Budget, Cause, Context, Detail, Edit, Ending, Info, Location, Packet, Problem,
    Progress, Report, Request, Result, Resumption, Run, Scope, Sign, State, StateFile, Summary,
    Via, Written,
};

use self::front_matter::{FrontMatter, RULE, escape, unescape};
use self::hook::{holds_any_session, rearm};
use crate::claude_code::{NAME as HARNESS, PROGRAM};
use crate::note;
use crate::state_file::carry::{self, Part};
use crate::state_file::{damaged, read_past_holes};

const FILE: &str = ".claude/ralph-loop.local.md";
/// No session has this id, so a file that names it holds none.
const NO_SESSION: &str = "unbound";
/// For a loop that is made from a run with no limit or end of its own.
const DEFAULT_MAX_ITERATIONS: u64 = 10;
const DEFAULT_PROMISE: &str = "DONE";

pub struct RalphLoop;

impl Adapter for RalphLoop {
    fn info(&self) -> Info {
        Info::state_file("ralph-loop")
    }

    fn discover(&self, cx: &Context, scope: &Scope) -> Result<Vec<Location>> {
        Ok(scope.locate(cx.source, FILE))
    }

    fn summarize(&self, cx: &Context, location: &Location) -> Result<Vec<Summary>> {
        let summary = read(cx, StateFile::read(cx.source, &location.path, 1)?).summary;
        let exact = cx.source.bytes(&location.path)?;
        let captures_sessions = holds_any_session(&String::from_utf8_lossy(&exact));
        let owner = match captures_sessions {
            true => vec![Sign::Candidate { program: PROGRAM.into() }],
            false => Vec::new(),
        };
        Ok(vec![Summary { captures_sessions, owner, ..summary }])
    }

    fn inspect(&self, cx: &Context, run: &Summary) -> Result<Detail> {
        Ok(read(cx, StateFile::read(cx.source, &run.path, 1)?).detail)
    }

    fn resume(&self, cx: &Context, run: &Run, request: &Request) -> Result<Resumption> {
        let path = &run.summary.path;
        let was = cx.source.exact_text(path)?;
        let named = FrontMatter::of(&normalize(was.as_deref().unwrap_or_default()))
            .and_then(|front| session(&front));
        let (via, session) = match named.filter(|_| !request.fresh) {
            Some(id) => (Via::Session(run_id(HARNESS, &id)), None),
            None => (
                Via::NewSessionIn(HARNESS.into()),
                Some(&*request.new_session_id).filter(|id| is_plain_id(id)),
            ),
        };
        let text =
            rearm(path, was.as_deref().unwrap_or_default(), session, request.lift.max_iterations)?;
        let edit =
            (was.as_ref() != Some(&text)).then(|| Edit::Write { path: path.clone(), was, text });
        Ok(Resumption { edits: edit.into_iter().collect(), via })
    }

    fn parse(&self, cx: &Context, file: &StateFile) -> Result<Option<Run>> {
        Ok(FrontMatter::of(&file.text).map(|_| read(cx, file.clone())))
    }

    fn write(&self, cx: &Context, run: &Report) -> Result<Option<Written>> {
        let prompt =
            run.packet.objective.as_deref().or(carry::next_step(run)).ok_or_else(|| {
                Problem::new(&run.file, "it states no task, and a loop needs one as its prompt")
            })?;
        let Progress { done, total } = carry::iterations(run)
            .unwrap_or(Progress { done: 0, total: Some(DEFAULT_MAX_ITERATIONS) });
        // The plan stays behind, so an end that is stated in its terms would mean nothing.
        let is_own = run.budget.is_some() || run.plan.is_empty();
        let condition = run.packet.exit_condition.as_deref().filter(|_| is_own);
        let promise = condition
            .map_or(DEFAULT_PROMISE.into(), |text| one_line(promised(text).unwrap_or(text)));
        let text = format!(
            "{RULE}\nactive: true\niteration: {}\nsession_id: {NO_SESSION}\nmax_iterations: {}\n\
             completion_promise: \"{promise}\"\nstarted_at: \"{:.0}\"\n{RULE}\n\n{}\n",
            done.saturating_add(1),
            total.unwrap_or_default(),
            cx.now,
            escape(prompt),
        );
        let mut holds = vec![Part::Field("objective"), Part::Iterations];
        holds.extend(condition.map(|_| Part::Field("exit_condition")));
        Ok(Some(Written {
            path: FILE.into(),
            text,
            lost: carry::lost(run, &holds),
            ..Written::default()
        }))
    }
}

fn read(cx: &Context, file: StateFile) -> Run {
    read_past_holes(file, |file| {
        let start = file.summary(cx.source, "loop");
        let Some(front) = FrontMatter::of(&file.text) else {
            let mut run = note::read(&file.text, start);
            run.summary.ending = State::Unknown.into();
            run.detail
                .checks
                .push(damaged(&file.path, "it has no front matter, so no loop runs from it"));
            return run;
        };
        let prompt =
            keep(&front.value("original_prompt").unwrap_or_else(|| unescape(front.body())));
        // The iteration that the file names has not ended.
        let done = front.number("iteration").map(|iteration| iteration.saturating_sub(1));
        let total = front.number("max_iterations").filter(|limit| *limit > 0);
        let faults = [
            (done.is_none(), "its `iteration` is no number"),
            (front.number("max_iterations").is_none(), "its `max_iterations` is no number"),
            (prompt.is_none(), "it has no prompt"),
        ];
        let faults = faults.iter().filter(|(is, _)| *is);
        let is_off =
            front.value("active").is_some_and(|active| active.eq_ignore_ascii_case("false"));
        let summary = Summary {
            // The hook deletes the file at the promise and at the limit.
            ending: if is_off { State::Unknown.into() } else { Ending::interrupted(Cause::Killed) },
            objective: prompt.clone(),
            progress: done.map(|done| Progress { done, total }),
            session: session(&front).map(|id| run_id(HARNESS, &id)),
            ..start
        };
        let exit_condition = front.value("completion_promise").map(|promise| {
            format!(
                "Write <promise>{}</promise> once that is wholly true, and not before.",
                one_line(&promise)
            )
        });
        let detail = Detail {
            packet: Packet { objective: prompt, exit_condition, ..Packet::default() },
            budget: done.map(|iterations| Budget {
                iterations,
                max_iterations: total,
                timed_out: false,
            }),
            checks: faults.map(|(_, fault)| damaged(&file.path, fault)).collect(),
            ..Detail::default()
        };
        Run { summary, detail }
    })
}

fn session(front: &FrontMatter) -> Option<String> {
    let id = front.value("session_id")?.to_ascii_lowercase();
    is_uuid(&id).then_some(id)
}

fn promised(condition: &str) -> Option<&str> {
    Some(condition.split_once("<promise>")?.1.rsplit_once("</promise>")?.0)
}
