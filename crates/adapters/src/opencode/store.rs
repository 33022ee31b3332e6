//! One view of OpenCode's two kinds of storage, and where they lie.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use unhalt_core::{Context, FileKind, Location, Result, Scope, Source, Step, Want};

use super::database::Tables;
use super::legacy::Files;
use super::model::{Message, Part, Session, Todo};
use crate::session::{owner, plan};

/// A record that does not parse is a `None`, and costs nothing else.
pub trait Store {
    /// A project's sessions that started in `directory`, or all of them; sub-agents included.
    fn sessions(&self, project: &str, directory: Option<&str>) -> Result<Vec<Session>>;

    /// Oldest first.
    fn message_ids(&self, session: &str) -> Result<Vec<String>>;

    fn message(&self, session: &str, id: &str) -> Result<Option<Message>>;

    /// In order.
    fn parts(&self, message: &str) -> Result<Vec<Option<Part>>>;

    fn todos(&self, session: &str) -> Result<Vec<Todo>>;
}

impl dyn Store + '_ {
    /// The messages that the user has not undone.
    pub fn history(&self, session: &Session) -> Result<Vec<String>> {
        let undone = session.revert.as_ref().map(|revert| &revert.message_id);
        let ids = self.message_ids(&session.id)?.into_iter();
        Ok(ids.take_while(|id| Some(id) != undone).collect())
    }

    pub fn readable_parts(&self, message: &str) -> Result<Vec<Part>> {
        Ok(self.parts(message)?.into_iter().flatten().collect())
    }

    pub fn plan(&self, session: &str) -> Result<Vec<Step>> {
        let todos = self.todos(session)?;
        Ok(todos.iter().filter_map(|todo| plan::step(&todo.content, &todo.status)).collect())
    }
}

/// A location's `part`: the sessions of one project, or of one of its folders.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Selection {
    pub project: String,
    pub directory: Option<String>,
    /// The path is the old `storage` folder, not a database.
    pub legacy: bool,
    /// Only the sessions whose id holds this text.
    pub id: String,
}

impl Selection {
    pub fn open<'a>(&self, source: &'a dyn Source, path: &Path) -> Result<Box<dyn Store + 'a>> {
        Ok(match self.legacy {
            true => Box::new(Files { source, root: path.into() }),
            false => Box::new(Tables(source.database(path)?)),
        })
    }

    fn at(&self, path: &Path) -> Location {
        Location { path: path.into(), part: serde_json::to_string(self).ok() }
    }
}

pub fn data_dir(cx: &Context) -> PathBuf {
    cx.env.folder("XDG_DATA_HOME", ".local/share").join("opencode")
}

/// The database that a plain `opencode` would open.
pub fn usual_database(cx: &Context) -> PathBuf {
    data_dir(cx).join(cx.env.variable("OPENCODE_DB").unwrap_or("opencode.db"))
}

/// Each release channel has a database of its own.
pub fn databases(cx: &Context) -> BTreeSet<PathBuf> {
    let entries = cx.source.list(&data_dir(cx)).into_iter();
    let channels = entries.filter(|entry| {
        entry.kind != FileKind::Dir
            && entry.name().starts_with("opencode")
            && entry.name().ends_with(".db")
    });
    let usual = Some(usual_database(cx)).filter(|path| cx.source.exists(path));
    channels.map(|entry| entry.path).chain(usual).collect()
}

pub fn discover(cx: &Context, scope: &Scope) -> Vec<Location> {
    let (id, since) = match &scope.want {
        Want::All => ("", i64::MIN),
        Want::Id(id) => (id.as_str(), i64::MIN),
        Want::Live => ("", owner::active_since(cx).as_millisecond()),
    };
    let selection = |project, directory: String, legacy| {
        // No index leads to a folder, so a project's sessions are sifted once for each.
        let directory = scope.roots.is_some().then_some(directory);
        let covered = |dir: &String| scope.covers(&cx.source.real_path(Path::new(dir)));
        directory.as_ref().is_none_or(covered).then(|| Selection {
            project,
            directory,
            legacy,
            id: id.into(),
        })
    };
    let old = Files { source: cx.source, root: data_dir(cx).join("storage") };
    let old_sessions = old.session_files();

    let (mut locations, mut migrated) = (Vec::new(), HashSet::new());
    for path in databases(cx) {
        let found = cx.source.database(&path).map(Tables).and_then(|tables| {
            if !old_sessions.is_empty() {
                migrated.extend(tables.session_ids()?);
            }
            tables.folders(id, since)
        });
        match found {
            Ok(folders) => {
                let selections: BTreeSet<Selection> = folders
                    .into_iter()
                    .filter_map(|(project, dir)| selection(project, dir, false))
                    .collect();
                locations.extend(selections.iter().map(|selection| selection.at(&path)));
            }
            // Summarizing it meets the same fault, which then hides no other store.
            Err(_) => locations.push(Selection::default().at(&path)),
        }
    }

    let mut selections = BTreeSet::new();
    for file in
        old_sessions.iter().filter(|file| file.id.contains(id) && !migrated.contains(&file.id))
    {
        match cx.source.json::<Session>(&file.path) {
            Ok(session) if session.time.latest() < since => {}
            Ok(session) => {
                selections.extend(selection(file.project.clone(), session.directory, true))
            }
            Err(_) => locations.push(file.path.clone().into()),
        }
    }
    locations.extend(selections.iter().map(|selection| selection.at(&old.root)));
    locations
}
