//! The component's exports: each decodes its input, calls the adapter and encodes the answer.

mod source;

#[allow(unsafe_code)]
pub mod bindings {
    wit_bindgen::generate!({ pub_export_macro: true, export_macro_name: "export_component" });
}

use std::marker::PhantomData;

use serde::Serialize;
use serde::de::DeserializeOwned;
use unhalt_core::{Adapter, Context, Environment, Summary, Timestamp};

use bindings::exports::unhalt::plugin::adapter::{Guest, Problem};
use bindings::unhalt::plugin::host;
use source::HostSource;

pub struct Exports<A, const READS_ONLY: bool>(PhantomData<A>);

type Answer = Result<String, Problem>;

impl<A: Adapter + Default, const READS_ONLY: bool> Guest for Exports<A, READS_ONLY> {
    fn discover(scope: String) -> Answer {
        serve(&scope, |cx, scope| A::default().discover(cx, &scope))
    }

    fn summarize(location: String) -> Answer {
        serve(&location, |cx, location| A::default().summarize(cx, &location))
    }

    fn link(runs: String) -> Answer {
        serve(&runs, |cx, runs: Vec<Summary>| {
            let mut linked = runs.clone();
            A::default().link(cx, &mut linked);
            Ok((linked != runs).then_some(linked))
        })
    }

    fn inspect(summary: String) -> Answer {
        serve(&summary, |cx, summary| A::default().inspect(cx, &summary))
    }

    fn resume(run_and_request: String) -> Answer {
        if READS_ONLY {
            return Ok("{}".into());
        }
        serve(&run_and_request, |cx, (run, request)| A::default().resume(cx, &run, &request))
    }

    fn start(request: String) -> Answer {
        if READS_ONLY {
            return Ok("null".into());
        }
        serve(&request, |cx, request| A::default().start(cx, &request))
    }

    fn parse(file: String) -> Answer {
        serve(&file, |cx, file| A::default().parse(cx, &file))
    }

    fn write(report: String) -> Answer {
        if READS_ONLY {
            return Ok("null".into());
        }
        serve(&report, |cx, report| A::default().write(cx, &report))
    }
}

fn serve<I: DeserializeOwned, O: Serialize>(
    input: &str,
    call: impl FnOnce(&Context, I) -> unhalt_core::Result<O>,
) -> Answer {
    // A panic would otherwise reach the host as a trap with no message.
    std::panic::set_hook(Box::new(|panic| host::abort(&panic.to_string())));
    let input = serde_json::from_str(input).expect("an input that this SDK's version can read");
    let env = Environment { home: host::home().into(), ..Environment::default() };
    let cx = Context { source: &HostSource, env: &env, now: Timestamp::UNIX_EPOCH };
    match call(&cx, input) {
        Ok(output) => Ok(serde_json::to_string(&output).expect("a plugin's paths are UTF-8")),
        Err(unhalt_core::Problem { path, message }) => Err(Problem { path, message }),
    }
}
