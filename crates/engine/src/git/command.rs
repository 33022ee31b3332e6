//! The `git` program, set up to run nothing that a repository's own configuration names.

use std::ffi::OsString;
use std::fmt::Display;
use std::io;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use git2::Repository;

use crate::{Error, Result, programs};

/// Variables that would point git at another repository, as they do inside a git hook.
const REDIRECTIONS: [&str; 8] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_WORK_TREE",
];

/// git in the worktree at `top`: with no monitor, hook, filter, fetch or refresh of the index.
pub fn git(repo: &Repository, top: &Path) -> Result<Command> {
    let mut command = plain(top)?;
    // Git LFS's filter is the user's own, but it writes into `.git`.
    for filter in own_filters(repo, top)?.iter().map(String::as_str).chain(["lfs"]) {
        for setting in ["clean=", "smudge=", "process=", "required=false"] {
            command.arg("-c").arg(format!("filter.{filter}.{setting}"));
        }
    }
    Ok(command)
}

/// What git printed, if it succeeded.
pub fn printed(top: &Path, output: io::Result<Output>) -> Result<Vec<u8>> {
    let output = output.map_err(cannot_run)?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    let complaint = unhalt_core::text::excerpt(&String::from_utf8_lossy(&output.stderr), 300);
    Err(Error::failed(format!("git failed in {}: {complaint}", top.display()))
        .hint("Run `git status` there, and put right what it reports."))
}

pub fn cannot_run(error: impl Display) -> Error {
    Error::failed(format!("Cannot run git: {error}.")).hint("Install git and put it on PATH.")
}

fn plain(top: &Path) -> Result<Command> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let program = programs::find("git", &path).ok_or_else(|| cannot_run("it is not on PATH"))?;
    let mut worktree = OsString::from("--work-tree=");
    worktree.push(top);
    let mut command = Command::new(program);
    // The user's own filters are looked for from within the worktree.
    command.env("PATH", programs::absolute_folders(&path));
    command.arg("-C").arg(top).arg(worktree).arg("--no-optional-locks");
    command.args(["-c", "core.fsmonitor=", "-c", "core.hooksPath=/dev/null"]);
    command.env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "");
    for variable in REDIRECTIONS {
        command.env_remove(variable);
    }
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    Ok(command)
}

/// The filters that the repository's own configuration defines.
fn own_filters(repo: &Repository, top: &Path) -> Result<Vec<String>> {
    // Most configurations can be seen to have none, which saves starting git twice.
    let files = [repo.commondir().join("config"), repo.path().join("config.worktree")];
    let texts = files.iter().filter_map(|file| std::fs::read(file).ok());
    let mut texts = texts.map(|text| String::from_utf8_lossy(&text).to_ascii_lowercase());
    if !texts.any(|text| text.contains("filter") || text.contains("include")) {
        return Ok(Vec::new());
    }
    let list = ["config", "--list", "--null", "--name-only", "--show-scope"];
    let listing = printed(top, plain(top)?.args(list).output())?;
    let listing = String::from_utf8_lossy(&listing);
    let fields: Vec<&str> = listing.split('\0').collect();
    let own = fields.chunks_exact(2).filter(|pair| matches!(pair[0], "local" | "worktree"));
    let names = own.filter_map(|pair| Some(pair[1].strip_prefix("filter.")?.rsplit_once('.')?.0));
    let switchable = |name: &str| {
        if name.contains(['=', char::REPLACEMENT_CHARACTER]) {
            let message = format!("A git filter of {} cannot be switched off.", top.display());
            return Err(Error::failed(message).hint("Give it a plain name in `.git/config`."));
        }
        Ok(name.to_owned())
    };
    names.map(switchable).collect()
}
