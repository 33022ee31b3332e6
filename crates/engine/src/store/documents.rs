//! Small JSON documents that the store holds by name.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use unhalt_core::source::At;

use super::Store;
use super::batch::write_private;
use super::change::Step;
use super::packs::Version;
use super::records::read_json;
use crate::Result;
use crate::project::real;

impl Store {
    /// The document `NAME.json`, or the default if there is none. Writes nothing.
    pub fn read<T: DeserializeOwned + Default>(&self, name: &str) -> Result<T> {
        self.is_made()?;
        Ok(read_json(self.document_path(name))?.unwrap_or_default())
    }

    /// Changes a document that only unhalt's own bookkeeping needs.
    pub fn update<T>(&self, name: &str, change: impl FnOnce(&mut T)) -> Result<()>
    where
        T: Serialize + DeserializeOwned + Default,
    {
        let _lock = self.lock()?;
        write_private(&self.document_path(name), &self.changed(name, change)?)
    }

    /// Changes a JSON object at the user's request, so that `undo` can change it back.
    pub fn update_undoably<T>(
        &self,
        label: &str,
        name: &str,
        change: impl FnOnce(&mut T),
    ) -> Result<()>
    where
        T: Serialize + DeserializeOwned + Default,
    {
        let _lock = self.lock()?;
        let file = (format!("{name}.json").into(), Some(self.changed(name, change)?));
        self.replace_own(label, &self.dir, [file])
    }

    pub(super) fn is_document(&self, path: &Path) -> bool {
        path.extension().is_some_and(|end| end == "json") && path.parent() == Some(&real(&self.dir))
    }

    /// Many commands share a document, so only the keys that this step changed go back.
    pub(super) fn revert_document(&self, path: &Path, step: &Step) -> Result<()> {
        let keys = |version: &Option<Version>| -> Result<Map<String, Value>> {
            let Some(version) = version else { return Ok(Map::new()) };
            Ok(serde_json::from_slice(&self.unpack(&version.blob)?).at(path)?)
        };
        let (before, after) = (keys(&step.before)?, keys(&step.after)?);
        let mut now: Map<String, Value> = read_json(path.to_owned())?.unwrap_or_default();
        for key in before.keys().chain(after.keys()) {
            if now.get(key) == after.get(key) {
                match before.get(key) {
                    Some(value) => now.insert(key.clone(), value.clone()),
                    None => now.shift_remove(key),
                };
            }
        }
        write_private(path, &serde_json::to_vec_pretty(&now).at(path)?)
    }

    fn changed<T>(&self, name: &str, change: impl FnOnce(&mut T)) -> Result<Vec<u8>>
    where
        T: Serialize + DeserializeOwned + Default,
    {
        let mut document = self.read(name)?;
        change(&mut document);
        Ok(serde_json::to_vec_pretty(&document).at(self.document_path(name))?)
    }

    fn document_path(&self, name: &str) -> PathBuf {
        self.dir.join(format!("{name}.json"))
    }
}
