//! Keeps a file out of git without changing a file that git tracks.

use std::path::{Path, PathBuf};

use unhalt_core::Edit;

use crate::{Error, Machine, Project, Result};

/// The list of ignored files that no commit holds.
pub fn list_in(git_dir: &Path) -> PathBuf {
    git_dir.join("info").join("exclude")
}

/// The edit that adds the file's name to that list; `None` if git ignores the file already.
pub fn keep_out(machine: &Machine, project: &Project, file: &Path) -> Result<Option<Edit>> {
    let (Some(git_dir), Some(name)) = (&project.git_dir, file.file_name()) else { return Ok(None) };
    let relative = file.strip_prefix(&project.root).unwrap_or(file);
    let repo = git2::Repository::open(&project.root);
    if repo.and_then(|repo| repo.is_path_ignored(relative)).unwrap_or(false) {
        return Ok(None);
    }
    let path = list_in(git_dir);
    let was = machine.source().exact_text(&path)?;
    let (old, name) = (was.as_deref().unwrap_or_default(), name.to_string_lossy());
    // A `.gitignore` that takes the file back in has the last word.
    if old.lines().any(|line| line == name) {
        return Ok(None);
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
    Ok(Some(Edit::Write { path, was, text }))
}
