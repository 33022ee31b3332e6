use unhalt_core::{Environment, Timestamp};
use unhalt_engine::disk::Disk;
use unhalt_engine::{platform, project};

use super::*;
use crate::Manifest;

/// Gives the test a project with these files, and a plugin's view of it.
fn with_files(content: &[(&str, &[u8])], test: impl FnOnce(&Path, &mut Files)) {
    let temp = tempfile::tempdir().unwrap();
    let home = project::real(temp.path());
    let project = home.join("project");
    for (path, bytes) in content {
        std::fs::create_dir_all(project.join(path).parent().unwrap()).unwrap();
        std::fs::write(project.join(path), bytes).unwrap();
    }
    let manifest = "api = 1\nname = 'a'\nmarkers = ['runs']\nread = ['runs/*/*.log']";
    let (disk, env) = (Disk::default(), Environment { home, ..Environment::default() });
    let cx = Context { source: &disk, env: &env, now: Timestamp::UNIX_EPOCH };
    let access = Access::new(&cx, &Manifest::parse(manifest).unwrap(), [project.clone()].into());
    test(&project, &mut Files::new(&cx, &access));
}

#[test]
fn a_folder_shows_only_what_is_granted_even_through_a_link() {
    let content = ["runs/a/b.log", "runs/a/c.txt", "runs/d", "src/e", "../private.log"];
    with_files(&content.map(|path| (path, &b""[..])), |project, files| {
        platform::create_link(project.parent().unwrap(), &project.join("runs/a-link")).unwrap();
        let mut names = |dir| {
            let entries = files.list(&project.join(dir)).unwrap().into_iter();
            entries
                .map(|entry| entry.path.rsplit('/').next().unwrap().into())
                .collect::<Vec<String>>()
        };
        assert_eq!(names(""), ["runs"]);
        assert_eq!(names("runs/a"), ["b.log"]);
        assert_eq!(names("runs/a-link"), [""; 0]);
        assert!(files.stat(&project.join("runs/d")).unwrap().is_none());
        assert!(files.list(&project.join("src")).is_err());
    });
}

#[test]
fn a_compressed_file_is_read_in_order() {
    // A Zstandard frame with one raw block.
    let frame = b"\x28\xb5\x2f\xfd\x20\x05\x29\x00\x00hello";
    with_files(&[("runs/a/b.log", frame)], |project, files| {
        let path = project.join("runs/a/b.log");
        let mut read = |offset| files.read_decompressed(&path, offset, 3).unwrap();
        assert_eq!(
            [0, 3, 5, 0].map(&mut read),
            ["hel", "lo", "", "hel"].map(|text| Ok(text.into()))
        );
        assert!(read(1).is_err());
    });
}

#[test]
fn a_byte_earns_fuel_once() {
    with_files(&[("runs/a/b.log", b"0123456789")], |project, files| {
        let mut fuel = || {
            files.read(&project.join("runs/a/b.log"), 0, 100).unwrap().unwrap();
            files.take_fuel()
        };
        assert_eq!([fuel(), fuel()], [10 * FUEL_PER_BYTE as i64, -10 * REREAD_FUEL as i64]);
    });
}
