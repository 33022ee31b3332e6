use unhalt_core::{Access, Delivery, Launch, Permissions, Request, Run, Via};

use super::*;

fn run_with(settings: Value) -> Run {
    let log = Log::paginated().started().record("turn_context", settings).prompt("Go");
    let (summary, detail) = Home::of(&[&log]).only_run();
    Run { summary, detail }
}

fn resume(run: &Run, request: Request) -> Launch {
    match Codex.resume(&Home::of(&[]).cx(), run, &request).unwrap().via {
        Via::Command(launch) => launch,
        other => panic!("{other:?}"),
    }
}

fn start(permissions: Permissions) -> String {
    let request = Request { permissions: Some(permissions), ..Request::default() };
    Codex.start(&Home::of(&[]).cx(), &request).unwrap().unwrap().argv.join(" ")
}

#[test]
fn the_recorded_mode_is_spelt_out_before_the_subcommand() {
    let sandbox = json!({"type": "workspace-write", "network_access": false});
    let run = run_with(
        json!({"sandbox_policy": sandbox, "approval_policy": "never", "model": "gpt-5.5"}),
    );
    let request = Request {
        headless: true,
        permissions: run.detail.permissions.clone(),
        ..Request::default()
    };
    let launch = resume(&run, request);
    let expected = format!(
        "codex exec --cd . --sandbox workspace-write --config sandbox_workspace_write.network_access=false \
         --config approval_policy=never --config approvals_reviewer=user --skip-git-repo-check \
         --model gpt-5.5 resume {} -",
        id(0)
    );
    assert_eq!((launch.argv.join(" "), launch.brief), (expected, Delivery::Stdin));
}

#[test]
fn no_mode_comes_back_wider() {
    let recorded = |sandbox: &str, approvals: &str, profile: &str| {
        let settings = json!({
            "sandbox_policy": {"type": sandbox}, "approval_policy": approvals,
            "active_permission_profile": {"id": profile},
        });
        run_with(settings).detail.permissions.unwrap()
    };
    for (permissions, access, option) in [
        (recorded("read-only", "never", ":"), Access::ReadOnly, "--sandbox read-only"),
        (recorded("workspace-write", "untrusted", ":"), Access::Ask, "--sandbox read-only"),
        (recorded("added-next-year", "on-request", ":"), Access::Ask, "--sandbox read-only"),
        (
            recorded("workspace-write", "never", "tight"),
            Access::Edit,
            "default_permissions='tight'",
        ),
        (recorded("workspace-write", "never", "tight one"), Access::Edit, "--sandbox read-only"),
        (recorded("workspace-write", "never", "'\nx='"), Access::Edit, "--sandbox read-only"),
        (
            recorded("danger-full-access", "never", ":"),
            Access::Bypass,
            "--sandbox danger-full-access",
        ),
    ] {
        assert_eq!(permissions.access, access);
        let command = start(permissions);
        assert!(command.contains(option), "{command}");
    }
    let lowered =
        Permissions { access: Access::Edit, ..recorded("danger-full-access", "never", ":") };
    assert!(start(lowered).contains("--sandbox workspace-write"));
    assert!(
        start(Permissions { access: Access::Ask, native: None }).contains("--sandbox read-only")
    );
}

#[test]
fn a_terminal_gets_a_pointer_to_the_brief() {
    let request = Request { brief_file: "/private/brief.md".into(), ..Request::default() };
    let launch = resume(&run_with(json!({})), request);
    assert_eq!(launch.argv[..5], ["codex", "resume", "--cd", ".", &id(0)]);
    assert!(launch.argv[5].contains("/private/brief.md"));
}

#[test]
fn neither_a_strange_id_nor_a_strange_or_second_model_is_passed() {
    let request = |words: &[&str]| Request {
        headless: true,
        extra_args: words.iter().map(|word| word.to_string()).collect(),
        ..Request::default()
    };
    let mut run = run_with(json!({"model": "--yolo"}));
    assert!(!resume(&run, request(&[])).argv.contains(&"--yolo".into()));
    run.detail.model = Some("gpt-5.5".into());
    assert!(!resume(&run, request(&["-m", "other"])).argv.contains(&"--model".into()));
    run.summary.native_id = "--yolo".into();
    assert!(Codex.resume(&Home::of(&[]).cx(), &run, &request(&[])).is_err());
}
