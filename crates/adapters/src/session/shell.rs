//! Splits a command line into its commands. Quoted text, comments and here-documents hold none.
//!
//! This is no shell: nothing is expanded, and brackets only part words.

#[derive(Debug, Default, PartialEq)]
pub struct Command<'a> {
    /// Without their outer quotes, and without redirections.
    pub words: Vec<&'a str>,
    /// The operator that follows it; empty at the end of the text.
    pub then: &'a str,
}

const OPERATORS: [&str; 7] = ["&&", "||", "|&", "|", ";", "&", "\n"];

pub fn commands(line: &str) -> Vec<Command<'_>> {
    let (mut commands, mut words, mut end_marks) = (Vec::new(), Vec::new(), Vec::new());
    let mut rest = line;
    loop {
        rest = rest.trim_start_matches([' ', '\t', '\r', '(', ')']);
        let operator = OPERATORS.into_iter().find(|operator| rest.starts_with(operator));
        if let Some(after) = rest.strip_prefix("\\\n") {
            rest = after;
        } else if rest.starts_with('#') {
            rest = &rest[rest.find('\n').unwrap_or(rest.len())..];
        } else if rest.starts_with(['<', '>']) || rest.starts_with("&>") {
            let target = rest.trim_start_matches(['<', '>', '&', '-']);
            let is_document = matches!(&rest[..rest.len() - target.len()], "<<" | "<<-");
            rest = target.trim_start_matches(' ');
            let target = take_word(&mut rest);
            end_marks.extend(is_document.then_some(target));
        } else if operator.is_some() || rest.is_empty() {
            let then = operator.unwrap_or_default();
            if !words.is_empty() {
                commands.push(Command { words: std::mem::take(&mut words), then });
            }
            rest = &rest[then.len()..];
            match then {
                "" => return commands,
                "\n" => end_marks.drain(..).for_each(|mark| skip_document(&mut rest, mark)),
                _ => {}
            }
        } else {
            let word = take_word(&mut rest);
            let is_descriptor = rest.starts_with('>') && matches!(word, "1" | "2");
            words.extend((!is_descriptor).then_some(word));
        }
    }
}

fn take_word<'a>(rest: &mut &'a str) -> &'a str {
    let (mut quote, mut escaped) = (None, false);
    let end = rest.bytes().position(|byte| {
        match byte {
            _ if escaped => escaped = false,
            b'\\' if quote != Some(b'\'') => escaped = true,
            _ if quote.is_some() => quote = quote.filter(|quote| *quote != byte),
            b'"' | b'\'' => quote = Some(byte),
            _ => return b" \t\r\n;&|()<>".contains(&byte),
        }
        false
    });
    let word;
    (word, *rest) = rest.split_at(end.unwrap_or(rest.len()));
    word.trim_matches(['"', '\''])
}

fn skip_document(rest: &mut &str, end_mark: &str) {
    while !rest.is_empty() {
        let line;
        (line, *rest) = rest.split_once('\n').unwrap_or((rest, ""));
        if line.trim() == end_mark {
            return;
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::commands;
    use crate::state_file::testing::seeded;

    #[test]
    fn only_operators_outside_of_text_part_commands() {
        for (line, expected) in [
            ("(cd web && make) 2>&1 | tail", "cd,web&& make| tail"),
            ("grep -E 'a|b' \"c \\\"; d\" >out &>log", "grep,-E,a|b,c \\\"; d"),
            ("cat <<'E' > f\nrm it's\nE\nls \\\n -l # rm; x", "cat\n ls,-l"),
            ("serve &\nwait", "serve& wait"),
        ] {
            let found = commands(line).into_iter().map(|one| one.words.join(",") + one.then);
            assert_eq!(found.collect::<Vec<_>>().join(" "), expected);
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn any_text_gives_only_its_own_words(line in "[aé \n\\\\'\"<>&|;()#2-]{0,24}") {
            for word in commands(&line).iter().flat_map(|command| &command.words) {
                prop_assert!(line.contains(word));
            }
        }
    }
}
