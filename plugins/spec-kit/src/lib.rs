//! GitHub's Spec Kit: each feature's `tasks.md` is a run.

mod tasks;

use std::path::Path;

use unhalt_plugin_sdk::{
    Adapter, Check, Context, Detail, FileKind, Info, Location, Note, Problem, Progress, Result,
    Run, Scope, Sign, State, StateFile, StepStatus, Summary, text,
};

use tasks::TaskList;

#[derive(Default)]
pub struct SpecKit;

unhalt_plugin_sdk::export!(SpecKit, reads_only);

impl Adapter for SpecKit {
    fn info(&self) -> Info {
        Info::state_file("spec-kit")
    }

    fn discover(&self, cx: &Context, scope: &Scope) -> Result<Vec<Location>> {
        let specs =
            scope.dirs.iter().flat_map(|dir| [dir.join("specs"), dir.join(".specify/specs")]);
        let features = specs.flat_map(|specs| cx.source.list(&specs));
        let lists = features
            .filter(|feature| feature.kind == FileKind::Dir)
            .map(|feature| feature.path.join("tasks.md"));
        Ok(lists.filter(|list| cx.source.exists(list)).map(Location::from).collect())
    }

    fn summarize(&self, cx: &Context, location: &Location) -> Result<Vec<Summary>> {
        Ok(self.read(cx, &location.path)?.into_iter().map(|run| run.summary).collect())
    }

    fn inspect(&self, cx: &Context, run: &Summary) -> Result<Detail> {
        let mut detail = self.read(cx, &run.path)?.unwrap_or_default().detail;
        if run.ending.state == State::Open {
            detail.notes.extend(open_checklists(cx, &run.path.with_file_name("checklists")));
        }
        Ok(detail)
    }

    fn parse(&self, cx: &Context, file: &StateFile) -> Result<Option<Run>> {
        let Some(list) = TaskList::parse(&file.text) else { return Ok(None) };
        let folder = file.path.parent().unwrap_or(&file.dir);
        let feature = folder.file_name().unwrap_or_default().to_string_lossy();
        let folder = folder.strip_prefix(&file.dir).unwrap_or(folder).display();
        let next = list.tasks.iter().find(|task| task.step.status == StepStatus::Todo);

        let mut detail = Detail::default();
        detail.plan.extend(list.tasks.iter().map(|task| task.step.clone()));
        if let Some(next) = next {
            detail.notes.push(Note::new(
                "Going on with Spec Kit",
                format!(
                    "The tasks are in {folder}/tasks.md; tick each one there when it is done. The \
                     prompt `/speckit.implement` (`/speckit-implement` as a skill, \
                     `$speckit-implement` in Codex) works through them. Set \
                     SPECIFY_FEATURE_DIRECTORY to {folder} for its scripts, since \
                     .specify/feature.json can name another feature."
                ),
            ));
            let details = text::keep(&next.details);
            detail.notes.extend(details.map(|text| Note::new("Details of the next task", text)));
        }
        let summary = Summary {
            ending: if next.is_some() { State::Open } else { State::Finished }.into(),
            objective: list.title.or_else(|| text::keep(&feature)),
            progress: Progress::of(&detail.plan),
            owner: vec![Sign::Untold],
            ..file.summary(cx.source, &id_name(&feature))
        };
        Ok(Some(Run { summary, detail }))
    }
}

impl SpecKit {
    fn read(&self, cx: &Context, path: &Path) -> Result<Option<Run>> {
        let hidden = path.ancestors().nth(2).is_some_and(|specs| specs.ends_with(".specify/specs"));
        let mut file = StateFile::read(cx.source, path, if hidden { 3 } else { 2 })?;
        let holes = file.clean();
        match self.parse(cx, &file)? {
            Some(mut run) => {
                run.detail.checks.extend(holes.map(Check::from));
                Ok(Some(run))
            }
            None if file.text.trim().is_empty() && holes.is_none() => {
                Err(Problem::new(path, "it is empty; restore it from git, or remove it"))
            }
            None => holes.map_or(Ok(None), Err),
        }
    }
}

/// The part of a feature's name that an id can hold.
fn id_name(feature: &str) -> String {
    let words = feature.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut name = words.collect::<Vec<_>>().join("-");
    name.truncate(60);
    if name.is_empty() { "feature".into() } else { name }
}

fn open_checklists(cx: &Context, folder: &Path) -> Option<Note> {
    let mut lists = cx.source.list(folder);
    lists.retain(|list| {
        list.name().ends_with(".md")
            && cx.source.text(&list.path).is_ok_and(|text| tasks::has_unticked_box(&text))
    });
    lists.sort_by(|a, b| a.path.cmp(&b.path));
    let names = text::list(lists.iter().map(|list| list.name()), 5);
    let text = format!(
        "Boxes are unticked in {names}. Spec Kit asks the user before it implements such a \
         feature, so ask too, and leave the boxes as they are."
    );
    (!lists.is_empty()).then(|| Note::new("Open checklists", text))
}

#[cfg(test)]
mod tests {
    use unhalt_plugin_sdk::testing::{conforming_runs, load, project, read};

    use super::*;

    #[test]
    fn each_feature_is_a_run() {
        let runs = conforming_runs(&SpecKit, &load("samples/two-features"));
        let [done, open] = &runs[..] else { panic!("{runs:#?}") };
        assert_eq!(done.summary.ending.state, State::Finished);
        assert_eq!(done.summary.dir, Path::new("/home/dev/project"));
        assert_eq!(open.summary.dir, done.summary.dir);
        assert_eq!(open.summary.ending.state, State::Open);
        assert_eq!(open.summary.objective.as_deref(), Some("Renew a loan"));
        assert_eq!(open.summary.progress, Some(Progress { done: 2, total: Some(4) }));
        let [going_on, details, checklists] = &open.detail.notes[..] else { panic!("{open:#?}") };
        assert!(going_on.text.contains("SPECIFY_FEATURE_DIRECTORY to specs/002-renewals "));
        assert_eq!(details.text, "- at most twice");
        assert!(checklists.text.starts_with("Boxes are unticked in wording.md."));
    }

    #[test]
    fn a_damaged_list_is_named() {
        let read = |text| read(&SpecKit, &project(&[("specs/a/tasks.md", text)]));
        assert!(read("").unwrap_err().message.contains("empty"));
        assert!(read("\0\0").unwrap_err().message.contains("NUL"));
        assert!(read("- [x] T1 a\n\0\0").unwrap()[0].detail.checks[0].message.contains("NUL"));
    }

    #[test]
    fn a_list_reads_the_same_however_it_was_saved() {
        let read = |text: &str| read(&SpecKit, &project(&[("specs/a/tasks.md", text)])).unwrap();
        let clean = "# Tasks: Fines\n- [x] T1 a\n- [ ] T2 b\n";
        for (from, to) in [
            ("\n", "\r"),
            ("- [ ] ", "-\u{a0}[\u{a0}]\u{a0}"),
            ("T2", "\x1b[1mT2"),
            ("Tasks", "TASKS"),
        ] {
            assert_eq!(read(&clean.replace(from, to)), read(clean), "{to:?}");
        }
    }

    #[test]
    fn a_feature_with_no_title_is_named_by_its_folder() {
        let source = project(&[("specs/图书 馆/tasks.md", "- [ ] T1 Start\n")]);
        let summary = &read(&SpecKit, &source).unwrap()[0].summary;
        assert_eq!(summary.objective.as_deref(), Some("图书 馆"));
        assert!(summary.native_id.starts_with("feature-"));
    }
}
