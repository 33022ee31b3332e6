//! An input as the files of a home folder.

use std::path::Path;

use unhalt_core::memory::MemorySource;

pub const HOME: &str = "/home/dev";
pub const PROJECT: &str = "/home/dev/project";

/// The input is `main_file` until a line `==> PATH <==` starts another file. So any one file is a
/// seed, and so is what `tail -n +1` prints of several.
pub fn unpack(main_file: &str, input: &[u8]) -> MemorySource {
    let mut source = MemorySource::default();
    let mut path = Path::new(HOME).join(main_file);
    for line in input.split_inclusive(|byte| *byte == b'\n') {
        match header(line) {
            Some(name) => {
                // The line end before a header is the header's, so that any file can be torn.
                source.files.get_mut(&path).and_then(Vec::pop);
                path = Path::new(HOME).join(name);
            }
            None => source.files.entry(path.clone()).or_default().extend(line),
        }
    }
    source
}

fn header(line: &[u8]) -> Option<&str> {
    let name = str::from_utf8(line.strip_prefix(b"==> ")?.strip_suffix(b" <==\n")?).ok()?;
    name.split('/').all(|part| !["", ".", ".."].contains(&part)).then_some(name)
}
