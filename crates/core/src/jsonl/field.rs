use std::borrow::Cow;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

/// A part of a record that is decoded only when it is asked for.
///
/// One that is missing, or of another type than expected, reads as empty and spoils nothing else.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(transparent)]
pub struct Field<'a>(#[serde(borrow)] Option<&'a RawValue>);

impl<'a> Field<'a> {
    /// Whether it is there and not `null`.
    pub fn exists(self) -> bool {
        self.0.is_some()
    }

    pub fn json(self) -> &'a str {
        self.0.map_or("", RawValue::get)
    }

    pub fn is_true(self) -> bool {
        self.json() == "true"
    }

    /// A string that needs no escapes, such as an id or a type's name.
    pub fn word(self) -> &'a str {
        self.quoted().unwrap_or_default()
    }

    pub fn text(self) -> Option<Cow<'a, str>> {
        let quoted = self.quoted()?;
        if !quoted.contains('\\') {
            return Some(quoted.into());
        }
        super::parse_document::<String>(self.json().as_bytes()).ok().map(Cow::Owned)
    }

    pub fn time(self) -> Option<Timestamp> {
        self.quoted()?.parse().ok()
    }

    pub fn parse<T: Deserialize<'a>>(self) -> Option<T> {
        serde_json::from_str(self.0?.get()).ok()
    }

    /// All of it, decoded: for small parts and rare ones.
    pub fn value(self) -> Value {
        self.0.and_then(|raw| super::parse_document(raw.get().as_bytes()).ok()).unwrap_or_default()
    }

    fn quoted(self) -> Option<&'a str> {
        self.json().strip_prefix('"')?.strip_suffix('"')
    }
}
