//! The files that a plugin sees during one call.

use std::collections::HashMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use unhalt_core::source::{At, Database, Span};
use unhalt_core::{Context, FileKind, Problem, ReadAt};

use super::{Entry, Metadata};
use crate::access::{Access, portable};
use crate::glob::Reach;
use crate::sandbox::{FUEL_PER_BYTE, MAX_ANSWER_BYTES, Stop};

const MAX_PATH_BYTES: usize = 4096;
const MAX_READ_BYTES: u32 = 1 << 20;
/// What it costs to be given a byte once more.
const REREAD_FUEL: u64 = 20;
/// What a file's name and metadata count as, in bytes.
const ENTRY_BYTES: usize = 100;
/// No more than this many times a file's size counts as its content.
const MAX_EXPANSION: u64 = 20;
/// Fuel does not count SQLite's work, so a call's queries have this long, and more for each MiB.
const QUERY_TIME: Duration = Duration::from_millis(500);
const QUERY_TIME_PER_MIB: Duration = Duration::from_millis(20);

/// The outer error ends the call; the inner one is the plugin's to handle.
type Answer<T> = Result<Result<T, String>, Stop>;

/// The last thing of its kind that was opened, by the path that the plugin gave.
type Last<T> = Option<(PathBuf, Opened<T>)>;

struct Opened<T> {
    handle: T,
    real: PathBuf,
    len: u64,
}

pub struct Files<'a> {
    cx: Context<'a>,
    access: &'a Access,
    file: Last<Box<dyn ReadAt + 'a>>,
    /// With the number of bytes read from it.
    stream: Last<(Box<dyn Read + 'a>, u64)>,
    database: Last<Box<dyn Database + 'a>>,
    query_time: Duration,
    /// The bytes of each file that have earned fuel.
    paid: HashMap<PathBuf, u64>,
    fuel: i64,
}

impl<'a> Files<'a> {
    pub fn new(cx: &Context<'a>, access: &'a Access) -> Self {
        let (file, stream, database, query_time, paid, fuel) = Default::default();
        Self { cx: *cx, access, file, stream, database, query_time, paid, fuel }
    }

    /// The fuel earned, less that spent, since the last call.
    pub fn take_fuel(&mut self) -> i64 {
        std::mem::take(&mut self.fuel)
    }

    pub fn home(&self) -> String {
        portable(&self.cx.env.home)
    }

    pub fn list(&mut self, dir: &Path) -> Result<Vec<Entry>, Stop> {
        let Ok((real, _)) = self.permit(dir, Reach::Towards)? else { return Ok(Vec::new()) };
        let entries = self.cx.source.list(&real);
        let bytes = entries.len() * ENTRY_BYTES;
        self.deliver(real.clone(), bytes, bytes as u64);
        let granted = entries.iter().filter_map(|entry| {
            let path = dir.join(entry.name());
            let reach = self.access.reach(&path).min(self.access.reach(&real.join(entry.name())));
            let shown = !entry.name().is_empty() && is_shown(reach, entry.kind);
            shown.then(|| Entry { path: portable(&path), kind: entry.kind.into() })
        });
        Ok(granted.collect())
    }

    pub fn stat(&mut self, path: &Path) -> Result<Option<Metadata>, Stop> {
        let Ok((real, reach)) = self.permit(path, Reach::Towards)? else { return Ok(None) };
        let stat = self.cx.source.stat(&real).filter(|stat| is_shown(reach, stat.kind));
        Ok(stat.map(|stat| {
            self.deliver(real, ENTRY_BYTES, ENTRY_BYTES as u64);
            Metadata { kind: stat.kind.into(), len: stat.len, modified: stat.modified.to_string() }
        }))
    }

    pub fn real_path(&self, path: &Path) -> String {
        match self.permit(path, Reach::Towards) {
            Ok(Ok((real, _))) => portable(&real),
            _ => portable(path),
        }
    }

    pub fn read(&mut self, path: &Path, offset: u64, len: u32) -> Answer<Vec<u8>> {
        let (last, source) = (self.file.take(), self.cx.source);
        let read = self.open(last, path, |real| source.open(real))?.and_then(|file| {
            let range = offset..file.handle.stat().len;
            let bytes = read_up_to(Span { file: &*file.handle, range }, len).at(path)?;
            self.deliver(file.real.clone(), bytes.len(), file.len);
            self.file = Some((path.into(), file));
            Ok(bytes)
        });
        Ok(read.map_err(|problem| problem.message))
    }

