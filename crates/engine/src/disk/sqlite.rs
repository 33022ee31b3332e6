//! Reads a database that a harness may be writing to at the same moment.

use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags, params_from_iter};
use serde_json::Value;
use unhalt_core::source::{At, Database};
use unhalt_core::{Problem, Result};

const BUSY_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Reader {
    connection: Connection,
    path: PathBuf,
}

impl Reader {
    /// Read-only, since the last writable connection would rewrite the file; not `immutable`,
    /// which would miss what is only in the write-ahead log.
    pub fn open(path: &Path) -> Result<Self> {
        if !path.is_file() {
            return Err(Problem::new(path, "not a regular file; remove or rename it"));
        }
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(path, flags).at(path)?;
        connection.busy_timeout(BUSY_TIMEOUT).at(path)?;
        connection.execute_batch("BEGIN").at(path)?;
        Ok(Self { connection, path: path.to_owned() })
    }
}

impl Database for Reader {
    fn query(&self, sql: &str, parameters: &[&str]) -> Result<Vec<Vec<Value>>> {
        let mut statement = self.connection.prepare_cached(sql).at(&self.path)?;
        let columns = statement.column_count();
        let rows = statement.query_map(params_from_iter(parameters), |row| {
            (0..columns).map(|column| row.get_ref(column).map(to_json)).collect()
        });
        rows.and_then(Iterator::collect).at(&self.path)
    }
}

fn to_json(value: ValueRef) -> Value {
    match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => number.into(),
        ValueRef::Real(number) => number.into(),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => String::from_utf8_lossy(bytes).into(),
    }
}
