use unhalt_core::{Cause, Code, Sign, State};

use super::*;

fn killed() -> Log {
    Log::paginated().turn("Add a discount").added("/app/a.txt")
}

/// A file that builds on all that `base` holds so far.
fn building_on(base: &Log, second: i64, mut meta: Value) -> Log {
    let file = crate::codex::files::Name::of(&base.path).unwrap().file;
    meta["history_base"] = json!({"thread_id": file, "end_ordinal_exclusive": base.ordinal, "end_byte_offset": base.text.len()});
    Log::new(second, base.ordinal, meta)
}

fn fork(origin: &Log) -> Log {
    building_on(origin, 100, json!({"forked_from_id": id(0)}))
        .event(json!({"type": "turn_aborted"}))
}

fn rewind(base: &Log, second: i64) -> Log {
    let name = format!("rollout-2027-01-02T14-30-00-{}_{}.jsonl", id(0), id(second));
    Log { path: base.path.with_file_name(name), ..building_on(base, second, json!({"id": id(0)})) }
}

fn sub_agent(second: i64, parent: i64, mut meta: Value) -> Log {
    let spawn = json!({"parent_thread_id": id(parent), "agent_path": "/root/survey"});
    meta["source"] = json!({"subagent": {"thread_spawn": spawn}});
    Log::new(second, Some(0), meta)
}

fn states(logs: &[&Log], want: Want) -> Vec<State> {
    Home::of(logs).runs(want).iter().map(|run| run.ending.state).collect()
}

#[test]
fn a_fork_takes_over_unless_its_origin_goes_on() {
    let (origin, fork) = (killed(), fork(&killed()));
    let opened = origin.clone().event(json!({"type": "thread_settings_applied"}));
    let home = Home::of(&[&opened, &fork]);
    let [old, new] = &home.runs(Want::Id(id(0)))[..] else { panic!("two runs were expected") };
    assert_eq!(
        (old.ending.state, &old.superseded_by),
        (State::Superseded, &Some(format!("codex:{}", id(100))))
    );
    assert_eq!((new.ending.cause, &new.objective), (Some(Cause::Killed), &old.objective));
    assert_eq!(edited(&Codex.inspect(&home.cx(), new).unwrap()), ["/app/a.txt"]);

    let went_on = origin.turn("Something else").answered();
    assert_eq!(states(&[&went_on, &fork], Want::All), [State::Finished, State::Interrupted]);
}

#[test]
fn a_fork_whose_origin_is_gone_says_so() {
    let detail = detail(&fork(&killed()).turn("Go on"));
    assert_eq!(detail.checks[0].code, Code::Damaged);
    assert!(detail.cannot_continue.unwrap().contains(&id(0)));
}

#[test]
fn rewinds_drop_turns_but_not_their_edits() {
    let kept = killed().answered();
    let first = kept.clone().turn("Dropped").added("/app/b.txt").aborted();
    let second_kept = rewind(&kept, 100).turn("Kept").answered();
    let (second, third) = (second_kept.clone().turn("Dropped too"), rewind(&second_kept, 200));
    let (run, detail) = Home::of(&[&first, &second, &third]).only_run();
    assert_eq!((run.path, run.ending.state), (third.path, State::Finished));
    assert_eq!(run.objective.as_deref(), Some("Add a discount"));
    assert_eq!(detail.last_request.as_deref(), Some("Kept"));
    assert_eq!(edited(&detail), ["/app/a.txt", "/app/b.txt"]);
}

#[test]
fn a_cut_off_sub_agent_interrupts_its_parent_until_that_moves_on() {
    let parent = Log::paginated().turn("Delegate").answered();
    let child = sub_agent(1, 0, json!({})).started().answered();
    let grandchild = sub_agent(2, 1, json!({"subagent_history_start_ordinal": 3}))
        .added("/app/parents.txt")
        .aborted()
        .started()
        .added("/app/own.txt")
        .call("c1", "exec_command", json!({"cmd": "make"}));
    assert_eq!(states(&[&parent, &child, &grandchild], Want::Id(id(0))), [State::Interrupted]);
    let (run, detail) = Home::of(&[&parent, &child, &grandchild]).only_run();
    assert_eq!((run.ending.cause, run.children.unwrap().done), (Some(Cause::Killed), 1));
    assert_eq!(edited(&detail), ["/app/own.txt"]);
    assert_eq!(detail.in_flight[0].child, Some(id(2)));
    assert_eq!(detail.children[1].task.as_deref(), Some("/root/survey"));

    let resumed = Log { second: 500, ..parent }.turn("Go on").answered();
    let (run, detail) = Home::of(&[&resumed, &child, &grandchild]).only_run();
    assert_eq!((run.ending.state, detail.in_flight), (State::Finished, vec![]));
}

