//! The controller's command lines.

use std::borrow::Cow;
use std::path::Path;

use unhalt_core::Environment;
use unhalt_core::launch::is_plain_id;

use super::event::Target;

/// Names the controller's script. The state does not record where it is.
pub const VARIABLE: &str = "OPTIM_PLANS_CONTROLLER";

/// One call of the controller, on no repository in particular.
#[derive(Clone, Debug)]
pub struct Invocation {
    verb: &'static str,
    options: Vec<(&'static str, String)>,
}

impl Invocation {
    pub fn new(verb: &'static str) -> Self {
        Self { verb, options: Vec::new() }
    }

    /// A call whose verb and first option depend on whether it is for an item or a batch.
    pub fn on(target: Target, item_verb: &'static str, batch_verb: &'static str) -> Self {
        Self::new(target.pick(item_verb, batch_verb))
            .with(target.pick("--item-id", "--batch-id"), target.id())
    }

    pub fn with(mut self, option: &'static str, value: &str) -> Self {
        self.options.push((option, value.into()));
        self
    }

    /// The first value from the log that is not fit to be an argument.
    pub fn unsafe_value(&self) -> Option<&str> {
        self.options.iter().map(|(_, value)| value.as_str()).find(|value| !is_plain_id(value))
    }
}

pub struct Controller<'a> {
    pub script: &'a str,
    pub repo: &'a Path,
}

impl<'a> Controller<'a> {
    /// The controller that the user has named. A relative path would lead into the project, whose
    /// files are not to be run.
    pub fn named(env: &'a Environment, repo: &'a Path) -> Option<Self> {
        let script = env.variable(VARIABLE).filter(|script| Path::new(script).is_absolute())?;
        Some(Self { script, repo })
    }

    /// The spelling in the controller's own output, which is for printing only.
    pub fn printed(env: &'a Environment, repo: &'a Path) -> Self {
        Self { script: env.variable(VARIABLE).unwrap_or("scripts/optim_plans.py"), repo }
    }

    pub fn argv(&self, call: &Invocation) -> Vec<String> {
        let repo = self.repo.to_string_lossy();
        let options = call.options.iter().flat_map(|(option, value)| [*option, value.as_str()]);
        let words = ["python3", self.script, call.verb, "--repo", &repo];
        words.into_iter().chain(options).map(String::from).collect()
    }

    pub fn line(&self, call: &Invocation) -> String {
        self.argv(call).iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ")
    }
}

/// Python's way of quoting, which the `shlex` crate does not match byte for byte.
fn quote(word: &str) -> Cow<'_, str> {
    let is_bare = |c: char| c.is_ascii_alphanumeric() || "_@%+=:,./-".contains(c);
    if !word.is_empty() && word.chars().all(is_bare) {
        return word.into();
    }
    format!("'{}'", word.replace('\'', r#"'"'"'"#)).into()
}
