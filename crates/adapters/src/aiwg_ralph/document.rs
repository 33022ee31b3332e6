//! A JSON file as a model or an editor leaves it, and edits that keep all its other bytes.

use std::path::{Path, PathBuf};

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstObjectProp, CstRootNode};
use serde_json::Value;
use unhalt_core::jsonl::{mask_surrogates, parse_document, unmask_surrogates};
use unhalt_core::text::normalize;
use unhalt_core::{Edit, Problem, Result, Source};

use super::keys::{Key, same_name};
use crate::state_file::edit::saved_like;

/// The object in a text. Comments, trailing commas and a title or a code fence around it do no harm.
pub fn parse(text: &str) -> Result<Value, String> {
    let json = &text[json_range(text)];
    let value: Value = parse_document(json.as_bytes()).or_else(|error| {
        jsonc_parser::parse_to_serde_value(json, &ParseOptions::default())
            .map_err(|_| error.to_string())
    })?;
    if value.is_object() { Ok(value) } else { Err("it holds no JSON object".into()) }
}

fn json_range(text: &str) -> std::ops::Range<usize> {
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        let content = line.trim();
        if content.starts_with('{') || content == "[" {
            let end = text.trim_end().trim_end_matches("```").trim_end().len();
            return start..end.max(start);
        }
        start += line.len();
    }
    0..text.len()
}

pub struct Document {
    path: PathBuf,
    /// The file's bytes.
    was: String,
    /// The same as plain text, which is what gets edited.
    plain: String,
    root: CstRootNode,
    pub object: CstObject,
}

impl Document {
    pub fn open(source: &dyn Source, path: &Path) -> Result<Self> {
        let was = source.exact_text(path)?.ok_or_else(|| Problem::new(path, "the file is gone"))?;
        let refuse = |why: String| {
            Problem::new(path, format!("it cannot be edited ({why}); repair it first"))
        };
        let plain = normalize(&was);
        let masked = mask_surrogates(&plain[json_range(&plain)]);
        let root = CstRootNode::parse(&masked, &ParseOptions::default())
            .map_err(|error| refuse(error.to_string()))?;
        let object = root.object_value().ok_or_else(|| refuse("it holds no JSON object".into()))?;
        Ok(Self { path: path.to_owned(), was, plain, root, object })
    }

    /// The text as it was read.
    pub fn original(&self) -> &str {
        &self.plain
    }

    pub fn text(&self) -> String {
        let json = json_range(&self.plain);
        let edited = unmask_surrogates(&self.root.to_string());
        [&self.plain[..json.start], &edited, &self.plain[json.end..]].concat()
    }

    /// `None` if nothing has changed.
    pub fn into_edit(self) -> Option<Edit> {
        let text = saved_like(&self.was, &self.text());
        (text != self.was).then_some(Edit::Write { path: self.path, was: Some(self.was), text })
    }
}

/// Every property that is a spelling of the key.
pub fn properties(object: &CstObject, key: Key) -> Vec<CstObjectProp> {
    let named = |object: &CstObject, name: &str| {
        let mut properties = object.properties();
        properties
            .retain(|property| property.decoded_name().is_some_and(|own| same_name(&own, name)));
        properties
    };
    let spelt = |spelling: &&str| match spelling.split_once('.') {
        Some((outer, inner)) => {
            let outer = named(object, outer).into_iter().find_map(|outer| outer.object_value());
            outer.map_or(Vec::new(), |outer| named(&outer, inner))
        }
        None => named(object, spelling),
    };
    key.0.iter().flat_map(spelt).collect()
}

/// Sets the key wherever the object has it, and says whether it has.
pub fn update(object: &CstObject, key: Key, value: impl Into<CstInputValue>) -> bool {
    let (properties, value) = (properties(object, key), value.into());
    properties.iter().for_each(|property| property.set_value(value.clone()));
    !properties.is_empty()
}

/// Sets the key, or adds it in the script's spelling.
pub fn set(object: &CstObject, key: Key, value: impl Into<CstInputValue>) {
    let value = value.into();
    if !update(object, key, value.clone()) {
        object.append(key.0[0], value);
    }
}
