//! One look at the process table, which thousands of runs may share: each part is read once.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::platform::processes::{Process, Table};
use crate::project::real;

const INTERPRETERS: [&str; 6] = ["node", "bun", "deno", "python", "sh", "bash"];

pub struct View {
    /// Asked directly, it answers as of now.
    pub table: Box<dyn Table>,
    command_lines: OnceCell<Vec<(u32, Vec<String>)>>,
    by_program: Memo<String, Vec<Process>>,
    by_variable: Memo<String, Vec<(u32, String)>>,
    written_files: Memo<u32, Option<Vec<PathBuf>>>,
    folders: Memo<u32, Option<PathBuf>>,
}

impl View {
    pub fn new(table: Box<dyn Table>) -> Self {
        let (command_lines, by_program, by_variable, written_files, folders) = Default::default();
        Self { table, command_lines, by_program, by_variable, written_files, folders }
    }

    pub fn running(&self, program: &str) -> Rc<Vec<Process>> {
        self.by_program.get(program.into(), || {
            let all = self.command_lines.get_or_init(|| self.table.command_lines());
            all.iter()
                .filter(|(_, argv)| runs(argv, program))
                .filter_map(|(pid, _)| self.table.process(*pid))
                .collect()
        })
    }

    /// The processes that have the variable, with that value if one is given.
    pub fn carrying(&self, name: &str, value: Option<&str>) -> Vec<Process> {
        let all = self.by_variable.get(name.into(), || self.table.variable(name));
        let fitting = all.iter().filter(|(_, own)| value.is_none_or(|value| value == own));
        fitting.filter_map(|(pid, _)| self.table.process(*pid)).collect()
    }

    /// `None` if the system does not tell.
    pub fn writes_to(&self, pid: u32, file: &Path) -> Option<bool> {
        let files = self.written_files.get(pid, || self.table.written_files(pid));
        let is_it = |open: &PathBuf| open.file_name() == file.file_name() && *open == real(file);
        files.as_deref().map(|files| files.iter().any(is_it))
    }

    pub fn cwd(&self, pid: u32) -> Option<PathBuf> {
        (*self.folders.get(pid, || self.table.cwd(pid))).clone()
    }
}

struct Memo<K, V>(RefCell<HashMap<K, Rc<V>>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<K: Eq + Hash, V> Memo<K, V> {
    fn get(&self, key: K, read: impl FnOnce() -> V) -> Rc<V> {
        self.0.borrow_mut().entry(key).or_insert_with(|| read().into()).clone()
    }
}

/// Whether `program` is the process's executable, or the script that its interpreter was given.
pub fn runs(argv: &[String], program: &str) -> bool {
    let is_program = |word: &str| {
        file_name(word) == program
            || file_name(word).rsplit_once('.').is_some_and(|(stem, _)| stem == program)
    };
    let Some((executable, arguments)) = argv.split_first() else { return false };
    let interprets =
        INTERPRETERS.iter().any(|name| file_name(executable).to_lowercase().starts_with(name));
    is_program(executable)
        || interprets
            && arguments
                .iter()
                .find(|word| !word.starts_with('-'))
                .is_some_and(|script| is_program(script))
}

fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}
