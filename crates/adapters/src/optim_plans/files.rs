//! Where the state lies: in `optim-plans/` of the git common folder, shared by all worktrees.

use std::path::{Path, PathBuf};

use serde_json::Value;
use sha2::{Digest, Sha256};
use unhalt_core::launch::is_plain_id;
use unhalt_core::text::hex;
use unhalt_core::{FileKind, Problem, Result, Source};

use super::json;

pub const POINTER: &str = "active.json";
pub const RUN_FILE: &str = "run.json";
pub const LOG: &str = "events.jsonl";

#[derive(Clone, Copy)]
pub struct Files<'a> {
    pub source: &'a dyn Source,
    pub git_dir: &'a Path,
}

impl<'a> Files<'a> {
    /// The state to which a pointer, a run file or a log belongs.
    pub fn holding(source: &'a dyn Source, file: &'a Path) -> Self {
        Self { source, git_dir: file.ancestors().nth(4).unwrap_or(file) }
    }

    pub fn run_dirs(self) -> Vec<PathBuf> {
        self.folders("runs")
    }

    pub fn run_dir(self, id: &str) -> PathBuf {
        self.path("runs").join(id)
    }

    pub fn pointers(self) -> impl Iterator<Item = PathBuf> {
        let pointers = self.folders("worktrees").into_iter().map(|dir| dir.join(POINTER));
        pointers.filter(move |pointer| self.source.exists(pointer))
    }

    /// The file that names a folder's active run, if it has one.
    pub fn pointer_of(self, folder: &Path) -> PathBuf {
        let hash = Sha256::digest(self.source.real_path(folder).as_os_str().as_encoded_bytes());
        let id = hex(&hash[..8]);
        self.path("worktrees").join(id).join(POINTER)
    }

    /// The id in a pointer, fit to be a part of a path.
    pub fn pointed_at(self, pointer: &Path) -> Result<String> {
        let fields = self.read(pointer, &pointer.to_string_lossy())?;
        let id = fields["run_id"].as_str().filter(|id| is_plain_id(id));
        let id =
            id.ok_or_else(|| Problem::new(pointer, format!("{POINTER} holds no valid run_id")))?;
        let run_file = self.run_dir(id).join(RUN_FILE);
        if !self.source.exists(&run_file) {
            let message = format!(
                "the active run's {} is missing; bring it back, or remove the pointer",
                run_file.display()
            );
            return Err(Problem::new(pointer, message));
        }
        Ok(id.into())
    }

    pub fn run_file(self, run_dir: &Path) -> Result<Value> {
        self.read(&run_dir.join(RUN_FILE), RUN_FILE)
    }

    fn read(self, path: &Path, called: &str) -> Result<Value> {
        json::parse(&self.source.bytes(path)?).map_err(|error| {
            Problem::new(path, format!("Invalid JSON in {called}: {error}; repair that file"))
        })
    }

    fn path(self, name: &str) -> PathBuf {
        self.git_dir.join("optim-plans").join(name)
    }

    fn folders(self, name: &str) -> Vec<PathBuf> {
        let entries = self.source.list(&self.path(name)).into_iter();
        entries.filter(|entry| entry.kind == FileKind::Dir).map(|entry| entry.path).collect()
    }
}

/// The git common folder of the worktree whose top is `top`. Two small reads, where opening the
/// repository would take most of the time that `optim-plans status` has.
pub fn git_dir_of(source: &dyn Source, top: &Path) -> Option<PathBuf> {
    let mut dir = top.join(".git");
    if source.stat(&dir)?.kind == FileKind::File {
        dir = top.join(source.text(&dir).ok()?.strip_prefix("gitdir:")?.trim());
        if let Ok(common) = source.text(&dir.join("commondir")) {
            dir.push(common.trim());
        }
    }
    source.exists(&dir.join("HEAD")).then(|| source.real_path(&dir))
}
