//! OpenCode's permission rules, and further rules that cap them.
//!
//! Of an agent's rules the last match decides, so one that is added could also turn a `deny` into
//! `ask`. A cap therefore repeats every rule that bears on its subject, each no wider than before.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Deny,
    Ask,
    Allow,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Rule {
    /// A glob for a tool's name.
    pub permission: String,
    /// A glob for its path or command.
    pub pattern: String,
    pub action: Action,
}

pub enum Subject {
    /// The calls of the tool, or tools, with this permission.
    Tool(String),
    /// The tools of an MCP server, whose names start with this.
    Server(String),
}

pub struct Cap {
    pub subject: Subject,
    pub most: Action,
}

impl Cap {
    /// The entries that put it on `rules`, for an agent's `permission`. A key that is configured
    /// already would keep its early place there, so each is spelt in a way that nobody uses: OpenCode
    /// lets a closing ` *` match nothing.
    pub fn entries(&self, rules: &[Rule]) -> Vec<(String, Value)> {
        let mut cases = vec![("*".to_owned(), Action::Deny)];
        if self.most > Action::Deny {
            cases = self.cases(rules);
        }
        let capped = cases.into_iter().map(|(glob, action)| (glob, json!(action.min(self.most))));
        match &self.subject {
            Subject::Tool(name) => vec![(format!("{name} *"), Value::Object(capped.collect()))],
            Subject::Server(start) => {
                capped.map(|(rest, action)| (format!("{start}{rest} *"), action)).collect()
            }
        }
    }

    pub fn is_kept_by(&self, rules: &[Rule]) -> bool {
        let cases = self.cases(rules);
        // A custom tool never asks. It is withheld only if its last rule denies everything.
        let must_vanish = self.most == Action::Deny && matches!(self.subject, Subject::Tool(_));
        cases.iter().all(|(_, action)| *action <= self.most) && (cases.len() == 1 || !must_vanish)
    }

    /// The rules that can decide for the subject, in order: globs for a tool's input, or for the
    /// rest of the name of a server's tool.
    fn cases(&self, rules: &[Rule]) -> Vec<(String, Action)> {
        // What OpenCode does where no rule matches.
        let mut cases = vec![("*".to_owned(), Action::Ask)];
        for rule in rules {
            // No tool has a space in its name.
            let names = rule.permission.trim_end_matches(" *");
            let globs = match &self.subject {
                Subject::Tool(name) if matches(names, name) => vec![rule.pattern.as_str()],
                // A call of an MCP tool is checked as if its input were `*`.
                Subject::Server(start) if matches(rule.pattern.trim_end_matches(" *"), "*") => {
                    remainders(names, start)
                }
                _ => Vec::new(),
            };
            for glob in globs {
                let matches_all = !glob.is_empty() && matches_empty(glob);
                let glob = if matches_all { "*" } else { glob };
                cases.retain(|(earlier, _)| !matches_all && earlier != glob);
                cases.push((glob.into(), rule.action));
            }
        }
        cases
    }
}

fn matches(glob: &str, text: &str) -> bool {
    remainders(glob, text).into_iter().any(matches_empty)
}

fn matches_empty(glob: &str) -> bool {
    glob.chars().all(|c| c == '*')
}

/// The globs that say what may follow `start` in a text that `glob` matches.
fn remainders<'a>(glob: &'a str, start: &str) -> Vec<&'a str> {
    start.chars().fold(vec![glob], |globs, next| {
        let mut left = Vec::new();
        for glob in globs {
            left.extend(glob.starts_with('*').then_some(glob));
            left.extend(glob.trim_start_matches('*').strip_prefix([next, '?']));
        }
        left.sort_unstable();
        left.dedup();
        left
    })
}
