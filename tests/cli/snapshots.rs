//! `snapshot`, `snapshots` and `restore`.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};

use crate::support::files::{Tree, set_mode, tree};
use crate::support::{World, assert_has};

/// A project with every kind of uncommitted work.
fn busy_world() -> World {
    let world = World::new();
    for name in
        ["gone", "unstaged", "twice", "run.sh", "was-file", "was-folder/a", "was-folder-too/a"]
    {
        world.write(name, name);
    }
    world.write(".gitignore", "ignored\n");
    world.write(".gitattributes", "*.txt text eol=lf\n");
    world.git(&["add", "-A"]);
    world.git(&["commit", "-qm", "More"]);

    let at = |name| world.project.join(name);
    world.write("twice", "staged");
    world.write("added", "new and staged");
    world.git(&["add", "twice", "added"]);
    world.git(&["rm", "-q", "--cached", "unstaged"]);
    world.write("twice", "changed after staging");
    world.write("README.md", b"\xef\xbb\xbfnot UTF-8: \xff\0\r\n");
    world.write("deep/er/windows.txt", "one\r\ntwo\r\n");
    world.write("-a \"b\"\nü", "");
    set_mode(&world.write(".env", "KEY=1"), 0o600);
    set_mode(&at("run.sh"), 0o755);
    symlink("nowhere", at("link")).unwrap();
    fs::remove_file(at("gone")).unwrap();
    fs::remove_file(at("was-file")).unwrap();
    world.write("was-file/inner", "now in a folder");
    fs::remove_dir_all(at("was-folder")).unwrap();
    world.write("was-folder", "now a file");
    fs::remove_dir_all(at("was-folder-too")).unwrap();
    world.write("../outside/a", "not the project's");
    symlink("../outside", at("was-folder-too")).unwrap();
    world
}

fn throw_away(world: &World) {
    world.git(&["reset", "-q", "--hard"]);
    world.git(&["clean", "-qfd"]);
}

/// The files, and what is staged.
fn work(world: &World) -> (Tree, String) {
    (tree(&world.home, &[".git", ".local"]), world.git(&["ls-files", "--stage"]))
}

fn ids(world: &World, args: &[&str]) -> Vec<u64> {
    let listed = world.json(&[&["snapshots"], args].concat());
    listed["snapshots"].as_array().unwrap().iter().map(|one| one["id"].as_u64().unwrap()).collect()
}

fn kept(world: &World) -> Value {
    world.json(&["snapshot"])["snapshot"].take()
}

fn pack_bytes(world: &World) -> u64 {
    let packs = fs::read_dir(world.project.join(".git/unhalt/packs")).unwrap();
    packs.map(|pack| pack.unwrap().metadata().unwrap().len()).sum()
}

#[test]
fn every_kind_of_work_comes_back_and_the_restore_can_be_undone() {
    let world = busy_world();
    let busy = work(&world);
    world.unhalt(&["snapshot"]).ok();
    throw_away(&world);
    let clean = work(&world);
    assert_ne!(clean, busy);

    world.unhalt(&["restore", "--yes"]).ok();
    assert_eq!(work(&world), busy);
    world.unhalt(&["undo"]).ok();
    assert_eq!(work(&world), clean);
    assert!(!world.project.join("deep").exists());
}

#[cfg(target_os = "linux")]
#[test]
fn a_name_need_not_be_unicode() {
    use std::os::unix::ffi::OsStrExt;
    let world = World::new();
    let name = std::ffi::OsStr::from_bytes(b"caf\xe9\x1b[31m");
    world.write(name, "menu");
    world.unhalt(&["snapshot"]).ok();
    throw_away(&world);
    assert!(!world.unhalt(&["restore", "--yes"]).ok().contains('\x1b'));
    assert_eq!(world.read(name), "menu");
}

#[test]
fn a_snapshot_changes_nothing_but_the_private_store() {
    let world = busy_world();
    let before = tree(&world.home, &[]);
    world.unhalt(&["snapshots"]).ok();
    assert_eq!(tree(&world.home, &[]), before);

    world.unhalt(&["snapshot"]).ok();
    let mut after = tree(&world.home, &[]);
    after.retain(|path, _| !path.starts_with("cart/.git/unhalt"));
    assert_eq!(after, before);
    let store = world.project.join(".git/unhalt");
    assert_eq!(store.metadata().unwrap().permissions().mode() & 0o777, 0o700);
}

#[test]
fn a_clean_or_unchanged_tree_makes_no_snapshot() {
    let world = World::new();
    assert_eq!(world.json(&["snapshot"]), json!({"snapshot": null, "created": false}));
    assert!(!world.project.join(".git/unhalt").exists());
    world.write("a", "one");
    world.unhalt(&["snapshot"]).ok();
    assert_has(&world.unhalt(&["snapshot"]).ok(), &["Nothing has changed since snapshot 1"]);
    set_mode(&world.project.join("a"), 0o700);
    world.unhalt(&["snapshot"]).ok();
    assert_eq!(ids(&world, &[]), [2, 1]);
}

