//! Spots the files that a shell command removes, so that a run's own tidying is no lost edit.

use std::path::{Path, PathBuf};

/// The paths that `rm` or `mv` take away, as the command spells them.
pub fn removed_by(command: &str) -> Vec<PathBuf> {
    let mut removed = Vec::new();
    for part in command.split(['\n', ';', '&', '|']) {
        let mut words = part.split_whitespace().skip_while(|word| matches!(*word, "git" | "sudo"));
        let program = words.next();
        if !matches!(program, Some("rm" | "unlink" | "mv")) {
            continue;
        }
        let operands = words.filter(|word| !word.starts_with('-') && !word.contains('>'));
        let operands: Vec<_> = operands.map(|word| word.trim_matches(['"', '\''])).collect();
        let sources = operands.len().saturating_sub(usize::from(program == Some("mv")));
        removed.extend(operands[..sources].iter().map(|word| word.trim_start_matches("./").into()));
    }
    removed
}

/// Whether `removed` may name the file or a folder above it.
pub fn may_cover(removed: &Path, file: &Path) -> bool {
    removed.file_name().is_some() && file.ancestors().any(|path| path.ends_with(removed))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_taken_away_counts() {
        let removed =
            removed_by("node t.js && rm -f ./t.js 'a.js' 2>/dev/null; git mv old new | echo rm x");
        assert_eq!(removed, ["t.js", "a.js", "old"].map(PathBuf::from));
        assert!(may_cover("old".as_ref(), "/cart/old/a.js".as_ref()));
        assert!(!may_cover("t.js".as_ref(), "/cart/cart.js".as_ref()));
        assert!(!may_cover("".as_ref(), "/cart/cart.js".as_ref()));
    }
}
