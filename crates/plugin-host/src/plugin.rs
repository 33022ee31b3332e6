//! A plugin as an [`Adapter`].

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;
use unhalt_core::{
    Adapter, Context, Detail, Info, Launch, Location, Problem, Report, Request, Result, Resumption,
    Run, Scope, StateFile, Summary, Want, Written, require, text,
};

use crate::access::{Access, portable};
use crate::cache::Cache;
use crate::glob::{Glob, Reach};
use crate::sandbox::Sandbox;
use crate::vet::{Vet, Vetted};
use crate::{Manifest, Package, installed};

/// Once its failed calls have taken this long, a plugin sits out the rest of the listing.
const MAX_WASTE: Duration = Duration::from_millis(200);

pub(crate) enum Origin {
    Bundled(&'static [u8]),
    Installed(installed::Pin),
    /// Read from an author's folder, for a trial.
    Package {
        manifest: PathBuf,
        wasm: Vec<u8>,
    },
}

pub struct Plugin {
    pub manifest: Manifest,
    origin: Origin,
    cache: Cache,
    sandbox: OnceLock<Result<Sandbox, String>>,
    memory: Mutex<Memory>,
}

#[derive(Default)]
struct Memory {
    /// The folders that `discover` was asked about and found a marker for.
    projects: BTreeSet<PathBuf>,
    access: Option<Arc<Access>>,
    /// The listing's first failure. It stands for the later ones, so that they cost one line.
    failure: Option<Problem>,
    wasted: Duration,
}

impl Plugin {
    pub(crate) fn new(manifest: Manifest, origin: Origin, cache_dir: &Path) -> Self {
        let (sandbox, memory) = Default::default();
        Self { manifest, origin, cache: Cache::within(cache_dir), sandbox, memory }
    }

    /// Compiles a package, and makes sure that it is a plugin for this API.
    pub fn load(package: &Package, cache_dir: &Path) -> Result<Self> {
        let origin = Origin::Package { manifest: package.path.clone(), wasm: package.wasm.clone() };
        let plugin = Self::new(package.manifest.clone(), origin, cache_dir);
        plugin.sandbox().map_err(|why| plugin.blame(&why))?;
        Ok(plugin)
    }

    /// The BLAKE3 hash of its component.
    pub fn hash(&self) -> String {
        match &self.origin {
            Origin::Bundled(wasm) => installed::hash(wasm),
            Origin::Installed(pin) => pin.hash.clone(),
            Origin::Package { wasm, .. } => installed::hash(wasm),
        }
    }

    fn sandbox(&self) -> Result<&Sandbox, String> {
        let load = || {
            let wasm = match &self.origin {
                Origin::Bundled(wasm) => Cow::Borrowed(*wasm),
                Origin::Installed(pin) => pin.read()?.into(),
                Origin::Package { wasm, .. } => wasm.into(),
            };
            Sandbox::load(&self.cache, &self.manifest.name, &wasm)
        };
        self.sandbox.get_or_init(load).as_ref().map_err(String::clone)
    }

    fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().expect("no panic while it is held")
    }

    fn call<T: DeserializeOwned>(
        &self,
        cx: &Context,
        export: &str,
        input: &impl Serialize,
        vet: impl FnOnce(&Vet, &mut T) -> Vetted,
    ) -> Result<T> {
        let access = &match &mut *self.memory() {
            Memory { failure: Some(failure), wasted, .. } if *wasted > MAX_WASTE => {
                return Err(failure.clone());
            }
            Memory { projects, access, .. } => {
                let new = || Access::new(cx, &self.manifest, projects.clone()).into();
                Arc::clone(access.get_or_insert_with(new))
            }
        };
        let sandbox = self.sandbox();
        let start = Instant::now();
        let answer = sandbox.and_then(|sandbox| {
            let input = serde_json::to_string(input)
                .map_err(|error| format!("cannot be called: {error}"))?;
            let json = match sandbox.call(cx, access, export, input)? {
                Ok(json) => json,
                Err(Problem { path, message }) => {
                    let is_its_file = access.reach(path.as_ref()) > Reach::Outside;
                    require!(is_its_file, "failed: {path}: {message}");
                    return Ok(Err(Problem::new(path, text::excerpt(&message, 400))));
                }
            };
            let mut answer = serde_json::from_str(&json)
                .map_err(|error| format!("gave an invalid answer ({error})"))?;
            vet(&Vet { manifest: &self.manifest, access, source: cx.source }, &mut answer)?;
            Ok(Ok(answer))
        });
        answer.unwrap_or_else(|why| {
            let mut memory = self.memory();
            memory.wasted += start.elapsed();
            Err(memory
                .failure
                .get_or_insert_with(|| self.blame(&format!("{why}, in `{export}`")))
                .clone())
        })
    }

    fn blame(&self, why: &str) -> Problem {
        let (name, why) = (&self.manifest.name, text::excerpt(why, 400));
        let (path, way_out) = match &self.origin {
            Origin::Bundled(_) => (Path::new(name), String::new()),
            Origin::Installed(pin) => {
                (&*pin.record, format!("; update it, or run `unhalt plugin remove {name}`"))
            }
            Origin::Package { manifest, .. } => (&**manifest, String::new()),
        };
        Problem::new(path, format!("the plugin `{name}` {why}{way_out}"))
    }
}

