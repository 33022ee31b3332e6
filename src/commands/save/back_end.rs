//! Saves a packet, for the command and for the MCP tool.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;
use unhalt_adapters::packet;
use unhalt_core::{Edit, Packet, judge, text};
use unhalt_engine::catalog::{Catalog, Found};
use unhalt_engine::store::Store;
use unhalt_engine::{Error, ErrorKind, Machine, Project, Result, git};

#[derive(Serialize, JsonSchema)]
pub struct Output {
    pub path: PathBuf,
    /// A run here would fail over a new file, so the packet went to the store.
    pub in_store: bool,
    pub packet: Packet,
    /// The objective is new, and these fields were written for the one before it.
    pub kept: Vec<&'static str>,
    /// The fields that a next run would still lack.
    pub missing: Vec<&'static str>,
}

/// Saves the worktree's packet: the `given` fields, else what git says, else its newest packet's.
pub fn save(machine: &Machine, project: &Project, mut given: Packet) -> Result<Output> {
    let (source, root) = (machine.source(), &project.root);
    let mut store = Store::of(machine, project);
    let _lock = store.lock()?;
    let catalog = Catalog::of_project(machine, project);
    let stored = project.git_dir.as_ref().map(|git_dir| packet::stored_path(source, git_dir, root));
    let in_store = stored.is_some() && catalog.guard().is_some();
    let path = stored.clone().filter(|_| in_store).unwrap_or_else(|| root.join(packet::FILE));
    let was = source.exact_text(&path)?;

    let newest = newest_packet(&catalog.runs, project);
    let earlier =
        packet::fields(&newest.map_or(Ok(String::new()), |run| source.text(&run.summary.path))?);
    make_fit_to_show(&mut given);
    let given = given.or(from_git(root));
    let kept = kept_from_other_work(&given, &earlier);
    let mut wanted = given.or(earlier);
    for (_, field) in wanted.fields_mut() {
        field.take_if(|text| text.is_empty());
    }
    if wanted == Packet::default() {
        return Err(Error::new(ErrorKind::Usage, "There is nothing to save.")
            .hint("Give at least `--objective TEXT`."));
    }

    let text = packet::rewrite(&path, was.as_deref().unwrap_or_default(), &wanted)?;
    let mut edits = vec![Edit::Write { path: path.clone(), was, text }];
    if let Some(stored) = stored {
        store = store.allowing(&stored);
        let outdated = if in_store { None } else { source.exact_text(&stored)? };
        edits.extend(outdated.map(|was| Edit::Remove { path: stored, was }));
    }
    store.apply("save", &edits)?;
    make_fit_to_show(&mut wanted);
    let missing = wanted
        .fields()
        .into_iter()
        .filter(|(_, text)| text.is_none())
        .map(|(name, _)| name)
        .collect();
    Ok(Output { path, in_store, packet: wanted, kept, missing })
}

/// Given a catalog's runs, which come newest first.
pub fn newest_packet<'a, 'm>(runs: &'a [Found<'m>], project: &Project) -> Option<&'a Found<'m>> {
    runs.iter().find(|run| run.format.info.name == packet::NAME && run.summary.dir == project.root)
}

fn kept_from_other_work(given: &Packet, earlier: &Packet) -> Vec<&'static str> {
    let objectives = given.objective.as_ref().zip(earlier.objective.as_ref());
    let is_other_work = objectives.is_some_and(|(new, old)| new != old);
    let fields = given.fields().into_iter().zip(earlier.fields());
    let kept =
        fields.filter(|((_, new), (_, old))| is_other_work && new.is_none() && old.is_some());
    kept.map(|((name, _), _)| name).collect()
}

fn from_git(root: &Path) -> Packet {
    let Some(mut repo) = git::facts(root) else { return Packet::default() };
    repo.dirty.iter_mut().for_each(|paths| paths.retain(|path| path != packet::FILE));
    let mut packet = Packet {
        repo_ref: Some(judge::repo_ref(&repo)),
        dirty_state: judge::dirty_state(&repo),
        ..Packet::default()
    };
    make_fit_to_show(&mut packet);
    packet
}

/// Packets get committed and sent around, so no secret goes into one.
fn make_fit_to_show(packet: &mut Packet) {
    for text in packet.fields_mut().into_iter().filter_map(|(_, field)| field.as_mut()) {
        *text = text::shown(text, usize::MAX).trim().into();
    }
}
