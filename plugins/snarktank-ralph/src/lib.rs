//! snarktank's Ralph loop: a `prd.json` of stories is a run.
//!
//! It is resumed by a new session, never by `ralph.sh`: that is a script from the project, and it
//! starts the agent with every permission prompt off.

mod prd;

use std::path::Path;

use unhalt_plugin_sdk::{
    Adapter, Checkout, Context, Detail, Info, Location, Note, Progress, Result, Run, Scope, Sign,
    State, StateFile, Summary, text,
};

use prd::{Prd, Story};

/// Longest first, so that a file which two folders lead to belongs to the outer one.
const LAYOUTS: [&str; 3] = ["scripts/ralph/prd.json", "ralph/prd.json", "prd.json"];

#[derive(Default)]
pub struct Ralph;

unhalt_plugin_sdk::export!(Ralph, reads_only);

impl Adapter for Ralph {
    fn info(&self) -> Info {
        Info::state_file("snarktank-ralph")
    }

    fn discover(&self, cx: &Context, scope: &Scope) -> Result<Vec<Location>> {
        let mut locations: Vec<Location> = Vec::new();
        for layout in LAYOUTS {
            for Location { path, .. } in scope.locate(cx.source, layout) {
                if !is_archived(&path) && locations.iter().all(|known| known.path != path) {
                    locations.push(Location { path, part: Some(layout.into()) });
                }
            }
        }
        Ok(locations)
    }

    fn summarize(&self, cx: &Context, location: &Location) -> Result<Vec<Summary>> {
        let depth = location.part.as_ref().map_or(0, |layout| layout.matches('/').count());
        let run = self.parse(cx, &StateFile::read(cx.source, &location.path, depth)?)?;
        Ok(run.into_iter().map(|run| run.summary).collect())
    }

    fn inspect(&self, cx: &Context, run: &Summary) -> Result<Detail> {
        let file = StateFile { dir: run.dir.clone(), ..StateFile::read(cx.source, &run.path, 0)? };
        let mut detail = self.parse(cx, &file)?.unwrap_or_default().detail;
        let log = cx.source.text(&run.path.with_file_name("progress.txt")).unwrap_or_default();
        detail.notes.extend(patterns(&log).map(|text| Note::new("Codebase patterns", text)));
        Ok(detail)
    }

    fn parse(&self, cx: &Context, file: &StateFile) -> Result<Option<Run>> {
        let Some(prd) = Prd::parse(cx.source, file)? else { return Ok(None) };
        let next = prd.next_story();
        let mut detail = Detail {
            plan: prd.stories.iter().map(Story::step).collect(),
            checkout: Checkout {
                branch: prd.branch.clone(),
                creates_branch: true,
                ..Checkout::default()
            },
            notes: next.map(|story| next_story_note(story, file)).into_iter().collect(),
            ..Detail::default()
        };
        detail.packet.next_safe_step = next.map(|story| story.step().step);
        let summary = Summary {
            ending: if next.is_some() { State::Open } else { State::Finished }.into(),
            objective: prd.objective.clone(),
            progress: Progress::of(&detail.plan),
            owner: vec![Sign::Candidate { program: "ralph.sh".into() }, Sign::Untold],
            ..file.summary(cx.source, "prd")
        };
        Ok(Some(Run { summary, detail }))
    }
}

/// The script archives the new stories under the old name, so an archive's open ones mean nothing.
fn is_archived(path: &Path) -> bool {
    let mut folders = path.ancestors().skip(1);
    let name = folders.next().and_then(Path::file_name).unwrap_or_default().as_encoded_bytes();
    let is_dated = name.first_chunk::<4>().is_some_and(|year| year.iter().all(u8::is_ascii_digit));
    is_dated && folders.next().is_some_and(|folder| folder.ends_with("archive"))
}

fn next_story_note(story: &Story, file: &StateFile) -> Note {
    let prd = file.path.strip_prefix(&file.dir).unwrap_or(&file.path).display();
    let text = format!(
        "A story is marked only after its commit, so first look in `git log` for {}. Once it is \
         committed, set its `passes` in {prd} and add what you learnt to progress.txt beside \
         it.\n{}",
        story.id.as_deref().unwrap_or("its title"),
        story.details
    );
    Note::new("The next story", text::keep(&text).unwrap_or_default())
}

