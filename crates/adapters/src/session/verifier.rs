//! Tells a test, lint or build command from other commands.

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

pub fn is_verifier(command: &str) -> bool {
    // What follows a here-document's mark is text, not commands.
    let commands = command.split("<<").next().unwrap_or_default();
    commands.split(['\n', ';', '&', '|']).any(checks)
}

fn checks(command: &str) -> bool {
    let mut words = command.split_whitespace();
    while let Some(word) = words.next() {
        let program = word.rsplit('/').next().unwrap_or(word).trim_start_matches('(');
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
    word.trim_start_matches('-')
        .split([':', '-', ')'])
        .next()
        .is_some_and(|task| TASKS.contains(&task))
}

#[cfg(test)]
mod tests {
    use super::is_verifier;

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
            "cat > x <<E\nnpm test\nE",
        ] {
            assert!(!is_verifier(command), "{command}");
        }
    }
}
