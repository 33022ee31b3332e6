//! Copies of what a session's transcript says, so that it stays resumable after its harness has
//! deleted that transcript.
//!
//! A copy lies in its project's store. The index of all copies lies in the user's, so a listing
//! reads one small file, and a store that came with an archive cannot make up a session.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use unhalt_core::facts::Owner;
use unhalt_core::source::At;
use unhalt_core::{FileEdit, Note, Packet, Problem, Run, Scope, Summary, Want, text};

use crate::catalog::{Catalog, Found};
use crate::examine::{Examined, examine};
use crate::machine::Format;
use crate::project::real;
use crate::store::Store;
use crate::{Error, Machine, Project, Result};

const INDEX: &str = "kept";
const FOLDER: &str = "kept";
const MAX_COPIES: usize = 200;
const MAX_AGE: SignedDuration = SignedDuration::from_hours(180 * 24);

#[derive(Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Index(BTreeMap<String, Entry>);

#[derive(Serialize, Deserialize)]
struct Entry {
    dir: PathBuf,
    transcript: PathBuf,
    copy: PathBuf,
    /// The run's own, when it was copied.
    updated_at: Timestamp,
    kept_at: Timestamp,
}

#[derive(Serialize, JsonSchema)]
pub struct Kept {
    pub id: String,
    /// The file that holds its packet and the rest; `null` if it has no work left.
    pub file: Option<String>,
    /// The snapshot that holds the uncommitted work, if there is any.
    pub snapshot: Option<u64>,
}

impl Index {
    pub fn read(machine: &Machine) -> Result<Self> {
        Store::of_user(machine).read(INDEX)
    }

    /// Whether the run has a copy that is up to date.
    pub fn holds(&self, run: &Found) -> bool {
        self.0.get(&run.id).is_some_and(|entry| entry.updated_at == run.summary.updated_at)
    }

    /// The runs of one harness that now exist only as a copy.
    pub(crate) fn outliving<'a>(
        &'a self,
        machine: &'a Machine,
        format: &'a Format,
        scope: &'a Scope,
    ) -> impl Iterator<Item = Result<Summary, Problem>> {
        let is_wanted = |(id, entry): &(&String, &Entry)| {
            let Some((harness, native_id)) = id.split_once(':') else { return false };
            let is_named = match &scope.want {
                Want::All => true,
                Want::Id(part) => native_id.contains(part),
                Want::Live => false,
            };
            harness == format.info.name && is_named && scope.covers(&entry.dir)
        };
        let entries = self.0.iter().filter(is_wanted).map(|(_, entry)| entry);
        entries
            .filter(|entry| !entry.transcript.exists() && entry.copy.exists())
            .map(|entry| Ok(machine.source().json::<Run>(&entry.copy)?.summary))
    }

    /// Drops the oldest copies, and those for which `is_over` holds.
    fn prune(&mut self, is_over: impl Fn(&str) -> bool) {
        let mut times: Vec<Timestamp> = self.0.values().map(|entry| entry.kept_at).collect();
        times.sort_unstable();
        let too_many = times.len().checked_sub(MAX_COPIES + 1).map(|last| times[last]);
        let too_old = too_many.unwrap_or_default().max(Timestamp::now() - MAX_AGE);
        for (_, entry) in self.0.extract_if(.., |id, entry| entry.kept_at <= too_old || is_over(id))
        {
            // It may have gone with its project.
            let _ = std::fs::remove_file(entry.copy);
        }
    }
}

/// Puts a session's packet and a snapshot of its uncommitted work in the store.
pub fn keep(machine: &Machine, found: Found) -> Result<Kept> {
    if !found.is_session() {
        return Err(Error::failed(format!(
            "{} is a file in the project, not a session.",
            found.id
        ))
        .hint("`unhalt snapshot` keeps it with the other uncommitted work."));
    }
    let project = Project::around(&found.summary.dir);
    let store = Store::of(machine, &project);
    let id = found.id.clone();
    let snapshot = store.snapshot(&project.root, &format!("kept with {id}"));
    let number = snapshot.as_ref().ok().and_then(|taken| Some(taken.as_ref()?.id));
    // The copy is for the time when its owner is gone.
    let examined = examine(machine, Found { owner: Owner::Gone, ..found })?;

    let has_work = examined.report.listing.resumable;
    let mut entry = None;
    if has_work && !examined.found.kept {
        let name = &blake3::hash(id.as_bytes()).to_hex()[..24];
        let path = store.open_dir(FOLDER)?.join(format!("{name}.json"));
        let copy = copy_of(&examined, path.clone(), number).at(&path)?;
        store.update(&format!("{FOLDER}/{name}"), |held: &mut serde_json::Value| *held = copy)?;
        let Summary { dir, path: transcript, updated_at, .. } = examined.found.summary;
        let kept_at = Timestamp::now();
        entry = Some(Entry { dir: real(&dir), transcript, copy: path, updated_at, kept_at });
    }

    // A fork or a handover ends a session's work without a hook of that session's.
    let mut over = Catalog::of_project(machine, &project).runs;
    over.retain(|run| if run.id == id { !has_work } else { run.summary.superseded_by.is_some() });
    let mut file = None;
    Store::of_user(machine).update(INDEX, |index: &mut Index| {
        index.0.extend(entry.map(|entry| (id.clone(), entry)));
        index.prune(|id| over.iter().any(|run| run.id == id));
        file = index.0.get(&id).map(|entry| entry.copy.to_string_lossy().into());
    })?;
    snapshot?;
    Ok(Kept { id, file, snapshot: number })
}

