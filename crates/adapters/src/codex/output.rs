//! What a tool's output says of its call. Only Codex's own words count, never what a command printed.

use serde::Deserialize;

use super::record::Fields;

/// How Codex words a call that was not allowed to start.
const REFUSALS: [&str; 4] =
    ["rejected by user", "patch rejected", "approval request failed", "Rejected("];

#[derive(Debug, PartialEq)]
pub enum Status {
    /// With its exit code, if it has one.
    Ended(Option<i64>),
    /// A script that threw, so its later calls were never made.
    Threw,
    Refused,
    /// The turn was interrupted. The call may have run, and may be running still.
    Aborted,
    /// A script goes on in this cell.
    InCell(String),
    /// A command goes on in this terminal.
    InTerminal(String),
}

pub struct Output {
    pub status: Status,
    /// What the tool or the script printed.
    pub printed: String,
}

impl Output {
    pub fn read(output: &Fields) -> Self {
        let parts = output.texts("output");
        let Some(first) = parts.first() else {
            return Self { status: Status::Ended(None), printed: String::new() };
        };
        if let Some(output) = Self::wrapped(first) {
            return output;
        }
        let (header, printed) = first.split_once("Output:\n").unwrap_or((first, ""));
        let after =
            |start: &str| header.lines().find_map(|line| line.strip_prefix(start)).map(str::trim);
        let is_refusal = |text: &str| REFUSALS.iter().any(|words| text.contains(words));
        let status = if let Some(cell) = after("Script running with cell ID ") {
            Status::InCell(cell.into())
        } else if let Some(terminal) = after("Process running with session ID ") {
            Status::InTerminal(terminal.into())
        } else if let Some(code) = after("Exit code: ").or(after("Process exited with code ")) {
            Status::Ended(code.parse().ok())
        } else if after("Script failed").is_some() {
            let error = parts.last().and_then(|part| part.rsplit_once("Script error:"));
            let refused = error.is_some_and(|(_, error)| {
                is_refusal(error.trim().lines().next().unwrap_or_default())
            });
            if refused { Status::Refused } else { Status::Threw }
        } else if header == "aborted" || after("aborted by user").is_some() {
            Status::Aborted
        } else if ["patch", "exec", "apply_patch", "approval"]
            .iter()
            .any(|word| header.starts_with(word))
            && header.lines().next().is_some_and(is_refusal)
        {
            Status::Refused
        } else {
            Status::Ended(None)
        };
        let first = if printed.is_empty() && parts.len() == 1 { first } else { printed };
        let printed = parts[1..].iter().fold(first.to_owned(), |all, part| all + "\n" + part);
        Self { status, printed }
    }

    /// Older tools answer with JSON in a string.
    fn wrapped(text: &str) -> Option<Self> {
        #[derive(Deserialize)]
        struct Wrapped {
            output: String,
            metadata: Metadata,
        }
        #[derive(Deserialize)]
        struct Metadata {
            exit_code: i64,
        }
        let Wrapped { output, metadata } = serde_json::from_str(text).ok()?;
        Some(Self { status: Status::Ended(Some(metadata.exit_code)), printed: output })
    }

    /// The terminals in the results that a script printed. Inside a command's own output the
    /// key's quotes would be escaped.
    pub fn terminals(&self) -> impl Iterator<Item = &str> {
        let values = self.printed.split("\"session_id\":").skip(1);
        values
            .filter_map(|rest| rest.trim_start().split(|c: char| !c.is_ascii_digit()).next())
            .filter(|id| !id.is_empty())
    }
}
