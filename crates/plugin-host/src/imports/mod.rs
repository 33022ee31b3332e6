//! The WIT interface `host`: all that a plugin can call.

mod files;

use unhalt_core::FileKind;
use wasmtime::component::{ComponentNamedList, ComponentType, Lift, Linker, LinkerInstance, Lower};
use wasmtime::{Result, StoreContextMut, Trap};

pub use files::Files;

use crate::sandbox::{Call, Stop};

const HOST: &str = "unhalt:plugin/host@1.0.0";

/// What a call to the host costs, so that a loop of them ends as soon as any other.
const CALL_FUEL: i64 = 20_000;

#[derive(Clone, Copy, ComponentType, Lower)]
#[component(enum)]
#[repr(u8)]
pub enum Kind {
    #[component(name = "file")]
    File,
    #[component(name = "dir")]
    Dir,
    #[component(name = "other")]
    Other,
}

impl From<FileKind> for Kind {
    fn from(kind: FileKind) -> Self {
        match kind {
            FileKind::File => Self::File,
            FileKind::Dir => Self::Dir,
            FileKind::Other => Self::Other,
        }
    }
}

#[derive(ComponentType, Lower)]
#[component(record)]
pub struct Entry {
    path: String,
    kind: Kind,
}

#[derive(ComponentType, Lower)]
#[component(record)]
pub struct Metadata {
    kind: Kind,
    len: u64,
    modified: String,
}

pub fn define(linker: &mut Linker<Call>) -> Result<()> {
    let host = &mut linker.instance(HOST)?;
    import(host, "home", |files, ()| Ok(files.home()))?;
    import(host, "list-dir", |files, (path,): (String,)| files.list(path.as_ref()))?;
    import(host, "stat", |files, (path,): (String,)| files.stat(path.as_ref()))?;
    import(host, "real-path", |files, (path,): (String,)| Ok(files.real_path(path.as_ref())))?;
    import(host, "read", |files, (path, offset, len): (String, u64, u32)| {
        files.read(path.as_ref(), offset, len)
    })?;
    import(host, "read-text", |files, (path,): (String,)| files.read_text(path.as_ref()))?;
    import(host, "read-decompressed", |files, (path, offset, len): (String, u64, u32)| {
        files.read_decompressed(path.as_ref(), offset, len)
    })?;
    import(host, "query", |files, (path, sql, parameters): (String, String, Vec<String>)| {
        files.query(path.as_ref(), &sql, &parameters)
    })?;
    host.func_wrap("abort", |_, (message,): (String,)| -> Result<()> {
        Err(Stop(format!("crashed ({message})")).into())
    })
}

/// Defines an import, and settles the fuel that each call to it costs and earns.
fn import<P, R>(
    host: &mut LinkerInstance<Call>,
    name: &str,
    serve: fn(&mut Files, P) -> Result<R, Stop>,
) -> Result<()>
where
    P: ComponentNamedList + Lift + 'static,
    R: Lower + 'static,
{
    host.func_wrap(name, move |mut store: StoreContextMut<Call>, parameters| {
        let files = &mut store.data_mut().files;
        let answer = serve(files, parameters)?;
        let change = files.take_fuel() - CALL_FUEL;
        store.set_fuel(store.get_fuel()?.checked_add_signed(change).ok_or(Trap::OutOfFuel)?)?;
        Ok((answer,))
    })
}