#[test]
fn unchanged_content_is_stored_once() {
    let world = World::new();
    for name in ["one", "its-copy", "another-copy"] {
        world.write(name, "x".repeat(100_000));
        world.unhalt(&["snapshot"]).ok();
    }
    throw_away(&world);
    world.unhalt(&["restore", "--yes"]).ok();
    assert_eq!(pack_bytes(&world), 100_000);
}

#[test]
fn a_file_that_is_too_large_is_named_and_never_replaced() {
    let world = World::new();
    world.write("small", "kept");
    let data = world.write("data", "small at first");
    world.unhalt(&["snapshot"]).ok();
    fs::File::create(&data).unwrap().set_len(101 << 20).unwrap();
    for _ in 0..2 {
        assert_has(&world.unhalt(&["snapshot"]).ok(), &["Not in the snapshot: data", "100 MiB"]);
    }
    assert_has(&world.unhalt(&["restore", "1", "--yes"]).exits(1).stderr, &["data", "too large"]);
    assert_eq!(data.metadata().unwrap().len(), 101 << 20);
}

#[test]
fn restore_shows_its_changes_asks_and_snapshots_first() {
    let world = World::new();
    world.write("README.md", "first");
    world.unhalt(&["snapshot"]).ok();
    world.write("README.md", "second");
    world.write("later", "stays");
    let before = tree(&world.home, &[]);
    assert_has(&world.unhalt(&["restore"]).exits(4).stdout, &["replace  README.md"]);
    assert_eq!(tree(&world.home, &[]), before);

    assert_has(&world.unhalt(&["restore", "--yes"]).ok(), &["What was there is in snapshot 2"]);
    assert_eq!([world.read("README.md"), world.read("later")], ["first", "stays"]);
    world.unhalt(&["restore", "2", "--yes"]).ok();
    assert_eq!(world.read("README.md"), "second");
    assert_has(&world.unhalt(&["restore", "9"]).exits(1).stderr, &["no snapshot 9"]);
}

#[test]
fn restore_never_writes_through_a_link_or_over_a_folder() {
    let world = World::new();
    world.write("docs/a", "kept");
    world.write("notes", "kept");
    world.unhalt(&["snapshot"]).ok();
    throw_away(&world);
    world.write("../elsewhere/a", "foreign");
    symlink("../elsewhere", world.project.join("docs")).unwrap();
    world.write("notes/new", "later work");
    for obstacle in ["docs", "notes/new"] {
        let before = work(&world);
        let refusal = world.unhalt(&["restore", "1", "--yes"]).exits(1).stderr;
        assert_has(&refusal, &[&format!("{obstacle} is in the way")]);
        assert_eq!(work(&world), before);
        fs::remove_file(world.project.join(obstacle)).unwrap();
    }
    world.unhalt(&["restore", "1", "--yes"]).ok();
}

#[test]
fn a_store_that_came_with_the_project_cannot_write_outside_it() {
    let world = World::new();
    world.write("a", "text");
    world.unhalt(&["snapshot"]).ok();
    let manifest = world.read(".git/unhalt/snapshots/1.json");
    for path in ["../a", ".git/hooks/pre-commit", world.home.join("a").to_str().unwrap()] {
        world.write(
            ".git/unhalt/snapshots/1.json",
            manifest.replace("\"a\"", &json!(path).to_string()),
        );
        assert_has(&world.unhalt(&["restore", "--yes"]).exits(1).stderr, &["leads outside"]);
        assert!(!world.project.join(path).exists());
    }
}

#[test]
fn each_worktree_has_its_own_snapshots_which_outlive_it() {
    let world = World::new();
    world.git(&["worktree", "add", "-q", "agents/one"]);
    world.write("agents/one/tax", "the agent's");
    assert_eq!(kept(&world), Value::Null);
    world.unhalt(&["-C", "agents/one", "snapshot"]).ok();
    assert_eq!((ids(&world, &[]), ids(&world, &["--all"])), (vec![], vec![1]));

    world.git(&["-C", "agents/one", "clean", "-qf"]);
    world.unhalt(&["restore", "--yes"]).exits(1);
    world.unhalt(&["restore", "1", "--yes"]).ok();
    assert_eq!(world.read("agents/one/tax"), "the agent's");

    world.git(&["worktree", "remove", "--force", "agents/one"]);
    assert_has(&world.unhalt(&["restore", "1", "--yes"]).ok(), &["which is gone"]);
    assert_eq!(world.read("tax"), "the agent's");
}

