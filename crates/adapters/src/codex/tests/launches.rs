use unhalt_core::launch::Harness;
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
         --config sandbox_workspace_write.exclude_slash_tmp=false \
         --config sandbox_workspace_write.exclude_tmpdir_env_var=false \
         --config sandbox_workspace_write.writable_roots=[] \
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

#[test]
fn only_plain_folders_are_passed_and_never_over_the_users_own_setting() {
    let folders = ["/srv/a [\"b\"]", "relative", "/x\n"];
    let run =
        run_with(json!({"sandbox_policy": {"type": "workspace-write", "writable_roots": folders}}));
    let request = Request { permissions: run.detail.permissions.clone(), ..Request::default() };
    let roots = r#"sandbox_workspace_write.writable_roots=["/srv/a [\"b\"]"]"#;
    assert!(resume(&run, request.clone()).argv.contains(&roots.into()));
    for own in ["-c approval_policy=never", "--config=approval_policy=never"] {
        let extra_args = own.split(' ').map(String::from).collect();
        let command = resume(&run, Request { extra_args, ..request.clone() }).argv.join(" ");
        assert_eq!(command.matches("approval_policy").count(), 1, "{command}");
    }
}

struct Release(&'static str);

impl Harness for Release {
    fn ask(&self, _: &Launch, _: &[&str]) -> Result<String, String> {
        Ok(format!("codex-cli {}\n", self.0))
    }
}

#[test]
fn plan_mode_is_kept_or_else_nothing_can_be_written() {
    let run = run_with(json!({
        "sandbox_policy": {"type": "danger-full-access"}, "collaboration_mode": {"mode": "plan"},
    }));
    let permissions = run.detail.permissions.clone().unwrap();
    assert_eq!(permissions.access, Access::ReadOnly);
    assert!(start(permissions.clone()).contains("--sandbox read-only"));

    let request = Request { permissions: Some(permissions), ..Request::default() };
    let mut launch = resume(&run, request.clone());
    assert!(launch.argv.contains(&"workspace-write".into()));
    for (release, is_started) in [("0.177.4", true), ("0.150.0", false), ("", false)] {
        let secured = Codex.secure(&Home::of(&[]).cx(), &Release(release), &request, &mut launch);
        assert_eq!(secured.is_ok(), is_started);
    }
}

#[test]
fn a_prompt_mentions_no_skill_and_keeps_its_commands() {
    let prompt = Codex.as_prompt("$deploy-all, $3d, [$5] (a), [@b](c); a[$i] ${x} $5-10 $(pwd)");
    assert_eq!(prompt, r"${deploy}-all, ${3d}, [$5] \(a), [@b]\(c); a[${i}] ${x} $5-10 $(pwd)");
}
