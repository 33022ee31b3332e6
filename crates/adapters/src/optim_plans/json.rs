//! JSON as the controller reads and writes it.

use std::fmt::{self, Write};

use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};
use unhalt_core::jsonl::parse_document;

/// Refuses a key that occurs twice, as the controller does.
pub fn parse(bytes: &[u8]) -> serde_json::Result<Value> {
    parse_document(bytes).map(|Strict(value)| value)
}

/// With sorted keys, an indent of two, ASCII only and a final newline.
pub fn pretty(mut value: Value) -> String {
    value.sort_all_objects();
    ascii(&format!("{value:#}\n"))
}

/// With sorted keys, no spaces and ASCII only.
pub fn compact(mut value: Value) -> String {
    value.sort_all_objects();
    ascii(&value.to_string())
}

fn ascii(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for unit in json.encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte @ ..0x7f) => escaped.push(byte.into()),
            _ => write!(escaped, "\\u{unit:04x}").expect("a string takes any text"),
        }
    }
    escaped
}

struct Strict(Value);

impl<'de> Deserialize<'de> for Strict {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(StrictVisitor).map(Self)
    }
}

struct StrictVisitor;

macro_rules! visit_scalars {
    ($($method:ident: $scalar:ty),+) => {
        $(fn $method<E>(self, scalar: $scalar) -> Result<Value, E> { Ok(scalar.into()) })+
    };
}

impl<'de> Visitor<'de> for StrictVisitor {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("JSON")
    }

    visit_scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(Strict(item)) = access.next_element()? {
            items.push(item);
        }
        Ok(items.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut fields = Map::new();
        while let Some((key, Strict(value))) = access.next_entry()? {
            if fields.insert(key, value).is_some() {
                return Err(A::Error::custom("duplicate key"));
            }
        }
        Ok(fields.into())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn output_is_sorted_and_ascii() {
        let value = json!({"b": ["é😀\u{7f}\u{1b}"], "a": {"z": 1, "y": null}});
        assert_eq!(
            compact(value),
            r#"{"a":{"y":null,"z":1},"b":["\u00e9\ud83d\ude00\u007f\u001b"]}"#
        );
        assert_eq!(pretty(json!({"candidate": null})), "{\n  \"candidate\": null\n}\n");
    }

    #[test]
    fn a_repeated_key_is_refused_at_any_depth() {
        assert_eq!(
            parse(br#"{"a":[{"b":-1,"c":0.5}]}"#).unwrap(),
            json!({"a": [{"b": -1, "c": 0.5}]})
        );
        assert!(parse(br#"{"a":[{"b":1,"b":2}]}"#).is_err());
        assert!(parse(br#"{"a":NaN}"#).is_err());
    }
}
