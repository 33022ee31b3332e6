//! Write an unhalt adapter as a WebAssembly plugin: implement [`Adapter`] and call [`export!`].
//!
//! The plugin's tests run natively, with the help of [`testing`].
//!
//! A plugin's [`Context`] is poorer than a built-in adapter's: `now` is the Unix epoch, the time
//! zone is UTC, there are no variables, and the source shows only what the manifest grants. The
//! host takes [`Adapter::info`] and [`Adapter::places`] from the manifest.

#[cfg(target_arch = "wasm32")]
#[doc(hidden)]
pub mod guest;
#[cfg(not(target_arch = "wasm32"))]
pub mod testing;

pub use unhalt_core::*;

/// This crate's `src` folder, which a new plugin gets a copy of.
#[cfg(feature = "sources")]
pub static SDK_SRC: include_dir::Dir = include_dir::include_dir!("$CARGO_MANIFEST_DIR/src");
/// Its `wit` folder, likewise.
#[cfg(feature = "sources")]
pub static SDK_WIT: include_dir::Dir = include_dir::include_dir!("$CARGO_MANIFEST_DIR/wit");

/// Makes this crate the plugin for a type that implements [`Adapter`] and [`Default`].
///
/// `export!(MyFormat, reads_only)` leaves out `resume`, `start` and `write`, and with them a third
/// of the component. Its runs then go on in a new session.
#[macro_export]
macro_rules! export {
    ($adapter:ty) => {
        $crate::export!(@exports $adapter, false);
    };
    ($adapter:ty, reads_only) => {
        $crate::export!(@exports $adapter, true);
    };
    (@exports $adapter:ty, $reads_only:literal) => {
        #[cfg(target_arch = "wasm32")]
        const _: () = {
            use $crate::guest::bindings;
            type Component = $crate::guest::Exports<$adapter, $reads_only>;
            bindings::export_component!(Component with_types_in bindings);
        };
    };
}
