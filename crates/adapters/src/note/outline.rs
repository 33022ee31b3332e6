//! A Markdown text as a flat list of blocks. Their text is the author's, with its inline markup.

use std::collections::BTreeMap;
use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use crate::state_file::spelling::{Label, key};
use crate::state_file::{dedent, indent, lines, map_lines};

/// How far the further lines of a paragraph are indented, to keep them from starting a new one.
pub const PARAGRAPH_HANG: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Heading(usize),
    /// A list's item, or a table's row. The outermost list has the depth 1.
    Item {
        depth: usize,
        ticked: Option<bool>,
    },
    Paragraph,
    /// Fenced code, a comment or a table's head: nothing in it has a meaning.
    Opaque,
}

#[derive(Clone, Debug)]
pub struct Block {
    pub kind: Kind,
    /// Without its marker, and still escaped. Of opaque blocks, only code has a text.
    pub text: String,
    pub span: Range<usize>,
}

impl Block {
    pub fn first_line(&self) -> &str {
        self.text.lines().next().unwrap_or_default()
    }

    pub fn level(&self) -> Option<usize> {
        if let Kind::Heading(level) = self.kind { Some(level) } else { None }
    }

    pub fn depth(&self) -> Option<usize> {
        if let Kind::Item { depth, .. } = self.kind { Some(depth) } else { None }
    }

    pub fn ticked(&self) -> Option<bool> {
        if let Kind::Item { ticked, .. } = self.kind { ticked } else { None }
    }

    /// The label that it starts with. A heading or a line in bold is one even with no colon.
    pub fn label(&self) -> Option<Label<'_>> {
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

/// Whether a line reads as `name: value` and not as a sentence with a colon in it.
pub fn is_label_line(line: &str) -> bool {
    Label::of(line).is_some_and(|label| label.bold || label.key.split(' ').count() <= 3)
}

pub fn outline(text: &str) -> Vec<Block> {
    let marks = marks(text);
    let mut blocks: Vec<Block> = Vec::new();
    let mut hang = 0;
    // The blank lines since the last block's end.
    let mut gap = String::new();
    for (start, whole) in lines(text) {
        let end = start + whole.len();
        let line = whole.strip_prefix('>').map_or(whole, |quoted| dedent(quoted, 1));
        let mark = marks.range(start..=end).next().map(|(_, mark)| mark);
        let last = blocks.last_mut().filter(|last| last.level().is_none());
        if last.as_ref().is_some_and(|last| start < last.span.end) {
            continue;
        }
        if line.trim().is_empty() || is_rule(line) {
            gap.extend(["\n", if is_rule(line) { "" } else { dedent(line, hang) }]);
            continue;
        }
        let goes_on = |last: &Block| {
            let is_wrapped = gap.is_empty() && last.kind != Kind::Opaque;
            indent(line) > 0 || is_wrapped && !is_label_line(line) && !line.starts_with("**")
        };
        if let Some(last) = last.filter(|last| mark.is_none() && goes_on(last)) {
            last.text.extend([&gap, "\n", dedent(line, hang)]);
            last.span.end = end;
        } else {
            let (kind, opaque_end) = mark.copied().unwrap_or((Kind::Paragraph, 0));
            let span = start..end.max(opaque_end);
            let whole = if kind == Kind::Opaque { &text[span.clone()] } else { line };
            let (kind, content, width) = open(kind, whole);
            hang = width;
            blocks.push(Block { kind, text: content.into(), span });
        }
        gap.clear();
    }
    blocks
}

/// Where blocks other than paragraphs start, and where the opaque ones end.
fn marks(text: &str) -> BTreeMap<usize, (Kind, usize)> {
    let mut marks = BTreeMap::new();
    let mut depth = 0;
    for (event, range) in Parser::new_ext(text, Options::ENABLE_TABLES).into_offset_iter() {
        let source = &text[range.clone()];
        let kind = match event {
            // Front matter looks like a heading that is underlined.
            Event::Start(Tag::Heading { level, .. })
                if source.starts_with('#')
                    || source.lines().count() == 2 && !is_label_line(source) =>
            {
                Kind::Heading(level as usize)
            }
            Event::Start(Tag::Item) => {
                depth += 1;
                Kind::Item { depth, ticked: None }
            }
            Event::End(TagEnd::Item) => {
                depth -= 1;
                continue;
            }
            Event::Start(Tag::TableRow) => Kind::Item { depth: depth + 1, ticked: None },
            Event::Start(
                Tag::CodeBlock(CodeBlockKind::Fenced(_)) | Tag::HtmlBlock | Tag::TableHead,
            ) => Kind::Opaque,
            _ => continue,
        };
        let start = range.end - source.trim_start().len();
        let end = if kind == Kind::Opaque { range.start + source.trim_end().len() } else { 0 };
        marks.entry(start).or_insert((kind, end));
    }
    marks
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

/// What follows a bullet or a number such as `2.`.
pub fn after_marker(text: &str) -> Option<&str> {
    let unnumbered = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let marks: &[char] =
        if unnumbered.len() < text.len() { &['.', ')'] } else { &['-', '*', '+', '•'] };
    let rest = unnumbered.strip_prefix(marks)?;
    (rest.is_empty() || indent(rest) > 0).then(|| rest.trim_start())
}

/// A rule, a heading's underline or the line under a table's head.
fn is_rule(line: &str) -> bool {
    line.trim().len() >= 3 && line.chars().all(|c| "-=*_|: ".contains(c))
}

/// Where a line's indentation and the number that it starts with end.
fn first_mark(line: &str) -> usize {
    line.len() - line[indent(line)..].trim_start_matches(|c: char| c.is_ascii_digit()).len()
}

/// Puts a backslash before whatever would make a line a heading, a list, a fence or the like.
pub fn escape(text: &str) -> String {
    map_lines(text, |line| {
        let (start, rest) = line.split_at(first_mark(line));
        let is_markup = if start.len() > indent(line) {
            rest.starts_with(['.', ')', '\\']) && !rest[1..].starts_with(char::is_numeric)
        } else {
            rest.starts_with(|c| "#>-+*=_~<|[:\\".contains(c)) || rest.starts_with("```")
        };
        if is_markup { format!("{start}\\{rest}") } else { line.into() }
    })
}

pub fn unescape(text: &str) -> String {
    map_lines(text, |line| {
        let (start, rest) = line.split_at(first_mark(line));
        match rest.strip_prefix('\\') {
            Some(rest) if rest.starts_with(|c: char| c.is_ascii_punctuation()) => {
                [start, rest].concat()
            }
            _ => line.into(),
        }
    })
}
