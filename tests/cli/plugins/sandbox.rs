//! Plugins whose code misbehaves.

use std::os::unix::fs::symlink;

use serde_json::json;

use super::scripted::{Scripted, assert_costs_one_line, listing, world};

const LOOP: &str = "(loop $again (br $again))";

#[test]
fn code_that_runs_wild_costs_one_line() {
    let grow = "(drop (memory.grow (i32.const 400)))";
    let huge = format!(
        "{grow} (i32.store (i32.const 4) (i32.const 65536))
         (i32.store (i32.const 8) (i32.const 20000000)) (return (i32.const 0))"
    );
    let fill = "(memory.fill (i32.const 65536) (i32.const 1) (i32.const 20000000))";
    for (export, code, reason) in [
        ("discover", LOOP, "ran for too long"),
        ("summarize", &format!("{grow} (loop $again {fill} (br $again))"), "ran for too long"),
        ("summarize", &format!("(loop $again {grow} (br $again))"), "more than 256 MiB"),
        ("summarize", "(unreachable)", "crashed"),
        ("summarize", "(drop (call $summarize (i32.const 0) (i32.const 0)))", "stack"),
        ("link", "(unreachable)", "in `link`"),
        ("summarize", &huge, "huge or malformed"),
        ("summarize", "(return (i32.const -4))", "huge or malformed"),
    ] {
        let world = world();
        Scripted::new(&world).runs(export, code).add();
        assert_costs_one_line(&world, reason);
    }
}

#[test]
fn a_loop_at_every_location_still_costs_one_line() {
    let world = world();
    let path = world.project.join("probe/run.txt");
    let parts: Vec<_> =
        (0..200).map(|part| json!({"path": path, "part": part.to_string()})).collect();
    Scripted::new(&world).answers("discover", json!(parts)).runs("summarize", LOOP).add();
    assert_costs_one_line(&world, "ran for too long");
}

#[test]
fn a_loop_of_reads_ends_like_any_other() {
    let world = world();
    let mut plugin = Scripted::new(&world);
    let path = plugin.text(world.write("probe/run.txt", "x".repeat(1000)).to_str().unwrap());
    let code = format!("(loop $again (call $read-text {path} (i32.const 0)) (br $again))");
    plugin.runs("summarize", &code).add();
    assert_costs_one_line(&world, "ran for too long");
}

#[test]
fn only_granted_files_are_read() {
    let world = world();
    let summaries = json!([Scripted::new(&world).run]).to_string();
    let relay =
        |path: &str| Scripted::new(&world).relays(world.project.join(path).to_str().unwrap());
    for path in ["probe/granted", "probe/.hidden", "probe/deep/er", "secret", "../secret"] {
        world.write(path, &summaries);
    }
    relay("probe/granted").add();
    assert_eq!(listing(&world), (vec!["packet".into(), "probe".into()], Vec::new()));

    for path in ["secret", "../secret", "probe/../secret", "probe/.hidden", "probe/deep/er"] {
        relay(path).add();
        assert_costs_one_line(&world, "which is not granted");
    }
    Scripted::new(&world).relays("probe/granted").add();
    assert_costs_one_line(&world, "which is not granted");

    symlink("../secret", world.project.join("probe/link")).unwrap();
    relay("probe/link").add();
    assert_costs_one_line(&world, "a link leads out");
}

#[test]
fn a_linked_folder_is_followed_in_the_home_folder_but_not_in_a_project() {
    let world = world();
    for (link, target) in [("../.probe", "dotfiles"), ("linked", "secrets")] {
        let target = world.home.join(target);
        world.write(target.join("runs"), json!([Scripted::new(&world).run]).to_string());
        symlink(target, world.project.join(link)).unwrap();
    }
    let add = |path: std::path::PathBuf| {
        let mut plugin = Scripted::new(&world).relays(path.to_str().unwrap());
        plugin.manifest =
            plugin.manifest.replace("'probe/*'", "'probe/*', '~/.probe/*', 'linked/*'");
        plugin.add();
    };
    add(world.home.join(".probe/runs"));
    assert_eq!(listing(&world).0, ["packet", "probe"]);
    add(world.project.join("linked/runs"));
    assert_costs_one_line(&world, "a link leads out");
}

#[test]
fn a_query_only_reads_its_own_database_and_ends() {
    let world = world();
    let (path, copy) = (world.write("probe/runs.db", ""), world.home.join("copy.db"));
    let database = rusqlite::Connection::open(&path).unwrap();
    database.execute_batch("CREATE TABLE runs (id, path, dir)").unwrap();
    let row = ["one", path.to_str().unwrap(), world.project.to_str().unwrap()];
    database.execute("INSERT INTO runs VALUES (?, ?, ?)", row).unwrap();
    let add = |sql: &str| Scripted::new(&world).queries(row[1], sql).add();

    add("SELECT id, path, dir FROM runs");
    assert_eq!(listing(&world).0, ["packet", "probe"]);

    // Each of these would give a row that is no summary, and so a problem, if it were run.
    for refused in ["PRAGMA database_list", "SELECT zeroblob(100000000)"] {
        add(refused);
        assert_eq!(listing(&world), (vec!["packet".into()], Vec::new()), "{refused}");
    }
    add(&format!("VACUUM INTO '{}'", copy.display()));
    listing(&world);
    assert!(!copy.exists());

    add("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n");
    assert_costs_one_line(&world, "queried for too long");
}

#[test]
fn a_component_that_wants_wasi_is_refused() {
    let world = world();
    let clock = r#"(import "wasi:clocks/monotonic-clock@0.2.0"
        (instance (export "now" (func (result u64)))))"#;
    let mut plugin = Scripted::new(&world);
    plugin.imports = clock;
    let ran = plugin.try_add(&["--yes"]).exits(1);
    assert!(ran.stderr.contains("wasi:clocks"), "{}", ran.stderr);
}
