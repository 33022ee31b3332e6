//! What the adapters of state files share.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{Check, Code, Problem, Result, Source, Summary, text};

/// More than a model can read at once. Any cloned repository can hold such a file.
pub const MAX_STATE_FILE_BYTES: u64 = 2 << 20;

/// The native id of a file that has none of its own: `name` and a short hash of its real path.
pub fn native_id(source: &dyn Source, name: &str, path: &Path) -> String {
    let hash = Sha256::digest(source.real_path(path).as_os_str().as_encoded_bytes());
    format!("{name}-{}", text::hex(&hash[..4]))
}

/// The text of a state file, which may also have come from standard input.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct StateFile {
    pub path: PathBuf,
    /// The folder in which its work is done.
    pub dir: PathBuf,
    #[schemars(with = "String")]
    pub modified: Timestamp,
    /// With no byte order mark, and with LF line ends.
    pub text: String,
}

impl StateFile {
    /// Reads the file at `path`, which lies `depth` folders below the one that it speaks of.
    pub fn read(source: &dyn Source, path: &Path, depth: usize) -> Result<Self> {
        Ok(Self {
            text: source.text_up_to(path, MAX_STATE_FILE_BYTES)?,
            modified: source.stat(path).map(|stat| stat.modified).unwrap_or_default(),
            dir: path.ancestors().nth(depth + 1).unwrap_or(path).to_owned(),
            path: path.to_owned(),
        })
    }

    /// Takes pasted colour codes and NUL bytes out of the text. The latter are a problem: a crash
    /// leaves them in place of text, and UTF-16 is full of them.
    pub fn clean(&mut self) -> Option<Problem> {
        let has_holes = self.text.contains('\0');
        if let Cow::Owned(text) = text::printable(&self.text) {
            self.text = text;
        }
        let message = "it holds NUL bytes, so text may be missing. Repair it, or save it as UTF-8.";
        has_holes.then(|| Problem::new(&self.path, message))
    }

    /// A summary with the id, place and time filled in; the state is still `unknown`.
    pub fn summary(&self, source: &dyn Source, name: &str) -> Summary {
        Summary {
            native_id: native_id(source, name, &self.path),
            path: self.path.clone(),
            dir: self.dir.clone(),
            updated_at: self.modified,
            ..Summary::default()
        }
    }
}

/// A file that a run was read in spite of.
impl From<Problem> for Check {
    fn from(problem: Problem) -> Self {
        Self::new(Code::Damaged, problem.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::memory::MemorySource;

    #[test]
    fn the_same_file_in_two_projects_has_two_ids() {
        let source = MemorySource::default().with("/a/.x/f", "").with("/b/.x/f", "");
        let summary =
            |path| StateFile::read(&source, Path::new(path), 1).unwrap().summary(&source, "loop");
        let (a, b) = (summary("/a/.x/f"), summary("/b/.x/f"));
        assert_eq!(a.dir, Path::new("/a"));
        assert_eq!(a.native_id.len(), "loop-12345678".len());
        assert_ne!(a.native_id, b.native_id);
    }
}
