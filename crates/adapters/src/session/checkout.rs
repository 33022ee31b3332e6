//! Follows a run's own git commands, for a harness that records the checkout only at its start.

use unhalt_core::Checkout;

/// Notes the commits and the branch that a command reports. `output` is asked for only if it ran git.
pub fn follow(checkout: &mut Checkout, command: &str, output: impl FnOnce() -> String) {
    let runs = |verbs: &[&str]| {
        command.split(['\n', ';', '&', '|']).any(|part| {
            let mut words = part.split_whitespace();
            words.next() == Some("git") && words.next().is_some_and(|verb| verbs.contains(&verb))
        })
    };
    let (switches, commits) =
        (runs(&["switch", "checkout"]), runs(&["commit", "cherry-pick", "revert"]));
    if !switches && !commits {
        return;
    }
    let silent = command.split_whitespace().any(|word| word.starts_with("-q") || word == "--quiet");
    let output = output();
    if switches && (silent || output.contains("HEAD is now at ")) {
        checkout.branch = None;
    }
    for line in output.lines() {
        if switches && line.starts_with("Switched to ") {
            checkout.branch = line.split('\'').nth(1).map(String::from);
        } else if commits {
            checkout.own_commits.extend(commit_in(line).map(String::from));
        }
    }
}

/// The hash in `[main 1a2b3c4] Subject`.
fn commit_in(line: &str) -> Option<&str> {
    let (_, hash) = line.strip_prefix('[')?.split_once("] ")?.0.rsplit_once(' ')?;
    (hash.len() >= 7 && hash.chars().all(|c| c.is_ascii_hexdigit())).then_some(hash)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(command: &str, output: &str) -> (Option<String>, Vec<String>) {
        let mut checkout = Checkout { branch: Some("main".into()), ..Checkout::default() };
        follow(&mut checkout, command, || output.into());
        (checkout.branch, checkout.own_commits)
    }

    #[test]
    fn only_what_git_itself_reports_counts() {
        let said = "Switched to a new branch 'fix'\n[fix (root-commit) 1a2b3c4] Start\n";
        let moved = (Some("fix".into()), vec!["1a2b3c4".into()]);
        assert_eq!(after("git switch -c fix && git commit -m Start", said), moved);
        assert_eq!(after("cat old.log", said), (Some("main".into()), vec![]));
        assert_eq!(after("git checkout -- a.txt", ""), (Some("main".into()), vec![]));
        assert_eq!(after("git checkout -qb fix", ""), (None, vec![]));
    }
}
