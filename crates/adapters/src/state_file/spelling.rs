//! People and models spell one key in many ways. These functions compare what is meant.

/// The words of a text in lower case, parted by single spaces: `Next_Step` is `next step`.
pub fn key(text: &str) -> String {
    let text = text.replace(['\'', '’'], "").to_lowercase();
    words(&text).flat_map(|word| [" ", word]).skip(1).collect()
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// Whether `word` is one of `vocabulary`, whose words are parted by spaces.
pub fn is_among(word: &str, vocabulary: &str) -> bool {
    vocabulary.split(' ').any(|known| known == word)
}

/// Whether a value only stands for having none.
pub fn is_empty_value(text: &str) -> bool {
    ["", "none", "no", "n a", "null", "nothing"].contains(&&*key(text))
}

/// A line of the form `name: value`, perhaps with the name in bold.
#[derive(Clone, Debug, PartialEq)]
pub struct Label<'a> {
    /// The name, as [`key`] spells it.
    pub key: String,
    /// All that follows the colon and the end of the bold part.
    pub value: &'a str,
    pub bold: bool,
}

const LONGEST_NAME: usize = 80;

impl<'a> Label<'a> {
    pub fn of(line: &'a str) -> Option<Self> {
        let (name, value) = line.split_once(':')?;
        let bold = name.contains("**");
        let is_open = name.matches("**").count() == 1;
        let value = value.strip_prefix("**").filter(|_| is_open).unwrap_or(value);
        let is_label = name.len() <= LONGEST_NAME && !value.starts_with("//");
        is_label.then(|| Self { key: key(name), value, bold })
    }
}

/// Whether a line reads as `name: value` and not as a sentence with a colon in it.
pub fn is_label_line(line: &str) -> bool {
    Label::of(line).is_some_and(|label| label.bold || label.key.split(' ').count() <= 3)
}

/// What the first pair of backticks holds, if the text starts with one.
pub fn code_span(text: &str) -> Option<&str> {
    Some(text.strip_prefix('`')?.split_once('`')?.0)
}

/// The branch that a value such as `` `main` (2 ahead) `` names. A sentence names none.
pub fn branch(value: &str) -> Option<String> {
    let value = value.lines().next()?.trim().trim_start_matches(['*', '"', '\'']);
    let name = code_span(value).or_else(|| {
        let (name, rest) = value.split_once(' ').unwrap_or((value, ""));
        let is_sentence = rest.starts_with(char::is_alphabetic) && !name.contains(['/', ',']);
        (!is_sentence).then(|| name.trim_end_matches(['*', '"', '\'', ',', '.', ';']))
    })?;
    let is_name = name.starts_with(char::is_alphanumeric) && !name.contains(' ');
    let is_stand_in = is_empty_value(name) || is_among(&key(name), "head detached unknown tbd");
    (is_name && !is_stand_in).then(|| name.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_reads_the_same_however_it_is_dressed() {
        for line in ["next_step: go", "**Next Step:** go", "**NEXT-STEP**: go", "🎯 Next step: go"]
        {
            let label = Label::of(line).unwrap();
            assert_eq!((&*label.key, label.value), ("next step", " go"), "{line}");
        }
        assert_eq!(Label::of("see https://example.com"), None);
    }

    #[test]
    fn only_a_name_is_a_branch() {
        for value in ["fix/tax", "`fix/tax` off main", "fix/tax (2 ahead)", "**fix/tax**, pushed"] {
            assert_eq!(branch(value).as_deref(), Some("fix/tax"), "{value}");
        }
        for value in ["", "none", "N/A", "the one from Monday", "(detached)", "HEAD"] {
            assert_eq!(branch(value), None, "{value}");
        }
    }
}
