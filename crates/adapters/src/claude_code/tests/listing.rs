use unhalt_core::{Activity, Sign, Want};

use super::*;

fn successor_of_one(old: &Log, new: &Log) -> Option<String> {
    let source = MemorySource { modified: time(999), ..old.saved() }.with(new.path(), new.text());
    let find = |want| {
        let runs = list(&source, &Scope { want, ..Scope::default() });
        runs.into_iter().find(|run| run.native_id == "one").unwrap().superseded_by
    };
    assert_eq!(find(Want::All), find(Want::Id("on".into())));
    find(Want::All)
}

fn ids(source: &MemorySource, scope: Scope) -> Vec<String> {
    list(source, &scope).into_iter().map(|run| run.native_id).collect()
}

#[test]
fn a_fork_supersedes_only_an_original_that_stopped_where_it_began() {
    let old = Log::asked().bash("c", "make");
    let copy = Log { name: "two".into(), ..old.clone() }.with(json!({"forkedFrom": {}}));
    let fork = copy.clone().at(500).prompt("Go on").answer();
    assert_eq!(successor_of_one(&old, &copy).as_deref(), Some("claude-code:two"));
    assert_eq!(successor_of_one(&old, &fork).as_deref(), Some("claude-code:two"));
    assert_eq!(successor_of_one(&old.prompt("Something else"), &fork), None);
}

#[test]
fn a_fork_is_found_behind_a_long_prompt_or_a_hooks_long_output() {
    let long = "word ".repeat(4_000);
    let hooked = |name, call| {
        Log::named(name).attach(json!({"type": "hook_success", "toolUseID": call, "content": long}))
    };
    for old in [Log::named("one").prompt(&long), hooked("one", "first").prompt("Add rates")] {
        let fork = Log { name: "two".into(), ..old.clone() }.prompt("Go on");
        assert!(successor_of_one(&old, &fork).is_some());
        assert_eq!(successor_of_one(&old, &hooked("two", "second").prompt("Add rates")), None);
    }
}

#[test]
fn a_fork_of_a_compacted_session_starts_at_the_summary() {
    let old = Log::asked().user("So far".into()).with(json!({"isCompactSummary": true}));
    let old = old.bash("c", "make");
    let fork = Log { name: "two".into(), records: old.records[1..].to_vec(), ..old.clone() };
    assert!(successor_of_one(&old, &fork.prompt("Go on")).is_some());
}

#[test]
fn a_plan_approved_into_a_cleared_context_goes_on_there() {
    let old = Log::asked()
        .call("p", "ExitPlanMode", json!({"plan": "# Rates"}))
        .with(json!({"slug": "calm-otter"}))
        .failure("p", "The user doesn't want to proceed")
        .escape();
    let new = |slug| {
        let log = Log::named("two").at(old.clock + 300).user("Implement the plan".into());
        log.with(json!({"slug": slug, "planContent": "# Rates", "origin": {"kind": "auto-continuation"}}))
    };
    assert!(successor_of_one(&old, &new("calm-otter")).is_some());
    assert_eq!(successor_of_one(&old, &new("other-plan")), None);
    assert_eq!(old.detail().notes[0].text, "# Rates");
}

#[test]
fn a_project_is_found_by_the_names_of_its_folders() {
    let long = format!("/{}", "deep/".repeat(50));
    let cut = format!("{}-1x2y3z", &long.replace('/', "-")[..200]);
    let folders = [("a", "-work-sh--p-src"), ("b", "-work-other"), ("c", "by-hand"), ("d", &cut)];
    let source = folders.iter().fold(MemorySource::default(), |source, (id, folder)| {
        source.with(format!("/home/.claude/projects/{folder}/{id}.jsonl"), Log::asked().text())
    });
    let under = |root: &str| Scope { roots: Some(vec![root.into()]), ..Scope::default() };
    assert_eq!(ids(&source, under("/Work/sh🛒p")), ["a", "c"]);
    assert_eq!(ids(&source, under(&long)), ["c", "d"]);
}

#[test]
fn a_session_works_where_it_started_until_its_transcript_is_moved() {
    let worktree = "/work/shop/.claude/worktrees/rates";
    let there = json!({"cwd": format!("{worktree}/src"), "gitBranch": "rates"});
    let stayed = read(&Log::asked().answer().with(there.clone()).saved());
    let log = Log::asked().note(json!({"type": "relocated", "relocatedCwd": worktree}));
    let path = format!("{FOLDER}--claude-worktrees-rates/one.jsonl");
    let moved = read(&MemorySource::default().with(path, log.answer().with(there).text()));
    for (run, dir, branch) in [(stayed, DIR, "main"), (moved, worktree, "rates")] {
        assert_eq!(run.summary.dir.to_str(), Some(dir));
        assert_eq!(run.detail.checkout.branch.as_deref(), Some(branch));
    }
}

#[test]
fn files_with_no_work_of_their_own_are_no_runs() {
    let newer = Log::asked().answer();
    let source = Log::asked()
        .saved()
        .with("/home/.claude/projects/-moved/one.jsonl", newer.text())
        .with(format!("{FOLDER}/empty.jsonl"), "")
        .with(format!("{FOLDER}/agent-a1.jsonl"), newer.text())
        .with(format!("{FOLDER}/--print.jsonl"), newer.text());
    assert_eq!(ending(&source), FINISHED);
}

#[test]
fn a_registered_process_is_the_sign_of_an_owner() {
    let other = Log::named("two").prompt("Something else");
    let owner = json!({
        "pid": 7, "sessionId": "one", "procStart": "4242", "status": "shell",
        "pidDomain": "linux:abc:pid:[1]",
    });
    let source = Log::asked()
        .saved()
        .with(other.path(), other.text())
        .with("/home/.claude/sessions/7.json", owner.to_string())
        .with("/home/.claude/sessions/8.json", "{torn");
    let runs = list(&source, &Scope::default());
    let [Sign::Pid(pid)] = &runs[0].owner[..] else { panic!("{runs:?}") };
    assert_eq!((pid.pid, pid.start_ticks, pid.activity), (7, Some(4242), Activity::Idle));
    assert_eq!(runs[1].owner, []);
    assert_eq!(ids(&source, Scope { want: Want::Live, ..Scope::default() }), ["one"]);
}

#[test]
fn an_old_version_may_have_an_owner_that_is_not_registered() {
    let old = Log::asked().with(json!({"version": "2.0.76"}));
    let candidate = Sign::Candidate { program: "claude".into() };
    assert!(read(&old.saved()).summary.owner.contains(&candidate));
}
