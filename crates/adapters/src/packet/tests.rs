use proptest::prelude::*;
use unhalt_core::Code;
use unhalt_core::memory::MemorySource;

use super::*;
use crate::state_file::testing::{
    PROJECT, awkward_packet, awkward_text, project_with, resaved, run, runs, seeded, with_context,
    written,
};

/// Not YAML, because of the verifier's second colon.
const TYPED: &str = "# before lunch\nobjective: move tax rates to a table, see #12\nrepo_ref: fix/tax @ 9f31c0a, dirty\n\
    scope:\n- rates.csv\n# and its reader\n- tax.py\nowner: me\nskipped: [invoices, no]\n\
    verifier: make check (failed: 2 of 9)\nopen_risks: >\n  rounding\n  scope: unclear\nnext_safe_step: 1.10\n";

fn typed() -> Packet {
    Packet {
        objective: Some("move tax rates to a table, see #12".into()),
        repo_ref: Some("fix/tax @ 9f31c0a, dirty".into()),
        scope: Some("rates.csv\ntax.py".into()),
        skipped: Some("invoices\nno".into()),
        verifier: Some("make check (failed: 2 of 9)".into()),
        open_risks: Some("rounding scope: unclear".into()),
        next_safe_step: Some("1.10".into()),
        ..Packet::default()
    }
}

fn rewritten(text: &str, wanted: &Packet) -> String {
    rewrite(Path::new(FILE), text, wanted).unwrap()
}

#[test]
fn a_packet_that_is_not_yaml_is_not_damaged() {
    let Run { summary, detail } = run(&PacketFile, FILE, TYPED);
    assert_eq!(summary.ending, State::Open.into());
    assert_eq!(detail.packet, typed());
    assert_eq!(detail.checks, []);
    assert_eq!(detail.checkout.commit.as_deref(), Some("9f31c0a"));
    assert_eq!(detail.verifier.unwrap().command, "make check");
}

#[test]
fn it_reads_the_same_however_it_was_saved() {
    let others = [
        TYPED.replace("objective:", "OBJECTIVE:").replace("next_safe_step", "Next safe step"),
        TYPED.replace("fix/tax @ 9f31c0a, dirty", "'fix/tax @ 9f31c0a, dirty' # then"),
        TYPED.replace("skipped", "\x1b[1mskipped\x1b[0m"),
        format!("My packet\n---\n{TYPED}"),
        format!("packet:\n  {}", TYPED.replace('\n', "\n  ")),
        serde_json::to_string(&typed()).unwrap(),
    ];
    for text in resaved(TYPED).into_iter().chain(others) {
        assert_eq!(run(&PacketFile, FILE, &text).detail.packet, typed(), "{text}");
    }
}

#[test]
fn a_text_keeps_the_words_that_yaml_would_drop() {
    let packet = fields("objective: fix the #sale tag\nverifier: ! grep -r TODO\nscope: a # why\n");
    assert_eq!(packet.objective.as_deref(), Some("fix the #sale tag"));
    assert_eq!(packet.verifier.as_deref(), Some("! grep -r TODO"));
    assert_eq!(packet.scope.as_deref(), Some("a"));
}

#[test]
fn markdown_is_a_packet_only_with_three_fields() {
    let fenced = format!("# Notes\n\n```yaml\n{TYPED}```\nScope: more prose\n");
    assert_eq!(run(&PacketFile, "RESUME.md", &fenced).detail.packet, typed());
    let listed = "- **Objective:** tax\n- **Scope:** a\n- **Skipped**: b\n";
    assert_eq!(run(&PacketFile, "RESUME.md", listed).summary.objective.as_deref(), Some("tax"));
    let vitae = "Objective: a job\n\nScope: sales\n\nScope: billing\n";
    assert_eq!(runs(&PacketFile, &project_with("RESUME.md", vitae)), []);
}

#[test]
fn a_file_without_a_field_is_damaged() {
    let Run { summary, detail } = run(&PacketFile, FILE, "\0\0\0");
    assert_eq!(summary.ending.state, State::Unknown);
    assert_eq!(detail.checks[0].code, Code::Damaged);
}

#[test]
fn a_packet_in_the_store_belongs_to_its_worktree() {
    let project = Path::new(PROJECT);
    let path = stored_path(&MemorySource::default(), &project.join(".git"), project);
    assert_eq!(run(&PacketFile, path, TYPED).summary.dir, project);
}

#[test]
fn a_newer_packet_on_the_same_work_supersedes_an_older_one() {
    let summary = |id: &str, objective: &str, second| Summary {
        native_id: id.into(),
        objective: Some(objective.into()),
        updated_at: jiff::Timestamp::from_second(second).unwrap(),
        ..Summary::default()
    };
    let mut all =
        vec![summary("old", "tax", 1), summary("other", "ship", 2), summary("new", "tax", 3)];
    with_context(&MemorySource::default(), |cx| PacketFile.link(cx, &mut all));
    let superseded: Vec<_> = all
        .iter()
        .filter_map(|run| Some((&*run.native_id, run.superseded_by.as_deref()?)))
        .collect();
    assert_eq!(superseded, [("old", "packet:new")]);
}

#[test]
fn a_change_keeps_the_rest_and_leaves_valid_yaml() {
    let wanted = Packet { skipped: None, last_action: Some("no".into()), ..typed() };
    let expected = TYPED
        .replace("skipped: [invoices, no]\n", "")
        .replace("move tax rates to a table, see #12", "\"move tax rates to a table, see #12\"")
        .replace("owner", "last_action: \"no\"\nowner")
        .replace("make check (failed: 2 of 9)", "\"make check (failed: 2 of 9)\"");
    assert_eq!(rewritten(TYPED, &wanted), expected);
    assert_eq!(rewritten(&TYPED.replace('\n', "\r\n"), &wanted), expected.replace('\n', "\r\n"));
}

#[test]
fn the_packet_of_a_finished_run_says_so() {
    let mut report = Report { packet: typed(), ..Report::default() };
    report.listing.state = State::Finished;
    let packet = fields(&written(&PacketFile, &report).text);
    assert_eq!(packet.next_safe_step.as_deref(), Some("None: the run is finished."));
}

#[test]
fn a_layout_that_an_edit_would_break_is_refused() {
    let wanted =
        Packet { objective: Some("tax".into()), scope: Some("b".into()), ..Packet::default() };
    let problem = rewrite(Path::new(FILE), "{objective: tax, scope: a}\n", &wanted).unwrap_err();
    assert!(problem.message.contains("cannot be edited in place"));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_written_packet_is_yaml_with_every_field_as_it_was(packet in awkward_packet()) {
        let text = written(&PacketFile, &Report { packet: packet.clone(), ..Report::default() }).text;
        prop_assert_eq!(&serde_saphyr::from_str::<Packet>(&text).unwrap(), &packet);
        prop_assert_eq!(&fields(&text), &packet);
    }

    #[test]
    fn writing_back_what_was_read_keeps_every_byte(noise in awkward_text()) {
        for text in resaved(&format!("{TYPED}{noise}\n")) {
            prop_assert_eq!(&rewritten(&text, &fields(&text)), &text);
        }
    }

    #[test]
    fn any_packet_can_be_saved_over_another(packet in awkward_packet()) {
        let text = rewritten(TYPED, &packet);
        prop_assert_eq!(fields(&text), packet);
        prop_assert!(text.starts_with("# before lunch\n") && text.contains("\nowner: me\n"));
    }
}
