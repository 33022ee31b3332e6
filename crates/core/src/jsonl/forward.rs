use std::cell::Cell;
use std::io::{self, Read};

use super::{Damage, Line, MAX_LINE_BYTES};

/// Reads start small, since a summary wants only the first lines, and grow for a whole pass.
const FIRST_READ: usize = 8 << 10;
const LARGEST_READ: usize = 128 << 10;

/// Lines from first to last.
pub struct Forward<R> {
    reader: R,
    buffer: Vec<u8>,
    /// The part of `buffer` that is read but not yet handed out.
    start: usize,
    end: usize,
    /// The file offset of `buffer[0]`.
    base: u64,
    next_read: usize,
    damage: Cell<Damage>,
}

impl<R: Read> Forward<R> {
    pub fn new(reader: R) -> Self {
        let (buffer, damage) = Default::default();
        Self { reader, buffer, start: 0, end: 0, base: 0, next_read: FIRST_READ, damage }
    }

    pub fn damage(&self) -> Damage {
        self.damage.get()
    }

    pub fn next_line(&mut self) -> io::Result<Option<Line<'_>>> {
        let mut searched = 0;
        let mut too_long = false;
        let (length, terminated) = loop {
            match memchr::memchr(b'\n', &self.buffer[self.start + searched..self.end]) {
                Some(found) if too_long => (self.start, too_long) = (self.start + found + 1, false),
                Some(found) => break (searched + found, true),
                None => {
                    if !too_long && self.end - self.start > MAX_LINE_BYTES {
                        Damage::note(&self.damage, self.base + self.start as u64);
                        too_long = true;
                    }
                    if too_long {
                        self.start = self.end;
                    }
                    searched = self.end - self.start;
                    if self.fill()? == 0 {
                        break (searched, false);
                    }
                }
            }
        };
        let line = self.start..self.start + length;
        self.start = line.end + usize::from(terminated);
        let offset = self.base + line.start as u64;
        Ok((terminated || length > 0)
            .then(|| Line::new(&self.buffer[line], offset, terminated, &self.damage)))
    }

    fn fill(&mut self) -> io::Result<usize> {
        if self.start > 0 {
            self.buffer.copy_within(self.start..self.end, 0);
            self.base += self.start as u64;
            (self.start, self.end) = (0, self.end - self.start);
        }
        let until = self.end + self.next_read;
        if self.buffer.len() < until {
            self.buffer.resize(until, 0);
        }
        let count = self.reader.read(&mut self.buffer[self.end..until])?;
        self.end += count;
        self.next_read = (self.next_read * 2).min(LARGEST_READ);
        Ok(count)
    }
}