#[test]
fn a_sub_agent_without_a_rollout_is_still_named() {
    let started = json!({"type": "SubAgentActivity", "kind": "started", "agent_thread_id": id(9), "agent_path": "/root/a"});
    let child = detail(&killed().item(started)).children.remove(0);
    assert_eq!(
        (child.id, child.transcript, child.task.as_deref()),
        (id(9), false, Some("/root/a"))
    );
}

#[test]
fn archived_and_internal_threads_are_no_work() {
    let name = killed().path.file_name().unwrap().to_owned();
    let archived =
        Log { path: PathBuf::from("/home/.codex/archived_sessions").join(name), ..killed() };
    let reviewer = Log::new(5, Some(0), json!({"source": {"subagent": "review"}})).turn("Review");
    assert_eq!(states(&[&archived, &reviewer], Want::All), [State::Aborted]);
}

#[test]
fn the_owner_is_sought_by_its_lock_or_else_by_its_open_file() {
    let lock = PathBuf::from(format!("/home/.codex/thread-writer-locks/{}.lock", id(0)));
    let mut home = Home::of(&[&killed(), &Log::new(50, Some(0), json!({})).turn("Another")]);
    home.source.files.insert(lock.clone(), Vec::new());
    let [live] = &home.runs(Want::Live)[..] else { panic!("one run was expected") };
    assert_eq!(live.owner, [Sign::HeldLock { path: lock }]);
    assert_eq!(summary(&killed()).owner, []);

    let legacy = Log::legacy().turn("Go");
    let live = Home::of(&[&legacy]).runs(Want::Live);
    assert_eq!(live[0].owner, [Sign::OpenFile { program: "codex".into(), path: legacy.path }]);
    assert_eq!(Home::of(&[&killed()]).runs(Want::Live), [], "its release would hold a lock");
}

#[test]
fn a_legacy_rewind_drops_turns_but_not_their_edits() {
    let back = |turns: u8| json!({"type": "thread_rolled_back", "num_turns": turns});
    let plan = json!({"plan": [{"step": "Dropped", "status": "pending"}]});
    let log = Log::legacy().turn("Kept").answered().turn("Dropped").added("/app/b.txt");
    let log = log.call("1", "update_plan", plan).answered().turn("Dropped too");
    let log = log.call("2", "exec_command", json!({"cmd": "make"})).aborted();
    for rewound in [log.clone().event(back(2)), log.clone().event(back(1)).event(back(1))] {
        let (run, detail) = Home::of(&[&rewound]).only_run();
        assert_eq!(
            (run.ending.state, detail.last_request.as_deref()),
            (State::Finished, Some("Kept"))
        );
        assert_eq!((detail.plan.len(), detail.in_flight.len()), (0, 0));
        assert_eq!(edited(&detail), ["/app/b.txt"]);
        assert_eq!(summary(&rewound.started()).ending.cause, Some(Cause::Killed));
    }
    assert_eq!(summary(&log.event(back(3))).ending.state, State::Aborted);
}

#[test]
fn a_legacy_sub_agent_is_not_credited_with_the_history_that_it_copied() {
    let started = |second| json!({"type": "task_started", "turn_id": id(second)});
    let spawned = |second| json!({"type": "collab_agent_spawn_end", "new_thread_id": id(second), "prompt": "Survey"});
    let parent =
        Log::legacy().turn("Lead").added("/app/a.txt").event(spawned(100)).event(spawned(200));
    let source = json!({"subagent": {"thread_spawn": {"parent_thread_id": id(0)}}});
    let child = Log::new(100, None, json!({"forked_from_id": id(0), "source": source}));
    let child = child.event(started(1)).prompt("Lead").added("/app/a.txt");
    let child = child.event(started(101)).prompt("Go on").added("/app/b.txt");
    let [own, lost] = &Home::of(&[&parent, &child]).only_run().1.children[..] else {
        panic!("two children were expected")
    };
    assert_eq!(
        (own.task.as_deref(), &own.edited[..]),
        (Some("Survey"), &["/app/b.txt".into()][..])
    );
    assert_eq!((&lost.id, lost.transcript), (&id(200), false));
}
