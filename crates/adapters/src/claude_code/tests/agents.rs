use super::*;

const LIMIT: &str = "You've hit your Opus limit · resets 9am";

impl Log {
    fn spawn(self, id: &str) -> Self {
        self.call(
            &format!("call-{id}"),
            "Agent",
            json!({"description": "Rates", "prompt": "Find rates"}),
        )
    }

    fn launch(self, id: &str) -> Self {
        self.spawn(id)
            .result(&format!("call-{id}"), json!({"status": "async_launched", "agentId": id}))
    }
}

/// The sub-agent `id` of the session `one`, which has just been given its task.
fn agent(id: &str) -> Log {
    Log::named(&format!("one/subagents/agent-{id}")).at(10).user("Find rates".into())
}

fn family(parent: &Log, child: &Log) -> MemorySource {
    parent.saved().with(child.path(), child.text())
}

fn children(source: &MemorySource) -> Vec<(State, Option<Cause>)> {
    read(source).detail.children.iter().map(|child| (child.state, child.cause)).collect()
}

#[test]
fn a_cut_off_background_agent_interrupts_a_session_that_ended_normally() {
    let child = agent("a1").write("rates").error("rate_limit", LIMIT);
    let source = family(&Log::asked().launch("a1").answer(), &child);
    let run = read(&source);
    assert_eq!(ending(&source), interrupted(Cause::UsageLimit));
    assert_eq!(run.summary.ending.resets_at, "2027-01-15T09:00:00Z".parse().ok());
    assert_eq!(run.summary.updated_at, time(child.clock));
    assert_eq!(edited(&run.detail), ["rates"]);
    let child = &run.detail.children[0];
    assert_eq!((child.task.as_deref(), child.transcript), (Some("Find rates"), true));
}

#[test]
fn its_own_transcript_outweighs_a_report_of_completion() {
    let parent = Log::asked().launch("a1").notify("a1", "completed", "").answer();
    let source = family(&parent, &agent("a1").bash("c", "make"));
    assert_eq!(ending(&source), interrupted(Cause::Killed));
    assert_eq!(read(&source).detail.in_flight[0].child.as_deref(), Some("a1"));
}

#[test]
fn one_that_was_stopped_on_purpose_interrupts_nothing_until_it_is_revived() {
    let child = agent("a1").bash("c", "make").escape();
    let parent = Log::asked().launch("a1").notify("a1", "killed", "").answer();
    let source = family(&parent, &child);
    assert_eq!((ending(&source), children(&source)), (FINISHED, vec![(State::Aborted, None)]));
    assert_eq!(read(&source).detail.in_flight, []);

    let revived = parent
        .prompt("Wake it")
        .call("s", "SendMessage", json!({"to": "a1"}))
        .result("s", json!({"resumedAgentId": "a1"}))
        .answer();
    assert_eq!(ending(&family(&revived, &child.user("Go on".into()))), interrupted(Cause::Killed));
}

#[test]
fn one_whose_task_another_finished_later_is_superseded() {
    let parent = Log::asked().launch("a1").launch("a2").answer();
    let again = Log::named("one/subagents/agent-a2").at(99).user("The rest".into()).answer();
    let source = ["a1", "a2"].iter().fold(family(&parent, &agent("a1")), |source, id| {
        source.with(
            format!("{FOLDER}/one/subagents/agent-{id}.meta.json"),
            r#"{"description": "Rates"}"#,
        )
    });
    let source = source.with(again.path(), again.text());
    assert_eq!(ending(&source), FINISHED);
    assert_eq!(children(&source), [(State::Superseded, None), FINISHED]);
}

#[test]
fn a_lost_one_is_judged_by_what_its_parent_knew() {
    let waiting = Log::asked().launch("a1").answer().record(
        json!({"type": "system", "subtype": "turn_duration", "pendingBackgroundAgentCount": 1}),
    );
    assert_eq!(ending(&waiting.saved()), interrupted(Cause::Killed));
    assert_eq!(ending(&family(&waiting, &agent("a1").answer())), FINISHED);

    let why =
        format!("Agent \"Rates\" failed: Agent terminated early due to an API error: {LIMIT}");
    let told = waiting.notify("a1", "failed", &why).saved();
    assert_eq!(children(&told), [interrupted(Cause::UsageLimit)]);
    assert!(!read(&told).detail.children[0].transcript);
}

#[test]
fn a_foreground_one_is_dealt_with_by_its_parents_next_turn() {
    let (parent, child) = (Log::asked().spawn("a1"), agent("a1").bash("c", "make"));
    let killed = read(&family(&parent, &child)).detail;
    assert_eq!(in_flight(&killed), [("Rates: Find rates", "unknown"), ("make", "unknown")]);
    assert_eq!(killed.children[0].id, "a1");

    let resumed = family(&parent.at(99).prompt("Go on").answer(), &child);
    assert_eq!((ending(&resumed), read(&resumed).detail.in_flight), (FINISHED, vec![]));
}

#[test]
fn older_versions_keep_theirs_beside_the_session_or_inside_it() {
    let sidechain = || json!({"isSidechain": true, "sessionId": "one"});
    let parent = Log::asked().spawn("a1");
    let work = |log: Log| {
        log.user("Find rates".into()).with(sidechain()).bash("c", "make").with(sidechain())
    };
    let beside = family(&parent, &work(Log::named("agent-a1")));
    let inside = work(Log { parent: Value::Null, ..parent }).saved();
    for source in [beside, inside] {
        let detail = read(&source).detail;
        assert_eq!(children(&source), [interrupted(Cause::Killed)]);
        assert_eq!(detail.children[0].last_action.as_deref(), Some("Bash: make"));
        assert_eq!(detail.last_request.as_deref(), Some("Add shipping rates"));
    }
}

#[test]
fn a_workflow_that_never_reported_back_was_cut_off() {
    let ended = json!({"type": "system", "subtype": "turn_duration", "pendingWorkflowCount": 1});
    let waiting = Log::asked().answer().record(ended);
    assert_eq!(ending(&waiting.saved()), interrupted(Cause::Killed));
    assert_eq!(ending(&waiting.notify("w1", "completed", "").answer().saved()), FINISHED);
}