#[test]
fn work_in_submodules_and_nested_repositories_is_kept() {
    let world = World::new();
    world.add_submodule("lib");
    world.git(&["clone", "-q", "lib", "nested"]);
    assert_eq!(kept(&world), Value::Null);

    world.write("lib/README.md", "patched");
    world.git(&["-C", "lib", "add", "-A"]);
    world.write("nested/new", "new");
    assert_eq!(kept(&world)["files"], json!(["lib/README.md", "nested/new"]));
    world.git(&["-C", "lib", "reset", "-q", "--hard"]);
    world.unhalt(&["restore", "--yes"]).ok();
    assert_eq!(world.git(&["-C", "lib", "status", "--short"]), "M  README.md");
}

#[test]
fn a_sparse_checkout_stays_sparse() {
    let world = World::new();
    world.write("src/a", "a");
    world.write("docs/b", "b");
    world.git(&["add", "-A"]);
    world.git(&["commit", "-qm", "More"]);
    world.git(&["sparse-checkout", "set", "--sparse-index", "src"]);
    world.write("src/a", "changed");
    world.git(&["add", "src"]);
    assert_eq!(kept(&world)["files"], json!(["src/a"]));
    throw_away(&world);
    world.unhalt(&["restore", "--yes"]).ok();
    assert_eq!(world.git(&["status", "--short"]), "M  src/a");
}

#[test]
fn every_format_of_repository_is_kept_from_before_its_first_commit() {
    for format in ["--object-format=sha1", "--object-format=sha256", "--ref-format=reftable"] {
        let world = World::without_git();
        world.git(&["init", "-q", format]);
        world.write("a", "staged");
        world.git(&["add", "a"]);
        world.write("a", "later");
        let before = work(&world);
        world.unhalt(&["snapshot"]).ok();
        world.git(&["rm", "-qf", "a"]);
        world.unhalt(&["restore", "--yes"]).ok();
        assert_eq!(work(&world), before, "{format}");
    }
}

#[test]
fn outside_git_a_small_folder_is_kept_whole_but_never_the_home_folder() {
    let world = World::without_git();
    world.write("src/a", "mine");
    world.write("node_modules/b", "installed");
    assert_eq!(kept(&world)["files"], json!(["src/a"]));
    world.write("src/a", "overwritten");
    world.unhalt(&["restore", "--yes"]).ok();
    assert_eq!(world.read("src/a"), "mine");
    assert_has(
        &world.unhalt(&["-C", "..", "snapshot"]).ok(),
        &["Nothing could be kept", "home folder"],
    );
}

#[test]
fn snapshots_move_with_their_project() {
    let mut world = World::new();
    world.write("a", "kept");
    world.unhalt(&["snapshot"]).ok();
    throw_away(&world);
    fs::rename(&world.project, world.home.join("moved")).unwrap();
    world.project = world.home.join("moved");
    world.unhalt(&["restore", "--yes"]).ok();
    assert_eq!(world.read("a"), "kept");
}

#[test]
fn retention_drops_old_snapshots_with_their_content() {
    let mut world = World::new();
    for round in 10..62 {
        world.write("a", round.to_string());
        world.unhalt(&["snapshot"]).ok();
    }
    assert_eq!(ids(&world, &[]), (3..=52).rev().collect::<Vec<_>>());
    assert_eq!(pack_bytes(&world), 50 * 2);

    world.set("UNHALT_NOW", "2027-03-01T00:00:00Z");
    world.git(&["worktree", "add", "-q", "../other"]);
    world.write("../other/b", "b");
    world.unhalt(&["-C", "../other", "snapshot"]).ok();
    assert_eq!(ids(&world, &["--all"]), [53, 52]);
    assert_eq!(pack_bytes(&world), 3);
}

#[test]
fn damage_is_named_and_costs_only_what_it_hit() {
    let world = World::new();
    for text in ["one", "two", "three"] {
        world.write("a", text);
        world.unhalt(&["snapshot"]).ok();
    }
    world.write(".git/unhalt/snapshots/2.json", "{\"at\":");
    world.write(".git/unhalt/packs/3", "THREE");
    assert_has(&world.unhalt(&["snapshots"]).exits(0).stderr, &["2.json is damaged"]);
    assert_eq!(kept(&world)["id"], 4, "damaged content is kept anew");

    world.unhalt(&["restore", "1", "--yes"]).ok();
    assert_has(&world.unhalt(&["restore", "3", "--yes"]).exits(1).stderr, &["packs/3 is damaged"]);
    assert_eq!(world.read("a"), "one");
}

#[test]
fn a_newer_store_is_refused_and_left_alone() {
    let world = World::new();
    world.write("a", "a");
    world.write(".git/unhalt/format", "2\n");
    let before = tree(&world.home, &[]);
    for command in ["snapshot", "snapshots", "restore", "undo"] {
        assert_has(&world.unhalt(&[command]).exits(1).stderr, &["format 2", "Upgrade"]);
    }
    assert_eq!(tree(&world.home, &[]), before);
}

