//! OpenCode's database, read while its owner has it open.

use std::fs;
use std::path::Path;

use rusqlite::Connection;
use serde_json::json;

use crate::support::{World, assert_has, checks};

const SCHEMA: &str = "
    PRAGMA journal_mode = WAL;
    CREATE TABLE session (id, project_id, parent_id, directory, title, version, revert, permission,
                          time_created, time_updated, time_archived);
    CREATE TABLE message (id, session_id, time_created, data);
    CREATE TABLE part (id, message_id, data);
    CREATE TABLE todo (session_id, position, content, status);
    CREATE TABLE credential (token);
    INSERT INTO credential VALUES ('never to be read');";

/// Everything stays in the write-ahead log for as long as the connection lives.
pub fn database(world: &World, name: &str) -> Connection {
    let path = world.write(world.home.join(".local/share/opencode").join(name), "");
    let connection = Connection::open(path).unwrap();
    connection.execute_batch(SCHEMA).unwrap();
    connection
}

pub fn ask(database: &Connection, id: &str, dir: &Path) {
    ask_for(database, id, dir, "Add rates");
}

pub fn ask_for(database: &Connection, id: &str, dir: &Path, prompt: &str) {
    let part = json!({"type": "text", "text": prompt}).to_string().replace('\'', "''");
    let sql = format!(
        r#"INSERT INTO session VALUES ('{id}', 'p', NULL, '{}', 'T', '1.19.5', NULL, NULL, 1, 1, NULL);
           INSERT INTO message VALUES ('ask_{id}', '{id}', 1, '{{"role": "user"}}');
           INSERT INTO part VALUES ('text_{id}', 'ask_{id}', '{part}');"#,
        dir.display()
    );
    database.execute_batch(&sql).unwrap();
}

fn states(world: &World) -> Vec<String> {
    let status = world.json(&["status", "--finished"]);
    let runs = status["runs"].as_array().unwrap().iter();
    let mut states: Vec<_> =
        runs.map(|run| format!("{} {}", run["id"], run["state"]).replace('"', "")).collect();
    states.sort();
    states
}

#[test]
fn the_log_of_a_living_database_is_read_and_left_alone() {
    let world = World::new();
    let database = database(&world, "opencode.db");
    ask(&database, "ses_here", &world.project);
    ask(&database, "ses_elsewhere", &world.home);
    let bytes = || {
        ["", "-wal"]
            .map(|suffix| fs::read(format!("{}{suffix}", database.path().unwrap())).unwrap())
    };
    let before = bytes();

    assert_eq!(states(&world), ["opencode:ses_here interrupted"]);
    assert_eq!(world.json(&["show", "ses_here"])["last_request"], "Add rates");
    assert_eq!(world.json(&["status", "--all"])["runs"].as_array().unwrap().len(), 2);
    assert!(bytes() == before);

    let reply =
        json!({"role": "assistant", "finish": "stop", "time": {"created": 2, "completed": 3}});
    database
        .execute("INSERT INTO message VALUES ('a', 'ses_here', 2, ?)", [reply.to_string()])
        .unwrap();
    database.execute("INSERT INTO todo VALUES ('ses_here', 0, 'Parcels', 'pending')", []).unwrap();
    assert_eq!(states(&world), ["opencode:ses_here open"]);
}

#[test]
fn every_store_is_read_and_a_broken_one_hides_no_other() {
    let world = World::new();
    let (usual, channel) = (database(&world, "opencode.db"), database(&world, "opencode-dev.db"));
    ask(&usual, "ses_both", &world.project);
    ask(&channel, "ses_both", &world.project);
    ask(&channel, "ses_dev", &world.project);
    world
        .write(world.home.join(".local/share/opencode/opencode-bad.db"), "no database ".repeat(20));

    assert_eq!(states(&world), ["opencode:ses_both interrupted", "opencode:ses_dev interrupted"]);
    assert_has(&world.json(&["status"])["problems"].to_string(), &["opencode-bad.db"]);

    world.harness("opencode");
    world.unhalt(&["resume", "ses_dev", "--yes", "--headless", "--permissions", "bypass"]).ok();
    assert_has(
        &world.launches()[0],
        &["opencode run --auto --session ses_dev", "opencode-dev.db", "Add rates"],
    );
}

#[test]
fn a_brief_that_must_be_typed_needs_a_terminal() {
    let world = World::new();
    let database = database(&world, "opencode.db");
    ask(&database, "ses_old", &world.project);
    database.execute("UPDATE session SET version = '1.2.0'", []).unwrap();
    world.harness("opencode");

    assert_has(&world.unhalt(&["resume", "ses_old"]).exits(4).stderr, &["terminal", "--headless"]);
    assert!(world.launches().is_empty());
}

#[test]
fn the_reflog_tells_the_branch_that_a_session_does_not_record() {
    let mut world = World::new();
    let database = database(&world, "opencode.db");
    ask(&database, "ses_here", &world.project);
    // An hour before the clock, and after the first commit.
    database.execute_batch("UPDATE session SET time_updated = 1798887600000").unwrap();
    world.set("GIT_COMMITTER_DATE", "2027-01-02T11:45:00Z");
    world.git(&["switch", "-qc", "hotfix"]);
    assert_eq!(checks(&world.json(&["show", "ses_here"])), ["branch_changed"]);
    world.git(&["switch", "-q", "main"]);
    assert_eq!(world.json(&["show", "ses_here"])["checks"], json!([]));
}

#[test]
fn each_refusal_names_a_way_out_that_works() {
    let world = World::new();
    let database = database(&world, "opencode.db");
    ask(&database, "ses_here", &world.project);
    let asked = json!({"role": "user", "agent": "reviewer"}).to_string();
    database.execute("UPDATE message SET data = ?", [asked]).unwrap();
    world.program("opencode", r#"[ "$1" = run ]"#);
    let resume = |more: &[&str]| world.unhalt(&[&["resume", "--yes", "--headless"], more].concat());

    let unread = resume(&["--permissions", "ask"]).exits(4).stderr;
    assert_has(&unread, &["--in HARNESS", "open OpenCode yourself", "unhalt brief"]);
    let attached = resume(&["--permissions", "ask", "--", "--dir", "src"]).exits(4).stderr;
    assert_has(&attached, &["Leave that option out"]);
    assert_has(&resume(&["--permissions", "bypass"]).exits(4).stderr, &["-- --agent NAME"]);
    resume(&["--permissions", "bypass", "--", "--agent", "reviewer"]).ok();
}

#[test]
fn a_kept_copy_goes_on_with_the_same_agent() {
    let world = World::new();
    let database = database(&world, "opencode.db");
    ask(&database, "ses_here", &world.project);
    let asked = json!({"role": "user", "agent": "reviewer"}).to_string();
    database.execute("UPDATE message SET data = ?", [asked]).unwrap();
    world.unhalt(&["keep"]).ok();
    let path = database.path().unwrap().to_owned();
    drop(database);
    fs::remove_file(path).unwrap();
    let command = &world.json(&["show", "ses_here"])["command"];
    assert_eq!(command["argv"], json!(["opencode", "--agent", "reviewer"]));
}
