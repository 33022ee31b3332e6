//! One writer at a time. The lock is the system's, so it ends with its process.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::File;
use std::path::PathBuf;
use std::rc::{Rc, Weak};

use unhalt_core::source::At;

use super::batch::write_private;
use super::{FORMAT, Store, refuse_link};
use crate::{Result, platform};

thread_local! {
    static HELD: RefCell<HashMap<PathBuf, Weak<File>>> = RefCell::default();
}

/// Keeps every other writer out of a store until it is dropped.
pub struct Lock {
    _file: Rc<File>,
}

impl Store {
    /// Makes the store and waits for its lock. Hold it from reading a file until [`Store::apply`]
    /// has returned, and no other writer's update is lost. A thread may take it again.
    pub fn lock(&self) -> Result<Lock> {
        if let Some(file) = HELD.with_borrow(|held| held.get(&self.dir)?.upgrade()) {
            return Ok(Lock { _file: file });
        }
        let path = self.dir.join("lock");
        if self.worktree.is_some() {
            refuse_link(&self.dir)?;
            refuse_link(&path)?;
        }
        if !self.is_made()? {
            platform::create_private_dir(&self.dir).at(&self.dir)?;
        }
        let mut options = File::options();
        let file = options.read(true).write(true).create(true).truncate(false).open(&path);
        let file = Rc::new(file.at(&path)?);
        file.lock().at(&path)?;
        if !self.is_made()? {
            write_private(&self.dir.join("format"), format!("{FORMAT}\n").as_bytes())?;
            platform::sync_folders(self.dir.parent().as_slice()).at(&self.dir)?;
        }
        HELD.with_borrow_mut(|held| held.insert(self.dir.clone(), Rc::downgrade(&file)));
        Ok(Lock { _file: file })
    }
}
