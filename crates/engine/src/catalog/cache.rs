//! Keeps summaries between commands, each with the state of every file that it was made from.
//!
//! The answer is the same without the cache, so any fault here only costs time.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex};

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use unhalt_core::source::Database;
use unhalt_core::{Entry as DirEntry, Location, Problem, ReadAt, Result, Source, Stat, Summary};

use crate::platform;

/// A file changed more recently than this could change again without its times showing it.
const SETTLING_NANOS: i128 = 2_000_000_000;
const SHARDS: u64 = 16;
const WEEK_SECONDS: i64 = 7 * 24 * 3600;

static LOCAL_ZONE: LazyLock<String> =
    LazyLock::new(|| format!("{:?}", TimeZone::system().iana_name()));

#[derive(Serialize, Deserialize)]
struct Entry {
    /// Each path that was looked at, with its stamp.
    inputs: Vec<(PathBuf, u64)>,
    zone: Option<String>,
    runs: Vec<Summary>,
}

/// One shard of an adapter's summaries: a heading line, then for each location its key, a tab and its entry.
pub struct Cache<'a> {
    lines: HashMap<&'a [u8], &'a [u8]>,
    new_lines: Mutex<Vec<(String, Vec<u8>)>>,
}

/// Another build may summarize otherwise, and starting afresh each week forgets deleted runs.
fn heading() -> String {
    let program = std::env::current_exe().map_or(0, |path| stamp(&path).0);
    format!("{program:x} {}\n", Timestamp::now().as_second() / WEEK_SECONDS)
}

/// The locations by the name of the file that caches them. Neighbours share one, so that listing a
/// project neither reads nor rewrites what is cached of most others.
pub fn shards(locations: &[Location]) -> BTreeMap<String, Vec<&Location>> {
    let mut shards: BTreeMap<String, Vec<&Location>> = BTreeMap::new();
    for location in locations {
        let mut hasher = DefaultHasher::new();
        (location.path.parent().map(Path::as_os_str), &location.part).hash(&mut hasher);
        shards.entry((hasher.finish() % SHARDS).to_string()).or_default().push(location);
    }
    shards
}

fn key(location: &Location) -> String {
    let mut hasher = DefaultHasher::new();
    (location.path.as_os_str(), &location.part).hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

/// What changes whenever the path's file does, and when that last was. Zero for a missing file.
fn stamp(path: &Path) -> (u64, i64) {
    let Ok(metadata) = fs::metadata(path) else { return (0, 0) };
    let (inode, changed) = platform::inode_and_change_time(&metadata);
    let mut hasher = DefaultHasher::new();
    (inode, changed, metadata.len(), metadata.modified().ok()).hash(&mut hasher);
    (hasher.finish(), changed)
}

impl<'a> Cache<'a> {
    pub fn over(file: &'a [u8]) -> Self {
        let body = file.strip_prefix(heading().as_bytes()).unwrap_or_default();
        let mut start = 0;
        let lines = memchr::memchr_iter(b'\n', body).filter_map(|end| {
            let line = &body[std::mem::replace(&mut start, end + 1)..end];
            memchr::memchr(b'\t', line).map(|tab| (&line[..tab], &line[tab + 1..]))
        });
        Self { lines: lines.collect(), new_lines: Mutex::default() }
    }

    pub fn get_or(
        &self,
        source: &dyn Source,
        location: &Location,
        summarize: impl FnOnce(&dyn Source) -> Result<Vec<Summary>>,
    ) -> Result<Vec<Summary>> {
        let key = key(location);
        let kept = self
            .lines
            .get(key.as_bytes())
            .and_then(|line| serde_json::from_str::<Entry>(str::from_utf8(line).ok()?).ok());
        if let Some(entry) = kept.filter(Entry::is_current) {
            return Ok(entry.runs);
        }
        let recorder = Recorder { source, seen: Mutex::default() };
        let runs = summarize(&recorder)?;
        let seen = recorder.seen.into_inner().expect("no panic while it is held");
        let entry =
            Entry { inputs: seen.inputs, zone: seen.local_zone.then(|| LOCAL_ZONE.clone()), runs };
        if Timestamp::now().as_nanosecond() - i128::from(seen.last_change) > SETTLING_NANOS
            && let Ok(line) = serde_json::to_vec(&entry)
        {
            self.new_lines.lock().expect("no panic while it is held").push((key, line));
        }
        Ok(entry.runs)
    }

    pub fn save(self, path: &Path) -> std::io::Result<()> {
        let new_lines = self.new_lines.into_inner().expect("no panic while it is held");
        let Some(dir) = path.parent().filter(|_| !new_lines.is_empty()) else { return Ok(()) };
        let mut lines = self.lines;
        lines.extend(new_lines.iter().map(|(key, line)| (key.as_bytes(), line.as_slice())));
        let mut content = heading().into_bytes();
        for part in lines.into_iter().flat_map(|(key, line)| [key, b"\t", line, b"\n"]) {
            content.extend_from_slice(part);
        }
        platform::create_private_dir(dir)?;
        platform::replace_private_file(path, &content)
    }
}

impl Entry {
    fn is_current(&self) -> bool {
        self.inputs.iter().all(|(path, then)| stamp(path).0 == *then)
            && self.zone.as_ref().is_none_or(|zone| *zone == *LOCAL_ZONE)
    }
}

#[derive(Default)]
struct Seen {
    inputs: Vec<(PathBuf, u64)>,
    last_change: i64,
    local_zone: bool,
}

/// Stamps each path before an adapter gets to see it.
struct Recorder<'a> {
    source: &'a dyn Source,
    seen: Mutex<Seen>,
}

