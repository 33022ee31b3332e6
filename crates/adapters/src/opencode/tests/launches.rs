use serde_json::json;
use unhalt_core::memory::MemorySource;
use unhalt_core::{Access, Adapter, Delivery, Launch, Permissions, Request, Run, Via};

use super::{OpenCode, Storage};
use crate::state_file::testing::with_context;

fn try_resume(run: &Run, headless: bool, access: Option<Access>) -> Result<Launch, String> {
    let permissions = access.map(|access| Permissions { access, native: None });
    let request = Request { headless, permissions, ..Request::default() };
    let resumption =
        with_context(&MemorySource::default(), |cx| OpenCode.resume(cx, run, &request));
    match resumption.map_err(|problem| problem.message)?.via {
        Via::Command(launch) => Ok(launch),
        other => panic!("{other:?} is no command"),
    }
}

fn resume(run: &Run, headless: bool, access: Option<Access>) -> Launch {
    try_resume(run, headless, access).unwrap()
}

#[test]
fn the_full_screen_is_never_piped_a_brief_on_a_resume() {
    let old = Storage::asked().run();
    let new = Storage::asked().session("ses_1", json!({"version": "1.20.0"})).run();
    for (run, access, is_piped) in
        [(&old, None, false), (&new, None, true), (&new, Some(Access::Bypass), false)]
    {
        let launch = resume(run, false, access);
        assert_eq!(launch.argv.contains(&"--mini".into()), is_piped);
        assert_eq!(launch.brief == Delivery::Stdin, is_piped);
    }
}

#[test]
fn the_plan_agent_stays_unless_the_user_allows_more() {
    let run = Storage::asked().ended(json!({"agent": "plan"}), &[]).run();
    let recorded = run.detail.permissions.as_ref().map(|permissions| permissions.access);
    assert_eq!(recorded, Some(Access::ReadOnly));
    assert_eq!(
        resume(&run, true, recorded).argv.join(" "),
        "opencode run --session ses_1 --agent plan"
    );
    assert_eq!(
        resume(&run, true, Some(Access::Edit)).argv.join(" "),
        "opencode run --session ses_1"
    );
}

#[test]
fn the_agent_outlasts_a_cut_off_compaction_and_a_new_session() {
    let run = Storage::asked()
        .ended(json!({"agent": "team/Reviewer (strict)"}), &[])
        .ended(json!({"agent": "compaction"}), &[])
        .run();
    let words = ["--agent".to_owned(), "team/Reviewer (strict)".into()];
    assert!(resume(&run, true, None).argv.ends_with(&words));
    let request = Request { replaces: Some(run.summary), ..Request::default() };
    let fresh = with_context(&MemorySource::default(), |cx| OpenCode.start(cx, &request));
    assert!(fresh.unwrap().unwrap().argv.ends_with(&words));
}

#[test]
fn what_cannot_be_held_is_refused_with_the_way_out() {
    let strange = Storage::asked().ended(json!({"agent": "--auto"}), &[]).run();
    assert!(try_resume(&strange, true, None).unwrap_err().contains("-- --agent NAME"));

    let with_rule = |action: &str| {
        let rules = json!([{"permission": "bash", "pattern": "*", "action": action}]);
        Storage::asked().session("ses_1", json!({"permission": rules})).run()
    };
    let narrowed = |run: &Run| try_resume(run, true, Some(Access::Ask));
    assert!(narrowed(&with_rule("allow")).unwrap_err().contains("--fresh"));
    assert!(narrowed(&with_rule("deny")).is_ok());
    assert!(try_resume(&with_rule("allow"), false, None).is_ok());
}
