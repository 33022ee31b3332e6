//! The resume packet: `resume-packet.yaml`, or the same fields in `RESUME.md`.

mod document;
pub(crate) mod repo_ref;
#[cfg(test)]
mod tests;
pub mod verifier;
mod yaml;

use std::path::{Path, PathBuf};

use unhalt_core::state_file::native_id;
use unhalt_core::summary::run_id;
use unhalt_core::text::keep;
use unhalt_core::{
    Adapter, Context, Detail, Info, Location, Note, Packet, Problem, Report, Result, Run, Scope,
    Source, State, StateFile, Summary, Written,
};

use self::document::{Document, LEAST_FIELDS};
use crate::state_file::carry::{self, HOW_TO_NOTE, Part};
use crate::state_file::edit::edit_text;
use crate::state_file::{damaged, locate, read_past_holes};

pub const NAME: &str = "packet";
pub const FILE: &str = "resume-packet.yaml";
/// The store's place in a git common folder.
const STORE: &str = "unhalt";
const MARKDOWN_SPELLINGS: [&str; 2] = ["RESUME.md", "resume.md"];
/// Nothing in a packet can say that its work is done.
const HOW_TO: &str = "Keep the packet up to date with `unhalt save`. Once the work is done, remove \
                      its file, or it will be offered again.";

pub struct PacketFile;

impl Adapter for PacketFile {
    fn info(&self) -> Info {
        Info::state_file(NAME)
    }

    fn discover(&self, cx: &Context, scope: &Scope) -> Result<Vec<Location>> {
        let mut locations = scope.locate(cx.source, FILE);
        locations.extend(locate(cx, scope, &MARKDOWN_SPELLINGS));
        let stores = scope.git_dirs.iter().map(|git_dir| git_dir.join(STORE));
        let stored = stores.flat_map(|store| cx.source.list(&store));
        locations.extend(stored.filter(|entry| entry.name().starts_with(NAME)).filter_map(
            |entry| {
                let dir =
                    scope.dirs.iter().find(|dir| entry.name() == stored_name(cx.source, dir))?;
                Some(Location { path: entry.path, part: Some(dir.to_str()?.into()) })
            },
        ));
        Ok(locations)
    }

    fn summarize(&self, cx: &Context, location: &Location) -> Result<Vec<Summary>> {
        let mut file = StateFile::read(cx.source, &location.path, 0)?;
        if let Some(dir) = &location.part {
            file.dir = dir.into();
        }
        let run = read(cx, file);
        let is_markdown = location.path.extension().is_some_and(|extension| extension == "md");
        let is_packet = !is_markdown || given(&run.detail.packet) >= LEAST_FIELDS;
        Ok(is_packet.then_some(run.summary).into_iter().collect())
    }

    /// Saving starts from a folder's newest packet, so an older one on the same work is out of date.
    fn link(&self, _cx: &Context, runs: &mut Vec<Summary>) {
        runs.sort_by(|a, b| {
            (&a.dir, &a.objective, b.updated_at).cmp(&(&b.dir, &b.objective, a.updated_at))
        });
        for same in runs.chunk_by_mut(|a, b| (&a.dir, &a.objective) == (&b.dir, &b.objective)) {
            let Some((newest, others)) = same.split_first_mut() else { continue };
            for run in others.iter_mut().filter(|run| run.updated_at < newest.updated_at) {
                run.ending = State::Superseded.into();
                run.superseded_by = Some(run_id(NAME, &newest.native_id));
            }
        }
    }

    fn inspect(&self, cx: &Context, run: &Summary) -> Result<Detail> {
        Ok(read(cx, StateFile::read(cx.source, &run.path, 0)?).detail)
    }

    fn parse(&self, cx: &Context, file: &StateFile) -> Result<Option<Run>> {
        let run = read(cx, file.clone());
        let fields = given(&run.detail.packet);
        let keys =
            file.text.lines().filter(|line| !line.is_empty() && !line.starts_with([' ', '\t']));
        let is_packet = fields >= LEAST_FIELDS || fields > 0 && fields == keys.count();
        Ok((is_packet && Document::new(&file.text).is_flush()).then_some(run))
    }