/// The run as it will be without its transcript, with no secret in it.
fn copy_of(
    examined: &Examined,
    path: PathBuf,
    snapshot: Option<u64>,
) -> serde_json::Result<serde_json::Value> {
    let Run { summary, mut detail } = examined.run.clone();
    let next_safe_step = detail.packet.next_safe_step.take();
    detail.packet = Packet { next_safe_step, ..examined.report.packet.clone() };
    detail.cannot_continue = Some("its transcript has been deleted.".into());
    (detail.expires_at, detail.context_tokens, detail.revive_with) = (None, None, None);
    detail.children.iter_mut().for_each(|child| child.transcript = false);
    detail.edits.iter_mut().for_each(drop_unshowable);
    let snapshot = snapshot.map(|id| format!(" Its uncommitted work went into snapshot {id}."));
    let note = format!(
        "The transcript is gone, and this is what unhalt kept of it. Whatever the session did \
         after that is missing here.{}",
        snapshot.unwrap_or_default()
    );
    detail.notes.insert(0, Note::new("From a kept copy", note));

    let summary = Summary { path, owner: Vec::new(), ..summary };
    let mut copy = serde_json::to_value(Run { summary, detail })?;
    text::show_all(&mut copy, text::KEPT_CHARS);
    Ok(copy)
}

/// A text that redaction changes would no longer match its file.
fn drop_unshowable(edit: &mut FileEdit) {
    let changes = |content: &str| text::shown(content, text::KEPT_CHARS) != content;
    edit.whole.take_if(|content| changes(content));
    edit.fragment.take_if(|content| changes(content));
    if edit.replacements.iter().any(|step| changes(&step.old) || changes(&step.new)) {
        edit.replacements.clear();
    }
}

#[cfg(test)]
mod tests {
    use unhalt_core::detail::Replacement;

    use super::*;

    #[test]
    fn an_edit_keeps_its_texts_exactly_or_not_at_all() {
        let edit = |new: &str| FileEdit {
            whole: Some(new.into()),
            fragment: Some(new.into()),
            replacements: ["plain", new]
                .map(|new| Replacement { old: "a".into(), new: new.into() })
                .into(),
            ..FileEdit::default()
        };
        for (new, expected) in [("b", edit("b")), ("API_KEY=a1B2c3D4", FileEdit::default())] {
            let mut kept = edit(new);
            drop_unshowable(&mut kept);
            assert_eq!(kept, expected);
        }
    }

    #[test]
    fn only_the_newest_copies_stay() {
        let folder = tempfile::tempdir().unwrap();
        let index_of = |ages: Vec<SignedDuration>| {
            let entries = ages.into_iter().enumerate().map(|(number, age)| {
                let (copy, at) = (folder.path().join(number.to_string()), Timestamp::now() - age);
                std::fs::write(&copy, "").unwrap();
                (
                    number.to_string(),
                    Entry {
                        dir: "/".into(),
                        transcript: "/".into(),
                        copy,
                        updated_at: at,
                        kept_at: at,
                    },
                )
            });
            let mut index = Index(entries.collect());
            index.prune(|_| false);
            index.0
        };
        let aged = index_of(vec![MAX_AGE / 2, MAX_AGE * 2]);
        assert_eq!(aged.keys().collect::<Vec<_>>(), ["0"]);
        assert!(!folder.path().join("1").exists());

        let many = index_of((0..MAX_COPIES as i64 + 2).map(SignedDuration::from_hours).collect());
        assert!(many.len() == MAX_COPIES && many.contains_key("0"));
    }
}
