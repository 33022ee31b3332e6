use unhalt_core::Progress;

use super::*;

const FILES: &str = "one/subagents/workflows/wf_1";
const ENDED: &str = "one/workflows/wf_1.json";

fn launched() -> Log {
    let report = json!({"status": "async_launched", "taskId": "w1", "runId": "wf_1"});
    Log::asked().call("w", "Workflow", json!({})).result("w", report).answer()
}

fn agent(id: &str) -> Log {
    let task = "[Workflow harness — computed task] The task follows:\n  Price\n    parcels";
    Log::named(&format!("{FILES}/agent-{id}")).user(task.into())
}

/// The agent `a1` has written a file and returned. `second` is `a2`; `later` adds to the journal.
fn machine(parent: &Log, second: &Log, later: &[[&str; 3]]) -> MemorySource {
    let events = [["started", "a1", "one"], ["result", "a1", "one"], ["started", "a2", "two"]];
    let event = |[kind, id, key]: &[&str; 3]| json!({"type": kind, "agentId": id, "key": key});
    let journal: Vec<_> = events.iter().chain(later).map(|one| event(one).to_string()).collect();
    let first = agent("a1").write("letters");
    (parent.saved().with(first.path(), first.text()).with(second.path(), second.text()))
        .with(format!("{FOLDER}/{FILES}/journal.jsonl"), journal.join("\n"))
        .with(format!("{FOLDER}/one/workflows/scripts/rates-wf_1.js"), "")
}

fn states(source: &MemorySource) -> Vec<State> {
    read(source).detail.children.iter().map(|child| child.state).collect()
}

#[test]
fn a_workflows_agents_are_children_and_it_is_resumed_as_a_whole() {
    let source = machine(&launched(), &agent("a2").bash("c", "make"), &[]);
    let Run { summary, detail } = read(&source);
    assert_eq!(ending(&source), interrupted(Cause::Killed));
    assert_eq!(summary.children, Some(Progress { done: 1, total: Some(2) }));
    assert_eq!(states(&source), [State::Finished, State::Interrupted]);
    assert_eq!(detail.children[1].task.as_deref(), Some("Price\n  parcels"));
    assert_eq!((edited(&detail), in_flight(&detail)), (vec!["letters"], vec![("make", "unknown")]));
    assert!(detail.notes[0].text.contains("scripts/rates-wf_1.js"));
}

#[test]
fn one_that_is_cut_off_between_two_agents_has_work_left_until_the_session_moves_on() {
    let after = |parent: &Log| ending(&machine(parent, &agent("a2"), &[["result", "a2", "two"]]));
    assert_eq!(after(&launched()), interrupted(Cause::Killed));
    let told = launched().notify("w1", "stopped", "Run wf_1 did not finish");
    let told = told.with(json!({"queueTranscriptOnly": true}));
    assert_eq!(after(&told), interrupted(Cause::Killed));
    assert_eq!(after(&told.prompt("Do it by hand").answer()), FINISHED);
}

#[test]
fn once_it_has_ended_only_a_limit_leaves_work() {
    let ended = |second: Log, later: &[[&str; 3]]| {
        machine(&launched(), &second, later).with(format!("{FOLDER}/{ENDED}"), "{}")
    };
    let stopped = ended(agent("a2").bash("c", "make").escape(), &[]);
    assert_eq!((ending(&stopped), states(&stopped)[1]), (FINISHED, State::Aborted));
    assert_eq!(read(&stopped).detail.notes, []);

    let limited = || agent("a2").error("rate_limit", "You've hit your limit · resets 9am");
    assert_eq!(ending(&ended(limited(), &[])), interrupted(Cause::UsageLimit));
    let redone = ended(limited(), &[["result", "a3", "two"]]);
    assert_eq!((ending(&redone), states(&redone)[1]), (FINISHED, State::Superseded));
}

#[test]
fn an_answer_in_a_schema_ends_a_turn() {
    let answered = Log::asked().call("s", "StructuredOutput", json!({})).result("s", Value::Null);
    assert_eq!(ending(&answered.with(json!({"toolEndsTurn": true})).saved()), FINISHED);
}
