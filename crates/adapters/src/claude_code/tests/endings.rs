use proptest::prelude::*;

use super::super::ends::Whose;
use super::super::stop::Stop;
use super::super::transcript::Transcript;
use super::*;
use crate::state_file::testing::seeded;

#[test]
fn the_last_telling_record_decides() {
    let old_reply = |block| Log::asked().assistant(block, Value::Null);
    for (log, expected) in [
        (Log::asked(), interrupted(Cause::Killed)),
        (Log::asked().answer(), FINISHED),
        (Log::asked().write("a"), interrupted(Cause::Killed)),
        (Log::asked().bash("c", "ls").escape(), interrupted(Cause::User)),
        (Log::asked().attach(json!({"type": "max_turns_reached"})), interrupted(Cause::Budget)),
        (Log::asked().answer().notify("x", "completed", ""), interrupted(Cause::Killed)),
        (old_reply(json!({"type": "text", "text": "Done."})), FINISHED),
        (old_reply(json!({"type": "thinking"})), interrupted(Cause::Killed)),
    ] {
        assert_eq!(ending(&log.saved()), expected, "{}", log.text());
        let reopened = log
            .synthetic("No response requested.")
            .user("<command-name>/exit</command-name>".into())
            .user("A summary".into())
            .with(json!({"isCompactSummary": true}))
            .record(json!({"type": "system", "subtype": "informational"}))
            .answer()
            .with(json!({"isSidechain": true}))
            .note(json!({"type": "of-the-future", "message": 7}));
        assert_eq!(ending(&reopened.saved()), expected, "{}", reopened.text());
    }
}

#[test]
fn an_error_is_read_by_its_structure_first_and_its_wording_second() {
    for (kind, text, cause) in [
        ("rate_limit", "API Error: Request rejected (429) · quota of 30,000", Cause::RateLimit),
        ("rate_limit", "You're out of extra usage", Cause::UsageLimit),
        ("rate_limit", "API Error: Daily limit reached, resets 9pm", Cause::UsageLimit),
        ("server_error", "API Error: 500 the rate limiter crashed", Cause::ApiError),
        ("authentication_failed", "Something new", Cause::Auth),
        ("billing_error", "Something new", Cause::Billing),
        ("invalid_request", "Prompt is too long", Cause::ContextFull),
        ("unknown", "API Error: 400 messages.429.content: empty", Cause::ApiError),
    ] {
        assert_eq!(ending(&Log::asked().error(kind, text).saved()), interrupted(cause), "{text}");
    }
}

#[test]
fn a_recorded_reset_beats_the_one_in_the_text() {
    let log = Log::asked().error("rate_limit", "You've hit your limit · resets 9am");
    let resets_at = |log: &Log| read(&log.saved()).summary.ending.resets_at;
    assert_eq!(resets_at(&log), "2027-01-15T09:00:00Z".parse().ok());
    let quota = json!({"quotaLimits": {"status": "rejected", "resetsAt": START + 77}});
    assert_eq!(resets_at(&log.with(quota)), Some(time(77)));
}

#[test]
fn quoted_words_are_no_cause() {
    let typed = Log::named("one").prompt("[Request interrupted by user] is what it prints");
    assert_eq!(ending(&typed.saved()), interrupted(Cause::Killed));
    let quote = json!({"type": "text", "text": "API Error: 529 Overloaded"});
    assert_eq!(ending(&typed.assistant(quote, "end_turn".into()).saved()), FINISHED);
}

#[test]
fn only_a_closing_refusal_of_the_conversation_rules_out_its_session() {
    let refused = Log::asked().bash("c", "make").prompt("Go on").error("unknown", "API Error: 400");
    assert!(refused.detail().cannot_continue.is_some());
    assert_eq!(in_flight(&refused.detail()), [("make", "unknown")]);
    assert_eq!(refused.prompt("Again").write("a").detail().cannot_continue, None);
    let no_credit = Log::asked().error("billing_error", "").with(json!({"apiErrorStatus": 400}));
    assert_eq!(no_credit.detail().cannot_continue, None);
}

#[test]
fn a_spent_budget_is_told_from_a_kill() {
    let stopped_at = |cost: f64| {
        Log::asked()
            .attach(json!({"type": "budget_usd", "total": 2}))
            .bash("c", "make")
            .note(json!({"type": "cost-state", "totalCostUSD": cost}))
            .result("c", Value::Null)
    };
    assert_eq!(ending(&stopped_at(2.5).saved()), interrupted(Cause::Budget));
    assert_eq!(ending(&stopped_at(1.5).saved()), interrupted(Cause::Killed));
    assert_eq!(ending(&stopped_at(2.5).prompt("Go on").saved()), interrupted(Cause::Killed));
}

/// Appends one of the things that can happen in a session.
fn happen(log: Log, (what, text): (u8, String)) -> Log {
    let id = format!("call-{}", log.records.len());
    match what {
        0 => log.prompt(&format!("Do {text}")),
        1 => log.answer(),
        2 => log.bash(&id, &format!("echo {text}")).result(&id, json!({"stdout": text})),
        3 => log.bash(&id, "make").failure(&id, "The user doesn't want to proceed").escape(),
        4 => log.error("rate_limit", "You've hit your limit · resets 9am"),
        5 => log.attach(json!({"type": "prompt_snapshot", "text": text.repeat(300)})),
        6 => log.answer().with(json!({"isSidechain": true})),
        7 => log.attach(json!({"type": "max_turns_reached"})),
        8 => log.record(json!({"type": "of-the-future", "message": text})),
        _ => log.write(&id),
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_two_ends_agree_with_the_whole_on_a_transcript_cut_at_any_byte(
        events in prop::collection::vec((0..10u8, any::<String>()), 0..14),
        cut in any::<prop::sample::Index>(),
    ) {
        let log = events.into_iter().fold(Log::asked(), happen);
        let text = log.text();
        let source = MemorySource::default().with(log.path(), &text.as_bytes()[..cut.index(text.len() + 1)]);

        let whole = Transcript::read(&source, log.path().as_ref(), Whose::Session).unwrap();
        let expected = match whole.conversation.stop {
            None => {
                prop_assert_eq!(list(&source, &Scope::default()), []);
                return Ok(());
            }
            Some(Stop::Answered) => FINISHED,
            Some(Stop::Error) => interrupted(Cause::UsageLimit),
            Some(Stop::User) => interrupted(Cause::User),
            Some(Stop::MaxTurns) => interrupted(Cause::Budget),
            Some(Stop::Cut) => interrupted(Cause::Killed),
        };
        prop_assert_eq!(ending(&source), expected);

        let Run { summary, detail } = read(&source);
        prop_assert_eq!(&summary.objective, &whole.conversation.first_prompt);
        prop_assert_eq!(&detail.checks, &[]);
        prop_assert!(expected != FINISHED || detail.in_flight.is_empty());
        if let Some(during) = summary.during {
            let calls = detail.in_flight;
            prop_assert!(calls.iter().any(|call| call.input == during || call.tool == during));
        }
    }
}

#[test]
fn a_request_that_the_user_aborted_is_no_api_error() {
    let log = Log::asked().error("unknown", "API Error: Request was aborted.");
    assert_eq!(ending(&log.saved()), interrupted(Cause::User));
}
