//! Tiny plugins in WAT that do as a test tells them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::{Ran, World};

/// By default a sound plugin, `probe`, with one open run in `probe/run.txt`.
pub struct Scripted<'w> {
    world: &'w World,
    pub manifest: String,
    pub version: &'static str,
    /// More imports of the component.
    pub imports: &'static str,
    /// The one run's summary.
    pub run: Value,
    answers: BTreeMap<&'static str, String>,
    code: BTreeMap<&'static str, String>,
    data: Vec<u8>,
}

/// Where an import's result goes. The data starts after it.
const RESULT: usize = 0;
const DATA: usize = 32;

impl<'w> Scripted<'w> {
    pub fn new(world: &'w World) -> Self {
        let path = world.write_old("probe/run.txt", "");
        let run = json!({
            "native_id": "one", "path": path, "dir": world.project,
            "ending": {"state": "open"}, "objective": "Probe the sandbox",
        });
        let manifest = "api = 1\nname = 'probe'\nmarkers = ['probe']\nread = ['probe/*']\n".into();
        let answers = [("discover", json!([{"path": path}])), ("inspect", json!({}))]
            .into_iter()
            .chain(["link", "start", "parse", "write"].map(|name| (name, Value::Null)))
            .chain([("resume", json!({}))])
            .map(|(name, answer)| (name, answer.to_string()))
            .collect();
        let (code, data) = Default::default();
        Self { world, manifest, version: "1.0.0", imports: "", run, answers, code, data }
    }

    pub fn declares(mut self, lines: &str) -> Self {
        self.manifest += &format!("{lines}\n");
        self
    }

    pub fn claims(mut self, key: &str, value: Value) -> Self {
        self.run[key] = value;
        self
    }

    pub fn answers(mut self, export: &'static str, answer: impl ToString) -> Self {
        self.answers.insert(export, answer.to_string());
        self
    }

    /// Runs these instructions before it answers.
    pub fn runs(mut self, export: &'static str, code: &str) -> Self {
        self.code.insert(export, code.into());
        self
    }

    /// Its summaries are the text of a file; none if it cannot be read.
    pub fn relays(mut self, path: &str) -> Self {
        let call = format!("(call $read-text {} (i32.const {RESULT}))", self.text(path));
        self.relaying(&call)
    }

    /// Its summaries are the rows of a query; none if it fails.
    pub fn queries(mut self, path: &str, sql: &str) -> Self {
        let (path, sql) = (self.text(path), self.text(sql));
        let no_parameters = "(i32.const 0) (i32.const 0)";
        self.relaying(&format!("(call $query {path} {sql} {no_parameters} (i32.const {RESULT}))"))
    }

    fn relaying(self, call: &str) -> Self {
        let result = format!("(i32.const {RESULT})");
        let code = format!("{call} (if (i32.eqz (i32.load8_u {result})) (then (return {result})))");
        self.answers("summarize", "[]").runs("summarize", &code)
    }

    /// The two arguments that pass a string.
    pub fn text(&mut self, text: &str) -> String {
        format!("(i32.const {}) (i32.const {})", self.store(text.as_bytes()), text.len())
    }

    fn store(&mut self, bytes: &[u8]) -> usize {
        self.data.resize(self.data.len().next_multiple_of(4), 0);
        self.data.extend(bytes);
        DATA + self.data.len() - bytes.len()
    }

    /// Writes the package, and gives its folder.
    pub fn write(mut self) -> PathBuf {
        let summaries = json!([self.run]).to_string();
        self.answers.entry("summarize").or_insert(summaries);
        let dir = self.world.home.join("package");
        self.world.write(dir.join("plugin.toml"), &self.manifest);
        self.world.write(dir.join("plugin.wasm"), wat::parse_str(self.wat()).unwrap());
        dir
    }

    pub fn try_add(self, options: &[&str]) -> Ran {
        let world = self.world;
        world.unhalt(&[&["plugin", "add", self.write().to_str().unwrap()], options].concat())
    }

    pub fn add(self) {
        self.try_add(&["--yes"]).ok();
    }

    fn wat(&mut self) -> String {
        let (mut functions, mut lifts, mut exports) = (String::new(), String::new(), String::new());
        for (name, answer) in self.answers.clone() {
            let ok = [0, self.store(answer.as_bytes()), answer.len()];
            let result = self.store(ok.map(|word| (word as u32).to_le_bytes()).as_flattened());
            let code = self.code.get(name).map_or("", String::as_str);
            functions += &format!(
                r#"(func ${name} (export "{name}") (param i32 i32) (result i32) {code} (i32.const {result}))"#
            );
            lifts += &format!(
                r#"(func ${name} (type $export)
                     (canon lift (core func $main "{name}") (memory $memory) (realloc $realloc)))"#
            );
            exports += &format!(r#"(export "{name}" (func ${name}))"#);
        }
        let data: String = self.data.iter().map(|byte| format!("\\{byte:02x}")).collect();
        include_str!("scripted.wat")
            .replace("VERSION", self.version)
            .replace(";; FUNCTIONS", &format!(r#"(data (i32.const {DATA}) "{data}") {functions}"#))
            .replace(";; IMPORTS", self.imports)
            .replace(";; LIFTS", &lifts)
            .replace(";; EXPORTS", &exports)
    }
}

/// A project with one run that no plugin has a part in.
pub fn world() -> World {
    let world = World::new();
    world.write_old("resume-packet.yaml", "objective: Stay listed\nnext_safe_step: Go on\n");
    world
}

/// The harnesses of the listed runs, in order, and the problems' messages.
pub fn listing(world: &World) -> (Vec<String>, Vec<String>) {
    read_listing(&world.unhalt(&["status", "--json"]).ok())
}

fn read_listing(json: &str) -> (Vec<String>, Vec<String>) {
    let status: Value = serde_json::from_str(json).unwrap();
    let texts = |list: &str, key: &str| {
        let items = status[list].as_array().unwrap().iter();
        let mut texts: Vec<String> = items.map(|item| item[key].as_str().unwrap().into()).collect();
        texts.sort();
        texts
    };
    (texts("runs", "harness"), texts("problems", "message"))
}

/// The plugin costs one problem and under a second of CPU, and hides no other run.
#[track_caller]
pub fn assert_costs_one_line(world: &World, reason: &str) {
    let script = "unhalt status --json && times >&2";
    let ran = Ran::of(world.command("sh").args(["-c", script])).exits(0);
    let (harnesses, problems) = read_listing(&ran.stdout);
    assert_eq!(harnesses, ["packet"]);
    assert!(matches!(&problems[..], [only] if only.contains(reason)), "{reason}: {problems:?}");
    let seconds = |time: &str| time.strip_prefix("0m")?.strip_suffix('s')?.parse::<f64>().ok();
    let cpu: Option<f64> = ran.stderr.split_whitespace().map(seconds).sum();
    assert!(cpu.is_some_and(|cpu| cpu < 1.0), "{}", ran.stderr);
}
