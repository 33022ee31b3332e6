//! Where a Markdown text's blocks start, paragraphs aside.
//!
//! The parser builds a tree of some 150 bytes an item before it yields anything, so a long text is
//! given to it in pieces.

use std::cmp::Reverse;
use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use super::outline::Kind;
use crate::state_file::spelling::is_label_line;

const PIECE_BYTES: usize = 64 << 10;

#[derive(Debug, PartialEq)]
pub struct Mark {
    pub kind: Kind,
    /// Only an opaque block's end can be relied on.
    pub span: Range<usize>,
}

/// In the text's order.
pub fn marks(text: &str) -> impl Iterator<Item = Mark> {
    in_pieces(text, PIECE_BYTES)
}

fn in_pieces(text: &str, piece_bytes: usize) -> impl Iterator<Item = Mark> {
    let mut start = 0;
    // The opening lines of the items and the table that are still open at `start`.
    let mut lead = String::new();
    let next_piece = move || {
        let rest = Some(&text[start..]).filter(|rest| !rest.is_empty())?;
        let mut length = piece_bytes.max(lead.len());
        let (piece, parsed, cut) = loop {
            let end = line_end(rest, length);
            let piece = [&lead, &rest[..end]].concat();
            let parsed = Parsed::of(&piece);
            let cut = match end == rest.len() {
                true => Some(piece.len()),
                false => parsed.cut(&piece, line_end(&piece, lead.len() + end / 2)),
            };
            match cut {
                Some(cut) => break (piece, parsed, cut),
                None => length = 2 * end,
            }
        };
        let (own, offset) = (lead.len()..cut, start);
        (start, lead) = (start + own.len(), parsed.lead(&piece, cut));
        Some(parsed.marks.into_iter().filter_map(move |Mark { kind, span }| {
            let in_text = |at| at - own.start + offset;
            own.contains(&span.start)
                .then(|| Mark { kind, span: in_text(span.start)..in_text(span.end) })
        }))
    };
    std::iter::from_fn(next_piece).flatten()
}

#[derive(Default)]
struct Parsed {
    marks: Vec<Mark>,
    /// Each item and table, with how many of its lines open it.
    containers: Vec<(Range<usize>, usize)>,
    /// Where the next piece could start, each after a cost: the deeper in a block, the higher.
    cuts: Vec<(usize, usize)>,
}

impl Parsed {
    fn of(piece: &str) -> Self {
        let mut parsed = Self::default();
        let mut depth = 0;
        for (event, range) in Parser::new_ext(piece, Options::ENABLE_TABLES).into_offset_iter() {
            let source = &piece[range.clone()];
            let span = range.end - source.trim_start().len()..range.start + source.trim_end().len();
            match &event {
                Event::Start(Tag::Item | Tag::TableRow | Tag::Paragraph | Tag::Heading { .. }) => {
                    parsed.cuts.push((depth, span.start));
                }
                Event::SoftBreak => parsed.cuts.push((usize::MAX, range.end)),
                _ => {}
            }
            parsed
                .marks
                .extend(kind(&event, source, depth).map(|kind| Mark { kind, span: span.clone() }));
            match event {
                Event::Start(Tag::Item) => {
                    parsed.containers.push((span, 1));
                    depth += 1;
                }
                Event::End(TagEnd::Item) => depth -= 1,
                Event::Start(Tag::Table(_)) => parsed.containers.push((span, 2)),
                _ => {}
            }
        }
        parsed
    }

    /// The start of the best line to cut at, at `earliest` or later.
    fn cut(&self, piece: &str, earliest: usize) -> Option<usize> {
        let cuts = self.cuts.iter().filter(|(_, at)| *at >= earliest);
        cuts.min_by_key(|(cost, at)| (cost, Reverse(at))).map(|(_, at)| line_start(piece, *at))
    }

    fn lead(&self, piece: &str, cut: usize) -> String {
        let (mut lead, mut end) = (String::new(), 0);
        for (span, lines) in &self.containers {
            if end <= span.start && span.start < cut && cut < span.end {
                let start = line_start(piece, span.start);
                end = (0..*lines).fold(start, |end, _| line_end(piece, end));
                // A blank line lets any block follow an item's text, but would end a table.
                lead.extend([&piece[start..end], if *lines == 1 { "\n" } else { "" }]);
            }
        }
        lead
    }
}

/// The kind of block that an event starts inside `depth` items, if it starts one.
fn kind(event: &Event, source: &str, depth: usize) -> Option<Kind> {
    let Event::Start(tag) = event else { return None };
    match tag {
        // Front matter looks like a heading that is underlined.
        Tag::Heading { level, .. } => (source.starts_with('#')
            || source.lines().count() == 2 && !is_label_line(source))
        .then_some(Kind::Heading(*level as u8)),
        Tag::Item | Tag::TableRow => {
            Some(Kind::Item { depth: (depth + 1).try_into().unwrap_or(u8::MAX), ticked: None })
        }
        Tag::CodeBlock(CodeBlockKind::Fenced(_)) | Tag::HtmlBlock | Tag::TableHead => {
            Some(Kind::Opaque)
        }
        _ => None,
    }
}

fn line_start(text: &str, at: usize) -> usize {
    memchr::memrchr(b'\n', &text.as_bytes()[..at]).map_or(0, |end| end + 1)
}

/// The offset after the line that holds the byte `at`.
fn line_end(text: &str, at: usize) -> usize {
    let rest = text.as_bytes().get(at..).unwrap_or_default();
    memchr::memchr(b'\n', rest).map_or(text.len(), |end| at + end + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_of_any_size_give_the_marks_of_the_whole() {
        let text = "# Größe\n\n- a\n  - b\n    wrapped\n    1. c\n    2. d\n  - e\n- f\n\n\
                    ```\n- g\n\n# h\n```\n\n| i |\n| - |\n| j |\n| k |\n| l |\n\n<!--\n- m\n-->\n\n\
                    n\n---\n\no\np\nq\n"
            .repeat(3);
        let facts =
            |Mark { kind, span }| (kind, span.start, (kind == Kind::Opaque).then_some(span.end));
        let whole: Vec<_> = in_pieces(&text, text.len()).map(facts).collect();
        assert_eq!(whole.len(), 3 * 14);
        for size in 1..text.len() {
            assert_eq!(in_pieces(&text, size).map(facts).collect::<Vec<_>>(), whole, "{size}");
        }
    }
}
