//! The README's picture is real output. `UPDATE_DOCS=1 cargo test readme` draws it anew.

use crate::support::World;

#[test]
fn the_picture_is_what_the_demo_prints() {
    let mut world = World::without_git();
    world.set("CLICOLOR_FORCE", "1");
    world.set("COLUMNS", "110");
    let mut printed = world.unhalt(&["demo"]).ok();
    // A state file's id ends in a hash of its path, and the demo's folder is a temporary one.
    let hash = printed.find("loop-").unwrap() + "loop-".len();
    printed.replace_range(hash..hash + 8, "5d0c81e4");

    let term = anstyle_svg::Term::new().palette(anstyle_svg::WIN10_CONSOLE);
    let picture = term.render_svg(&format!("$ unhalt\n{printed}"));
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/demo.svg");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, &picture).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == picture, "the picture is out of date");
}
