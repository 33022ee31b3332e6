//! Talking to the terminal. Colour is off in a pipe and under `NO_COLOR`.

mod table;

use std::io::{self, IsTerminal, Write};
use std::sync::mpsc;
use std::time::Duration;

use console::{Term, style};
use indicatif::ProgressBar;
use serde::Serialize;
use unhalt_core::text;
use unhalt_engine::{Error, Result};

pub use table::{Cell, Table};

/// The width that output is fitted to where there is no terminal.
const PIPE_WIDTH: usize = 160;

pub fn width() -> usize {
    let stated = || std::env::var("COLUMNS").ok()?.parse().ok();
    Term::stdout()
        .size_checked()
        .map(|(_, columns)| columns.into())
        .or_else(stated)
        .unwrap_or(PIPE_WIDTH)
        .max(40)
}

/// Fills lines of `width`, behind an indent for the first and one for the others. Lines break only
/// at spaces, and not in backticks whose text fits a line, so that a command or a path can be copied.
pub fn wrap(text: &str, width: usize, first: &str, others: &str) -> String {
    /// Stands for a space that is no place to break. Unicode keeps it out of all text.
    const GLUE: &str = "\u{fdd0}";
    let glue = |(at, part): (usize, &str)| {
        let fits = console::measure_text_width(&format!("{others}(`{part}).")) <= width;
        let is_code = at % 2 == 1 && part.ends_with('`');
        if is_code && fits { part.replace(' ', GLUE) } else { part.into() }
    };
    let glued: String = text.split_inclusive('`').enumerate().map(glue).collect();
    let layout = textwrap::Options::new(width)
        .break_words(false)
        .word_separator(textwrap::WordSeparator::AsciiSpace)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::fill(&glued, layout.initial_indent(first).subsequent_indent(others))
        .replace(GLUE, " ")
}

/// Prints text that is fit to show, ending in one newline. A closed pipe is no failure.
pub fn print(text: &str) -> Result<()> {
    write_out(text)?;
    write_out(if text.is_empty() || text.ends_with('\n') { "" } else { "\n" })
}

/// Prints a file's text: byte for byte into a pipe, and on a terminal without control characters.
pub fn print_file(text: &str) -> Result<()> {
    if io::stdout().is_terminal() { print(&text::printable(text)) } else { write_out(text) }
}

fn write_out(text: &str) -> Result<()> {
    let mut out = io::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::failed(format!("Cannot write the output: {error}")))
        }
        _ => Ok(()),
    }
}

pub fn print_json(data: &impl Serialize) -> Result<()> {
    let json = serde_json::to_string_pretty(data)
        .map_err(|error| Error::failed(format!("Cannot write JSON: {error}")))?;
    print(&text::printable(&json))
}

/// Tells the user something beside the output.
pub fn notice(message: &str) {
    // With standard error gone, there is nobody left to tell.
    let _ = writeln!(io::stderr(), "{}", text::shown(message, usize::MAX));
}

pub fn print_error(error: &Error) {
    const NAME: &str = "unhalt:";
    // A log or a script gets each line whole.
    let fill = |text: &str, first: &str| match io::stderr().is_terminal() {
        true => wrap(&text::shown(text, usize::MAX), width(), first, "  "),
        false => format!("{first}{text}"),
    };
    let _ = write!(io::stderr(), "{}", style(NAME).for_stderr().red().bold());
    let message = fill(&error.message, &format!("{NAME} "));
    notice(message.strip_prefix(NAME).unwrap_or(&message));
    error.hint.iter().flat_map(|hint| hint.lines()).for_each(|line| notice(&fill(line, "  ")));
}

/// The closing line that names the command to type.
pub fn next(command: &str) -> String {
    format!("Next: {}", style(command).bold())
}

pub fn can_ask() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// The answer is no unless the user says yes.
pub fn ask(question: &str) -> Result<bool> {
    inquire::Confirm::new(question).with_default(false).prompt().map_err(unanswered)
}

/// The index of the line that the user picks.
pub fn pick(question: &str, lines: Vec<String>) -> Result<usize> {
    let picker = inquire::Select::new(question, lines).with_page_size(12);
    // Behind the question, the whole line would no longer fit.
    let picked = picker
        .with_formatter(&|line| line.value.split("  ").next().unwrap_or_default().into())
        .raw_prompt();
    picked.map(|line| line.index).map_err(unanswered)
}

fn unanswered(_: inquire::InquireError) -> Error {
    Error::needs_person("No answer was given, and nothing was done.")
}

/// Does the work, with a spinner on a terminal once it takes long.
pub fn busy<T>(label: &'static str, work: impl FnOnce() -> T) -> T {
    if !io::stderr().is_terminal() {
        return work();
    }
    let (working, done) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            if done.recv_timeout(Duration::from_millis(700)) == Err(mpsc::RecvTimeoutError::Timeout)
            {
                let spinner = ProgressBar::new_spinner().with_message(label);
                spinner.enable_steady_tick(Duration::from_millis(100));
                let _ = done.recv();
                spinner.finish_and_clear();
            }
        });
        let _working = working;
        work()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_that_is_longer_than_a_line_stays_whole() {
        let lines = wrap("Remove /srv/tax-rates/.git/index.lock now", 16, "- ", "  ");
        assert_eq!(lines, "- Remove\n  /srv/tax-rates/.git/index.lock\n  now");
    }

    #[test]
    fn a_command_stays_whole_if_a_line_can_hold_it() {
        let lines = |width| wrap("Keep it: `unhalt keep 7f3a`", width, "", "");
        assert_eq!(lines(24), "Keep it:\n`unhalt keep 7f3a`");
        assert_eq!(lines(16), "Keep it: `unhalt\nkeep 7f3a`");
    }
}
