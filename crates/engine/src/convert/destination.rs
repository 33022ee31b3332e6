//! Where a converted run is put.

use std::path::{Component, Path, PathBuf};

use unhalt_core::source::At;
use unhalt_core::{Edit, Written};

use crate::project::real;
use crate::store::Store;
use crate::{Error, Machine, Project, Result};

pub struct Destination {
    pub path: PathBuf,
    /// What the file there holds.
    pub was: Option<String>,
}

impl Destination {
    /// In a folder, the file gets the place that its format has in a project.
    pub fn at(machine: &Machine, path: PathBuf, written: &Written) -> Result<Self> {
        let path = if path.is_dir() { place_in(&path, &written.path)? } else { path };
        Ok(Self {
            was: machine.source().exact_text(&path)?,
            path: std::path::absolute(&path).at(&path)?,
        })
    }

    /// A link in the project may be a stranger's, so a path through it counts, wherever it leads.
    pub fn is_in(&self, project: &Project) -> bool {
        // Only what follows the last `..` counts: the user's own way out is no link.
        let since_up =
            self.path.components().rev().take_while(|part| *part != Component::ParentDir).count();
        let mut passed =
            self.path.ancestors().skip(1).take(since_up).filter(|folder| folder.is_dir());
        passed.any(|folder| project.worktree_of(&real(folder)).is_some())
    }

    pub fn write(self, machine: &Machine, project: &Project, written: &Written) -> Result<()> {
        let is_inside = self.is_in(project);
        let store = if is_inside {
            Store::of(machine, project)
        } else {
            Store::of_user(machine).allowing(&self.path)
        };
        let folders =
            written.folders.iter().filter(|_| is_inside && self.path.ends_with(&written.path));
        let mut edits: Vec<Edit> =
            folders.map(|name| Edit::MakeDir { path: self.path.with_file_name(name) }).collect();
        edits.push(Edit::Write { path: self.path, was: self.was, text: written.text.clone() });
        store.apply("convert", &edits)
    }
}

/// The user named only the folder, so no link in it may choose another file.
fn place_in(folder: &Path, place: &Path) -> Result<PathBuf> {
    let path = folder.join(place);
    if path.ancestors().take(place.components().count()).any(Path::is_symlink) {
        return Err(Error::failed(format!("A link leads {} elsewhere.", path.display()))
            .hint("Name the file itself with `-o`."));
    }
    Ok(path)
}
