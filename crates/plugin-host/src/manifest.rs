//! `plugin.toml`: who a plugin is, and all that it may do.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use unhalt_core::launch::is_plain_id;
use unhalt_core::{Info, Kind, require};

use crate::glob::Glob;

/// The major version of the WIT package.
pub const API: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Manifest {
    pub api: u32,
    pub name: String,
    pub description: String,
    pub kind: Kind,
    /// The component's file, from the manifest's folder; by default `plugin.wasm`.
    #[serde(skip_serializing)]
    pub component: Option<PathBuf>,
    /// The plugin is started only where one of these exists.
    pub markers: Vec<Glob>,
    pub read: Vec<Glob>,
    pub write: Vec<Glob>,
    pub session_variable: Option<String>,
    pub inner_variables: Vec<String>,
    pub permission_options: Vec<String>,
    /// Each program that it may start, with the words that it may pass to it.
    pub programs: BTreeMap<String, Vec<String>>,
}

/// One thing that a user allows.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Grant {
    pub action: String,
    pub target: String,
}

impl Manifest {
    pub fn parse(text: &str) -> Result<Self, String> {
        Self::from_table(text.parse().map_err(|error| describe(&error, text))?)
    }

    pub(crate) fn from_table(table: toml::Table) -> Result<Self, String> {
        // The version comes first, since another one may have other keys.
        match table.get("api").and_then(toml::Value::as_integer) {
            None => return Err(format!("`api` is missing; write `api = {API}`")),
            Some(api) if api != i64::from(API) => {
                let older = if api > API.into() { "unhalt" } else { "the plugin" };
                return Err(format!(
                    "it is for API {api}, and this unhalt has {API}; upgrade {older}"
                ));
            }
            Some(_) => {}
        }
        let manifest: Self = table.try_into().map_err(|error| describe(&error, ""))?;
        manifest.validate().map(|()| manifest)
    }

    fn validate(&self) -> Result<(), String> {
        check_name(&self.name)?;
        require!(!self.markers.is_empty(), "`markers` must name a file or folder that shows a run");
        require!(!self.markers.iter().any(Glob::is_recursive), "a marker cannot hold `**`");
        require!(!self.write.iter().any(|glob| glob.in_home), "`write` cannot leave the project");
        // A harness says where its sessions worked, so it could make any folder a project.
        let in_projects =
            self.markers.iter().chain(&self.read).chain(&self.write).any(|g| !g.in_home);
        require!(
            self.kind == Kind::StateFile || !in_projects,
            "a harness's paths start with `~/`; for files in the project, use `kind = \"state_file\"`"
        );
        for (program, words) in &self.programs {
            require!(is_plain_id(program), "{program:?} must be a program's name, with no folder");
            let is_shown_whole = |word: &String| word.chars().all(|c| matches!(c, ' '..='~'));
            require!(words.iter().all(is_shown_whole), "the words for `{program}` must be ASCII");
        }
        let prefixes: Vec<String> = (self.programs.keys())
            .map(|program| program.to_uppercase().replace(['-', '.'], "_") + "_")
            .collect();
        for name in self.variables() {
            let is_own =
                is_plain_id(name) && prefixes.iter().any(|prefix| name.starts_with(prefix));
            require!(is_own, "{name:?} must start with one of its programs' names, as in `PI_ID`");
        }
        Ok(())
    }

