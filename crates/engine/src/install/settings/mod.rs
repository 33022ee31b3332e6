//! Brings one settings file to what is wanted of it, taking out only what an install put in.

mod json;
mod toml;

use std::collections::BTreeSet;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use unhalt_core::setup::{Part, Setting};

use self::json::Json;
use self::toml::Toml;

/// The error says what is wrong with the file.
pub type Outcome<T> = Result<T, String>;

trait Syntax {
    fn get(&self, text: &str, keys: &[String]) -> Outcome<Option<Value>>;

    /// Adds the value at `keys`, or to the list there.
    fn add(&self, text: &str, keys: &[String], value: &Value, is_item: bool) -> Outcome<String>;

    /// Removes what is at `keys`, or one item from the list there.
    fn remove(&self, text: &str, keys: &[String], item: Option<&Value>) -> Outcome<String>;
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Add,
    Update,
    Remove,
    /// It is there already.
    Have,
    /// The user wrote or changed it, so it stays as it is.
    Keep,
}

/// What installs have done to one file.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Additions {
    made_file: bool,
    /// The objects and lists that were made to hold the settings.
    made: BTreeSet<Vec<String>>,
    settings: Vec<Setting>,
    /// Where adding changed the layout, as of a file on one line: the new text's hash, and the old text.
    relaid: Option<(String, String)>,
}

pub struct SettingsFile {
    syntax: &'static dyn Syntax,
    byte_order_mark: &'static str,
    text: String,
    existed: bool,
}

#[derive(PartialEq)]
pub enum Presence {
    Missing,
    Same,
    /// The user has an entry of their own in its place.
    Altered,
}

impl SettingsFile {
    pub fn new(path: &Path, was: Option<&str>) -> Self {
        let is_toml = path.extension().is_some_and(|extension| extension == "toml");
        let whole = was.unwrap_or_default();
        let byte_order_mark = if whole.starts_with('\u{feff}') { "\u{feff}" } else { "" };
        Self {
            syntax: if is_toml { &Toml } else { &Json },
            byte_order_mark,
            text: whole[byte_order_mark.len()..].into(),
            existed: was.is_some(),
        }
    }

    pub fn presence(&self, setting: &Setting) -> Outcome<Presence> {
        let is_our_hook = |item: &Value| {
            let text = item.to_string();
            text.contains("unhalt") && text.contains(" hook ")
        };
        Ok(match (self.syntax.get(&self.text, &setting.keys)?, setting.part) {
            (Some(Value::Array(items)), Part::Hooks) if items.contains(&setting.value) => {
                Presence::Same
            }
            (Some(Value::Array(items)), Part::Hooks) if items.iter().any(is_our_hook) => {
                Presence::Altered
            }
            (None, _) | (_, Part::Hooks) => Presence::Missing,
            (Some(value), _) if value == setting.value => Presence::Same,
            (Some(_), _) => Presence::Altered,
        })
    }

    /// Gives the file's new text, `None` for no file, and tells `note` what happens to each setting.
    pub fn reconcile(
        mut self,
        wanted: &[&Setting],
        additions: &mut Additions,
        mut note: impl FnMut(&Setting, Action),
    ) -> Outcome<Option<String>> {
        let original = self.text.clone();
        let mut still_there = Vec::new();
        for setting in std::mem::take(&mut additions.settings) {
            match (self.presence(&setting)?, wanted.contains(&&setting)) {
                (Presence::Same, _) => still_there.push(setting),
                (Presence::Altered, false) => note(&setting, Action::Keep),
                _ => {}
            }
        }
        let is_first = still_there.is_empty();
        if is_first {
            *additions = Additions { made_file: !self.existed, ..Additions::default() };
        }
        let stale: Vec<Setting>;
        (additions.settings, stale) =
            still_there.into_iter().partition(|own| wanted.contains(&own));
        stale.iter().for_each(|setting| note(setting, Action::Remove));
        self.text = match &additions.relaid {
            Some((hash, old)) if wanted.is_empty() && *hash == digest(&original) => old.clone(),
            _ => self.without(&stale, &additions.made)?,
        };

        for setting in wanted {
            let action = match self.presence(setting)? {
                Presence::Missing => self.add(setting, additions).map(|()| Action::Add)?,
                Presence::Same => Action::Have,
                Presence::Altered => Action::Keep,
            };
            note(setting, action);
        }
        if is_first
            && self.existed
            && self.without(&additions.settings, &additions.made)? != original
        {
            additions.relaid = Some((digest(&self.text), original));
        }
        let is_blank = matches!(&*self.text.split_whitespace().collect::<String>(), "" | "{}");
        Ok((!(additions.made_file && is_blank))
            .then(|| format!("{}{}", self.byte_order_mark, self.text)))
    }

    fn add(&mut self, setting: &Setting, additions: &mut Additions) -> Outcome<()> {
        let Setting { keys, value, part, .. } = setting;
        let is_item = *part == Part::Hooks;
        for depth in 1..keys.len() + usize::from(is_item) {
            if self.syntax.get(&self.text, &keys[..depth])?.is_none() {
                additions.made.insert(keys[..depth].to_vec());
            }
        }
        self.text = self.syntax.add(&self.text, keys, value, is_item)?;
        additions.settings.push(setting.clone());
        Ok(())
    }

