//! A Markdown text as a flat list of blocks. Their text is the author's, with its inline markup.

use std::ops::Range;

use super::marks::marks;
use crate::state_file::lines::{after_marker, dedent, lines};
use crate::state_file::spelling::{Label, is_label_line, key};

/// How far the further lines of a paragraph are indented, to keep them from starting a new one.
pub const PARAGRAPH_HANG: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Heading(u8),
    /// A list's item, or a table's row. The outermost list has the depth 1.
    Item {
        depth: u8,
        ticked: Option<bool>,
    },
    Paragraph,
    /// Fenced code, a comment or a table's head: nothing in it has a meaning.
    Opaque,
}

/// A note can have a block for every two of its bytes, so all their texts share one buffer.
#[derive(Default)]
pub struct Outline {
    texts: String,
    entries: Vec<Entry>,
}

/// No text that is read comes near the 4 GiB that these offsets can count.
struct Entry {
    kind: Kind,
    text_start: u32,
    span: Range<u32>,
}

impl Outline {
    pub fn of(text: &str) -> Self {
        let mut outline = Self::default();
        let mut marks = marks(text).peekable();
        let mut hang = 0;
        // The blank lines since the last block's end.
        let mut gap = String::new();
        for (start, whole) in lines(text) {
            let end = start + whole.len();
            let line = whole.strip_prefix('>').map_or(whole, |quoted| dedent(quoted, 1));
            while marks.next_if(|mark| mark.span.start < start).is_some() {}
            let mark = marks.next_if(|mark| mark.span.start <= end);
            let last = outline.entries.last_mut();
            let last = last.filter(|last| !matches!(last.kind, Kind::Heading(_)));
            if last.as_ref().is_some_and(|last| start < last.span.end as usize) {
                continue;
            }
            if line.trim().is_empty() || is_rule(line) {
                gap.extend(["\n", if is_rule(line) { "" } else { dedent(line, hang) }]);
                continue;
            }
            let goes_on = |last: &Entry| {
                let is_wrapped = gap.is_empty() && last.kind != Kind::Opaque;
                line.starts_with([' ', '\t'])
                    || is_wrapped && !is_label_line(line) && !line.starts_with("**")
            };
            if let Some(last) = last.filter(|last| mark.is_none() && goes_on(last)) {
                outline.texts.extend([&gap, "\n", dedent(line, hang)]);
                last.span.end = end as u32;
            } else {
                let (kind, source, end) = match mark {
                    Some(mark) if mark.kind == Kind::Opaque => {
                        let end = end.max(mark.span.end);
                        (mark.kind, &text[start..end], end)
                    }
                    _ => (mark.map_or(Kind::Paragraph, |mark| mark.kind), line, end),
                };
                let (kind, content, width) = open(kind, source);
                hang = width;
                let text_start = outline.texts.len() as u32;
                outline.entries.push(Entry { kind, text_start, span: start as u32..end as u32 });
                outline.texts.push_str(content);
            }
            gap.clear();
        }
        outline
    }

