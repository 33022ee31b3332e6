//! A packet's `repo_ref`: `BRANCH @ COMMIT`, perhaps with a remark after a comma.

use unhalt_core::Checkout;

use crate::state_file::spelling::{self, Label};

pub fn checkout(repo_ref: &str) -> Checkout {
    let part = |name| repo_ref.lines().filter_map(Label::of).find(|label| label.key == name);
    if let (Some(branch), Some(head)) = (part("branch"), part("commit")) {
        return Checkout {
            branch: spelling::branch(branch.value),
            commit: commit(head.value),
            ..Checkout::default()
        };
    }
    let named = repo_ref.split('\n').next().unwrap_or_default();
    let named = named.split(", ").next().unwrap_or_default();
    let (branch, commit) = match named.split_once(" @ ").or(named.rsplit_once('@')) {
        Some((branch, rest)) => (spelling::branch(branch), commit(rest)),
        None if named.len() >= 7 && commit(named).is_some() => (None, commit(named)),
        None => (spelling::branch(named), None),
    };
    Checkout { branch, commit, ..Checkout::default() }
}

fn commit(text: &str) -> Option<String> {
    let word = spelling::words(text).next()?;
    let is_hash = (4..=64).contains(&word.len()) && word.chars().all(|c| c.is_ascii_hexdigit());
    is_hash.then(|| word.to_ascii_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_branch_and_a_commit_are_found_where_they_are_named() {
        for (text, branch, commit) in [
            ("fix/tax @ 9f31c0a, dirty", Some("fix/tax"), Some("9f31c0a")),
            ("`main`@9F31C0A (pushed)", Some("main"), Some("9f31c0a")),
            ("branch: fix/tax\ncommit: 9f31c0a", Some("fix/tax"), Some("9f31c0a")),
            ("HEAD @ 9f31c0a", None, Some("9f31c0a")),
            ("9f31c0a", None, Some("9f31c0a")),
            ("main, no commit yet", Some("main"), None),
            ("main @ latest", Some("main"), None),
            ("see the pull request", None, None),
        ] {
            let found = checkout(text);
            assert_eq!(
                (found.branch.as_deref(), found.commit.as_deref()),
                (branch, commit),
                "{text}"
            );
        }
    }
}
