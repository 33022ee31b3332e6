//! Which files a plugin may read and write.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use unhalt_core::Context;

use crate::Manifest;
use crate::glob::{Glob, Reach};

/// A manifest's globs, tied to real folders.
pub struct Access {
    /// The folders in which the user asked for state files. No plugin has a say in them.
    projects: BTreeSet<PathBuf>,
    read: Vec<(PathBuf, Glob)>,
    write: Vec<Glob>,
}

impl Access {
    pub fn new(cx: &Context, manifest: &Manifest, projects: BTreeSet<PathBuf>) -> Self {
        let mut read = Vec::new();
        for glob in &manifest.read {
            if glob.in_home {
                // A link among these folders is the user's own; one in a project is anybody's.
                let (folders, rest) = glob.split();
                read.push((cx.source.real_path(&cx.env.home.join(folders)), rest));
                read.push((cx.env.home.clone(), glob.clone()));
            } else {
                read.extend(projects.iter().map(|project| (project.clone(), glob.clone())));
            }
        }
        Self { projects, read, write: manifest.write.clone() }
    }

    /// By its spelling alone. What it leads to must be asked about as well.
    pub fn reach(&self, path: &Path) -> Reach {
        let reach = |(base, glob): &(PathBuf, Glob)| match glob.reach(base, path) {
            Reach::Outside if base.starts_with(path) && path.has_root() => Reach::Towards,
            reach => reach,
        };
        self.read.iter().map(reach).fold(Reach::Outside, Reach::max)
    }

    pub fn is_project(&self, dir: &Path) -> bool {
        self.projects.contains(dir)
    }

    /// How both a path and the place that it leads to relate to the `write` globs.
    pub fn write_reach(&self, path: &Path) -> Reach {
        let Some(target) = unhalt_engine::store::resolve(path) else { return Reach::Outside };
        let pairs = self.projects.iter().flat_map(|base| self.write.iter().map(move |g| (base, g)));
        let reaches =
            pairs.map(|(base, glob)| glob.reach(base, path).min(glob.reach(base, &target)));
        reaches.fold(Reach::Outside, Reach::max)
    }

    /// How a path within any project relates to the `write` globs.
    pub fn write_reach_in_project(&self, relative: &Path) -> Reach {
        let reaches = self.write.iter().map(|glob| glob.reach("".as_ref(), relative));
        reaches.fold(Reach::Outside, Reach::max)
    }
}

/// A path as a plugin can take it apart: with `/` between its parts on every system.
pub fn portable(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}