    fn write(&self, _cx: &Context, run: &Report) -> Result<Option<Written>> {
        // A packet is always open, so it must say in words that its work is not to be done again.
        let state = run.listing.state;
        let next_safe_step = match state.is_over() {
            true => Some(format!("None: the run is {state}.")),
            false => carry::next_step(run).map(Into::into),
        };
        let packet = Packet { next_safe_step, ..run.packet.clone() };
        let named = packet.repo_ref.as_deref().and_then(|text| repo_ref::checkout(text).branch);
        let holds: &[Part] =
            if named == run.branch { &[Part::Packet, Part::Branch] } else { &[Part::Packet] };
        let text = rewrite(Path::new(FILE), "", &packet)?;
        Ok(Some(Written {
            path: FILE.into(),
            text,
            lost: carry::lost(run, holds),
            ..Written::default()
        }))
    }
}

/// Where the packet of the folder `dir` lies while no file may be added there.
pub fn stored_path(source: &dyn Source, git_dir: &Path, dir: &Path) -> PathBuf {
    git_dir.join(STORE).join(stored_name(source, dir))
}

fn stored_name(source: &dyn Source, dir: &Path) -> String {
    native_id(source, NAME, dir) + ".yaml"
}

/// The fields of a packet's text, as they are written.
pub fn fields(text: &str) -> Packet {
    Document::new(&unhalt_core::text::normalize(text)).packet()
}

/// The file's text with the fields of `wanted`. A field that has that value already keeps its
/// bytes, as does all else, except that any change also quotes the fields that are not valid YAML.
pub fn rewrite(path: &Path, exact: &str, wanted: &Packet) -> Result<String> {
    edit_text(exact, |plain| {
        let mut text = plain.to_owned();
        let present = Document::new(plain).packet();
        if present == *wanted {
            return Ok(text);
        }
        for ((name, value), (_, was)) in wanted.fields().into_iter().zip(present.fields()) {
            let document = Document::new(&text);
            if value != was || !document.is_valid(name) {
                text = document.with(name, value);
            }
        }
        if Document::new(&text).packet() != *wanted {
            let way_out = "start each field on a line of its own, or remove the file";
            return Err(Problem::new(
                path,
                format!("its layout cannot be edited in place; {way_out}"),
            ));
        }
        Ok(text)
    })
}

/// The JSON Schema of a packet file.
pub fn schema() -> serde_json::Value {
    let mut schema = schemars::schema_for!(Packet).to_value();
    let fields = schema["properties"].as_object_mut().into_iter().flat_map(|all| all.values_mut());
    for field in fields {
        field["type"] = serde_json::json!(["string", "array", "null"]);
        field["items"] = serde_json::json!({ "type": "string" });
    }
    schema["title"] = "Resume packet".into();
    schema["description"] =
        "What another run needs in order to go on safely. Each field is a text \
                             or a list of texts, and any may be missing."
            .into();
    schema
}

fn given(packet: &Packet) -> usize {
    packet.fields().iter().filter(|(_, value)| value.is_some()).count()
}

fn read(cx: &Context, file: StateFile) -> Run {
    read_past_holes(file, |file| {
        let document = Document::new(&file.text);
        let mut packet = document.packet();
        for (_, field) in packet.fields_mut() {
            *field = field.as_deref().and_then(keep);
        }
        let is_empty = given(&packet) == 0;
        let summary = Summary {
            ending: if is_empty { State::Unknown } else { State::Open }.into(),
            objective: packet.objective.clone(),
            ..file.summary(cx.source, NAME)
        };
        let fault = if document.exceeds_limits() {
            Some("its YAML nests too deeply or repeats too much, so it was read line by line")
        } else {
            is_empty.then_some("it has no field of a packet")
        };
        let detail = Detail {
            checkout: packet.repo_ref.as_deref().map(repo_ref::checkout).unwrap_or_default(),
            verifier: packet.verifier.as_deref().and_then(verifier::parse),
            checks: Vec::from_iter(fault.map(|fault| damaged(&file.path, fault))),
            packet,
            notes: vec![Note::new(HOW_TO_NOTE, HOW_TO)],
            ..Detail::default()
        };
        Run { summary, detail }
    })
}
