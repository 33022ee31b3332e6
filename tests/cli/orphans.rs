//! Only proven orphans are ended.

use std::net::TcpListener;
use std::os::fd::OwnedFd;

use serde_json::json;

use crate::support::session::{Spawned, TASK};
use crate::support::{World, assert_has, checks};

/// A `sleep` that holds a listening socket.
fn server(world: &World, socket: TcpListener, session: &str) -> Spawned {
    Spawned::of(
        world
            .command("sleep")
            .arg("120")
            .env("CLAUDE_CODE_SESSION_ID", session)
            .stdin(OwnedFd::from(socket)),
    )
}

#[test]
fn reap_ends_the_runs_own_and_spares_what_merely_looks_alike() {
    for table in ["native", "portable"] {
        let mut world = World::new();
        world.set("UNHALT_PROCESS_TABLE", table);
        let started = json!({"toolUseResult": {"backgroundTaskId": "b1"}});
        let session = world
            .session('1')
            .prompt(TASK)
            .bash("sleep 120")
            .result("Started.", false, started)
            .save();
        let socket = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = socket.local_addr().unwrap().port();
        let mut orphan = server(&world, socket, &session.native_id);
        let same_port = TcpListener::bind(("127.0.0.2", port))
            .or_else(|_| TcpListener::bind(("::1", port)))
            .unwrap();
        let mut users_own = server(&world, same_port, "another-session");

        let report = world.json(&["show"]);
        assert_eq!(checks(&report), ["orphan_process"]);
        let listed = json!({"command": "sleep 120", "alive": true, "orphan": true, "pid": orphan.pid(), "ports": [port]});
        assert_eq!(report["processes"], json!([listed]));
        assert_has(&world.unhalt(&[]).ok(), &[&format!("left running: pid {}", orphan.pid())]);

        world.unhalt(&["reap"]).exits(4);
        world.harness("claude");
        world.unhalt(&["resume", "--yes"]).ok();
        assert!(orphan.is_alive());
        world.unhalt(&["reap", "--yes"]).ok();
        assert!(!orphan.is_alive() && users_own.is_alive());
        assert_eq!(world.json(&["show"])["processes"][0]["alive"], false);
    }
}

#[test]
fn a_living_sessions_commands_are_no_orphans() {
    let world = World::new();
    let session = world.session('1').prompt(TASK).save();
    let _owner = session.owner("busy");
    let mut command = Spawned::of(
        world.command("sleep").arg("120").env("CLAUDE_CODE_SESSION_ID", &session.native_id),
    );
    assert_has(&world.unhalt(&["reap", "--yes"]).ok(), &["nothing running"]);
    assert!(command.is_alive());
}

#[test]
fn one_that_ignores_the_request_is_killed_with_its_children() {
    let world = World::new();
    let session = world.session('1').prompt(TASK).save();
    let script = "trap '' TERM; env -i /bin/sleep 120 & echo $! > child; wait";
    let mut shell = Spawned::of(
        world.command("sh").args(["-c", script]).env("CLAUDE_CODE_SESSION_ID", &session.native_id),
    );
    crate::support::wait_until(|| {
        std::fs::read_to_string(world.project.join("child")).is_ok_and(|pid| pid.ends_with('\n'))
    });
    world.unhalt(&["reap", "--yes"]).ok();
    assert!(!shell.is_alive());
    let table = unhalt_engine::platform::processes::table(false);
    assert_eq!(table.process(world.read("child").trim().parse().unwrap()), None);
}

#[test]
fn nothing_is_an_orphan_while_its_owner_may_live() {
    let command_of = |world: &World, session: &str| {
        Spawned::of(world.command("sleep").arg("120").env("CLAUDE_CODE_SESSION_ID", session))
    };
    let spares = |world: &World, mut command: Spawned| {
        assert_has(&world.unhalt(&["reap", "1111", "--yes"]).ok(), &["nothing running"]);
        assert!(command.is_alive());
    };

    // An old version registers no process, so any `claude` in the folder could be the owner.
    let world = World::new();
    let session = world.session('1').prompt(TASK).save();
    world.write_old(session.path(), world.read(session.path()).replace("2.1.358", "2.0.14"));
    world.lasting("claude", "");
    let _perhaps = Spawned::of(&mut world.command("claude"));
    world.lasting_pid();
    spares(&world, command_of(&world, &session.native_id));

    // The owner is recorded for a container's process table.
    let world = World::new();
    let session = world.session('1').prompt(TASK).save();
    let record =
        json!({"pid": 7, "sessionId": session.native_id, "pidDomain": "linux:other:pid:[1]"});
    world.write(world.home.join(".claude/sessions/7.json"), record.to_string());
    if cfg!(target_os = "linux") {
        spares(&world, command_of(&world, &session.native_id));
    }

    // Only unhalt's own claim shows the owner.
    let world = World::new();
    let session = world.session('1').prompt(TASK).save();
    world.lasting("claude", "");
    let _unhalt = world.start(&["resume"]);
    world.lasting_pid();
    spares(&world, command_of(&world, &session.native_id));

    // Only its variable shows that the session is the caller.
    let mut world = World::new();
    let session = world.session('1').prompt(TASK).save().native_id;
    world.set("CLAUDE_CODE_SESSION_ID", &session);
    spares(&world, command_of(&world, &session));
}

#[test]
fn a_reused_pid_is_not_ended() {
    use unhalt_engine::platform::processes::Signal;
    use unhalt_engine::processes::Processes;

    let mut stranger = Spawned::of(World::new().command("sleep").arg("120"));
    let processes = Processes::new(&Default::default());
    let mut earlier = processes.record(stranger.pid()).unwrap();
    earlier.start_ticks = earlier.start_ticks.map(|ticks| ticks - 1);
    earlier.recorded_at = Some(jiff::Timestamp::UNIX_EPOCH);
    assert!(processes.end(vec![earlier], Signal::Kill, Default::default()).is_empty());
    assert!(processes.record(stranger.pid()).is_some() && stranger.is_alive());
}
