//! Where Claude Code keeps its files, and which transcripts a scope can concern.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use jiff::SignedDuration;
use serde_json::Value;
use unhalt_core::launch::is_plain_id;
use unhalt_core::{Context, Entry, FileKind, Scope, Source, Want};

use super::owners;
use super::siblings::possible_successors;

/// A longer name is cut here, and a hash is added.
const LONGEST_NAME: usize = 200;
const DEFAULT_CLEANUP_DAYS: u64 = 30;

pub fn config(cx: &Context) -> PathBuf {
    cx.env.folder("CLAUDE_CONFIG_DIR", ".claude")
}

pub fn projects(cx: &Context) -> PathBuf {
    config(cx).join("projects")
}

/// The configuration folder that holds a session's transcript.
pub fn config_of(transcript: &Path) -> &Path {
    transcript.ancestors().nth(3).unwrap_or(transcript)
}

/// How long Claude Code keeps a transcript that nothing writes to.
pub fn retention(source: &dyn Source, config: &Path) -> Option<SignedDuration> {
    let settings: Value = source.json(&config.join("settings.json")).unwrap_or_default();
    let days = settings["cleanupPeriodDays"].as_u64().unwrap_or(DEFAULT_CLEANUP_DAYS);
    SignedDuration::from_hours(24).checked_mul(days.max(1).try_into().ok()?)
}

pub fn session_id(transcript: &Path) -> &str {
    transcript.file_stem().and_then(OsStr::to_str).unwrap_or_default()
}

pub fn transcripts(cx: &Context, scope: &Scope) -> Vec<PathBuf> {
    let live = match scope.want {
        Want::Live => owners::registered(cx.source, &config(cx)),
        _ => Vec::new(),
    };
    if scope.want == Want::Live && live.is_empty() {
        return Vec::new();
    }
    let names: Option<Vec<String>> =
        scope.roots.as_ref().map(|roots| roots.iter().map(|root| folder_name(root)).collect());
    let mut found = Vec::new();
    for folder in cx.source.list(&projects(cx)) {
        if folder.kind != FileKind::Dir
            || names.as_ref().is_some_and(|names| !may_concern(folder.name(), names))
        {
            continue;
        }
        let all = cx.source.list(&folder.path).into_iter().filter(is_transcript);
        let all = all.map(|entry| entry.path);
        match &scope.want {
            Want::All => found.extend(all),
            Want::Live => found.extend(
                all.filter(|path| live.iter().any(|owner| owner.session_id == session_id(path))),
            ),
            Want::Id(part) => {
                let (named, others): (Vec<_>, Vec<_>) =
                    all.partition(|path| session_id(path).contains(part));
                found.extend(possible_successors(cx.source, &named, others));
                found.extend(named);
            }
        }
    }
    found
}

fn is_transcript(entry: &Entry) -> bool {
    let id = entry.name().strip_suffix(".jsonl");
    entry.kind != FileKind::Dir && id.is_some_and(|id| is_plain_id(id) && !id.starts_with("agent-"))
}

/// Where a session works: where it started, unless Claude Code has since moved its transcript to
/// the folder for another place, as it does on entering a worktree.
pub fn work_dir<'a>(transcript: &Path, start: &'a Path, last_cwd: &'a Path) -> &'a Path {
    let folder = transcript.parent().and_then(Path::file_name).unwrap_or_default();
    let mut places = std::iter::once(start).chain(last_cwd.ancestors());
    places.find(|dir| *folder == *folder_name(dir)).unwrap_or(start)
}

/// How the names start of the folders for sessions that began in or below `dir`.
fn folder_name(dir: &Path) -> String {
    let text = dir.to_string_lossy();
    let letter = |unit| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii_alphanumeric() => char::from(byte),
        _ => '-',
    };
    text.encode_utf16().take(LONGEST_NAME).map(letter).collect()
}

/// Names are lossy and can be set freely, so one only rules a folder out if it spells another path.
fn may_concern(name: &str, roots: &[String]) -> bool {
    let spells_path = name.starts_with('-') || name.get(1..3) == Some("--");
    // macOS and Windows know one folder by spellings that differ in case.
    let below = |root: &String| {
        name.get(..root.len()).is_some_and(|start| start.eq_ignore_ascii_case(root))
    };
    !spells_path || roots.iter().any(below)
}
