use std::cell::Cell;
use std::io::{self, Read};

use super::{Damage, Line, MAX_LINE_BYTES};
use crate::source::{ReadAt, Span};

const FIRST_READ: u64 = 8 << 10;
const LARGEST_READ: u64 = 128 << 10;

/// Lines from last to first.
pub struct Backward<'a> {
    file: &'a dyn ReadAt,
    /// The file's bytes from `base` on.
    window: Vec<u8>,
    base: u64,
    /// Where the next line to hand out ends; `None` once the first line is out.
    end: Option<u64>,
    len: u64,
    next_read: u64,
    damage: Cell<Damage>,
}

impl<'a> Backward<'a> {
    pub fn new(file: &'a dyn ReadAt) -> Self {
        Self::before(file, file.stat().len)
    }

    /// Reads the file as if it were `len` bytes long.
    pub fn before(file: &'a dyn ReadAt, len: u64) -> Self {
        let (window, damage) = Default::default();
        Self { file, window, base: len, end: Some(len), len, next_read: FIRST_READ, damage }
    }

    pub fn damage(&self) -> Damage {
        self.damage.get()
    }

    pub fn next_line(&mut self) -> io::Result<Option<Line<'_>>> {
        while let Some(end) = self.end {
            let start = self.line_start(end)?;
            self.end = start.checked_sub(1);
            if start == self.len {
                continue;
            }
            if end - start > MAX_LINE_BYTES as u64 {
                Damage::note(&self.damage, start);
                continue;
            }
            if end > self.base + self.window.len() as u64 {
                self.load(self.base, end)?;
            }
            let bytes = &self.window[(start - self.base) as usize..(end - self.base) as usize];
            return Ok(Some(Line::new(bytes, start, end < self.len, &self.damage)));
        }
        Ok(None)
    }

    /// Moves the window back until it holds the start of the line that ends at `end`.
    fn line_start(&mut self, end: u64) -> io::Result<u64> {
        loop {
            let before_end = ((end - self.base) as usize).min(self.window.len());
            if let Some(newline) = memchr::memrchr(b'\n', &self.window[..before_end]) {
                return Ok(self.base + newline as u64 + 1);
            }
            if self.base == 0 {
                return Ok(0);
            }
            // A short line's known end is read again with it; a long line is loaded once, later.
            let until = if end - self.base <= self.next_read { end } else { self.base };
            self.load(self.base.saturating_sub(self.next_read), until)?;
            self.next_read = (self.next_read * 2).min(LARGEST_READ);
        }
    }

    fn load(&mut self, from: u64, until: u64) -> io::Result<()> {
        self.window.resize((until - from) as usize, 0);
        self.base = from;
        Span { file: self.file, range: from..until }.read_exact(&mut self.window)
    }
}
