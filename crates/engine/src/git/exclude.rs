//! Keeps a file out of git without changing a file that git tracks.

use std::path::Path;

use unhalt_core::Edit;

use crate::store::Store;
use crate::{Error, Machine, Project, Result};

/// Adds the file's name to the repository's `info/exclude`, unless git ignores the file already.
pub fn keep_out(machine: &Machine, project: &Project, file: &Path, label: &str) -> Result<()> {
    let (Some(git_dir), Some(name)) = (&project.git_dir, file.file_name()) else { return Ok(()) };
    let relative = file.strip_prefix(&project.root).unwrap_or(file);
    let repo = git2::Repository::open(&project.root);
    if repo.and_then(|repo| repo.is_path_ignored(relative)).unwrap_or(false) {
        return Ok(());
    }
    let path = git_dir.join("info/exclude");
    let was = machine.source().exact_text(&path)?;
    let (old, name) = (was.as_deref().unwrap_or_default(), name.to_string_lossy());
    // A `.gitignore` that takes the file back in has the last word.
    if old.lines().any(|line| line == name) {
        return Ok(());
    }
    let gap = if old.is_empty() || old.ends_with('\n') { "" } else { "\n" };
    let text = format!("{old}{gap}{name}\n");
    if path.is_symlink() || git_dir.join("info").is_symlink() {
        return Err(Error::failed(format!(
            "{} is reached through a link, so it is not written.",
            path.display()
        ))
        .hint(format!("Add `{name}` to it, or to `.gitignore`, yourself.")));
    }
    // A project's store changes nothing in git's own folder.
    Store::of_user(machine).allowing(&path).apply(label, &[Edit::Write { path, was, text }])
}