    pub fn block(&self, at: usize) -> Block<'_> {
        let Entry { kind, text_start, .. } = self.entries[at];
        let end =
            self.entries.get(at + 1).map_or(self.texts.len(), |next| next.text_start as usize);
        Block { at, kind, text: &self.texts[text_start as usize..end] }
    }

    pub fn blocks(&self, range: Range<usize>) -> impl Iterator<Item = Block<'_>> + Clone {
        range.map(|at| self.block(at))
    }

    pub fn all(&self) -> impl Iterator<Item = Block<'_>> + Clone {
        self.blocks(0..self.end())
    }

    /// The index after the last block.
    pub fn end(&self) -> usize {
        self.entries.len()
    }

    /// Where some blocks, at least one, stand in the note's text.
    pub fn span(&self, blocks: Range<usize>) -> Range<usize> {
        self.entries[blocks.start].span.start as usize
            ..self.entries[blocks.end - 1].span.end as usize
    }

    /// The blocks under a heading or a label.
    pub fn under(&self, head: Block) -> Range<usize> {
        let first = head.at + 1;
        let has_value = head.label().is_some_and(|label| !label.value.is_empty());
        let belongs = |block: &Block| match (head.kind, block.kind) {
            (Kind::Heading(level), _) => block.level().is_none_or(|other| other > level),
            (Kind::Item { depth, .. }, _) => block.depth().is_some_and(|other| other > depth),
            (_, Kind::Heading(_)) => false,
            (_, Kind::Paragraph) => {
                block.at == first && !has_value && !is_label_line(block.first_line())
            }
            _ => true,
        };
        first..first + self.blocks(first..self.end()).take_while(belongs).count()
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Block<'a> {
    /// Its index in the outline.
    pub at: usize,
    pub kind: Kind,
    /// Without its marker, and still escaped. Of opaque blocks, only code has a text.
    pub text: &'a str,
}

impl<'a> Block<'a> {
    pub fn first_line(self) -> &'a str {
        self.text.lines().next().unwrap_or_default()
    }

    pub fn level(self) -> Option<u8> {
        if let Kind::Heading(level) = self.kind { Some(level) } else { None }
    }

    pub fn depth(self) -> Option<u8> {
        if let Kind::Item { depth, .. } = self.kind { Some(depth) } else { None }
    }

    pub fn ticked(self) -> Option<bool> {
        if let Kind::Item { ticked, .. } = self.kind { ticked } else { None }
    }

    /// The label that it starts with. A heading or a line in bold is one even with no colon.
    pub fn label(self) -> Option<Label<'a>> {
        if self.kind == Kind::Opaque || self.ticked().is_some() {
            return None;
        }
        let line = self.first_line().trim_end();
        let rest = &self.text[line.len()..];
        let is_bold = line.len() > 4 && line.starts_with("**") && line.ends_with("**");
        match Label::of(line) {
            Some(label) => {
                Some(Label { value: self.text[line.len() - label.value.len()..].trim(), ..label })
            }
            None => (self.level().is_some() || is_bold && self.kind == Kind::Paragraph)
                .then(|| Label { key: key(line), value: rest.trim(), bold: true }),
        }
    }
}

/// A block's start without its marker, and the indentation of its further lines.
fn open(kind: Kind, line: &str) -> (Kind, &str, usize) {
    let content = line.trim_start();
    match kind {
        Kind::Heading(_) => {
            let content = content.trim_start_matches('#').trim();
            let closed = content.trim_end_matches('#').strip_suffix(' ');
            (kind, closed.unwrap_or(content), 0)
        }
        Kind::Item { .. } if content.starts_with('|') => {
            (kind, content.trim_matches(['|', ' ']), 0)
        }
        Kind::Item { depth, .. } => {
            let content = after_marker(content).unwrap_or(content);
            let boxes = [("[ ]", false), ("[x]", true), ("[X]", true)];
            let boxed = boxes.into_iter().find_map(|(mark, ticked)| {
                let rest = content.strip_prefix(mark).filter(|rest| !rest.starts_with('('))?;
                Some((rest.trim_start(), Some(ticked)))
            });
            let (rest, ticked) = boxed.unwrap_or((content, None));
            (Kind::Item { depth, ticked }, rest, line.len() - content.len())
        }
        Kind::Paragraph => (kind, content, PARAGRAPH_HANG),
        Kind::Opaque => {
            let code = content.split_once('\n').filter(|_| content.starts_with(['`', '~']));
            (kind, code.map_or("", |(_, code)| code.trim_end_matches(['`', '~'])), 0)
        }
    }
}

/// A rule, a heading's underline or the line under a table's head.
fn is_rule(line: &str) -> bool {
    line.trim().len() >= 3 && line.chars().all(|c| "-=*_|: ".contains(c))
}
