//! The bundled plugins, with no set-up. One test has them all, as each is compiled once a home.

use serde_json::json;

use super::scripted::listing;
use crate::support::{World, assert_has, checks};

#[test]
fn the_bundled_plugins_work_in_every_command() {
    let world = World::new();
    world.harness("claude");
    let tasks = "# Tasks: Coupons\n- [x] T001 Add the table\n- [ ] T002 Apply a coupon\n";
    world.write_old("specs/001-coupons/tasks.md", tasks);
    let pause = json!({"human_actions_pending": [{"action": "Sign it", "blocking": true}]});
    world.write_old(".planning/HANDOFF.json", pause.to_string());
    let prd = json!({"branchName": "ralph/tax", "userStories": [{"id": "US-1", "passes": false}]});
    world.write_old("ralph/prd.json", prd.to_string());
    let (harnesses, problems) = listing(&world);
    assert_eq!(harnesses, ["gsd", "snarktank-ralph", "spec-kit"]);
    assert_eq!(problems, [""; 0]);

    world.unhalt(&["resume", "gsd", "--yes"]).exits(4);
    assert_eq!(checks(&world.json(&["show", "snarktank-ralph"])), [""; 0]);
    world.git(&["branch", "ralph/tax"]);
    assert_eq!(checks(&world.json(&["show", "snarktank-ralph"])), ["branch_changed"]);

    for source in ["spec-kit", "specs/001-coupons/tasks.md"] {
        let packet = world.unhalt(&["convert", source, "--to", "packet"]).ok();
        assert_has(&packet, &["Coupons", "T002 Apply a coupon"]);
    }
    world.unhalt(&["resume", "spec-kit", "--yes"]).ok();
    assert_has(&world.launches()[0], &["T002 Apply a coupon", "/speckit.implement"]);

    let outside = world.write(world.home.join("tasks.md"), tasks);
    std::fs::create_dir(world.project.join("specs/002-linked")).unwrap();
    std::os::unix::fs::symlink(outside, world.project.join("specs/002-linked/tasks.md")).unwrap();
    let (still_listed, problems) = listing(&world);
    assert_eq!(still_listed, harnesses);
    assert!(matches!(&problems[..], [only] if only.contains("a link leads out")), "{problems:?}");
}
