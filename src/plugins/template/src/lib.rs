//! Finds and resumes the harness's sessions.

mod session;

use unhalt_plugin_sdk::{
    Access, Adapter, Context, Delivery, Detail, FileKind, Info, Kind, Launch, Location, Problem,
    Request, Result, Resumption, Run, Scope, Sign, Summary, Via, launch,
};

const PROGRAM: &str = "my-harness";

#[derive(Default)]
pub struct Harness;

unhalt_plugin_sdk::export!(Harness);

impl Adapter for Harness {
    fn info(&self) -> Info {
        Info {
            name: "my-harness".into(),
            kind: Kind::Harness,
            ..Info::default()
        }
    }

    fn discover(&self, cx: &Context, _: &Scope) -> Result<Vec<Location>> {
        let mut entries = cx.source.list(&cx.env.home.join(session::FOLDER));
        let mut locations = Vec::new();
        while let Some(entry) = entries.pop() {
            if entry.kind == FileKind::Dir {
                entries.extend(cx.source.list(&entry.path));
            } else if entry.name().ends_with(".jsonl") {
                locations.push(entry.path.into());
            }
        }
        Ok(locations)
    }

    fn summarize(&self, cx: &Context, location: &Location) -> Result<Vec<Summary>> {
        let Run {
            mut summary,
            detail,
        } = session::read(cx.source, &location.path)?;
        if !launch::is_plain_id(&summary.native_id) || !summary.dir.has_root() {
            return Ok(Vec::new());
        }
        summary.path = location.path.clone();
        summary.during = detail.in_flight.into_iter().next().map(|call| call.input);
        // A process with the id among its arguments owns it. One in its folder may.
        summary.owner = vec![
            Sign::Arguments {
                program: PROGRAM.into(),
                with: vec![summary.native_id.clone()],
                without: Vec::new(),
            },
            Sign::Candidate {
                program: PROGRAM.into(),
            },
        ];
        Ok(vec![summary])
    }

    fn inspect(&self, cx: &Context, run: &Summary) -> Result<Detail> {
        Ok(session::read(cx.source, &run.path)?.detail)
    }

    fn resume(&self, cx: &Context, run: &Run, request: &Request) -> Result<Resumption> {
        let launch = command(cx, ["--session", &run.summary.native_id], request)?;
        Ok(Resumption {
            via: Via::Command(launch),
            ..Resumption::default()
        })
    }

    fn start(&self, cx: &Context, request: &Request) -> Result<Option<Launch>> {
        Ok(Some(Launch {
            names_session: true,
            ..command(cx, ["--session-id", &request.new_session_id], request)?
        }))
    }
}

/// plugin.toml must declare every word here but the user's own.
fn command(cx: &Context, session: [&str; 2], request: &Request) -> Result<Launch> {
    // Permissions must never widen. If your harness has modes, pass the one that is asked for.
    if let Some(mode) = &request.permissions
        && mode.access != Access::Bypass
    {
        let why = "this harness cannot be held to a mode; agree with `--permissions bypass`";
        return Err(Problem::new(cx.env.home.join(session::FOLDER), why));
    }
    let mut argv = vec![PROGRAM.to_owned()];
    argv.extend(session.map(String::from));
    argv.extend(request.headless.then(|| "--print".into()));
    argv.extend(request.extra_args.iter().cloned());
    argv.push(format!("@{}", request.brief_file.display()));
    Ok(Launch {
        argv,
        brief: Delivery::File,
        ..Launch::default()
    })
}

#[cfg(test)]
mod tests {
    use unhalt_plugin_sdk::{Cause, Ending, testing};

    use super::*;

    #[test]
    fn a_session_that_ends_in_a_call_was_killed() {
        let runs = testing::conforming_runs(&Harness, &testing::load("samples/killed"));
        let Run { summary, detail } = &runs[0];
        assert_eq!(summary.ending, Ending::interrupted(Cause::Killed));
        assert_eq!(summary.objective.as_deref(), Some("Publish version 2.4"));
        assert_eq!(detail.in_flight[0].input, "npm publish");
    }
}
