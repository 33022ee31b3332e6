//! The changes to a loop's files. Each sets only its own values, in the file's own spelling.

use std::path::PathBuf;

use jiff::Timestamp;
use jsonc_parser::json;
use unhalt_core::redact::redact;
use unhalt_core::{Context, Edit, FileKind, Lift, Problem, Result, Source};

use super::document::{self, Document, properties, set, update};
use super::keys::{self, Key};
use super::phase::Phase;
use super::place::{ITERATIONS_FOLDER, Layout, Place};
use super::state::{Loop, corrupted};
use crate::state_file::script_time;

pub const REGISTRY: &str = ".aiwg/ralph/registry.json";

/// One iteration, as the agent tells it.
#[derive(Clone, Debug, Default)]
pub struct Attempt {
    pub action: String,
    pub result: String,
    pub learning: Option<String>,
    /// The completion criteria are met now.
    pub verified: bool,
}

/// A loop that is being changed. Its edits are refused if the file is no longer what was read here.
pub struct Editor<'a> {
    source: &'a dyn Source,
    now: Timestamp,
    document: Document,
    /// The loop before the change.
    pub before: Loop,
    extra: Vec<Edit>,
}

impl<'a> Editor<'a> {
    pub fn open(cx: &Context<'a>, place: &Place) -> Result<Self> {
        if place.layout() == Layout::External {
            let message = "an external loop's files belong to its supervisor and are never written";
            return Err(Problem::new(&place.path, message));
        }
        let document = Document::open(cx.source, &place.path)?;
        let before = read(place, document.original())?;
        Ok(Self { source: cx.source, now: cx.now, document, before, extra: Vec::new() })
    }

    pub fn resume(&mut self, lift: Lift) {
        self.set_phase(Phase::UnderWay);
        let (object, layout) = (&self.document.object, self.before.place.layout());
        if let Some(limit) = lift.max_iterations {
            set(object, keys::LIMIT, limit);
        }
        if let Some(minutes) = lift.timeout_minutes {
            set(object, keys::MINUTES, minutes);
            let now = self.now.as_millisecond();
            if layout == Layout::Multi {
                set(object, Key(&["timeoutMs"]), minutes.saturating_mul(60_000));
                set(object, Key(&["startTimeMs", "startTimestamp"]), now);
            } else {
                set(object, keys::CLOCK_START, now);
            }
        }
        // Git does not keep the folder while it is empty.
        let path = self.before.place.folder().join(ITERATIONS_FOLDER);
        if layout == Layout::Single && !self.source.exists(&path) {
            self.extra.push(Edit::MakeDir { path });
        }
    }

    pub fn record(&mut self, attempt: &Attempt) -> Result<()> {
        let (object, before) = (&self.document.object, &self.before);
        if keys::HISTORY.value(&before.fields).is_null() {
            set(object, keys::HISTORY, json!([]));
        }
        let history =
            properties(object, keys::HISTORY).iter().find_map(|found| found.array_value());
        let history = history.ok_or_else(|| {
            Problem::new(
                &before.place.path,
                "`iterations` is no list; rename that key, and record again",
            )
        })?;
        let (number, timestamp) = (before.next_number(), script_time(self.now));
        // These files get committed, so no secret goes into one.
        let texts =
            [&attempt.action, &attempt.result, attempt.learning.as_deref().unwrap_or_default()]
                .map(redact);
        let ([action, result, learning], verified) =
            (texts.each_ref().map(|text| &**text), attempt.verified);
        history.append(json!({
            "number": number,
            "timestamp": timestamp,
            "action": action,
            "result": result,
            "verified": verified,
            "learnings": learning,
            "duration_ms": null
        }));
        set(object, keys::COUNTER, number);
        set(object, Key(&["lastResult"]), result);
        // The key at the top repeats the newest learning, unless it is the only place of older ones.
        if !learning.trim().is_empty() {
            match properties(object, keys::LEARNINGS).iter().find_map(|found| found.array_value()) {
                Some(list) => drop(list.append(learning.into())),
                None if before.learnings.is_empty() => set(object, keys::LEARNINGS, learning),
                None => {}
            }
        }
        Ok(())
    }

