use proptest::prelude::*;
use proptest::sample::select;
use regex::Regex;
use serde_json::{Value, json};

use crate::opencode::rules::{Action, Cap, Rule, Subject};
use crate::state_file::testing::seeded;

const NAMES: &[&str] =
    &["*", "bash", "bash *", "b?sh", "ba*", "db_*", "db_drop", "*_drop", "d*p", "*_*", "read"];
const PATTERNS: &[&str] = &["*", "*", "**", "git *", "git push*", "* --force", "ls"];

/// As OpenCode decides a call.
fn decide(rules: &[Rule], tool: &str, input: &str) -> Action {
    let matches = |glob: &str, text: &str| {
        let (glob, end) = glob.strip_suffix(" *").map_or((glob, ""), |glob| (glob, "( .*)?"));
        let pattern = glob.replace('*', ".*").replace('?', ".");
        Regex::new(&format!("^{pattern}{end}$")).unwrap().is_match(text)
    };
    let rule =
        rules.iter().rfind(|rule| matches(&rule.permission, tool) && matches(&rule.pattern, input));
    rule.map_or(Action::Ask, |rule| rule.action)
}

fn with_cap(mut rules: Vec<Rule>, cap: &Cap) -> Vec<Rule> {
    for (permission, setting) in cap.entries(&rules) {
        let patterns = if setting.is_string() { json!({"*": setting}) } else { setting };
        let Value::Object(patterns) = patterns else { panic!("{patterns}") };
        rules.extend(patterns.into_iter().map(|(pattern, action)| Rule {
            permission: permission.clone(),
            pattern,
            action: serde_json::from_value(action).unwrap(),
        }));
    }
    rules
}

fn rule() -> impl Strategy<Value = Rule> {
    let actions = &[Action::Deny, Action::Ask, Action::Allow][..];
    (select(NAMES), select(PATTERNS), select(actions)).prop_map(|(name, pattern, action)| Rule {
        permission: name.into(),
        pattern: pattern.into(),
        action,
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_cap_lowers_what_is_above_it_and_changes_nothing_else(
        before in prop::collection::vec(rule(), 0..8),
        most in select(&[Action::Deny, Action::Ask][..]),
    ) {
        let caps = [Subject::Server("db_".into()), Subject::Tool("bash".into())]
            .map(|subject| Cap { subject, most });
        let after = caps.iter().fold(before.clone(), with_cap);
        let commands = ["ls", "git", "git log", "git push --force"].map(|input| ("bash", input));
        for (tool, input) in commands.into_iter().chain([("db_drop", "*"), ("db_query", "*")]) {
            let was = decide(&before, tool, input);
            prop_assert_eq!(decide(&after, tool, input), was.min(most));
            prop_assert!(was <= most || !caps.iter().all(|cap| cap.is_kept_by(&before)));
        }
        for tool in ["read", "bashful", "doom_loop"] {
            prop_assert_eq!(decide(&after, tool, "*"), decide(&before, tool, "*"));
        }
        prop_assert!(caps.iter().all(|cap| cap.is_kept_by(&after)));
    }
}
