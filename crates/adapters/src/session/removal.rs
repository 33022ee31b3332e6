//! Spots the files that a shell command removes, so that a run's own tidying is no lost edit.

use std::path::{Path, PathBuf};

use super::shell::Command;

/// The paths that `rm` or `mv` take away, as the command spells them.
pub fn removed_by(command: &Command) -> Vec<PathBuf> {
    let mut words =
        command.words.iter().copied().skip_while(|word| matches!(*word, "git" | "sudo"));
    let Some(program @ ("rm" | "unlink" | "mv")) = words.next() else { return Vec::new() };
    let operands = words.filter(|word| !word.starts_with('-'));
    let mut paths: Vec<PathBuf> =
        operands.map(|word| word.trim_start_matches("./").into()).collect();
    paths.pop_if(|_| program == "mv");
    paths
}

/// Whether `removed` may name the file or a folder above it.
pub fn may_cover(removed: &Path, file: &Path) -> bool {
    removed.file_name().is_some() && file.ancestors().any(|path| path.ends_with(removed))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::session::shell::commands;

    #[test]
    fn only_what_is_taken_away_counts() {
        let line = "node t.js && rm -f ./t.js 'a.js' 2>/dev/null; git mv old new | echo rm x";
        let removed: Vec<_> = commands(line).iter().flat_map(removed_by).collect();
        assert_eq!(removed, ["t.js", "a.js", "old"].map(PathBuf::from));
        assert!(may_cover("old".as_ref(), "/cart/old/a.js".as_ref()));
        assert!(!may_cover("t.js".as_ref(), "/cart/cart.js".as_ref()));
        assert!(!may_cover("".as_ref(), "/cart/cart.js".as_ref()));
    }
}
