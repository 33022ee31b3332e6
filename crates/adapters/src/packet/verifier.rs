//! A packet's `verifier`: a command a line, with its last result in brackets.

use unhalt_core::Verifier;

use crate::state_file::spelling::{Label, code_span, is_among, is_empty_value, key, words};

pub fn parse(text: &str) -> Option<Verifier> {
    let lines: Vec<(&str, Option<&str>)> = text.lines().map(unlabel).collect();
    let commands = lines.iter().map(|(command, _)| *command).filter(|command| !command.is_empty());
    let command = commands.collect::<Vec<_>>().join("\n");
    let results = lines.iter().filter_map(|(_, result)| passed((*result)?));
    let passed = results.reduce(|one, other| one && other);
    (!is_empty_value(&command)).then_some(Verifier {
        command,
        passed,
        output: None,
        outdated: false,
    })
}

/// The field's text with `result` in place of the last one.
pub fn with_result(command: &str, result: &str) -> String {
    format!("{command} ({})", result.replace('(', "[").replace(')', "]"))
}

/// A field that was written as a map has its command and its result on lines of their own.
fn unlabel(line: &str) -> (&str, Option<&str>) {
    match Label::of(line) {
        Some(Label { key, value, .. }) if key == "command" => split(value.trim()),
        Some(Label { key, value, .. }) if key == "result" || key == "last result" => {
            ("", Some(value))
        }
        _ => split(line),
    }
}

/// Brackets that are a part of the command, as in `make && (cd web; make)`, stay with it.
fn split(line: &str) -> (&str, Option<&str>) {
    let line = line.trim_end();
    let result = [('(', ')'), ('[', ']')].into_iter().find_map(|(open, close)| {
        let inner = line.strip_suffix(close)?;
        let mut depth = 1;
        let start = inner.rfind(|c| {
            depth += i32::from(c == close) - i32::from(c == open);
            depth == 0
        })?;
        let (before, result) = (&inner[..start], &inner[start + 1..]);
        let command = before.trim_end();
        let follows_word = command.len() < before.len() && !command.ends_with(['&', '|', ';']);
        let is_result = passed(result).is_some() && (before.is_empty() || before.ends_with(' '));
        (is_result || open == '(' && follows_word && !command.is_empty())
            .then_some((command, result))
    });
    let (command, result) =
        result.map_or((line, None), |(command, result)| (command, Some(result)));
    (code_span(command).filter(|inner| inner.len() + 2 == command.len()).unwrap_or(command), result)
}

fn passed(result: &str) -> Option<bool> {
    let (failures, passes) =
        ("fail fails failed failing red", "pass passes passed passing ok green");
    let said = key(result.split(':').next().unwrap_or_default());
    let said = if words(&said).count() == 1 { said } else { key(result) };
    let said = format!(" {said} ").replace(" 0 failed ", " ").replace(" not pass", " fail");
    let has = |vocabulary| words(&said).any(|word| is_among(word, vocabulary));
    (has(failures) || has(passes)).then(|| !has(failures))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_result_is_never_a_part_of_the_command() {
        for (text, command, passed) in [
            ("make check (failed: 3 of 9 (timeouts))", "make check", Some(false)),
            ("make check (passed: the failing one too)", "make check", Some(true)),
            ("`make check` [12 passed, 0 failed]", "make check", Some(true)),
            ("make check (not run yet)", "make check", None),
            ("make && (cd web; make)", "make && (cd web; make)", None),
            ("pytest t.py::case[ok]", "pytest t.py::case[ok]", None),
            ("command: make check\nlast_result: failed", "make check", Some(false)),
            ("echo $(date)", "echo $(date)", None),
            ("make lint (ok)\nmake check\n(failed)", "make lint\nmake check", Some(false)),
        ] {
            let verifier = parse(text).unwrap();
            assert_eq!((&*verifier.command, verifier.passed), (command, passed), "{text}");
        }
        assert_eq!(parse("none"), None);
    }

    #[test]
    fn a_recorded_result_is_taken_off_again() {
        let verifier = parse(&with_result("make", "failed: 1) oops")).unwrap();
        assert_eq!((&*verifier.command, verifier.passed), ("make", Some(false)));
    }
}
