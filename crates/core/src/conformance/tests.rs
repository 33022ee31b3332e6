use super::*;
use crate::memory::MemorySource;
use crate::{
    Detail, Info, Launch, Location, Problem, Progress, Report, Request, Resumption, State,
    StateFile, Step, StepStatus, Summary, Via, Written,
};

/// Reads a title and then one step a line, and breaks the rule that it is given.
struct Notes {
    breaks: Option<Rule>,
}

impl Notes {
    fn lines(&self, cx: &Context, path: &Path) -> Result<Vec<String>> {
        let text = match self.breaks {
            Some(Rule::Encodings) => String::from_utf8_lossy(&cx.source.bytes(path)?).into(),
            _ => cx.source.text(path)?,
        };
        if text.is_empty() && self.breaks == Some(Rule::CutFiles) {
            return Err(Problem::new("", "something is empty"));
        }
        Ok(text.lines().map(String::from).collect())
    }
}

impl Adapter for Notes {
    fn info(&self) -> Info {
        Info::state_file("notes")
    }

    fn discover(&self, cx: &Context, scope: &Scope) -> Result<Vec<Location>> {
        Ok(scope
            .locate(cx.source, if self.breaks == Some(Rule::Reads) { "other" } else { "notes" }))
    }

    fn summarize(&self, cx: &Context, location: &Location) -> Result<Vec<Summary>> {
        let lines = self.lines(cx, &location.path)?;
        let name = match self.breaks {
            Some(Rule::StableIds) => cx.now.as_second().to_string(),
            _ => "notes".into(),
        };
        let miscounts = self.breaks == Some(Rule::Agreement) && lines.len() == 3;
        Ok(vec![Summary {
            ending: State::Open.into(),
            objective: lines.first().cloned(),
            progress: miscounts.then_some(Progress { done: 1, total: Some(2) }),
            ..StateFile::read(cx.source, &location.path, 0)?.summary(cx.source, &name)
        }])
    }

    fn inspect(&self, cx: &Context, run: &Summary) -> Result<Detail> {
        let steps = self.lines(cx, &run.path)?.into_iter().skip(1);
        let plan = steps.map(|step| Step { step, status: StepStatus::Todo }).collect();
        Ok(Detail { plan, ..Detail::default() })
    }

    fn resume(&self, _: &Context, _: &Run, _: &Request) -> Result<Resumption> {
        let via = match self.breaks {
            Some(Rule::Resumes) => Via::Command(Launch::default()),
            _ => Via::NewSession,
        };
        Ok(Resumption { via, ..Resumption::default() })
    }

    fn write(&self, _: &Context, run: &Report) -> Result<Option<Written>> {
        let steps = run.plan.iter().skip(usize::from(self.breaks == Some(Rule::RoundTrip)));
        let lines = run.listing.objective.iter().chain(steps.map(|step| &step.step));
        let text = lines.map(|line| format!("{line}\n")).collect();
        Ok(Some(Written { path: "notes".into(), text, ..Written::default() }))
    }
}

fn first_broken(breaks: Option<Rule>) -> Option<Rule> {
    let source = MemorySource::default().with("/home/project/notes", "Title\none\ntwo\n");
    let outcome = Sample::new(&source, Path::new("/home")).check(&Notes { breaks });
    outcome.failures.first().map(|failure| failure.rule)
}

#[test]
fn a_sound_adapter_passes() {
    assert_eq!(first_broken(None), None);
}

#[test]
fn each_rule_catches_the_adapter_that_breaks_it() {
    for &rule in Rule::ALL {
        assert_eq!(first_broken(Some(rule)), Some(rule));
    }
}

#[test]
fn progress_may_count_a_part_of_the_plan_and_nothing_else() {
    let statuses = [StepStatus::Done, StepStatus::Todo, StepStatus::Todo];
    let plan = statuses.map(|status| Step { step: "Ship".into(), status }).to_vec();
    for (done, total, is_sound) in [
        (1, Some(3), true),
        (1, Some(1), true),
        (2, Some(3), false),
        (0, Some(3), false),
        (1, Some(0), false),
        (1, None, false),
    ] {
        let summary = Summary { progress: Some(Progress { done, total }), ..Summary::default() };
        let run = Run { summary, detail: Detail { plan: plan.clone(), ..Detail::default() } };
        assert_eq!(sound(&run).is_ok(), is_sound, "{done} of {total:?}");
    }
}
