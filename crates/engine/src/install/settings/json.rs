//! Entries in a JSON file, which may have comments. The rest of its text stays as it is.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstRootNode};
use serde_json::Value;
use unhalt_core::jsonl::{mask_surrogates, unmask_surrogates};

use super::{Outcome, Syntax};

pub struct Json;

impl Syntax for Json {
    fn get(&self, text: &str, keys: &[String]) -> Outcome<Option<Value>> {
        Ok(find(&parse(text)?, keys).and_then(|node| node.to_serde_value()))
    }

    fn add(&self, text: &str, keys: &[String], value: &Value, is_item: bool) -> Outcome<String> {
        let root = parse(text)?;
        let misfit = |key: &str| format!("`{key}` holds another kind of value than it should");
        let (last, outer) = keys.split_last().ok_or("the entry has no name")?;
        let mut object = root.object_value_or_create().ok_or("it holds no JSON object")?;
        for key in outer {
            object = object.object_value_or_create(key).ok_or_else(|| misfit(key))?;
        }
        if is_item {
            object.array_value_or_create(last).ok_or_else(|| misfit(last))?.append(input(value));
        } else {
            object.append(last, input(value));
        }
        Ok(print(&root))
    }

    fn remove(&self, text: &str, keys: &[String], item: Option<&Value>) -> Outcome<String> {
        let root = parse(text)?;
        let node = find(&root, keys).and_then(|node| match item {
            Some(item) => {
                let mut items = node.as_array()?.elements().into_iter();
                items.rfind(|node| node.to_serde_value().as_ref() == Some(item))
            }
            None => node.parent().map(CstNode::from),
        });
        node.into_iter().for_each(CstNode::remove);
        Ok(print(&root))
    }
}

/// Takes no more than the harnesses do, so that a broken file is not made to look sound.
fn parse(text: &str) -> Outcome<CstRootNode> {
    let options = ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    };
    CstRootNode::parse(&mask_surrogates(text), &options).map_err(|error| error.to_string())
}

fn print(root: &CstRootNode) -> String {
    unmask_surrogates(&root.to_string())
}

fn find(root: &CstRootNode, keys: &[String]) -> Option<CstNode> {
    keys.iter().try_fold(root.value()?, |node, key| node.as_object()?.get(key)?.value())
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => text.into(),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => CstInputValue::Object(
            fields.iter().map(|(key, value)| (key.clone(), input(value))).collect(),
        ),
    }
}
