use serde_json::json;

use crate::support::session::TASK;
use crate::support::{World, assert_has};

#[test]
fn a_brief_stays_within_its_limit_says_so_and_holds_no_secret() {
    let world = World::new();
    let long = format!("Start 😀 {}", "and more ".repeat(5_000));
    let session = world.session('1').prompt(&long).prompt(&format!("\n## In this order\n{long}"));
    let session =
        session.bash("npm test").result("API_TOKEN=hunter2\n\x1b[31m1 failed", true, json!({}));
    (0..300)
        .fold(session, |session, number| session.bash(&format!("job {number} {long:.200}")))
        .save();
    let brief = world.unhalt(&["brief"]).ok();
    assert!(brief.encode_utf16().count() <= 10_000);
    assert_has(
        &brief,
        &[
            "Cut to fit",
            "verifier: npm test (failed)",
            "> 1 failed",
            "exit_condition: not recorded",
            "Report what",
        ],
    );
    assert!(!brief.contains("hunter2") && !brief.contains('\x1b'));
    assert_eq!(brief.matches("\n## In this order").count(), 1);

    world.write(world.home.join(".config/unhalt/templates/brief.md.hbs"), "{{id}} is {{state}}");
    assert!(world.unhalt(&["brief"]).ok().ends_with(" is interrupted\n"));
}

#[test]
fn a_brief_sends_nobody_to_work_beside_a_living_owner() {
    let world = World::new();
    let _owner = world.session('1').prompt(TASK).bash("npm test").save().owner("busy");
    let brief = world.unhalt(&["brief"]).ok();
    assert_has(&brief, &["State: running.", "Do not work on it"]);
    assert!(!brief.contains("Go on with it") && !brief.contains("## In this order"));
}

#[test]
fn an_image_stays_out_of_a_brief() {
    let world = World::new();
    let session = world.session('1').prompt(TASK).save();
    let image = json!({"type": "image", "source": {"type": "base64", "data": "iVBORw0KGgo"}});
    let content = json!([image, {"type": "text", "text": TASK}]).to_string();
    let transcript = world.read(session.path()).replace(&json!(TASK).to_string(), &content);
    world.write_old(session.path(), transcript);
    let brief = world.unhalt(&["brief"]).ok();
    assert!(brief.contains(TASK) && !brief.contains("iVBOR"), "{brief}");
}

#[test]
fn a_secret_reaches_no_output() {
    let world = World::new();
    world.harness("claude");
    let prompt = "Deploy with DB_PASSWORD=hunter2";
    let session = world.session('1').prompt(prompt).reply(r#"Set "password": "hunter2"."#);
    session.prompt("Use postgres://app:hunter2@db").bash("deploy --token=hunter2").save();
    let mut printed = String::new();
    for args in ["status", "show", "brief", "resume -n", "resume", "resume --yes --headless"] {
        for json in [&[][..], &["--json"]] {
            let ran = world.unhalt(&[&args.split(' ').collect::<Vec<_>>(), json].concat());
            printed += &(ran.stdout + &ran.stderr);
        }
    }
    printed += &world.launches()[0];
    assert!(printed.contains("deploy --token=[redacted]") && !printed.contains("hunter2"));
}

#[test]
fn an_agent_of_another_harness_is_not_told_to_wait_for_the_limit() {
    let mut world = World::new();
    world.session('1').prompt(TASK).limit(3_600).save();
    assert_has(&world.unhalt(&["brief"]).ok(), &["Wait for the limit"]);
    world.set("CODEX_THREAD_ID", "another");
    assert!(!world.unhalt(&["brief"]).ok().contains("Wait for the limit"));
}

#[test]
fn a_brief_has_each_sub_agents_task_and_state_in_the_order_of_recovery() {
    let world = World::without_git();
    let brief = world.unhalt(&["demo", "brief", "7f3a"]).ok();
    let report = world.json(&["demo", "show", "7f3a"]);
    let children = report["children"].as_array().unwrap();
    let cut_off: Vec<_> = children.iter().filter(|child| child["state"] == "interrupted").collect();
    assert_eq!((children.len(), cut_off.len()), (3, 2));
    for child in cut_off {
        assert_has(&brief, &["id", "task"].map(|key| child[key].as_str().unwrap()));
    }
    let parts = ["is finished; do not start it again", "- Look at", "- Revive", "- Report"];
    assert!(parts.map(|part| brief.find(part).unwrap()).is_sorted());
}
