//! What the fuzz targets share.

pub mod adapter;
mod files;
pub mod mutate;

/// A target that gives its input to a function, and changes it with [`mutate::mutate`].
#[macro_export]
macro_rules! target {
    ($check:expr) => {
        libfuzzer_sys::fuzz_target!(|input: &[u8]| $check(input));
        libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, limit: usize, seed: u32| {
            $crate::mutate::mutate(data, size, limit, seed)
        });
    };
}

/// A target for an adapter, given the place of its main file in the home folder.
#[macro_export]
macro_rules! adapter_target {
    ($adapter:expr, $main_file:literal) => {
        $crate::target!(|input| $crate::adapter::check(&$adapter, $main_file, input));
    };
}
