//! Where a project's loops lie. aiwg has three layouts that do not know each other.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use unhalt_core::launch::is_plain_id;
use unhalt_core::state_file::native_id;
use unhalt_core::{Location, Source, Summary};

use super::external;

pub const SINGLE_FILE: &str = ".aiwg/ralph/current-loop.json";
/// The single loop's script fails without this folder beside its state.
pub const ITERATIONS_FOLDER: &str = "iterations";
const MULTI_FILE: &str = "state.json";
const EXTERNAL_FILE: &str = "session-state.json";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// `ralph/current-loop.json`.
    Single,
    /// `ralph/loops/ID/state.json`, listed in `ralph/registry.json`.
    Multi,
    /// `ralph-external/`, which belongs to a supervisor and is never written.
    External,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    pub id: String,
    /// The loop's state.
    pub path: PathBuf,
}

impl Place {
    pub fn all_in(source: &dyn Source, dir: &Path) -> Vec<Self> {
        if !source.exists(&dir.join(".aiwg")) {
            return Vec::new();
        }
        let single = Some(dir.join(SINGLE_FILE)).filter(|path| source.exists(path));
        let single = single.map(|path| Self { id: native_id(source, "loop", &path), path });
        let multi = in_folders(source, &dir.join(".aiwg/ralph"), MULTI_FILE);
        single.into_iter().chain(multi).chain(external_in(source, dir)).collect()
    }

    pub fn layout(&self) -> Layout {
        if self.path.ends_with(EXTERNAL_FILE) {
            Layout::External
        } else if self.path.ends_with(MULTI_FILE) {
            Layout::Multi
        } else {
            Layout::Single
        }
    }

    /// The project's folder.
    pub fn dir(&self) -> &Path {
        let aiwg = self.path.ancestors().find(|folder| folder.ends_with(".aiwg"));
        aiwg.and_then(Path::parent).unwrap_or(&self.path)
    }

    /// The folder that holds the state.
    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    /// The name under which the registries know it.
    pub fn registered_as(&self) -> &str {
        self.folder().file_name().and_then(|name| name.to_str()).unwrap_or_default()
    }
}

impl From<&Summary> for Place {
    fn from(run: &Summary) -> Self {
        Self { id: run.native_id.clone(), path: run.path.clone() }
    }
}

impl From<Place> for Location {
    fn from(place: Place) -> Self {
        Self { path: place.path, part: Some(place.id) }
    }
}

/// The loops in `loops/` and `archive/`. Of one that is in both, the newer copy counts.
fn in_folders(source: &dyn Source, base: &Path, file: &str) -> Vec<Place> {
    let mut newest = BTreeMap::new();
    for folder in ["loops", "archive"].iter().flat_map(|name| source.list(&base.join(name))) {
        let path = folder.path.join(file);
        let Some(stat) = source.stat(&path) else { continue };
        let id = match folder.name() {
            name if is_plain_id(name) => name.to_owned(),
            _ => native_id(source, "loop", &path),
        };
        if newest.get(&id).is_none_or(|(modified, _)| stat.modified >= *modified) {
            newest.insert(id, (stat.modified, path));
        }
    }
    newest.into_iter().map(|(id, (_, path))| Place { id, path }).collect()
}

/// The state at the top is a link to one of the loops, until a resumed supervisor replaces it with
/// a file. That file is then newer than the loop's own copy.
fn external_in(source: &dyn Source, dir: &Path) -> Vec<Place> {
    let base = dir.join(external::FOLDER);
    let mut places = in_folders(source, &base, EXTERNAL_FILE);
    let top = base.join(EXTERNAL_FILE);
    if source.exists(&top) && source.real_path(&top) == source.real_path(&base).join(EXTERNAL_FILE)
    {
        let uuid = external::uuid(source, &top);
        match places
            .iter_mut()
            .find(|copy| uuid.is_some() && external::uuid(source, &copy.path) == uuid)
        {
            Some(copy) => copy.path = top,
            None => places.push(Place { id: native_id(source, "external-loop", &top), path: top }),
        }
    }
    places
}
