//! The paths in a manifest. They are matched part by part, since a plugin must also be shown the
//! folders that only lead to a match, and since compiling a regex would cost more than a listing.

use std::fmt;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};
use unhalt_core::Source;

/// Relative to a project, or after `~/` to the home folder. `*` stands for any part of one name and
/// `**` for any number of folders; neither stands for a name's leading dot.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Glob {
    pub in_home: bool,
    parts: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    Outside,
    /// A folder below which a match may lie.
    Towards,
    Match,
}

impl Glob {
    /// How a path relates to this glob below `base`. One with `..` in it is always outside.
    pub fn reach(&self, base: &Path, path: &Path) -> Reach {
        let Ok(relative) = path.strip_prefix(base) else { return Reach::Outside };
        let names = relative.components().map(|part| match part {
            Component::Normal(name) => name.to_str(),
            _ => None,
        });
        names.collect::<Option<Vec<_>>>().map_or(Reach::Outside, |names| reach(&self.parts, &names))
    }

    /// The folders before the first wildcard, and the glob for what lies below them.
    pub fn split(&self) -> (PathBuf, Self) {
        let folders = &self.parts[..self.parts.len() - 1];
        let fixed = folders.iter().take_while(|part| !part.contains('*')).count();
        let rest = Self { in_home: false, parts: self.parts[fixed..].to_vec() };
        (self.parts[..fixed].iter().collect(), rest)
    }

    /// Whether a file has the name of a match, wherever it lies.
    pub fn names(&self, path: &Path) -> bool {
        let name = path.file_name().and_then(|name| name.to_str());
        name.zip(self.parts.last()).is_some_and(|(name, part)| matches(part, name))
    }

    pub fn is_recursive(&self) -> bool {
        self.parts.iter().any(|part| part == "**")
    }

    /// Whether anything below `base` matches. The glob must not be recursive.
    pub fn is_present(&self, source: &dyn Source, base: &Path) -> bool {
        is_present(source, base.into(), &self.parts)
    }
}

fn reach(parts: &[String], names: &[&str]) -> Reach {
    match (parts, names) {
        ([], []) => Reach::Match,
        ([], _) => Reach::Outside,
        (_, []) => Reach::Towards,
        ([part, rest @ ..], _) if part == "**" => {
            let visible = names.iter().take_while(|name| !name.starts_with('.')).count();
            (0..=visible).map(|skip| reach(rest, &names[skip..])).fold(Reach::Outside, Reach::max)
        }
        ([part, rest @ ..], [name, below @ ..]) if matches(part, name) => reach(rest, below),
        _ => Reach::Outside,
    }
}

fn matches(part: &str, name: &str) -> bool {
    let Some((start, middle)) = part.split_once('*') else { return part == name };
    let (middle, end) = middle.rsplit_once('*').unwrap_or(("", middle));
    let inner = name.strip_prefix(start).and_then(|rest| rest.strip_suffix(end));
    let inner = inner.filter(|_| !start.is_empty() || !name.starts_with('.'));
    inner.is_some_and(|inner| {
        middle.split('*').try_fold(inner, |rest, piece| Some(rest.split_once(piece)?.1)).is_some()
    })
}

fn is_present(source: &dyn Source, path: PathBuf, parts: &[String]) -> bool {
    match parts {
        [] => source.exists(&path),
        [part, rest @ ..] if part.contains('*') => (source.list(&path).into_iter())
            .any(|entry| matches(part, entry.name()) && is_present(source, entry.path, rest)),
        [part, rest @ ..] => is_present(source, path.join(part), rest),
    }
}

impl TryFrom<String> for Glob {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let relative = text.strip_prefix("~/");
        let parts: Vec<String> = relative.unwrap_or(&text).split('/').map(String::from).collect();
        let is_name = |part: &String| {
            !matches!(&**part, "" | "." | ".." | "~")
                && part.chars().all(|c| c.is_alphanumeric() || " .*-_+@=,~".contains(c))
        };
        if !parts.iter().all(is_name) {
            return Err(format!(
                "`{}` must lie below the project or `~/`, with no `..` and no wildcard but `*` and `**`",
                text.escape_debug()
            ));
        }
        let recursive: Vec<_> = parts.iter().filter(|part| part.contains("**")).collect();
        if !(recursive.is_empty() || recursive == ["**"] && parts[parts.len() - 1] != "**") {
            return Err(format!("`{text}` may hold `**` once, as a folder: `logs/**/*`"));
        }
        Ok(Self { in_home: relative.is_some(), parts })
    }
}

impl fmt::Display for Glob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.in_home { "~/" } else { "" }, self.parts.join("/"))
    }
}

impl From<Glob> for String {
    fn from(glob: Glob) -> Self {
        glob.to_string()
    }
}

#[cfg(test)]
mod tests {
    use unhalt_core::memory::MemorySource;

    use super::Reach::{Match, Outside, Towards};
    use super::*;

    fn glob(text: &str) -> Glob {
        text.to_owned().try_into().unwrap()
    }

    #[test]
    fn a_path_matches_leads_to_a_match_or_lies_outside() {
        for (pattern, path, expected) in [
            ("a/*/t.md", "/p/a/x/t.md", Match),
            ("a/*/t.md", "/p/a/x", Towards),
            ("a/*/t.md", "/p", Towards),
            ("a/*/t.md", "/p/a/x/u.md", Outside),
            ("a/*/t.md", "/p/a/x/t.md/more", Outside),
            ("a/*/t.md", "/p/a/../t.md", Outside),
            ("a/*/t.md", "/p2/a/x/t.md", Outside),
            ("a*b*a", "/p/aba", Match),
            ("a*a", "/p/a", Outside),
            ("*", "/p/.env", Outside),
            (".*", "/p/..", Outside),
            (".e*", "/p/.env", Match),
            ("**/*.md", "/p/r.md", Match),
            ("**/*.md", "/p/a/b/r.md", Match),
            ("**/*.md", "/p/.git/r.md", Outside),
            ("**/.note", "/p/a/.note", Match),
        ] {
            assert_eq!(glob(pattern).reach("/p".as_ref(), path.as_ref()), expected, "{path}");
        }
    }

    #[test]
    fn a_glob_cannot_leave_its_base() {
        for text in ["", "/etc/x", "../x", "~/../x", "~", "C:\\x", "a//b", "a/**", "**/**/a", "a\n"]
        {
            assert!(Glob::try_from(text.to_owned()).is_err(), "{text}");
        }
    }

    #[test]
    fn a_marker_is_found_through_wildcards() {
        let source = MemorySource::default().with("/p/a/x/t.md", "").with("/q/a/x/u.md", "");
        assert!(glob("a/*/t.md").is_present(&source, "/p".as_ref()));
        assert!(!glob("a/*/t.md").is_present(&source, "/q".as_ref()));
    }
}
