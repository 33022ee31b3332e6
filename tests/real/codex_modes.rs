//! The real Codex goes on with no wider a mode than it had.

use std::fs;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::codex::{rig, say, serve, usage_limit};
use crate::rig::{Rig, TASK};
use crate::stand_in::{Reply, StandIn};

/// Leaves a thread that a limit stopped, which has lifted since.
fn stop(rig: &mut Rig, options: &[&str]) {
    let _limited = serve(rig, "", |_| usage_limit(Timestamp::now()));
    let args = [&["exec", "--sandbox", "workspace-write"], options, &[TASK]].concat();
    assert!(!rig.run("codex", &args).status.success());
}

/// The screen asks before it works in a folder that it does not trust.
fn serve_trusting(rig: &mut Rig, reply: fn() -> Reply) -> StandIn {
    let trust = format!("projects.'{}'.trust_level = 'trusted'", rig.project.display());
    serve(rig, &trust, move |_| reply())
}

fn mode(rig: &Rig) -> Value {
    rig.only_run()["permissions"]["native"].clone()
}

#[test]
fn a_wider_configuration_does_not_widen_a_resumed_thread() {
    let Some(mut rig) = rig() else { return };
    let folder = rig.home.join("price lists");
    fs::create_dir(&folder).unwrap();
    let no_tmp = "sandbox_workspace_write.exclude_slash_tmp=true";
    stop(&mut rig, &["--add-dir", folder.to_str().unwrap(), "-c", no_tmp]);
    let recorded = mode(&rig);
    assert_eq!(recorded, format!("workspace-write on-request no-tmp {}", json!([folder])));
    let wider = format!(
        "sandbox_mode = 'danger-full-access'\napprovals_reviewer = 'auto_review'\n\
         sandbox_workspace_write = {{ network_access = true, writable_roots = {} }}",
        json!([rig.home])
    );
    let _stand_in = serve(&mut rig, &wider, |_| say("The rates are written down."));

    rig.unhalt(&["resume", "--headless"]);

    assert_eq!((&rig.only_run()["state"], mode(&rig)), (&json!("finished"), recorded));
}

#[test]
fn the_users_own_approval_policy_outranks_the_recorded_one() {
    let Some(mut rig) = rig() else { return };
    stop(&mut rig, &[]);
    assert_eq!(mode(&rig), "workspace-write on-request");
    let stand_in = serve_trusting(&mut rig, || say("Done."));

    let (mut screen, _terminal) =
        rig.spawn_on_a_terminal("unhalt", &["resume", "--", "--no-daemon", "-a", "never"]);

    screen.wait_until(|| stand_in.received("this brief describes"));
    screen.wait_until(|| mode(&rig) == "workspace-write never");
}

#[test]
fn plan_mode_holds_on_a_resume_and_gives_a_new_thread_nothing_to_write() {
    let Some(mut rig) = rig() else { return };
    let stand_in = serve_trusting(&mut rig, || usage_limit(Timestamp::now()));
    let (mut screen, mut terminal) =
        rig.spawn_on_a_terminal("codex", &["--no-daemon", "--sandbox", "workspace-write"]);
    screen.wait_until(|| terminal.screen().contains("shortcuts"));
    // Pasted, then Enter.
    terminal.press("\x1b[200~/plan\x1b[201~\r");
    screen.wait_until(|| terminal.screen().contains("cycle"));
    terminal.press(&format!("\x1b[200~{TASK}\x1b[201~\r"));
    screen.wait_until(|| stand_in.received(TASK) && rig.only_run()["cause"] == "usage_limit");
    screen.kill();
    assert_eq!(mode(&rig), "workspace-write on-request plan");

    rig.run("unhalt", &["resume", "--headless", "--yes"]);
    assert!(stand_in.received("# unhalt brief"));
    assert_eq!(mode(&rig), "workspace-write on-request plan");

    let _stand_in = serve_trusting(&mut rig, || say("Done."));
    rig.unhalt(&["resume", "--fresh", "--headless", "--yes"]);
    assert_eq!(rig.show(&rig.successor())["permissions"]["native"], "read-only on-request");
}
