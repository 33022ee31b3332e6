//! Reading and indenting text by its lines.

/// Each line with its offset, without its line end.
pub fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.split_inclusive('\n').scan(0, |offset, line| {
        let start = std::mem::replace(offset, *offset + line.len());
        Some((start, line.strip_suffix('\n').unwrap_or(line)))
    })
}

/// How many spaces and tabs a line starts with.
pub fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

/// The line with at most `width` of its indentation taken off.
pub fn dedent(line: &str, width: usize) -> &str {
    &line[indent(line).min(width)..]
}

/// The text with all its lines but the first indented by `width`.
pub fn hang(text: &str, width: usize) -> String {
    indented(text, width).trim_start_matches(' ').to_owned()
}

/// The text with `width` spaces before each line that is not empty.
pub fn indented(text: &str, width: usize) -> String {
    map_lines(text, |line| if line.is_empty() { String::new() } else { " ".repeat(width) + line })
}

pub fn map_lines(text: &str, change: impl Fn(&str) -> String) -> String {
    let mut changed: String = text.split('\n').map(|line| change(line) + "\n").collect();
    changed.pop();
    changed
}

/// What follows a bullet or a number such as `2.`.
pub fn after_marker(text: &str) -> Option<&str> {
    let unnumbered = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let marks: &[char] =
        if unnumbered.len() < text.len() { &['.', ')'] } else { &['-', '*', '+', '•'] };
    let rest = unnumbered.strip_prefix(marks)?;
    (rest.is_empty() || indent(rest) > 0).then(|| rest.trim_start())
}
