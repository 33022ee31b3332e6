//! Where rollouts lie, and what their names say.

use std::collections::HashSet;
use std::io::Read;
use std::path::{Path, PathBuf};

use jiff::SignedDuration;
use unhalt_core::{Context, FileKind, Source, Timestamp, Want};

use super::rollout::Rollout;
use crate::session::owner::active_since;

pub const SESSIONS: &str = "sessions";
const ARCHIVE: &str = "archived_sessions";
const LOCKS: &str = "thread-writer-locks";
/// Year, month and day.
const DATE_LEVELS: u8 = 3;
const DAY: SignedDuration = SignedDuration::from_hours(24);
/// A first line names its parent and its origin within this many bytes.
const RELATIONS_BYTES: u64 = 2 << 10;

pub fn home(cx: &Context) -> PathBuf {
    cx.env.folder("CODEX_HOME", ".codex")
}

/// The ids in `rollout-TIME-THREAD.jsonl`, or after a rewind in `rollout-TIME-THREAD_FILE.jsonl`.
#[derive(Clone, Copy)]
pub struct Name<'a> {
    pub thread: &'a str,
    /// The id by which other rollouts build on this one. It grows with time.
    pub file: &'a str,
}

impl<'a> Name<'a> {
    pub fn of(path: &'a Path) -> Option<Self> {
        let name = path.file_name()?.to_str()?.strip_prefix("rollout-")?;
        let stem = name.trim_end_matches(".zst").strip_suffix(".jsonl")?;
        let ids = stem.get("YYYY-MM-DDThh-mm-ss-".len()..)?;
        let (thread, file) = ids.split_once('_').unwrap_or((ids, ids));
        Some(Self { thread, file })
    }
}

/// When a version 7 UUID was made.
pub fn time_of(id: &str) -> Option<Timestamp> {
    let digits = id.get(..13).filter(|_| id.get(14..15) == Some("7"))?.replace('-', "");
    Timestamp::from_millisecond(i64::from_str_radix(&digits, 16).ok()?).ok()
}

pub fn is_archived(rollout: &Path) -> bool {
    rollout.parent().is_some_and(|folder| folder.ends_with(ARCHIVE))
}

pub fn lock_file(home: &Path, thread: &str) -> PathBuf {
    home.join(LOCKS).join(format!("{thread}.lock"))
}

/// The threads that have a lock file, which a kill leaves behind too.
pub fn locked_threads(source: &dyn Source, home: &Path) -> HashSet<String> {
    let locks = source.list(&home.join(LOCKS));
    locks.iter().filter_map(|lock| lock.name().strip_suffix(".lock")).map(String::from).collect()
}

/// A name does not tell a thread's project, so only `want` narrows the search.
pub fn discover(cx: &Context, want: &Want) -> Vec<PathBuf> {
    let home = home(cx);
    match want {
        Want::All => all(cx.source, &home),
        Want::Id(part) => with_relatives(cx.source, all(cx.source, &home), part),
        Want::Live => perhaps_live(cx, &home),
    }
}

fn all(source: &dyn Source, home: &Path) -> Vec<PathBuf> {
    let mut rollouts = Vec::new();
    collect(source, &home.join(SESSIONS), DATE_LEVELS, &mut rollouts);
    collect(source, &home.join(ARCHIVE), 0, &mut rollouts);
    rollouts
}

fn collect(source: &dyn Source, folder: &Path, levels: u8, rollouts: &mut Vec<PathBuf>) {
    for entry in source.list(folder) {
        if entry.kind == FileKind::Dir {
            if levels > 0 {
                collect(source, &entry.path, levels - 1, rollouts);
            }
        } else if Name::of(&entry.path).is_some() {
            // For a moment Codex keeps both forms of a file, and then the plain one counts.
            let twin =
                entry.name().ends_with(".zst") && source.exists(&entry.path.with_extension(""));
            rollouts.extend((!twin).then_some(entry.path));
        }
    }
}

/// The files of the threads whose id holds `part`, and of their sub-agents and forks.
fn with_relatives(source: &dyn Source, rollouts: Vec<PathBuf>, part: &str) -> Vec<PathBuf> {
    let mut named: Vec<(Name, &PathBuf)> =
        rollouts.iter().filter_map(|path| Some((Name::of(path)?, path))).collect();
    // A relative is younger than the thread that it names, so one pass by age finds them all.
    named.sort_unstable_by_key(|(name, _)| (name.thread, name.file));
    let mut family: Vec<&str> = Vec::new();
    named.retain(|(name, path)| {
        let belongs = name.thread.contains(part)
            || family.last() == Some(&name.thread)
            || !family.is_empty() && start_has_any(source, path, &family);
        family.extend(belongs.then_some(name.thread));
        belongs
    });
    named.into_iter().map(|(_, path)| path.clone()).collect()
}

/// Whether the start of a rollout holds any of these texts.
fn start_has_any(source: &dyn Source, path: &Path, texts: &[&str]) -> bool {
    let mut start = Vec::with_capacity(RELATIONS_BYTES as usize);
    let read = Rollout::open(source, path).ok().and_then(|rollout| {
        rollout.stream().ok()?.take(RELATIONS_BYTES).read_to_end(&mut start).ok()
    });
    read.is_some()
        && texts.iter().any(|text| memchr::memmem::find(&start, text.as_bytes()).is_some())
}

fn perhaps_live(cx: &Context, home: &Path) -> Vec<PathBuf> {
    let locked = locked_threads(cx.source, home);
    if locked.is_empty() && takes_locks(cx.source, home) {
        return Vec::new();
    }
    let mut rollouts = Vec::new();
    collect(cx.source, &home.join(SESSIONS), DATE_LEVELS, &mut rollouts);
    if locked.is_empty() {
        // A recent write is the only hint, and a thread of any age may have been resumed.
        let since = active_since(cx);
        rollouts.retain(|path| cx.source.stat(path).is_some_and(|stat| stat.modified > since));
    } else {
        rollouts.retain(|path| Name::of(path).is_some_and(|name| locked.contains(name.thread)));
    }
    rollouts
}

/// Whether the release in use is a paginated one. Its empty folder for locks may not have survived
/// a copy or a clean-up, and then its newest rollout tells.
fn takes_locks(source: &dyn Source, home: &Path) -> bool {
    let last_in =
        |folder: PathBuf, _| source.list(&folder).into_iter().map(|entry| entry.path).max();
    let newest = || (0..=DATE_LEVELS).try_fold(home.join(SESSIONS), last_in);
    source.exists(&home.join(LOCKS))
        || newest().is_some_and(|rollout| start_has_any(source, &rollout, &["\"ordinal\":"]))
}

/// Finds the rollout with that file id, under the same home as `beside`.
pub fn find(source: &dyn Source, beside: &Path, file: &str) -> Option<PathBuf> {
    let home = beside.ancestors().nth(if is_archived(beside) { 2 } else { 5 })?;
    let made = time_of(file)?;
    // Its folder has the local date of a zone that is not recorded.
    let days = [made, made.checked_add(DAY).ok()?, made.checked_sub(DAY).ok()?];
    let folders = days.map(|day| home.join(SESSIONS).join(day.strftime("%Y/%m/%d").to_string()));
    folders.into_iter().chain([home.join(ARCHIVE)]).find_map(|folder| {
        let mut rollouts = Vec::new();
        collect(source, &folder, 0, &mut rollouts);
        rollouts.into_iter().find(|path| Name::of(path).is_some_and(|name| name.file == file))
    })
}
