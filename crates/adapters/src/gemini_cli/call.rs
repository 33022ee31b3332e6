//! A tool call, as the reply that made it records it.

use std::borrow::Cow;

use serde::Deserialize;
use unhalt_core::Timestamp;
use unhalt_core::jsonl::Field;

use super::record::parts;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ToolCall<'a> {
    pub id: String,
    pub name: String,
    #[serde(borrow)]
    args: Field<'a>,
    status: String,
    pub timestamp: Option<Timestamp>,
    result: Field<'a>,
    pub result_display: Field<'a>,
    pub agent_id: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Status {
    /// It waits for approval, runs, or is done while a sibling still runs.
    Open,
    Succeeded,
    Failed,
    /// The user said no, so it never ran.
    Denied,
    Cancelled,
}

impl<'a> ToolCall<'a> {
    pub fn status(&self) -> Status {
        match self.status.as_str() {
            "success" => Status::Succeeded,
            "error" => Status::Failed,
            "cancelled" if self.output().ends_with("Reason: User denied execution.") => {
                Status::Denied
            }
            "cancelled" => Status::Cancelled,
            _ => Status::Open,
        }
    }

    /// What the model was told.
    pub fn output(&self) -> String {
        let answer = parts(self.result).into_iter().find_map(|part| part.function_response);
        let response = answer.unwrap_or_default().response.value();
        let text = response["error"].as_str().or(response["output"].as_str()).unwrap_or_default();
        let unwrapped = text.trim().trim_start_matches("<untrusted_context>");
        unwrapped.trim_end_matches("</untrusted_context>").trim().into()
    }

    pub fn arguments(&self) -> Arguments<'a> {
        self.args.parse().unwrap_or_default()
    }

    /// Its command, its path or its task, else all its arguments.
    pub fn input(&self) -> Cow<'a, str> {
        let Arguments { command, file_path, prompt, .. } = self.arguments();
        let named = [command, file_path, prompt].into_iter().find_map(Field::text);
        named.unwrap_or(self.args.json().into())
    }
}

/// The arguments of the built-in tools.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Arguments<'a> {
    #[serde(borrow)]
    command: Field<'a>,
    pub file_path: Field<'a>,
    pub content: Field<'a>,
    pub new_string: Field<'a>,
    pub todos: Field<'a>,
    pub prompt: Field<'a>,
    pub agent_name: Field<'a>,
}
