//! Follows a run's own git commands, since most harnesses record no later state of the checkout.

use unhalt_core::Checkout;

use super::shell::{self, Command};

/// Notes the commits and the branch that a command reports. `output` is asked for only if it ran git.
pub fn follow<'a>(checkout: &mut Checkout, line: &str, output: impl FnOnce() -> &'a str) {
    let commands = shell::commands(line);
    let runs = |verbs: &[&str]| commands.iter().filter_map(verb).any(|verb| verbs.contains(&verb));
    let (switches, commits) =
        (runs(&["switch", "checkout"]), runs(&["commit", "cherry-pick", "revert"]));
    if !switches && !commits {
        return;
    }
    let mut words = commands.iter().flat_map(|command| &command.words);
    let silent = words.clone().any(|word| word.starts_with("-q") || *word == "--quiet");
    let elsewhere = words.any(|word| matches!(*word, "cd" | "pushd" | "-C"));
    let output = output();
    if switches && (silent || output.contains("HEAD is now at ")) {
        checkout.branch = None;
    }
    for line in output.lines() {
        if switches && line.starts_with("Switched to ") {
            // In another folder, it may be another checkout's branch.
            checkout.branch = line.split('\'').nth(1).filter(|_| !elsewhere).map(String::from);
        } else if let Some(hash) = commit_in(line).filter(|_| commits) {
            add_commit(checkout, hash);
        }
    }
}

pub fn add_commit(checkout: &mut Checkout, hash: &str) {
    if checkout.own_commits.last().is_none_or(|last| last != hash) {
        checkout.own_commits.push(hash.into());
    }
}

/// What a command has git do.
fn verb<'a>(command: &Command<'a>) -> Option<&'a str> {
    let start = command.words.iter().position(|word| !word.contains('='))?;
    let (["git", words @ ..] | ["gh", "pr", words @ ..]) = &command.words[start..] else {
        return None;
    };
    let mut words = words;
    while let ["-c" | "-C", _, rest @ ..] = words {
        words = rest;
    }
    words.first().copied()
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
        follow(&mut checkout, command, || output);
        (checkout.branch, checkout.own_commits)
    }

    #[test]
    fn only_what_git_itself_reports_counts() {
        let said = "Switched to a new branch 'fix'\n[fix (root-commit) 1a2b3c4] Start\n";
        let moved = (Some("fix".into()), vec!["1a2b3c4".into()]);
        assert_eq!(after("git switch -c fix && git commit -m Start", said), moved);
        assert_eq!(after("gh pr checkout 7; A=1 git -c a=b commit", said), moved);
        assert_eq!(after("cd ../other && git switch -c fix", said), (None, vec![]));
        assert_eq!(after("cat old.log", said), (Some("main".into()), vec![]));
        assert_eq!(after("git checkout -- a.txt", ""), (Some("main".into()), vec![]));
        assert_eq!(after("git checkout -qb fix", ""), (None, vec![]));
    }
}
