//! Puts unhalt's skills, hooks and MCP server into the harnesses, and takes them out again.
//!
//! A receipt in the user's store says what installs have added. It is written before the files and
//! counts only for what they still hold, so neither a crash nor an `undo` makes it wrong.

mod settings;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use unhalt_core::setup::{Part, Setting, Setup};
use unhalt_core::{Edit, Problem, text};

pub use self::settings::Action;
use self::settings::{Additions, Presence, SettingsFile, digest};
use crate::project::real;
use crate::store::Store;
use crate::{Machine, Project, Result};

const RECEIPTS: &str = "installed";
const SKILL_FILE: &str = "SKILL.md";

#[derive(Clone, Copy)]
pub struct Skill {
    pub name: &'static str,
    pub text: &'static str,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Step {
    pub action: Action,
    pub part: Part,
    /// The settings file, or the folder of skills.
    pub path: PathBuf,
    /// The skills, events or servers concerned.
    pub names: Vec<String>,
}

/// For the user, under the empty path, and for each project.
type Receipts = BTreeMap<PathBuf, Receipt>;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Receipt {
    /// For each skill's folder, the hashes of the texts that were written there.
    skills: BTreeMap<PathBuf, BTreeSet<String>>,
    settings: BTreeMap<PathBuf, Additions>,
    made_folders: BTreeSet<PathBuf>,
}

/// What an install or an uninstall would change. Planning changes nothing.
pub struct Plan<'a> {
    machine: &'a Machine,
    /// `None` for the user.
    project: Option<&'a Project>,
    receipt: Receipt,
    edits: Vec<Edit>,
    pub steps: Vec<Step>,
    /// The files that are left out, since they cannot be read.
    pub problems: Vec<Problem>,
}

impl<'a> Plan<'a> {
    /// Where the plugin is enabled, what an earlier install added is taken out, as it would be double.
    pub fn install(
        machine: &'a Machine,
        project: Option<&'a Project>,
        setups: &[Setup],
        skills: &[Skill],
    ) -> Result<Self> {
        let mut plan = Self::new(machine, project)?;
        let mut texts: BTreeMap<PathBuf, Option<&str>> = BTreeMap::new();
        let mut files: BTreeMap<&Path, Vec<&Setting>> = BTreeMap::new();
        for setup in setups {
            // One harness's folder of skills can be a link to another's.
            let folder = real(&setup.skills);
            for earlier in plan.receipt.skills.keys().filter(|skill| skill.starts_with(&folder)) {
                texts.entry(earlier.clone()).or_default();
            }
            for skill in skills.iter().filter(|_| !setup.has_plugin) {
                texts.insert(folder.join(skill.name), Some(skill.text));
            }
            for setting in &setup.settings {
                files
                    .entry(&setting.file)
                    .or_default()
                    .extend((!setup.has_plugin).then_some(setting));
            }
        }
        plan.reconcile(texts, files);
        Ok(plan)
    }

    pub fn uninstall(machine: &'a Machine, project: Option<&'a Project>) -> Result<Self> {
        let mut plan = Self::new(machine, project)?;
        let texts = plan.receipt.skills.keys().map(|folder| (folder.clone(), None)).collect();
        let files: Vec<PathBuf> = plan.receipt.settings.keys().cloned().collect();
        plan.reconcile(texts, files.iter().map(|file| (&**file, Vec::new())).collect());
        Ok(plan)
    }

    fn new(machine: &'a Machine, project: Option<&'a Project>) -> Result<Self> {
        let mut receipts: Receipts = Store::of_user(machine).read(RECEIPTS)?;
        let receipt = receipts.remove(&receipt_key(project)).unwrap_or_default();
        Ok(Self {
            machine,
            project,
            receipt,
            edits: Vec::new(),
            steps: Vec::new(),
            problems: Vec::new(),
        })
    }

    pub fn changes_files(&self) -> bool {
        !self.edits.is_empty()
    }

    /// Makes the changes as one, which `undo` calls by `label`.
    pub fn apply(self, label: &str) -> Result<()> {
        let Self { machine, project, mut receipt, edits, steps, .. } = self;
        let paths = edits.iter().map(
            |(Edit::Write { path, .. } | Edit::Remove { path, .. } | Edit::MakeDir { path })| path,
        );
        let folders = paths.clone().flat_map(|path| path.ancestors().skip(1));
        receipt.made_folders.extend(folders.filter(|folder| !folder.exists()).map(Path::to_owned));
        let made_folders = receipt.made_folders.clone();
        // The user's own links may lead anywhere, as into a folder of dotfiles. A project's may not.
        let store = match project {
            Some(project) => Store::of(machine, project),
            None => paths.fold(Store::of_user(machine), |store, path| store.allowing(path)),
        };
        if steps.iter().any(|step| matches!(step.action, Action::Add | Action::Update)) {
            Store::of_user(machine).update(RECEIPTS, |receipts: &mut Receipts| {
                receipts.insert(receipt_key(project), receipt);
            })?;
        }
        store.apply(label, &edits)?;
        for folder in made_folders.iter().rev() {
            // This fails, as it should, for a folder that holds anything.
            let _ = std::fs::remove_dir(folder);
        }
        Ok(())
    }

