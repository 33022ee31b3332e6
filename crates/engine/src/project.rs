//! The project around a folder: its worktree with all linked ones, or outside git the folder itself.

use std::path::{Path, PathBuf};

use unhalt_core::{Scope, Want};

#[derive(Clone, Debug, PartialEq)]
pub struct Project {
    /// The folder that it was found from. Every path here is a real one.
    pub cwd: PathBuf,
    /// The top of the worktree around `cwd`; outside git, `cwd`.
    pub root: PathBuf,
    /// The tops of all the repository's worktrees, `root` first.
    pub worktrees: Vec<PathBuf>,
    /// The git common folder.
    pub git_dir: Option<PathBuf>,
}

impl Project {
    /// A folder that is gone belongs to the repository above it, if there is one.
    pub fn around(dir: &Path) -> Self {
        let cwd = real(dir);
        let top = top_above(&cwd);
        // Listing every project would spend most of its time opening repositories like this one.
        if let Some(root) =
            top.filter(|top| top.join(".git/HEAD").exists() && !top.join(".git/worktrees").exists())
        {
            let (worktrees, git_dir) = (vec![root.to_owned()], Some(real(&root.join(".git"))));
            return Self { root: root.to_owned(), worktrees, git_dir, cwd };
        }
        let repo = top.and_then(|top| git2::Repository::open(top).ok());
        let Some((repo, root)) = repo.as_ref().zip(top) else {
            return Self { root: cwd.clone(), worktrees: vec![cwd.clone()], cwd, git_dir: None };
        };
        let mut worktrees = vec![root.to_owned()];
        let main =
            repo.is_worktree().then(|| git2::Repository::open(repo.commondir()).ok()).flatten();
        let names = repo.worktrees().ok();
        let linked = names.iter().flatten().filter_map(|name| repo.find_worktree(name.ok()?).ok());
        let others = main.and_then(|main| main.workdir().map(real)).into_iter();
        worktrees.extend(
            others.chain(linked.map(|linked| real(linked.path()))).filter(|top| top != root),
        );
        Self { root: root.to_owned(), worktrees, git_dir: Some(real(repo.commondir())), cwd }
    }

    pub fn scope(&self, want: Want) -> Scope {
        let mut dirs = self.worktrees.clone();
        if self.cwd != self.root {
            dirs.push(self.cwd.clone());
        }
        Scope {
            roots: Some(self.worktrees.clone()),
            dirs,
            git_dirs: self.git_dir.iter().cloned().collect(),
            want,
        }
    }

    /// Whether `dir` lies in this worktree, and not in another of the project's.
    pub fn is_here(&self, dir: &Path) -> bool {
        self.worktree_of(dir) == Some(&self.root)
    }

    /// The top of the worktree that holds `dir`. Linked worktrees can lie inside the main one.
    pub fn worktree_of(&self, dir: &Path) -> Option<&Path> {
        let holders = self.worktrees.iter().filter(|top| dir.starts_with(top));
        holders.max_by_key(|top| top.as_os_str().len()).map(PathBuf::as_path)
    }
}

/// The path with its links resolved; the path itself if nothing is there.
pub fn real(path: &Path) -> PathBuf {
    dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned())
}

/// The path with the links of its existing part resolved.
pub(crate) fn real_part(path: &Path) -> PathBuf {
    let existing = path.ancestors().find(|part| part.exists()).unwrap_or(path);
    let rest = path.strip_prefix(existing).unwrap_or(Path::new(""));
    real(existing).components().chain(rest.components()).collect()
}

/// The top of the worktree around a real path, which need not exist.
pub(crate) fn top_above(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.join(".git").exists())
}