/// The section of `progress.txt` that is meant for every later iteration.
fn patterns(log: &str) -> Option<String> {
    let is_heading = |line: &str| {
        line.starts_with('#') && line.to_ascii_lowercase().contains("codebase patterns")
    };
    let ends_it = |line: &str| ["# ", "## ", "---"].iter().any(|end| line.starts_with(end));
    let section = log.lines().skip_while(|line| !is_heading(line)).skip(1);
    let lines = section.take_while(|line| !ends_it(line));
    text::keep(&lines.filter(|line| !line.starts_with("Started:")).collect::<Vec<_>>().join("\n"))
}

#[cfg(test)]
mod tests {
    use unhalt_plugin_sdk::testing::{conforming_runs, load, project, read};

    use super::*;

    #[test]
    fn the_next_story_is_the_first_by_priority() {
        let runs = conforming_runs(&Ralph, &load("samples/one-of-three"));
        let [Run { summary, detail }] = &runs[..] else { panic!("{runs:#?}") };
        assert_eq!(summary.dir, Path::new("/home/dev/project"));
        assert_eq!(summary.objective.as_deref(), Some("Remind readers of due books"));
        assert_eq!(summary.progress, Some(Progress { done: 1, total: Some(3) }));
        assert_eq!(detail.packet.next_safe_step.as_deref(), Some("US-003: Find the due loans"));
        assert_eq!(detail.checkout.branch.as_deref(), Some("ralph/reminders"));
        assert!(detail.notes[0].text.ends_with("- Loans due tomorrow are found"));
        assert_eq!(detail.notes[1].text, "- Dates are stored in UTC");
    }

    #[test]
    fn stories_and_title_are_read_too() {
        let source = project(&[("prd.json", r#"{"title": "T", "stories": [{"passes": true}]}"#)]);
        let summary = &read(&Ralph, &source).unwrap()[0].summary;
        assert_eq!(
            (summary.ending.state, summary.objective.as_deref()),
            (State::Finished, Some("T"))
        );
    }

    #[test]
    fn a_quoted_priority_or_pass_counts() {
        let prd = r#"{"userStories": [{"id": 1, "priority": 1, "passes": "true"},
            {"id": 2, "priority": 10, "passes": false},
            {"id": 3, "priority": "9", "passes": "false"}]}"#;
        let run = read(&Ralph, &project(&[("prd.json", prd)])).unwrap().remove(0);
        assert_eq!(run.detail.packet.next_safe_step.as_deref(), Some("3"));
    }

    #[test]
    fn another_kind_of_prd_is_no_run_and_no_problem() {
        for text in ["", "[]", "not JSON", r#"{"stories": [{"title": "A"}]}"#, r#"{"stories": 1}"#]
        {
            assert_eq!(read(&Ralph, &project(&[("prd.json", text)])), Ok(Vec::new()), "{text}");
        }
    }

    #[test]
    fn a_torn_prd_is_a_problem() {
        let torn = r#"{"userStories": [{"#;
        let wide = torn.replace("", "\0");
        for (name, text) in [("prd.json", torn), ("prd.json", &wide), ("ralph/prd.json", "")] {
            let problem = read(&Ralph, &project(&[(name, text)])).unwrap_err();
            assert_eq!(problem.path, format!("/home/dev/project/{name}"));
        }
    }

    #[test]
    fn a_blank_prd_is_a_problem_only_beside_the_loops_log() {
        for text in ["", "\0\0\0"] {
            assert_eq!(read(&Ralph, &project(&[("prd.json", text)])), Ok(Vec::new()));
            let with_log = project(&[("prd.json", text), ("progress.txt", "")]);
            assert_eq!(read(&Ralph, &with_log).unwrap_err().path, "/home/dev/project/prd.json");
        }
    }

    #[test]
    fn an_archive_is_known_by_its_dated_folder() {
        assert!(is_archived(Path::new("/a/ralph/archive/2027-01-02-search/prd.json")));
        assert!(!is_archived(Path::new("/archive/library/prd.json")));
    }
}