impl Adapter for Plugin {
    fn info(&self) -> Info {
        self.manifest.info()
    }

    fn places(&self, cx: &Context) -> Vec<PathBuf> {
        let in_home = self.manifest.read.iter().filter(|glob| glob.in_home);
        let places: BTreeSet<PathBuf> =
            in_home.map(|glob| cx.env.home.join(glob.split().0)).collect();
        places.into_iter().collect()
    }

    fn discover(&self, cx: &Context, scope: &Scope) -> Result<Vec<Location>> {
        let has_marker = |base: &Path, in_home: bool| {
            let is_here = |glob: &Glob| glob.in_home == in_home && glob.is_present(cx.source, base);
            self.manifest.markers.iter().any(is_here)
        };
        let in_home = has_marker(&cx.env.home, true);
        let dirs: Vec<&PathBuf> =
            scope.dirs.iter().filter(|dir| in_home || has_marker(dir, false)).collect();
        if !in_home && dirs.is_empty() {
            return Ok(Vec::new());
        }
        {
            let mut memory = self.memory();
            memory.projects.extend(dirs.iter().map(|&dir| dir.clone()));
            (memory.access, memory.failure, memory.wasted) = Default::default();
        }
        let own_id = self.manifest.session_variable.as_ref().and_then(|name| cx.env.variable(name));
        let scope = Scope {
            roots: scope.roots.as_ref().map(for_guest),
            dirs: for_guest(dirs),
            git_dirs: for_guest(&scope.git_dirs),
            want: match &scope.want {
                // That would let it read a variable.
                Want::Id(id) if Some(&**id) == own_id => Want::All,
                want => want.clone(),
            },
        };
        self.call(cx, "discover", &scope, |vet, locations| vet.locations(locations))
    }

    fn summarize(&self, cx: &Context, location: &Location) -> Result<Vec<Summary>> {
        // Cached summaries are kept by the files that they touched, and must go with an update.
        if let Origin::Installed(pin) = &self.origin {
            cx.source.stat(&pin.record);
        }
        self.call(cx, "summarize", location, |vet, runs: &mut Vec<Summary>| {
            runs.iter_mut().try_for_each(|run| vet.summary(run))
        })
    }

    fn link(&self, cx: &Context, runs: &mut Vec<Summary>) {
        if runs.is_empty() {
            return;
        }
        let linked = self.call(cx, "link", runs, |vet, linked: &mut Option<Vec<Summary>>| {
            linked.iter_mut().flatten().try_for_each(|run| vet.summary(run))
        });
        match linked {
            Ok(Some(linked)) => {
                // The engine cleaned only the summaries that these replace.
                *runs = linked;
                runs.iter_mut().for_each(Summary::make_fit_to_show);
            }
            Ok(None) => {}
            Err(problem) => {
                // Without its owners, a run that is at work would look safe to resume.
                runs.clear();
                cx.source.report(problem);
            }
        }
    }

    fn inspect(&self, cx: &Context, run: &Summary) -> Result<Detail> {
        self.call(cx, "inspect", run, |vet, detail| vet.detail(detail))
    }

    fn resume(&self, cx: &Context, run: &Run, request: &Request) -> Result<Resumption> {
        self.call(cx, "resume", &(run, request), |vet, answer| {
            vet.resumption(answer, &run.summary, request)
        })
    }

    fn start(&self, cx: &Context, request: &Request) -> Result<Option<Launch>> {
        if self.manifest.programs.is_empty() {
            return Ok(None);
        }
        self.call(cx, "start", request, |vet, launch: &mut Option<Launch>| {
            launch.iter_mut().try_for_each(|launch| vet.launch(launch, None, request))
        })
    }

    /// It is shown only a file with a name that it may read.
    fn parse(&self, cx: &Context, file: &StateFile) -> Result<Option<Run>> {
        if !self.manifest.read.iter().any(|glob| glob.names(&file.path)) {
            return Ok(None);
        }
        let (path, dir) = (portable(&file.path).into(), portable(&file.dir).into());
        self.call(
            cx,
            "parse",
            &StateFile { path, dir, ..file.clone() },
            |vet, run: &mut Option<Run>| {
                let Some(Run { summary, detail }) = run else { return Ok(()) };
                (summary.path, summary.dir) = (file.path.clone(), file.dir.clone());
                vet.claims(summary).and(vet.detail(detail))
            },
        )
    }

    fn write(&self, cx: &Context, run: &Report) -> Result<Option<Written>> {
        if self.manifest.write.is_empty() {
            return Ok(None);
        }
        self.call(cx, "write", run, |vet, file: &mut Option<Written>| {
            file.iter().try_for_each(|file| vet.written(file))
        })
    }
}

fn for_guest<P: AsRef<Path>>(paths: impl IntoIterator<Item = P>) -> Vec<PathBuf> {
    paths.into_iter().map(|path| portable(path.as_ref()).into()).collect()
}
