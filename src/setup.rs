//! What unhalt brings into a harness, for `install`, `doctor` and the hooks.

use include_dir::{Dir, include_dir};
use unhalt_adapters::setup::Target;
use unhalt_core::setup::Setup;
use unhalt_engine::Project;
use unhalt_engine::install::Skill;

use crate::app::App;

pub const PROGRAM: &str = "unhalt";

static SKILLS: Dir = include_dir!("$CARGO_MANIFEST_DIR/skills");

pub fn skills() -> Vec<Skill> {
    let skill = |folder: &'static Dir| {
        let text = folder.get_file(folder.path().join("SKILL.md"))?.contents_utf8()?;
        Some(Skill { name: folder.path().to_str()?, text })
    };
    SKILLS.dirs().filter_map(skill).collect()
}

/// Every harness's set-up, for a project or else for the user.
pub fn setups(app: &App, project: Option<&Project>) -> Vec<Setup> {
    // A name outlasts upgrades and suits a project's other users, so a path is the last resort.
    let needs_path = project.is_none() && app.machine.which(PROGRAM).is_none();
    let path = std::env::current_exe().ok().filter(|_| needs_path);
    let program = path.as_deref().and_then(|path| path.to_str()).unwrap_or(PROGRAM);
    let project = project.map(|project| &*project.root);
    Target { cx: app.machine.context(), project, program }.setups()
}
