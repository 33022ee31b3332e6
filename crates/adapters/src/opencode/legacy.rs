//! The storage of releases up to 1.1: one JSON file for each session, message and part.

use std::path::{Path, PathBuf};

use unhalt_core::{Result, Source};

use super::model::{Message, Part, Session, Todo};
use super::store::Store;

pub struct Files<'a> {
    pub source: &'a dyn Source,
    pub root: PathBuf,
}

pub struct SessionFile {
    pub project: String,
    pub id: String,
    pub path: PathBuf,
}

impl Files<'_> {
    pub fn session_files(&self) -> Vec<SessionFile> {
        let projects = self.source.list(&self.root.join("session"));
        projects.iter().flat_map(|project| self.session_files_of(project.name())).collect()
    }

    fn session_files_of(&self, project: &str) -> Vec<SessionFile> {
        let file = |id: String| SessionFile {
            project: project.into(),
            path: session_path(&self.root, project, &id),
            id,
        };
        self.ids("session", project).into_iter().map(file).collect()
    }

    fn path(&self, kind: &str, owner: &str, id: &str) -> PathBuf {
        self.root.join(kind).join(owner).join(format!("{id}.json"))
    }

    /// In the order of their names.
    fn ids(&self, kind: &str, owner: &str) -> Vec<String> {
        let entries = self.source.list(&self.root.join(kind).join(owner));
        let names = entries.iter().filter_map(|entry| entry.name().strip_suffix(".json"));
        let mut ids: Vec<String> = names.map(Into::into).collect();
        ids.sort();
        ids
    }
}

impl Store for Files<'_> {
    fn sessions(&self, project: &str, directory: Option<&str>) -> Result<Vec<Session>> {
        let sessions = self.session_files_of(project).into_iter().filter_map(|file| {
            // The id leads to other files, so it is taken from a name and not from a text.
            Some(Session { id: file.id, ..self.source.json(&file.path).ok()? })
        });
        Ok(sessions
            .filter(|session| directory.is_none_or(|wanted| session.directory == wanted))
            .collect())
    }

    fn message_ids(&self, session: &str) -> Result<Vec<String>> {
        let mut ids = self.ids("message", session);
        // An id starts with the time, in hex digits that wrap around about every two years.
        let starts = |id: Option<&String>, start| id.is_some_and(|id| id.starts_with(start));
        if starts(ids.first(), "msg_0") && starts(ids.last(), "msg_f") {
            let wrapped = ids.partition_point(|id| id.as_str() < "msg_8");
            ids.rotate_left(wrapped);
        }
        Ok(ids)
    }

    fn message(&self, session: &str, id: &str) -> Result<Option<Message>> {
        Ok(self.source.json(&self.path("message", session, id)).ok())
    }

    fn parts(&self, message: &str) -> Result<Vec<Option<Part>>> {
        let ids = self.ids("part", message);
        Ok(ids.iter().map(|id| self.source.json(&self.path("part", message, id)).ok()).collect())
    }

    fn todos(&self, session: &str) -> Result<Vec<Todo>> {
        Ok(self.source.json(&self.path("todo", "", session)).unwrap_or_default())
    }
}

pub fn session_path(root: &Path, project: &str, id: &str) -> PathBuf {
    root.join("session").join(project).join(format!("{id}.json"))
}

/// The `storage` folder in which a session's file lies.
pub fn root_of(session_file: &Path) -> &Path {
    session_file.ancestors().nth(3).unwrap_or(session_file)
}
