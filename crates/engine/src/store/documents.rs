//! Small JSON documents that the store holds by name.

use std::path::PathBuf;

use serde::Serialize;
use serde::de::DeserializeOwned;
use unhalt_core::source::At;

use super::Store;
use super::batch::write_private;
use super::change::Wish;
use super::content::{Content, Kind};
use super::records::read_json;
use crate::Result;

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

    /// Changes a document at the user's request, so that `undo` can change it back.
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
        let path = crate::project::real(&self.dir).join(format!("{name}.json"));
        let before = Content::read(&path).at(&path)?;
        let after = Some(Content { kind: Kind::PRIVATE, bytes: self.changed(name, change)? });
        self.grant(label, vec![Wish { path, before, after }], Vec::new())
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
