//! Reads a database that a harness may be writing to at the same moment.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::limits::Limit;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags, params_from_iter};
use serde_json::Value;
use unhalt_core::source::{At, Database};
use unhalt_core::{Problem, Result};

const BUSY_TIMEOUT: Duration = Duration::from_secs(2);
/// How often a confined query looks at the clock.
const STEPS_PER_LOOK: i32 = 20;

pub struct Reader {
    connection: Connection,
    path: PathBuf,
    /// The most that one query may find.
    max_bytes: usize,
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
        Ok(Self { connection, path: path.to_owned(), max_bytes: usize::MAX })
    }
}

impl Database for Reader {
    fn query(&self, sql: &str, parameters: &[&str]) -> Result<Vec<Vec<Value>>> {
        let mut statement = self.connection.prepare_cached(sql).at(&self.path)?;
        let columns = statement.column_count();
        let mut rows = statement.query(params_from_iter(parameters)).at(&self.path)?;
        let (mut found, mut bytes) = (Vec::new(), 0);
        while let Some(row) = rows.next().at(&self.path)? {
            let values = (0..columns).map(|column| to_json(row.get_ref_unwrap(column)));
            let values: Vec<Value> = values.collect();
            let texts = values.iter().filter_map(Value::as_str);
            bytes += size_of_val(&*values) + texts.map(str::len).sum::<usize>();
            if bytes > self.max_bytes {
                return Err(Problem::new(&self.path, "a query found too much; ask for less"));
            }
            found.push(values);
        }
        Ok(found)
    }

    fn confine(&mut self, deadline: Instant, max_bytes: usize) -> Result<()> {
        use AuthAction::{Function, Read, Recursive, Select};
        let only_reads = |asked: AuthContext| match asked.action {
            Select | Read { .. } | Function { .. } | Recursive => Authorization::Allow,
            _ => Authorization::Deny,
        };
        self.max_bytes = max_bytes;
        let longest = i32::try_from(max_bytes).unwrap_or(i32::MAX);
        self.connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, longest).at(&self.path)?;
        self.connection.authorizer(Some(only_reads)).at(&self.path)?;
        let is_late = move || Instant::now() > deadline;
        self.connection.progress_handler(STEPS_PER_LOOK, Some(is_late)).at(&self.path)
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
