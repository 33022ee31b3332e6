//! Reads the records of one rollout, plain or compressed, from either end.

use std::io::{self, Read};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use memchr::memmem::Finder;
use unhalt_core::jsonl::{Backward, Damage, Forward, Line};
use unhalt_core::memory::MemoryFile;
use unhalt_core::source::{At, Span};
use unhalt_core::{ReadAt, Result, Source, Timestamp};

use super::record::{Kind, RECORD_START, Record};

/// A compressed file cannot be read backwards, so at least this much of its end is kept in memory.
const COMPRESSED_TAIL_BYTES: usize = 4 << 20;

pub trait Reader {
    /// Most lines of a kind that is not wanted are never parsed.
    fn wants(&self, kind: Kind) -> bool;

    fn read(&mut self, record: &Record) -> ControlFlow<()>;
}

pub struct Rollout<'a> {
    pub path: PathBuf,
    source: &'a dyn Source,
    file: Box<dyn ReadAt + 'a>,
}

impl<'a> Rollout<'a> {
    pub fn open(source: &'a dyn Source, path: &Path) -> Result<Self> {
        Ok(Self { path: path.to_owned(), source, file: source.open(path)? })
    }

    pub fn modified(&self) -> Timestamp {
        self.file.stat().modified
    }

    /// The file's text from its start, decompressed if need be.
    pub fn stream(&self) -> Result<Box<dyn Read + '_>> {
        if self.is_compressed() {
            self.source.decompress(&self.path)
        } else {
            Ok(Box::new(Span::whole(&*self.file)))
        }
    }

    /// Reads the records that start in a range of bytes, first to last.
    pub fn forward(&self, range: std::ops::Range<u64>, reader: &mut impl Reader) -> Result<Damage> {
        let mut lines = Forward::new(self.stream()?);
        while let Some(line) = lines.next_line().at(&self.path)? {
            let wanted = line.offset >= range.start;
            if line.offset >= range.end || wanted && offer(&line, reader).is_break() {
                break;
            }
        }
        Ok(lines.damage())
    }

    /// Reads the records before the byte `end`, last to first. Breaks if the reader did.
    pub fn backward(&self, end: u64, reader: &mut impl Reader) -> Result<ControlFlow<()>> {
        if self.is_compressed() {
            let bytes = last_lines(self.stream()?.take(end)).at(&self.path)?;
            backward(&MemoryFile { bytes: &bytes, modified: self.modified() }, end, reader)
        } else {
            backward(&*self.file, end, reader)
        }
        .at(&self.path)
    }

    fn is_compressed(&self) -> bool {
        self.path.extension().is_some_and(|extension| extension == "zst")
    }
}

fn backward(file: &dyn ReadAt, end: u64, reader: &mut impl Reader) -> io::Result<ControlFlow<()>> {
    let mut lines = Backward::before(file, end.min(file.stat().len));
    while let Some(line) = lines.next_line()? {
        if offer(&line, reader).is_break() {
            return Ok(ControlFlow::Break(()));
        }
    }
    Ok(ControlFlow::Continue(()))
}

fn last_lines(stream: impl Read) -> io::Result<Vec<u8>> {
    let (mut lines, mut tail) = (Forward::new(stream), Vec::new());
    while let Some(line) = lines.next_line()? {
        if tail.len() > 2 * COMPRESSED_TAIL_BYTES {
            let surplus = &tail[..tail.len() - COMPRESSED_TAIL_BYTES];
            tail.drain(..memchr::memrchr(b'\n', surplus).unwrap_or_default());
        }
        tail.extend_from_slice(line.bytes);
        tail.extend(line.terminated.then_some(b'\n'));
    }
    Ok(tail)
}

fn offer(line: &Line, reader: &mut impl Reader) -> ControlFlow<()> {
    static START: LazyLock<Finder> = LazyLock::new(|| Finder::new(RECORD_START));
    if Kind::at_a_glance(line.bytes, &START).is_some_and(|kind| !reader.wants(kind)) {
        return ControlFlow::Continue(());
    }
    match Record::parse(line) {
        Some(record) if reader.wants(record.kind) => reader.read(&record),
        _ => ControlFlow::Continue(()),
    }
}