    pub fn abort(&mut self) {
        self.set_phase(Phase::Aborted);
    }

    /// Closes the loop, and returns where its report will be.
    pub fn finish(&mut self, end: Phase) -> PathBuf {
        self.set_phase(end);
        let (object, before) = (&self.document.object, &self.before);
        let success = end == Phase::Succeeded;
        set(object, keys::ENDED, script_time(self.now));
        if keys::COMPLETED.value(&before.fields).is_boolean() {
            update(object, keys::COMPLETED, success);
        }
        if let (Layout::Single, Some(elapsed)) =
            (before.place.layout(), before.elapsed_ms(self.now))
        {
            let reason = end.word();
            let result = match success {
                true => json!({"success": true}),
                false => json!({"success": false, "reason": reason}),
            };
            set(object, Key(&["endTimestamp"]), self.now.as_millisecond());
            set(object, Key(&["totalDuration_ms"]), elapsed);
            set(object, Key(&["finalResult"]), result);
        }
        let name = format!("completion-{}.md", script_time(self.now).replace([':', '.'], "-"));
        let path = before.place.folder().join(name);
        let text = before.completion_report(end, self.now);
        self.extra.push(Edit::Write { path: path.clone(), was: None, text });
        path
    }

    fn set_phase(&self, phase: Phase) {
        set(&self.document.object, keys::ACTIVE, phase == Phase::UnderWay);
        set(&self.document.object, keys::STATUS, phase.word());
    }

    /// The loop after the change, and the edits that make it so.
    pub fn close(self) -> Result<(Loop, Vec<Edit>)> {
        if self.document.text() != self.document.original() {
            update(&self.document.object, keys::UPDATED, script_time(self.now));
        }
        let after = read(&self.before.place, &self.document.text())?;
        let registry = registry_edit(self.source, &after);
        let edits = self.document.into_edit().into_iter().chain(registry).chain(self.extra);
        Ok((after, edits.collect()))
    }
}

fn read(place: &Place, text: &str) -> Result<Loop> {
    let fields = document::parse(text).map_err(|why| corrupted(&place.path, &why))?;
    Loop::of(place, fields)?.ok_or_else(|| Problem::new(&place.path, "it holds no loop any more"))
}

/// Brings the loop's entry up to date. The registry is only an index, so a broken one stops nothing.
fn registry_edit(source: &dyn Source, state: &Loop) -> Option<Edit> {
    let place = Some(&state.place).filter(|place| place.layout() == Layout::Multi)?;
    let registry = Document::open(source, &place.dir().join(REGISTRY)).ok()?;
    let entries = registry.object.array_value("active_loops")?.elements();
    let entry = entries.iter().filter_map(|entry| entry.as_object()).find(|entry| {
        entry
            .to_serde_value()
            .is_some_and(|fields| keys::LOOP_ID.value(&fields) == place.registered_as())
    })?;
    update(&entry, keys::COUNTER, state.done);
    if let Some(status) = state.status() {
        update(&entry, keys::STATUS, status);
    }
    if let Some(limit) = state.limit {
        update(&entry, keys::LIMIT, limit);
    }
    registry.into_edit()
}

impl Loop {
    /// The newest completion report beside its state.
    pub fn report_file(&self, source: &dyn Source) -> Option<PathBuf> {
        let reports = source.list(self.place.folder()).into_iter().filter(|entry| {
            let name = entry.name();
            entry.kind == FileKind::File && name.starts_with("completion-") && name.ends_with(".md")
        });
        reports
            .map(|entry| entry.path)
            .max_by_key(|path| (source.stat(path).map(|stat| stat.modified), path.clone()))
    }
}