    /// Fails if the plugin claims the name, the program or a variable of another adapter.
    pub fn check_against<'a>(
        &self,
        others: impl IntoIterator<Item = &'a Info>,
    ) -> Result<(), String> {
        for other in others {
            let name = &other.name;
            require!(*name != self.name, "the name `{name}` belongs to another adapter");
            // Some systems ignore case, and Windows adds an extension.
            let stem = |program: &str| program.split('.').next().map(str::to_lowercase);
            for program in self.programs.keys() {
                let is_taken = other.program.as_deref().and_then(stem) == stem(program);
                require!(!is_taken, "the program `{program}` belongs to {name}");
            }
            for variable in self.variables() {
                let mut theirs = other.inner_variables.iter().chain(&other.session_variable);
                let is_taken = theirs.any(|theirs| theirs.eq_ignore_ascii_case(variable));
                require!(!is_taken, "the variable {variable} belongs to {name}");
            }
        }
        Ok(())
    }

    pub fn info(&self) -> Info {
        let program = self.programs.keys().next().filter(|_| self.kind == Kind::Harness);
        Info {
            kind: self.kind,
            program: program.cloned(),
            session_variable: self.session_variable.clone(),
            inner_variables: self.variables().cloned().collect(),
            permission_options: self.permission_options.clone(),
            ..Info::state_file(&self.name)
        }
    }

    pub fn grants(&self) -> Vec<Grant> {
        let grant = |action: &str, target: String| Grant { action: action.into(), target };
        let mut grants = Vec::new();
        grants.extend(self.read.iter().map(|glob| grant("read", glob.to_string())));
        grants.extend(self.write.iter().map(|glob| grant("write", glob.to_string())));
        for (program, words) in &self.programs {
            grants.push(grant("start and end", program.clone()));
            grants.extend(
                words.iter().map(|word| grant(&format!("pass to {program}"), word.clone())),
            );
        }
        grants.extend(self.variables().map(|name| grant("end processes marked by", name.clone())));
        grants
    }

    pub(crate) fn variables(&self) -> impl Iterator<Item = &String> {
        self.session_variable.iter().chain(&self.inner_variables)
    }
}

/// A name is part of ids and of file names, and also names a new plugin's crate.
pub fn check_name(name: &str) -> Result<(), String> {
    let is_plain = name.len() <= 40
        && name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-'));
    require!(is_plain, "the name {name:?} must be up to 40 of a-z, 0-9 and `-`, from a letter on");
    Ok(())
}

/// The error on one line. `text` is the document that it came from.
pub(crate) fn describe(error: &toml::de::Error, text: &str) -> String {
    match error.span().and_then(|span| text.get(..span.start)) {
        Some(before) => format!("line {}: {}", before.matches('\n').count() + 1, error.message()),
        None => unhalt_core::text::one_line(&error.to_string()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(more: &str) -> Result<Manifest, String> {
        Manifest::parse(&format!("api = 1\nname = 'pi'\nmarkers = ['~/.pi']\n{more}"))
    }

    #[test]
    fn a_manifest_that_overreaches_is_refused_with_the_reason() {
        for (more, reason) in [
            ("read = ['../x']", "no `..`"),
            ("write = ['~/.profile']", "cannot leave the project"),
            ("kind = 'harness'\nread = ['*']", "start with `~/`"),
            ("programs.'./run' = []", "with no folder"),
            ("programs.pi = [\"\\r--help\"]", "must be ASCII"),
            ("programs.pi = []\ninner_variables = ['PATH']", "must start with"),
            ("reads = []", "unknown field `reads`"),
            ("read = [", "line 4"),
        ] {
            let error = parse(more).unwrap_err();
            assert!(error.contains(reason), "{more}: {error}");
        }
    }

    #[test]
    fn another_api_says_which_side_to_upgrade() {
        assert!(Manifest::parse("api = 2\nnew_key = 1").unwrap_err().ends_with("upgrade unhalt"));
        assert!(Manifest::parse("api = 0").unwrap_err().ends_with("upgrade the plugin"));
    }

    #[test]
    fn nothing_of_another_adapter_can_be_claimed() {
        let other = Info {
            program: Some("ab".into()),
            inner_variables: vec!["AB_CD_ID".into()],
            ..Info::state_file("other")
        };
        let check = |more| parse(more).unwrap().check_against([&other]);
        assert_eq!(check("programs.pi = []\nsession_variable = 'PI_ID'"), Ok(()));
        assert!(check("programs.'AB.cmd' = []").is_err());
        assert!(check("programs.ab-cd = []\nsession_variable = 'AB_CD_ID'").is_err());
        assert!(parse("").unwrap().check_against([&Info::state_file("pi")]).is_err());
    }
}