#[test]
fn many_files_are_replaced_created_and_deleted_together() {
    let world = World::new();
    let name = |number: usize| format!("{}/{number}", number % 7);
    (0..100).for_each(|number| drop(world.write(name(number), "old")));
    world.git(&["add", "-A"]);
    world.git(&["commit", "-qm", "More"]);
    let clean = work(&world);
    (0..50).for_each(|number| fs::remove_file(world.project.join(name(number))).unwrap());
    (50..200).for_each(|number| drop(world.write(name(number), number.to_string())));
    let busy = work(&world);
    world.unhalt(&["snapshot"]).ok();
    throw_away(&world);
    world.unhalt(&["restore", "--yes"]).ok();
    assert_eq!(work(&world), busy);
    world.unhalt(&["undo"]).ok();
    assert_eq!(work(&world), clean);
}

#[test]
fn undoing_the_restore_of_an_expired_snapshot_loses_nothing() {
    let mut world = World::new();
    world.write("a", "the only copy");
    world.unhalt(&["snapshot"]).ok();
    world.write("a", "later");
    world.set("UNHALT_NOW", "2027-03-01T00:00:00Z");
    world.unhalt(&["restore", "--yes"]).ok();
    assert_eq!(ids(&world, &[]), [2]);
    assert_has(&world.unhalt(&["undo"]).ok(), &["What was there is in snapshot 3"]);
    assert_eq!(world.read("a"), "later");
    world.unhalt(&["restore", "--yes"]).ok();
    assert_eq!(world.read("a"), "the only copy");
}

#[test]
fn snapshots_that_cannot_be_listed_keep_their_content() {
    let world = World::new();
    world.write("a", "kept");
    world.unhalt(&["snapshot"]).ok();
    throw_away(&world);
    let [folder, aside] = [".git/unhalt/snapshots", ".git/aside"].map(|at| world.project.join(at));
    fs::rename(&folder, &aside).unwrap();
    world.write(&folder, "");
    assert_has(&world.unhalt(&["save", "--objective", "Prune"]).exits(1).stderr, &["snapshots"]);
    fs::remove_file(&folder).unwrap();
    fs::rename(aside, folder).unwrap();
    world.unhalt(&["restore", "--yes"]).ok();
    assert_eq!(world.read("a"), "kept");
}

#[test]
fn an_unreadable_staged_version_costs_nothing_else() {
    let world = World::new();
    world.write("a", "staged");
    world.git(&["add", "a"]);
    let id = world.git(&["rev-parse", ":a"]);
    fs::remove_file(world.project.join(".git/objects").join(&id[..2]).join(&id[2..])).unwrap();
    let snapshot = kept(&world);
    assert_eq!(snapshot["files"], json!(["a"]));
    assert_eq!(snapshot["left_out"][0]["why"], "its staged version is unreadable");
}

#[test]
fn an_unreadable_repository_is_named_as_that() {
    let world = World::new();
    world.write(".git/config", "[core]\nrepositoryformatversion = 9\n");
    assert_has(&world.unhalt(&["snapshot"]).ok(), &["Nothing could be kept", "git cannot read"]);
}

#[test]
fn of_a_repository_of_dotfiles_only_tracked_files_are_kept() {
    let world = World::without_git();
    world.git(&["-C", "..", "init", "-q"]);
    world.git(&["add", "../.gitconfig"]);
    world.write("../.ssh/key", "private");
    let snapshot = kept(&world);
    assert_eq!(snapshot["files"], json!([".gitconfig"]));
    assert_eq!(snapshot["left_out"][0]["path"], "untracked files");
}

#[test]
fn a_folder_that_a_removed_worktree_left_is_not_restored_into() {
    let world = World::new();
    world.git(&["worktree", "add", "-q", "../other"]);
    world.write("../other/a", "kept");
    world.unhalt(&["-C", "../other", "snapshot"]).ok();
    world.git(&["worktree", "remove", "--force", "../other"]);
    world.write("../other/build.log", "");
    world.unhalt(&["restore", "1", "--yes"]).ok();
    assert_eq!(world.read("a"), "kept");
}

#[test]
fn a_submodule_that_is_no_longer_checked_out_stays_one() {
    let world = World::new();
    world.add_submodule("lib");
    world.write("lib/README.md", "patched");
    world.git(&["-C", "lib", "add", "-A"]);
    world.unhalt(&["snapshot"]).ok();
    fs::remove_dir_all(world.project.join("lib")).unwrap();
    let index = world.git(&["ls-files", "--stage"]);
    world.unhalt(&["restore", "--yes"]).ok();
    assert_eq!(world.read("lib/README.md"), "patched");
    assert_eq!(world.git(&["ls-files", "--stage"]), index);
}