    /// The text without these settings, and without whichever of `made` that leaves empty.
    fn without(&self, settings: &[Setting], made: &BTreeSet<Vec<String>>) -> Outcome<String> {
        let mut text = self.text.clone();
        for Setting { keys, value, part, .. } in settings.iter().rev() {
            text = self.syntax.remove(&text, keys, (*part == Part::Hooks).then_some(value))?;
        }
        for keys in made.iter().rev() {
            let held = self.syntax.get(&text, keys)?.map(|value| value.to_string());
            if matches!(held.as_deref(), Some("{}" | "[]")) {
                text = self.syntax.remove(&text, keys, None)?;
            }
        }
        Ok(text)
    }
}

pub fn digest(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_hex().to_string()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn settings(file: &str) -> Vec<Setting> {
        let setting = |part, keys: [&str; 2], value| Setting {
            part,
            file: file.into(),
            keys: keys.map(String::from).into(),
            value,
        };
        let server = setting(
            Part::Mcp,
            ["servers", "unhalt"],
            json!({"command": "unhalt", "args": ["mcp"]}),
        );
        let hook =
            setting(Part::Hooks, ["hooks", "Start"], json!({"command": "unhalt hook Start"}));
        if file.ends_with(".toml") { vec![server] } else { vec![hook, server] }
    }

    fn apply(
        file: &str,
        was: Option<&str>,
        wanted: &[Setting],
        additions: &mut Additions,
    ) -> Outcome<Option<String>> {
        let wanted: Vec<&Setting> = wanted.iter().collect();
        SettingsFile::new(file.as_ref(), was).reconcile(&wanted, additions, |_, _| {})
    }

    #[test]
    fn removing_gives_back_every_byte() {
        let cases = [
            ("s.json", None),
            ("s.json", Some("")),
            ("s.json", Some("{}")),
            ("s.json", Some(r#"{"a":1,"hooks":{"Start":[{"command":"mine"}]}}"#)),
            ("s.json", Some("\u{feff}{\r\n\t\"a\": 1.50, // why\r\n\t\"hooks\": {},\r\n}")),
            ("s.json", Some("{\n  \"history\": \"cut \\ud83d\"\n}\n")),
            ("s.toml", None),
            ("s.toml", Some("model = 'x'")),
            ("s.toml", Some("\u{feff}[servers.mine]\r\ncommand = 'x'\r\n# port = 1\r\n")),
            ("s.toml", Some("servers = { mine = { command = 'x' } }\n")),
        ];
        for (file, was) in cases {
            let (wanted, additions) = (settings(file), &mut Additions::default());
            let installed = apply(file, was, &wanted, additions).unwrap();
            let now = SettingsFile::new(file.as_ref(), installed.as_deref());
            assert!(
                wanted.iter().all(|setting| now.presence(setting) == Ok(Presence::Same)),
                "{was:?}"
            );
            assert_eq!(apply(file, installed.as_deref(), &wanted, additions).unwrap(), installed);
            assert_eq!(apply(file, installed.as_deref(), &[], additions).unwrap().as_deref(), was);
        }
    }

    #[test]
    fn what_the_user_changed_since_stays() {
        for (file, was) in [
            ("s.json", "{\n  // mine\n  \"a\": 1\n}\n"),
            ("s.toml", "a = 1\n# mine\n"),
            ("s.toml", "a = 1\r\nservers = {}\r\nb = '''two\nlines'''\n"),
        ] {
            let additions = &mut Additions::default();
            let installed = apply(file, Some(was), &settings(file), additions).unwrap().unwrap();
            let left = apply(file, Some(&installed.replace('1', "2")), &[], additions).unwrap();
            assert_eq!(left, Some(was.replace('1', "2")));
        }
    }

    #[test]
    fn an_altered_entry_is_neither_doubled_nor_removed() {
        let (wanted, additions) = (settings("s.json"), &mut Additions::default());
        let installed = apply("s.json", None, &wanted, additions).unwrap().unwrap();
        let altered =
            installed.replace("\"unhalt hook", "\"nice unhalt hook").replace("\"mcp\"", "\"-y\"");
        for wanted in [&wanted[..], &[]] {
            assert_eq!(
                apply("s.json", Some(&altered), wanted, additions).unwrap().as_ref(),
                Some(&altered)
            );
        }
    }

    #[test]
    fn a_file_of_another_shape_is_refused() {
        for text in ["[]", "{\"hooks\": 3}", "{\"hooks\": {\"Start\": {}}}", "{\"a\": 1 \"b\": 2}"]
        {
            assert!(
                apply("s.json", Some(text), &settings("s.json"), &mut Additions::default())
                    .is_err(),
                "{text}"
            );
        }
        assert!(
            apply("s.toml", Some("servers = 3"), &settings("s.toml"), &mut Additions::default())
                .is_err()
        );
    }
}
