//! Tells a test, lint or build command from other commands.

use super::shell::{self, Command};

const CHECKERS: &[&str] = &[
    "pytest",
    "tox",
    "nox",
    "mypy",
    "pyright",
    "flake8",
    "pylint",
    "unittest",
    "jest",
    "vitest",
    "mocha",
    "tsc",
    "eslint",
    "rspec",
    "rubocop",
    "phpunit",
    "phpstan",
    "ctest",
    "golangci-lint",
    "shellcheck",
    "xcodebuild",
];
/// Programs that check only when one of `TASKS` follows.
const RUNNERS: &[&str] = &[
    "npm",
    "pnpm",
    "yarn",
    "bun",
    "deno",
    "node",
    "cargo",
    "go",
    "make",
    "just",
    "mise",
    "task",
    "mvn",
    "mvnw",
    "gradle",
    "gradlew",
    "dotnet",
    "swift",
    "mix",
    "rake",
    "rails",
    "composer",
    "bazel",
    "cmake",
    "ruff",
    "biome",
    "playwright",
    "flutter",
    "dart",
    "zig",
    "sbt",
    "turbo",
    "nx",
];
const TASKS: &[&str] =
    &["test", "tests", "nextest", "lint", "clippy", "vet", "check", "typecheck", "build", "verify"];
/// Words that only lead up to the real program.
const WRAPPERS: &[&str] = &[
    "npx", "bunx", "pnpm", "yarn", "uv", "uvx", "poetry", "pipenv", "bundle", "python", "python3",
    "run", "exec", "env", "time", "timeout", "nice",
];

/// Whether the checks in a command line passed; `None` where its exit status is not theirs, as
/// in `npm test | tail`.
pub fn passed(line: &str, succeeded: bool) -> Option<bool> {
    let commands = shell::commands(line);
    let (last, before) = commands.split_last()?;
    let sets = |option: fn(&str) -> bool| {
        let mut settings = commands.iter().filter(|command| command.words[0] == "set");
        settings.any(|command| command.words.iter().any(|word| option(word)))
    };
    let hands_on = |command: &Command| match command.then {
        "&&" => true,
        "|" | "|&" => sets(|word| word == "pipefail"),
        ";" | "\n" => sets(|word| word.starts_with("-e")),
        _ => false,
    };
    let is_theirs = before.iter().skip_while(|command| !checks(command)).all(hands_on);
    (last.then != "&" && (is_theirs || !succeeded && checks(last))).then_some(succeeded)
}

pub fn checks(command: &Command) -> bool {
    let mut words = command.words.iter().copied();
    while let Some(word) = words.next() {
        let program = word.rsplit('/').next().unwrap_or(word);
        if CHECKERS.contains(&program)
            || RUNNERS.contains(&program) && words.clone().take(4).any(is_task)
        {
            return true;
        }
        let leads_up = WRAPPERS.contains(&program)
            || word.contains('=')
            || word.starts_with(|c: char| c == '-' || c.is_ascii_digit());
        if !leads_up {
            return false;
        }
    }
    false
}

fn is_task(word: &str) -> bool {
    word.trim_start_matches('-').split([':', '-']).next().is_some_and(|task| TASKS.contains(&task))
}

#[cfg(test)]
mod tests {
    use super::{checks, passed, shell};

    fn is_verifier(line: &str) -> bool {
        shell::commands(line).iter().any(checks)
    }

    #[test]
    fn a_status_counts_only_if_it_is_the_checks_own() {
        for (line, succeeded, expected) in [
            ("cd web; npm test 2>&1 && echo ok\n", true, Some(true)),
            ("npm test 2>&1 | tail", true, None),
            ("npm test | grep FAIL", false, None),
            ("npm test || true", true, None),
            ("npm test; echo $?", true, None),
            ("npm test &", true, None),
            ("tsc; npm test", false, Some(false)),
            ("set -eo pipefail; tsc; npm test | tail", true, Some(true)),
        ] {
            assert_eq!(passed(line, succeeded), expected, "{line}");
        }
    }

    #[test]
    fn checks_are_told_from_commands_that_mention_them() {
        for command in [
            "npm test",
            "cd web && pnpm run lint:css",
            "CI=1 uv run python -m pytest -q",
            "node --test",
            "./gradlew build | tail",
        ] {
            assert!(is_verifier(command), "{command}");
        }
        for command in [
            "npm run dev",
            "grep -r pytest .",
            "git commit -m 'npm test'",
            "cat test/a.js",
            "grep -E 'jest|mocha|ava' package.json",
            "git commit -m 'Fix\n\nnpm test passes'",
            "cat > x <<E\nnpm test\nE",
        ] {
            assert!(!is_verifier(command), "{command}");
        }
    }
}
