//! Tables in a TOML file. The rest of its text stays as it is.

use serde_json::Value;
use toml_edit::{DocumentMut, Item, TableLike};

use super::{Outcome, Syntax};

pub struct Toml;

impl Syntax for Toml {
    fn get(&self, text: &str, keys: &[String]) -> Outcome<Option<Value>> {
        let whole: Value = toml::from_str(text).map_err(|error| error.to_string())?;
        Ok(keys.iter().try_fold(&whole, |value, key| value.get(key)).cloned())
    }

    /// A section goes at the very end, where it takes no comment away from what it is about.
    fn add(&self, text: &str, keys: &[String], value: &Value, _is_item: bool) -> Outcome<String> {
        let gap = if text.is_empty() { "" } else { "\n" };
        let longer = format!("{text}{}", like(text, &format!("{gap}{}", section(keys, value)?)));
        if self.get(&longer, keys).is_ok() {
            return Ok(longer);
        }
        // An inline table cannot be continued by a section.
        let fields: DocumentMut = body(value)?.parse().map_err(|error| format!("{error}"))?;
        let fields = toml_edit::value(fields.into_table().into_inline_table());
        edit(text, keys, |table, key| drop(table.insert(key, fields)))
    }

    fn remove(&self, text: &str, keys: &[String], _item: Option<&Value>) -> Outcome<String> {
        let Some(value) = self.get(text, keys)? else { return Ok(text.into()) };
        let section = like(text, &section(keys, &value)?);
        let forms = [like(text, "\n") + &section, section];
        let mut shorter = forms.iter().filter_map(|form| {
            let (before, after) = text.split_once(form)?;
            (after.is_empty() || before.is_empty() || before.ends_with('\n'))
                .then(|| format!("{before}{after}"))
        });
        let exact = shorter.find(|shorter| self.get(shorter, keys) == Ok(None));
        exact.map_or_else(|| edit(text, keys, |table, key| drop(table.remove(key))), Ok)
    }
}

fn body(value: &Value) -> Outcome<String> {
    toml::to_string(value).map_err(|error| error.to_string())
}

/// Its fields are sorted, so that it reads the same whichever parser the value has been through.
fn section(keys: &[String], value: &Value) -> Outcome<String> {
    let mut value = value.clone();
    value.sort_all_objects();
    Ok(format!("[{}]\n{}", keys.join("."), body(&value)?))
}

/// Changes the table that holds the last key.
fn edit(
    text: &str,
    keys: &[String],
    change: impl FnOnce(&mut dyn TableLike, &str),
) -> Outcome<String> {
    let mut document: DocumentMut = text.parse().map_err(|error| format!("{error}"))?;
    let (last, outer) = keys.split_last().ok_or("the entry has no name")?;
    let table = outer.iter().try_fold(document.as_item_mut(), |item, key| item.get_mut(key));
    let table = table.and_then(Item::as_table_like_mut);
    change(table.ok_or_else(|| format!("`{}` is no table", outer.join(".")))?, last);
    Ok(with_changed_lines(text, &document.to_string()))
}

/// `text` with only those lines of `new` that differ, since the parser loses each line's own end.
fn with_changed_lines(text: &str, new: &str) -> String {
    let [old, new] = [text, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let is_same = |(old, new): &(&&str, &&str)| old.lines().eq(new.lines());
    let start = old.iter().zip(&new).take_while(is_same).count();
    let end = old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(is_same).count();
    let changed = like(text, &new[start..new.len() - end].concat());
    let mut head = old[..start].concat();
    if !changed.is_empty() && !head.is_empty() && !head.ends_with('\n') {
        head += &like(text, "\n");
    }
    head + &changed + &old[old.len() - end..].concat()
}

/// `new` with the line ends of `text`.
fn like(text: &str, new: &str) -> String {
    if text.contains("\r\n") { new.replace("\r\n", "\n").replace('\n', "\r\n") } else { new.into() }
}
