//! One call into a component, in a new instance, within limits.

use std::sync::LazyLock;

use unhalt_core::{Context, Problem};
use wasmtime::component::{ComponentType, InstancePre, Lift, Linker, TypedFunc};
use wasmtime::{Config, Engine, ResourceLimiter, Store, Trap, bail};

use crate::access::Access;
use crate::cache::Cache;
use crate::imports::{self, Files};

const ADAPTER: &str = "unhalt:plugin/adapter@1.0.0";
const EXPORTS: [&str; 8] =
    ["discover", "summarize", "link", "inspect", "resume", "start", "parse", "write"];

/// Work is counted in instructions rather than seconds, so a busy machine fails no plugin. A call
/// starts with about a tenth of a second's worth, and gets more for each byte that it is given.
const BASE_FUEL: u64 = 200_000_000;
pub const FUEL_PER_BYTE: u64 = 500;
const MAX_MEMORY_BYTES: usize = 256 << 20;
pub const MAX_ANSWER_BYTES: usize = 16 << 20;

static ENGINE: LazyLock<Result<Engine, String>> = LazyLock::new(|| {
    let mut config = Config::new();
    config.consume_fuel(true).wasm_backtrace_max_frames(None).generate_address_map(false);
    Engine::new(&config).map_err(|error| error.to_string())
});

/// What an instance's imports work with.
pub struct Call {
    pub files: Files<'static>,
    limits: Limits,
}

#[derive(ComponentType, Lift)]
#[component(record)]
struct GuestProblem {
    path: String,
    message: String,
}

type Export = TypedFunc<(String,), (Result<String, GuestProblem>,)>;

pub struct Sandbox {
    component: InstancePre<Call>,
}

impl Sandbox {
    /// The error completes the sentence "The plugin ...".
    pub fn load(cache: &Cache, name: &str, wasm: &[u8]) -> Result<Self, String> {
        let engine = ENGINE.as_ref().map_err(|error| format!("cannot run here: {error}"))?;
        let component = (cache.component(engine, name, wasm))
            .map_err(|error| format!("is no WebAssembly component: {}", error.root_cause()))?;
        let Some(adapter) = component.get_export_index(None, ADAPTER) else {
            return Err(format!("does not export {ADAPTER}; build it with this version's SDK"));
        };
        let is_missing = |name: &&str| component.get_export_index(Some(&adapter), *name).is_none();
        if let Some(name) = EXPORTS.into_iter().find(is_missing) {
            return Err(format!("does not export `{name}`"));
        }
        let mut linker = Linker::new(engine);
        let linked = imports::define(&mut linker).and_then(|()| linker.instantiate_pre(&component));
        linked
            .map(|component| Self { component })
            .map_err(|error| format!("needs more than it gets: {error}"))
    }

    /// The plugin's own answer, or else an error that completes the sentence "The plugin ...".
    #[allow(unsafe_code)]
    pub fn call(
        &self,
        cx: &Context,
        access: &Access,
        export: &str,
        input: String,
    ) -> Result<Result<String, Problem>, String> {
        // SAFETY: wasmtime wants a store's data to be `'static`. The store, and the borrows with
        // it, is dropped before this function returns, and no import lets them out.
        let files =
            unsafe { std::mem::transmute::<Files<'_>, Files<'static>>(Files::new(cx, access)) };
        let mut store =
            Store::new(self.component.engine(), Call { files, limits: Limits::default() });
        store.limiter(|call| &mut call.limits);
        store.set_hostcall_fuel(MAX_ANSWER_BYTES);
        match self.run(&mut store, export, input) {
            Ok(answer) => {
                Ok(answer.map_err(|GuestProblem { path, message }| Problem { path, message }))
            }
            Err(error) => Err(match error.downcast_ref::<Trap>() {
                Some(Trap::OutOfFuel) => "ran for too long".into(),
                Some(trap) => format!("crashed ({trap})"),
                None if error.is::<Stop>() => error.root_cause().to_string(),
                None => format!("gave a huge or malformed value ({})", error.root_cause()),
            }),
        }
    }

    fn run(
        &self,
        store: &mut Store<Call>,
        export: &str,
        input: String,
    ) -> wasmtime::Result<Result<String, GuestProblem>> {
        store.set_fuel(BASE_FUEL + FUEL_PER_BYTE * input.len() as u64)?;
        let instance = self.component.instantiate(&mut *store)?;
        let adapter = instance.get_export_index(&mut *store, None, ADAPTER);
        let index = instance.get_export_index(&mut *store, adapter.as_ref(), export);
        let export: Export =
            instance.get_typed_func(&mut *store, index.expect("`load` found it"))?;
        Ok(export.call(store, (input,))?.0)
    }
}

/// Why the host ends a call. It completes the sentence "The plugin ...".
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Stop(pub String);

/// Counts all of an instance's memories and tables together.
#[derive(Default)]
struct Limits {
    bytes: usize,
}

impl Limits {
    fn grow(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        self.bytes = self.bytes.saturating_add(bytes);
        if self.bytes > MAX_MEMORY_BYTES {
            bail!(Stop(format!("wanted more than {} MiB of memory", MAX_MEMORY_BYTES >> 20)));
        }
        Ok(true)
    }
}

impl ResourceLimiter for Limits {
    fn memory_growing(
        &mut self,
        from: usize,
        to: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(to - from)
    }

    fn table_growing(
        &mut self,
        from: usize,
        to: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow((to - from).saturating_mul(size_of::<usize>()))
    }

    fn instances(&self) -> usize {
        32
    }

    /// Each one reserves gigabytes of addresses.
    fn memories(&self) -> usize {
        4
    }
}