    pub fn read_text(&mut self, path: &Path) -> Answer<String> {
        let source = self.cx.source;
        let text = self.open(None, path, |real| source.text(real))?.map(|text| {
            self.deliver(text.real, text.len as usize, text.len);
            text.handle
        });
        Ok(text.map_err(|problem| problem.message))
    }

    pub fn read_decompressed(&mut self, path: &Path, offset: u64, len: u32) -> Answer<Vec<u8>> {
        let (last, source) = (self.stream.take().filter(|_| offset > 0), self.cx.source);
        let stream = self.open(last, path, |real| Ok((source.decompress(real)?, 0)))?;
        let read = stream.and_then(|mut stream| {
            let (reader, position) = &mut stream.handle;
            if *position != offset {
                return Err(Problem::new(
                    path,
                    "compressed files are read in order, one at a time",
                ));
            }
            let bytes = read_up_to(reader, len).at(path)?;
            *position += bytes.len() as u64;
            self.deliver(stream.real.clone(), bytes.len(), stream.len * MAX_EXPANSION);
            self.stream = Some((path.into(), stream));
            Ok(bytes)
        });
        Ok(read.map_err(|problem| problem.message))
    }

    pub fn query(&mut self, path: &Path, sql: &str, parameters: &[String]) -> Answer<String> {
        let (last, source, start) = (self.database.take(), self.cx.source, Instant::now());
        let mut allowed = QUERY_TIME;
        let rows = self.open(last, path, |real| source.database(real))?.and_then(|mut database| {
            allowed += QUERY_TIME_PER_MIB * (database.len >> 20) as u32;
            let deadline = start + allowed.saturating_sub(self.query_time);
            database.handle.confine(deadline, MAX_ANSWER_BYTES)?;
            let parameters: Vec<&str> = parameters.iter().map(String::as_str).collect();
            let rows = serde_json::to_string(&database.handle.query(sql, &parameters)?).at(path)?;
            self.deliver(database.real.clone(), rows.len(), database.len * MAX_EXPANSION);
            self.database = Some((path.into(), database));
            Ok(rows)
        });
        self.query_time += start.elapsed();
        if self.query_time > allowed {
            return Err(Stop("queried for too long".into()));
        }
        Ok(rows.map_err(|problem| problem.message))
    }

    /// The path with its links resolved, and how it relates to the grants.
    ///
    /// Asking for what is not granted is the plugin's fault, and ends the call. A link that leads
    /// out of the grants is the files' fault, and costs only that file.
    fn permit(
        &self,
        path: &Path,
        needed: Reach,
    ) -> Result<Result<(PathBuf, Reach), Problem>, Stop> {
        if path.as_os_str().len() > MAX_PATH_BYTES || self.access.reach(path) < needed {
            return Err(Stop(format!("tried to read {}, which is not granted", path.display())));
        }
        let real = self.cx.source.real_path(path);
        let reach = self.access.reach(&real);
        if reach < needed {
            let problem = Problem::new(
                path,
                "a link leads out of what its plugin may read; put the file itself in its place",
            );
            self.cx.source.report(problem.clone());
            return Ok(Err(problem));
        }
        Ok(Ok((real, reach)))
    }

    fn open<T>(
        &self,
        last: Last<T>,
        path: &Path,
        open: impl FnOnce(&Path) -> Result<T, Problem>,
    ) -> Result<Result<Opened<T>, Problem>, Stop> {
        if let Some((_, opened)) = last.filter(|(known, _)| known == path) {
            return Ok(Ok(opened));
        }
        Ok(self.permit(path, Reach::Match)?.and_then(|(real, _)| {
            let len = self.cx.source.stat(&real).map_or(0, |stat| stat.len);
            Ok(Opened { handle: open(&real)?, real, len })
        }))
    }

    /// A file's first `worth` bytes earn fuel, so a call's work is bounded by the files' size.
    fn deliver(&mut self, real: PathBuf, bytes: usize, worth: u64) {
        let paid = self.paid.entry(real).or_default();
        let new = worth.saturating_sub(*paid).min(bytes as u64);
        *paid += new;
        self.fuel += (new * FUEL_PER_BYTE) as i64 - ((bytes as u64 - new) * REREAD_FUEL) as i64;
    }
}

/// Only a folder can lead to something granted.
fn is_shown(reach: Reach, kind: FileKind) -> bool {
    reach == Reach::Match || reach == Reach::Towards && kind == FileKind::Dir
}

fn read_up_to(reader: impl Read, len: u32) -> std::io::Result<Vec<u8>> {
    let len = len.min(MAX_READ_BYTES);
    let mut bytes = Vec::with_capacity(len as usize);
    reader.take(len.into()).read_to_end(&mut bytes).map(|_| bytes)
}

#[cfg(test)]
mod tests;