    fn reconcile(
        &mut self,
        skills: BTreeMap<PathBuf, Option<&str>>,
        files: BTreeMap<&Path, Vec<&Setting>>,
    ) {
        for (folder, text) in skills {
            let problem = self.skill(&folder, text).err();
            self.problems.extend(problem);
        }
        for (file, wanted) in files {
            let problem = self.settings(file, &wanted).err();
            self.problems.extend(problem);
        }
    }

    fn skill(&mut self, folder: &Path, wanted: Option<&str>) -> Result<(), Problem> {
        let path = folder.join(SKILL_FILE);
        let was = self.machine.source().exact_text(&path)?;
        // Git may have changed the line ends of a project's skill.
        let present = was.as_deref().map(text::normalize);
        let written = self.receipt.skills.get(folder);
        let is_ours = |text: &str| written.is_some_and(|hashes| hashes.contains(&digest(text)));
        let action = match (present.as_deref(), wanted) {
            (None, None) => return Ok(()),
            (None, Some(_)) => Action::Add,
            (Some(present), _) if Some(present) == wanted => Action::Have,
            (Some(present), _) if !is_ours(present) => Action::Keep,
            (Some(_), Some(_)) => Action::Update,
            (Some(_), None) => Action::Remove,
        };
        if !matches!(action, Action::Have | Action::Keep) {
            self.receipt.skills.entry(folder.into()).or_default().extend(wanted.map(digest));
            self.change(path, was, wanted.map(String::from));
        }
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        self.note(action, Part::Skills, folder.parent().unwrap_or(folder), &name);
        Ok(())
    }

    fn settings(&mut self, path: &Path, wanted: &[&Setting]) -> Result<(), Problem> {
        let was = self.machine.source().exact_text(path)?;
        let mut additions = self.receipt.settings.get(path).cloned().unwrap_or_default();
        let mut notes = Vec::new();
        let note = |setting: &Setting, action| {
            notes.push((action, setting.part, setting.keys.last().cloned()))
        };
        let text = SettingsFile::new(path, was.as_deref()).reconcile(wanted, &mut additions, note);
        let text = text.map_err(|why| {
            Problem::new(
                path,
                format!("it cannot be edited ({}); repair it first", text::excerpt(&why, 200)),
            )
        })?;
        for (action, part, name) in notes {
            self.note(action, part, path, &name.unwrap_or_default());
        }
        self.receipt.settings.insert(path.into(), additions);
        self.change(path.into(), was, text);
        Ok(())
    }

    fn change(&mut self, path: PathBuf, was: Option<String>, text: Option<String>) {
        self.edits.extend(match (was, text) {
            (was, text) if was == text => None,
            (was, Some(text)) => Some(Edit::Write { path, was, text }),
            (was, None) => was.map(|was| Edit::Remove { path, was }),
        });
    }

    fn note(&mut self, action: Action, part: Part, path: &Path, name: &str) {
        let same = |step: &&mut Step| (step.action, step.part, &*step.path) == (action, part, path);
        match self.steps.iter_mut().find(same) {
            Some(step) => step.names.push(name.into()),
            None => {
                self.steps.push(Step { action, part, path: path.into(), names: vec![name.into()] })
            }
        }
    }
}

/// Whether the harness's folder exists. Its program need not be on `PATH`.
pub fn is_in_use(setup: &Setup) -> bool {
    setup.folders.iter().any(|folder| folder.is_dir())
}

/// Whether the file holds this setting, or the user's own version of it.
pub fn is_set(machine: &Machine, setting: &Setting) -> bool {
    let text = machine.source().exact_text(&setting.file).ok().flatten();
    let presence = SettingsFile::new(&setting.file, text.as_deref()).presence(setting);
    presence.is_ok_and(|presence| presence != Presence::Missing)
}

fn receipt_key(project: Option<&Project>) -> PathBuf {
    project.map(|project| project.root.clone()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use serde_json::json;
    use unhalt_core::Environment;

    use super::*;

    #[test]
    fn a_later_version_replaces_what_an_earlier_one_installed() {
        let temp = tempfile::tempdir().unwrap();
        let home = real(temp.path());
        let machine =
            Machine::new(Environment { home: home.clone(), ..Environment::default() }, Vec::new())
                .unwrap();
        let install = |command: &str, skills: &[Skill]| {
            let hook = Setting {
                part: Part::Hooks,
                file: home.join("settings.json"),
                keys: vec!["Start".into()],
                value: json!(command),
            };
            let setup =
                Setup { skills: home.join("skills"), settings: vec![hook], ..Setup::default() };
            Plan::install(&machine, None, &[setup], skills).unwrap().apply("install").unwrap();
        };
        install(
            "unhalt hook old",
            &[Skill { name: "stays", text: "old" }, Skill { name: "goes", text: "old" }],
        );
        install("unhalt hook new", &[Skill { name: "stays", text: "new" }]);

        let read = |path| fs::read_to_string(home.join(path)).unwrap();
        assert_eq!(read("skills/stays/SKILL.md"), "new");
        assert!(!home.join("skills/goes").exists());
        assert_eq!(
            read("settings.json").parse::<serde_json::Value>().unwrap(),
            json!({"Start": ["unhalt hook new"]})
        );
    }
}
