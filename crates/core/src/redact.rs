//! Takes secrets out of text. Commit hashes, UUIDs and paths are left alone.

use std::borrow::Cow;
use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};

pub const MARK: &str = "[redacted]";

/// One shape of secret. Its pattern is compiled only once a text holds one of its cues, since
/// compiling them all would cost more than a whole listing.
struct Rule {
    /// In lower case.
    cues: &'static [&'static str],
    /// Its last group that matches is the secret.
    pattern: &'static str,
    /// Whether a match is a secret after all.
    confirm: fn(&str) -> bool,
}

const RULES: [Rule; 7] = [
    Rule {
        cues: &["private key"],
        pattern: r"(?s)(-----BEGIN [A-Z ]*PRIVATE KEY.*?(?:-----END [A-Z ]*-----|\z))",
        confirm: |_| true,
    },
    Rule {
        cues: &["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "npm_", "hf_"],
        pattern: r"\b((?:gh[pousr]_|npm_|hf_)[A-Za-z0-9]{20,}|(?:github_pat_|glpat-)[\w-]{20,})",
        confirm: |_| true,
    },
    Rule {
        cues: &["sk-", "k_live_", "k_test_", "whsec_", "xox", "xapp-", "pypi-", "gsk_", "xai-"],
        pattern: r"(?:^|[^\w/.-]|\\n)((?:sk-|[sr]k_(?:live|test)_|whsec_|xox[a-z]-|xapp-|pypi-|gsk_|xai-)[\w-]{16,})",
        confirm: has_digit_or_capital,
    },
    Rule {
        cues: &["akia", "asia", "aiza", "ya29.", "eyj", "sg.", "hooks.slack"],
        pattern: r"\b((?:AKIA|ASIA)[A-Z0-9]{16}\b|AIza[\w-]{30,}|ya29\.[\w.-]{20,}|(?:eyJ|SG\.)[\w-]{8,}\.[\w.-]{16,}|hooks\.slack\.com/services/[\w/]+)",
        confirm: |_| true,
    },
    Rule {
        cues: &["@"],
        pattern: r"://(?:[^\s:/@]*:([^\s/]+)|([\w-]{20,}))@",
        confirm: is_literal,
    },
    Rule {
        cues: &["bearer ", "authorization"],
        pattern: r#"(?i)(?:\bbearer|authorization["']?: *["']?(?:basic|token)) +([\w.~+/=-]{12,})"#,
        confirm: has_digit_or_capital,
    },
    Rule {
        cues: &["secret", "token", "pass", "pwd", "key", "credential"],
        pattern: concat!(
            r#"(?:[A-Z0-9_]*(?:SECRET|TOKEN|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|APIKEY|_KEY|_PASS|_PWD)(?:_BASE)?"#,
            r#"(?:=|\\?["']?: | = )|--(?:password|token|secret|api-key)[= ])(?:\\?"([^"\\\n]+)|'([^'\n]+)|([^\s"'\\`]+))"#,
            r#"|(?i:secret|token|password|passwd|(?:api|access|secret|private)[_-]?key)\\?["']? ?[:=] ?\\?["']?"#,
            r#"([^\s"'\\`,;&(){}<>]*[0-9][^\s"'\\`,;&(){}<>]{3,}|[^\s"'\\`,;&(){}<>]{5,}[0-9][^\s"'\\`,;&(){}<>]*)"#,
        ),
        confirm: is_literal,
    },
];

fn has_digit_or_capital(secret: &str) -> bool {
    secret.contains(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase())
}

/// Not a variable, a placeholder, a path or a plain setting.
fn is_literal(value: &str) -> bool {
    let is_path = ["./", "../", "~/"].iter().any(|start| value.starts_with(start))
        || value.starts_with('/') && value.matches('/').count() > 1 && !value.contains(['+', '=']);
    !(is_path
        || value.starts_with(['$', '<', '{', '%', '*'])
        || value.starts_with(MARK)
        || value.starts_with("process.env")
        || value.starts_with("os.environ")
        || ["true", "false", "null", "none", "0", "1"].contains(&&*value.to_ascii_lowercase()))
}

pub fn redact(text: &str) -> Cow<'_, str> {
    static COMPILED: [OnceLock<Regex>; RULES.len()] = [const { OnceLock::new() }; RULES.len()];
    let lower = text.to_ascii_lowercase();
    let mut text = Cow::Borrowed(text);
    for (rule, compiled) in RULES.iter().zip(&COMPILED) {
        if rule.cues.iter().any(|cue| lower.contains(cue)) {
            let pattern = compiled.get_or_init(|| {
                RegexBuilder::new(rule.pattern).unicode(false).build().expect("a valid pattern")
            });
            if let Some(clean) = replace(&text, pattern, rule.confirm) {
                text = clean.into();
            }
        }
    }
    text
}

fn replace(text: &str, pattern: &Regex, confirm: fn(&str) -> bool) -> Option<String> {
    let mut clean = String::new();
    let mut copied = 0;
    for groups in pattern.captures_iter(text.as_bytes()) {
        let found = groups.iter().flatten().last()?.range();
        let secret =
            text.floor_char_boundary(found.start).max(copied)..text.ceil_char_boundary(found.end);
        if confirm(&text[secret.clone()]) {
            clean.push_str(&text[copied..secret.start]);
            clean.push_str(MARK);
            copied = secret.end;
        }
    }
    (copied > 0).then(|| clean + &text[copied..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_shape_of_secret_goes() {
        let tail = "a1B2c3D4".repeat(5);
        for prefix in ["ghp_", "github_pat_", "sk-ant-api03-", "sk_live_", "xoxb-", "AIza", "npm_"]
        {
            assert_eq!(redact(&format!("use {prefix}{tail} now")), "use [redacted] now");
        }
        for (text, clean) in [
            ("postgres://app:p@ss@db/x", "postgres://app:[redacted]@db/x"),
            ("export DB_PASSWORD='two words'", "export DB_PASSWORD='[redacted]'"),
            ("STRIPE_KEY=größe\nPORT=80", "STRIPE_KEY=[redacted]\nPORT=80"),
            (r#"{"api_key": "abcdef12"}"#, r#"{"api_key": "[redacted]"}"#),
            ("mysql --password=hunter", "mysql --password=[redacted]"),
            ("Authorization: Bearer abcDEF123456789", "Authorization: Bearer [redacted]"),
            (
                "a\n-----BEGIN RSA PRIVATE KEY-----\nMII\n-----END RSA PRIVATE KEY-----\nb",
                "a\n[redacted]\nb",
            ),
            ("-----BEGIN OPENSSH PRIVATE KEY-----\ncut off", "[redacted]"),
        ] {
            assert_eq!(redact(text), clean);
            assert_eq!(redact(clean), clean);
        }
    }

    #[test]
    fn ordinary_text_stays() {
        for text in [
            "commit 3fce3b5a9c1d4e7f8a2b6c0d9e8f7a6b5c4d3e2f",
            "7f3a21c9-1fd3-455a-8e75-8bb0c3cc62b7",
            "src/task-runner-for-background-jobs-v2.ts and docs/sk-learn-migration-2027.md",
            "the token: it expires; const token = parse(header)",
            "API_KEY=$API_KEY SSH_KEY=/home/me/.ssh/id_ed25519 MAX_TOKENS=4096",
            "git@example.com:shop/cart.git https://example.com:8080/a@b",
        ] {
            assert_eq!(redact(text), text);
        }
    }
}
