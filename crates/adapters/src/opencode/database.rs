//! The SQLite storage. The same file holds the user's credentials, so every query here names its
//! table and its columns.

use serde::de::DeserializeOwned;
use serde_json::Value;
use unhalt_core::Result;
use unhalt_core::jsonl::parse_document;
use unhalt_core::source::Database;

use super::model::{Message, Part, Session, Times, Todo};
use super::store::Store;

pub struct Tables<'a>(pub Box<dyn Database + 'a>);

impl Tables<'_> {
    /// The projects and folders with a session whose id holds `id` and that changed `since`.
    pub fn folders(&self, id: &str, since: i64) -> Result<Vec<(String, String)>> {
        // A first start that was cut short leaves no tables.
        if self.rows::<1>("SELECT name FROM sqlite_master WHERE name = 'session'", &[])?.is_empty()
        {
            return Ok(Vec::new());
        }
        let sql = "SELECT DISTINCT project_id, directory FROM session
                   WHERE instr(id, ?) AND time_updated >= CAST(? AS INTEGER)";
        let rows = self.rows(sql, &[id, &since.to_string()])?.into_iter();
        Ok(rows.map(|[project, directory]| (text(project), text(directory))).collect())
    }

    pub fn session_ids(&self) -> Result<Vec<String>> {
        Ok(self.rows("SELECT id FROM session", &[])?.into_iter().map(|[id]| text(id)).collect())
    }

    fn rows<const N: usize>(&self, sql: &str, parameters: &[&str]) -> Result<Vec<[Value; N]>> {
        let rows = self.0.query(sql, parameters)?.into_iter();
        Ok(rows.filter_map(|row| row.try_into().ok()).collect())
    }
}

impl Store for Tables<'_> {
    fn sessions(&self, project: &str, directory: Option<&str>) -> Result<Vec<Session>> {
        let sql = "SELECT id, parent_id, directory, title, version, revert, permission,
                          time_created, time_updated, time_archived
                   FROM session WHERE project_id = ?1 AND (?2 = '' OR directory = ?2)";
        let session = |row: [Value; 10]| {
            let [id, parent_id, directory, title, version, revert, permission, times @ ..] = row;
            let [created, updated, archived] = times;
            Session {
                id: text(id),
                parent_id: parent_id.as_str().map(Into::into),
                directory: text(directory),
                title: text(title),
                version: text(version),
                revert: json(&revert),
                permission: json(&permission).unwrap_or_default(),
                time: Times {
                    created: created.as_i64().unwrap_or_default(),
                    updated: updated.as_i64(),
                    completed: None,
                    archived: archived.as_i64(),
                },
            }
        };
        Ok(self
            .rows(sql, &[project, directory.unwrap_or_default()])?
            .into_iter()
            .map(session)
            .collect())
    }

    fn message_ids(&self, session: &str) -> Result<Vec<String>> {
        let sql = "SELECT id FROM message WHERE session_id = ? ORDER BY time_created, id";
        Ok(self.rows(sql, &[session])?.into_iter().map(|[id]| text(id)).collect())
    }

    fn message(&self, _session: &str, id: &str) -> Result<Option<Message>> {
        let rows = self.rows("SELECT data FROM message WHERE id = ?", &[id])?;
        Ok(rows.first().and_then(|[data]| json(data)))
    }

    fn parts(&self, message: &str) -> Result<Vec<Option<Part>>> {
        let rows =
            self.rows("SELECT data FROM part WHERE message_id = ? ORDER BY id", &[message])?;
        Ok(rows.iter().map(|[data]| json(data)).collect())
    }

    fn todos(&self, session: &str) -> Result<Vec<Todo>> {
        let sql = "SELECT content, status FROM todo WHERE session_id = ? ORDER BY position";
        let rows = self.rows(sql, &[session])?.into_iter();
        Ok(rows
            .map(|[content, status]| Todo { content: text(content), status: text(status) })
            .collect())
    }
}

fn text(value: Value) -> String {
    serde_json::from_value(value).unwrap_or_default()
}

fn json<T: DeserializeOwned>(value: &Value) -> Option<T> {
    parse_document(value.as_str()?.as_bytes()).ok()
}
