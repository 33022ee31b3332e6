//! Where Gemini CLI keeps things.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use sha2::{Digest, Sha256};
use unhalt_core::text::hex;
use unhalt_core::{Context, Entry, FileKind, Location, Scope, Source, Step, Want};

use crate::session::{owner, plan};

const WHOLE_ID_CHARS: usize = 36;

/// The usual folder, and the one that is used inside the macOS sandbox.
pub fn homes(cx: &Context) -> [PathBuf; 2] {
    let home = cx.env.folder("GEMINI_CLI_HOME", "");
    [home.join(".gemini"), home.join(".cache").join(".gemini")]
}

/// One location a session file. Its `part` is the project's folder, which no record names.
pub fn discover(cx: &Context, scope: &Scope) -> Vec<Location> {
    let projects = homes(cx).into_iter().flat_map(|home| projects(cx.source, &home, scope));
    let mut locations = Vec::new();
    for (store, dir) in projects.filter(|(_, dir)| scope.covers(&cx.source.real_path(dir))) {
        let files = transcripts(cx.source, &store.join("chats")).into_iter();
        let wanted = files.filter(|file| is_wanted(cx, file, &scope.want));
        let part = Some(dir.to_string_lossy().into_owned());
        locations.extend(wanted.map(|file| Location { path: file.path, part: part.clone() }));
    }
    locations
}

/// Each project's store, with the folder that it is for.
fn projects(source: &dyn Source, home: &Path, scope: &Scope) -> Vec<(PathBuf, PathBuf)> {
    let mut names = None;
    let with_dir = |store: Entry| {
        let dir = match source.text(&store.path.join(".project_root")) {
            Ok(dir) if !dir.trim().is_empty() => dir.trim_end_matches('\n').into(),
            _ => names
                .get_or_insert_with(|| store_names(source, home, scope))
                .get(store.name())?
                .clone(),
        };
        Some((store.path, dir))
    };
    source.list(&home.join("tmp")).into_iter().filter_map(with_dir).collect()
}

/// Old releases name a store by a hash, which can only be matched with a folder known otherwise.
fn store_names(source: &dyn Source, home: &Path, scope: &Scope) -> BTreeMap<String, PathBuf> {
    #[derive(Default, Deserialize)]
    struct Registry {
        projects: BTreeMap<PathBuf, String>,
    }
    let Registry { projects } = source.json(&home.join("projects.json")).unwrap_or_default();
    let known = projects.keys().chain(scope.roots.iter().flatten()).chain(&scope.dirs);
    let hash = |dir: &Path| hex(&Sha256::digest(dir.as_os_str().as_encoded_bytes()));
    let slugs = projects.iter().map(|(dir, slug)| (slug.clone(), dir.clone()));
    known.map(|dir| (hash(dir), dir.clone())).chain(slugs).collect()
}

/// The session files in a folder, by name. An old one that has been converted is left out.
pub fn transcripts(source: &dyn Source, folder: &Path) -> Vec<Entry> {
    let mut files = source.list(folder);
    files.retain(|file| {
        file.kind != FileKind::Dir
            && (file.name().ends_with(".jsonl")
                || file.name().ends_with(".json")
                    && !source.exists(&file.path.with_extension("jsonl")))
    });
    files.sort_by(|a, b| a.path.cmp(&b.path));
    files
}

fn is_wanted(cx: &Context, file: &Entry, want: &Want) -> bool {
    file.name().starts_with("session-")
        && match want {
            Want::All => true,
            Want::Live => cx
                .source
                .stat(&file.path)
                .is_some_and(|stat| stat.modified > owner::active_since(cx)),
            Want::Id(id) if id.len() == WHOLE_ID_CHARS => id.starts_with(short_id(&file.path)),
            Want::Id(part) => cx.source.open(&file.path).is_ok_and(|file| {
                let mut header = [0; 128];
                let count = file.read_at(0, &mut header).unwrap_or_default();
                memchr::memmem::find(&header[..count], part.as_bytes()).is_some()
            }),
        }
}

/// The start of the session's id, with which its file's name ends.
pub fn short_id(file: &Path) -> &str {
    let stem = file.file_stem().and_then(|stem| stem.to_str()).unwrap_or_default();
    &stem[stem.floor_char_boundary(stem.len().saturating_sub(8))..]
}

pub fn subagents(source: &dyn Source, file: &Path, session_id: &str) -> Vec<Entry> {
    transcripts(source, &file.with_file_name(session_id))
}

/// The project's store in which a session's file lies.
pub fn store_of(file: &Path) -> &Path {
    file.ancestors().nth(2).unwrap_or(file)
}

/// The entries of one of the session's own folders, by name.
pub fn own_files(source: &dyn Source, file: &Path, session_id: &str, folder: &str) -> Vec<PathBuf> {
    let entries = source.list(&store_of(file).join(session_id).join(folder));
    let mut paths: Vec<PathBuf> = entries.into_iter().map(|entry| entry.path).collect();
    paths.sort();
    paths
}

/// The task tracker's tasks. It records no order, so what is done comes first.
pub fn tracker(source: &dyn Source, file: &Path, session_id: &str) -> Vec<Step> {
    #[derive(Deserialize)]
    struct Task {
        title: String,
        status: String,
    }
    let files = own_files(source, file, session_id, "tracker");
    let tasks = files.iter().filter_map(|path| source.json::<Task>(path).ok());
    let mut steps: Vec<Step> =
        tasks.filter_map(|task| plan::step(&task.title, &task.status)).collect();
    steps.sort_by_key(|step| step.status);
    steps
}
