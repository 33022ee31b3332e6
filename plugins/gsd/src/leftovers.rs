//! Other traces that GSD's own resume takes for unfinished work. They do not decide the state.

use std::path::Path;

use unhalt_plugin_sdk::{FileKind, Note, Source, text};

pub fn notes(source: &dyn Source, planning: &Path) -> impl Iterator<Item = Note> {
    let plans = text::list(unsummarized_plans(source, planning), 5);
    let plans = text::keep(&plans).map(|plans| Note::new("Plans with no summary yet", plans));
    let agent = source.text(&planning.join("current-agent-id.txt")).ok();
    let agent = agent.as_deref().and_then(text::keep);
    plans.into_iter().chain(agent.map(|id| Note::new("Sub-agent that never reported back", id)))
}

fn unsummarized_plans(source: &dyn Source, planning: &Path) -> Vec<String> {
    let mut plans = Vec::new();
    let phases = source.list(&planning.join("phases"));
    for phase in phases.iter().filter(|phase| phase.kind == FileKind::Dir) {
        let files = source.list(&phase.path);
        for stem in files.iter().filter_map(|file| file.name().strip_suffix("PLAN.md")) {
            if !files.iter().any(|file| file.name().strip_suffix("SUMMARY.md") == Some(stem)) {
                plans.push(format!(".planning/phases/{}/{stem}PLAN.md", phase.name()));
            }
        }
    }
    plans.sort();
    plans
}