impl Recorder<'_> {
    /// A kept summary would not report a problem again.
    fn keep_out_of_cache(&self) {
        self.seen.lock().expect("no panic while it is held").last_change = i64::MAX;
    }

    fn after_noting(&self, path: &Path) -> &dyn Source {
        let mut seen = self.seen.lock().expect("no panic while it is held");
        if !seen.inputs.iter().rev().take(4).any(|(known, _)| known.as_os_str() == path.as_os_str())
        {
            let (stamp, changed) = stamp(path);
            seen.inputs.push((path.to_owned(), stamp));
            seen.last_change = seen.last_change.max(changed);
        }
        self.source
    }
}

impl Source for Recorder<'_> {
    fn list(&self, dir: &Path) -> Vec<DirEntry> {
        let entries = self.after_noting(dir).list(dir);
        let is_barred = |error: std::io::Error| error.kind() == ErrorKind::PermissionDenied;
        if entries.is_empty() && fs::read_dir(dir).is_err_and(is_barred) {
            self.keep_out_of_cache();
        }
        entries
    }

    fn stat(&self, path: &Path) -> Option<Stat> {
        self.after_noting(path).stat(path)
    }

    fn open(&self, path: &Path) -> Result<Box<dyn ReadAt + '_>> {
        self.after_noting(path).open(path)
    }

    fn real_path(&self, path: &Path) -> PathBuf {
        self.after_noting(path).real_path(path)
    }

    fn decompress(&self, path: &Path) -> Result<Box<dyn Read + '_>> {
        self.after_noting(path).decompress(path)
    }

    fn database(&self, path: &Path) -> Result<Box<dyn Database + '_>> {
        let mut log = path.as_os_str().to_owned();
        log.push("-wal");
        self.after_noting(log.as_ref());
        self.after_noting(path).database(path)
    }

    fn zone(&self, name: Option<&str>) -> Option<TimeZone> {
        self.seen.lock().expect("no panic while it is held").local_zone |= name.is_none();
        self.source.zone(name)
    }

    fn report(&self, problem: Problem) {
        self.keep_out_of_cache();
        self.source.report(problem);
    }
}
