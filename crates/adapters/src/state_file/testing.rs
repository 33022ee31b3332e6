//! What the tests of the state files' adapters share.

use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use unhalt_core::facts::Facts;
use unhalt_core::memory::MemorySource;
use unhalt_core::{Adapter, Context, Environment, Packet, Report, Run, Scope, Written, judge};

pub const PROJECT: &str = "/shop";
pub const NOW: &str = "2027-03-01T10:00:00Z";

pub fn with_context<T>(source: &MemorySource, call: impl FnOnce(&Context) -> T) -> T {
    let now = NOW.parse().unwrap();
    call(&Context { source, env: &Environment::default(), now })
}

pub fn project_with(name: impl AsRef<Path>, text: &str) -> MemorySource {
    MemorySource::default().with(Path::new(PROJECT).join(name), text)
}

pub fn runs(adapter: &dyn Adapter, source: &MemorySource) -> Vec<Run> {
    with_context(source, |cx| {
        let git_dirs = vec![Path::new(PROJECT).join(".git")];
        let scope = Scope { dirs: vec![PROJECT.into()], git_dirs, ..Scope::default() };
        let locations = adapter.discover(cx, &scope).unwrap();
        let summarize = |location| adapter.summarize(cx, location).unwrap();
        let mut summaries: Vec<_> = locations.iter().flat_map(summarize).collect();
        adapter.link(cx, &mut summaries);
        summaries
            .into_iter()
            .map(|summary| Run { detail: adapter.inspect(cx, &summary).unwrap(), summary })
            .collect()
    })
}

/// The run in a project that holds one file.
pub fn run(adapter: &dyn Adapter, name: impl AsRef<Path>, text: &str) -> Run {
    runs(adapter, &project_with(name, text)).remove(0)
}

pub fn judged(run: &Run) -> Report {
    judge::report("test", run, &Facts::default())
}

pub fn written(adapter: &dyn Adapter, report: &Report) -> Written {
    with_context(&MemorySource::default(), |cx| adapter.write(cx, report).unwrap().unwrap())
}

/// Writes a run in the adapter's format and reads it again.
pub fn trip(adapter: &dyn Adapter, report: &Report) -> Run {
    let Written { path, text, .. } = written(adapter, report);
    run(adapter, path, &text)
}

/// The same file as editors and systems save it.
pub fn resaved(text: &str) -> [String; 5] {
    [
        text.replace('\n', "\r"),
        text.replace('\n', "\r\n"),
        format!("\u{feff}{text}"),
        text.trim_end().into(),
        format!("# Session notes\n\n{text}"),
    ]
}

/// Quick, and the same on every run.
pub fn seeded() -> ProptestConfig {
    ProptestConfig {
        cases: 128,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// Text that is made of what YAML, Markdown and these formats give a meaning to.
pub fn awkward_text() -> impl Strategy<Value = String> {
    let pieces = [
        "\n",
        "\n",
        "\n",
        "\n\n",
        " ",
        "  ",
        "    ",
        "\t",
        "word",
        "größe 🛒",
        "\"",
        "'",
        "\\",
        ": ",
        " #",
        "#12",
        "---",
        "\n---\n",
        "===",
        "```",
        "`",
        "~~",
        "**",
        "_",
        "|",
        "> ",
        "<!--",
        "- ",
        "[ ] ",
        "[x] ",
        "1. ",
        "2)",
        "1.10",
        "{",
        "[",
        "&a",
        "*a",
        "null",
        "no",
        "yes",
        "None",
        "DONE",
        "# Title",
        "\n## Sequence\n",
        "\n## Classification\n",
        "\n## Progress\n",
        "\n## Next Steps\n",
        "\n## Other\n",
        "Branch: other",
        "Task: other",
        "**Next:** other",
        "\niteration: 9",
        "\nscope: other",
        "- Completed step 1",
        "\u{2028}",
    ];
    let text = prop::collection::vec(prop::sample::select(pieces.to_vec()), 1..8);
    text.prop_map(|pieces| pieces.concat().trim().to_owned())
        .prop_filter("blank", |text| !text.is_empty())
}

pub fn awkward_packet() -> impl Strategy<Value = Packet> {
    prop::collection::vec(prop::option::weighted(0.8, awkward_text()), 10).prop_map(|texts| {
        let mut packet = Packet::default();
        packet.fields_mut().into_iter().zip(texts).for_each(|((_, field), text)| *field = text);
        packet
    })
}
