//! Every way that a call can end.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde::Deserialize;
use serde_json::json;
use structured_core::provider::{Fault, Profile, ProviderError, Reply, ReplyFuture, Request, Stop};
use structured_core::testing::Scripted;
use structured_core::{
    AttemptOutcome, Call, Contract, Dialect, Error, ErrorKind, Message, Mode, Outcome, Provider, Role, Stage,
    StructuredOutput, Usage, Violation,
};

#[derive(Debug, PartialEq, Deserialize, StructuredOutput)]
struct Count {
    #[structured(range(max = 100), rule = is_lucky)]
    n: u8,
}

fn is_lucky(n: &u8) -> Result<(), Violation> {
    match n {
        13 => Err(Violation::new("unlucky", "the house never takes 13")),
        4 => Err(Violation::new("unlucky", "expected anything but 4").repairable()),
        _ => Ok(()),
    }
}

const GOOD: &str = r#"{"n":1}"#;
const BAD: &str = r#"{"n":"SECRET","SECRET":0}"#;

fn fault(fault: Fault) -> ProviderError {
    ProviderError::new(fault, "it failed").with_detail("SECRET")
}

fn used(text: &str, output_tokens: u64) -> Reply {
    Reply::new(Stop::Complete, text).with_usage(Usage::new(0, output_tokens))
}

fn ask(provider: &(impl structured_core::Chain + ?Sized)) -> Call<'_, Count> {
    Count::complete(provider, "Count.").backoff(Duration::from_millis(1))
}

fn outcomes(report: &structured_core::Report) -> Vec<AttemptOutcome> {
    report.attempts().iter().map(|attempt| attempt.outcome).collect()
}

#[test]
fn the_second_request_holds_the_models_own_output_and_the_issues() {
    let provider = Scripted::new([BAD, "```json\n{\"n\":1}\n```"]);
    let (count, report) = ask(&provider).system("Be exact.").with_report().blocking().unwrap();
    assert_eq!(count, Count { n: 1 });
    let turns: Vec<_> =
        provider.requests()[1].messages.iter().map(|message| (message.role, message.content.clone())).collect();
    let feedback = "Fix these issues and send the whole JSON again:\nn: expected an integer, found a string\nSECRET: this field is not allowed; expected only n";
    let system = "Be exact.\n\nReply with only JSON of this type:\n{\n n: integer // 0 to 100\n}";
    assert_eq!(
        turns,
        [
            (Role::System, system.into()),
            (Role::User, "Count.".into()),
            (Role::Assistant, BAD.into()),
            (Role::User, feedback.into())
        ]
    );

    let first = report.first_failure().unwrap();
    assert_eq!((&*first.raw, first.stage, first.issues.len(), first.extracted), (BAD, Some(Stage::Schema), 2, false));
    assert!(report.attempts()[1].extracted);
}

#[test]
fn feedback_is_capped_and_only_the_latest_failure_is_resent() {
    let keys: Vec<_> = (0..150).map(|index| format!("field{index}")).collect();
    let contract = Contract::from_schema(json!({ "type": "object", "required": keys })).unwrap();
    let provider = Scripted::new(["a", "b", "c"].map(|letter| json!({ "text": letter.repeat(8000) }).to_string()));
    let error = contract.complete(&provider, "x").blocking().unwrap_err();
    assert_eq!((error.kind(), error.issues().len(), error.report().attempts().len()), (ErrorKind::Invalid, 100, 3));
    let [_, _, output, feedback] = &provider.requests()[2].messages[..] else { panic!("more than one repair turn") };
    assert!(
        output.content.contains("bbb") && feedback.content.len() < 2500 && feedback.content.ends_with("and 80 more")
    );
}

#[test]
fn a_refused_or_truncated_reply_is_never_parsed_repaired_or_passed_on() {
    for (stop, kind) in [(Stop::Refused, ErrorKind::Refused), (Stop::Truncated, ErrorKind::Truncated)] {
        for text in [GOOD, r#"{"n":50"#, ""] {
            let chain = [
                Scripted::new([Reply::new(stop, text).with_usage(Usage::new(5, 7))]).then(GOOD),
                Scripted::new([GOOD]),
            ];
            let error = ask(&chain).blocking().unwrap_err();
            assert_eq!((error.kind(), error.issues(), error.report().usage()), (kind, &[][..], Usage::new(5, 7)));
            assert_eq!(
                (chain[0].requests().len(), chain[1].requests().len(), &*error.report().attempts()[0].raw),
                (1, 0, text)
            );
        }
    }
}

#[test]
fn truncation_is_generated_afresh_only_with_a_larger_limit() {
    let provider = Scripted::new([Reply::new(Stop::Truncated, "{"), Reply::new(Stop::Truncated, "{")]).then(GOOD);
    assert_eq!(
        ask(&provider).max_output_tokens(10).retry_truncated(99).blocking().unwrap_err().kind(),
        ErrorKind::Truncated
    );
    let [first, second] = &provider.requests()[..] else { panic!("not two requests") };
    assert_eq!(
        (first.max_output_tokens, second.max_output_tokens, &first.messages),
        (Some(10), Some(99), &second.messages)
    );
}

#[test]
fn output_that_the_provider_threw_out_is_repaired_even_if_it_looks_valid() {
    let provider = Scripted::new([Reply::new(Stop::Malformed, r#"{"n":2}"#)]).then(GOOD);
    assert_eq!(ask(&provider).blocking().unwrap(), Count { n: 1 });
}

#[test]
fn nothing_is_sent_that_the_caller_did_not_set() {
    let provider = Scripted::new([GOOD]).dialect(Dialect::OPENAI);
    ask(&provider).blocking().unwrap();
    let request = &provider.requests()[0];
    assert_eq!((request.temperature, request.max_output_tokens, request.format.mode), (None, None, Mode::Native));
    assert_eq!(request.messages, [Message::user("Count.")]);
}

#[test]
fn usage_adds_up_however_the_call_ends() {
    let (_, report) = ask(&Scripted::new([used(BAD, 30), used(GOOD, 45)])).with_report().blocking().unwrap();
    let failing = || Scripted::new([used(BAD, 30), used(BAD, 45)]);
    let error = ask(&failing()).max_attempts(2).blocking().unwrap_err();
    let outcome = ask(&failing()).max_attempts(2).fallback(()).blocking().unwrap();
    assert_eq!([&report, error.report(), outcome.report()].map(|report| report.usage().total_tokens()), [75; 3]);
}

#[test]
fn transport_retries_do_not_use_up_repair_attempts() {
    let provider = Scripted::new([fault(Fault::Unavailable), fault(Fault::Timeout)])
        .then(BAD)
        .then(fault(Fault::RateLimited))
        .then(GOOD);
    let (_, report) = ask(&provider).max_attempts(2).with_report().blocking().unwrap();
    use AttemptOutcome::*;
    assert_eq!(outcomes(&report), [Failed, Failed, Invalid, Failed, Accepted]);
    assert_eq!(provider.requests()[3], provider.requests()[4]);
}

#[test]
fn an_endless_retry_after_ends_even_a_call_with_no_deadline() {
    let mut error = fault(Fault::RateLimited);
    error.retry_after = Some(Duration::MAX);
    let provider = Scripted::new([error]).then(GOOD);
    assert_eq!(ask(&provider).timeout(Duration::MAX).blocking().unwrap_err().kind(), ErrorKind::Provider);
}

#[test]
fn a_chain_moves_on_under_one_report_and_lowers_again() {
    let chain = [
        Scripted::new(vec![fault(Fault::Unavailable); 2]).model("down"),
        Scripted::new([fault(Fault::OutOfCredit)]).model("broke"),
        Scripted::new(["[true]"; 2]).model("wrong"),
        Scripted::new([r#"{"value":[1]}"#]).dialect(Dialect::OPENAI).model("right"),
    ];
    let call = Vec::<u8>::complete(&chain, "x").max_retries(1).max_attempts(2).backoff(Duration::ZERO);
    let (list, report) = call.with_report().blocking().unwrap();
    let models: Vec<_> = report.attempts().iter().map(|attempt| &*attempt.model).collect();
    assert_eq!((list, models), (vec![1], vec!["down", "down", "broke", "wrong", "wrong", "right"]));
    assert_eq!(chain[3].requests()[0].messages, [Message::user("x")]);
}

#[test]
fn ceilings_cover_every_provider() {
    let chain = [Scripted::new([BAD; 3]), Scripted::new([BAD; 3])];
    let error = ask(&chain).max_calls(4).blocking().unwrap_err();
    assert_eq!((error.kind(), error.report().attempts().len(), error.issues().len()), (ErrorKind::Budget, 4, 2));

    let error = ask(&Scripted::new(vec![used(BAD, 60); 3])).max_total_tokens(100).blocking().unwrap_err();
    assert_eq!((error.kind(), error.report().attempts().len()), (ErrorKind::Budget, 2));
    // A provider that reports no usage cannot get round the ceiling.
    assert_eq!(ask(&Scripted::new([BAD; 3])).max_total_tokens(10).blocking().unwrap_err().kind(), ErrorKind::Budget);

    let error = ask(&Scripted::new([GOOD]).delay(Duration::from_secs(600)))
        .timeout(Duration::from_secs(1))
        .blocking()
        .unwrap_err();
    assert_eq!((error.kind(), outcomes(error.report())), (ErrorKind::Timeout, vec![AttemptOutcome::TimedOut]));
}

#[test]
fn a_fallback_never_hides_a_denial_or_the_callers_own_mistake() {
    let outcome =
        |provider: Scripted| ask(&provider).max_retries(0).max_attempts(1).fallback_with(Error::kind).blocking();
    for (provider, kind) in [
        (Scripted::new([BAD]), ErrorKind::Invalid),
        (Scripted::new([Reply::new(Stop::Refused, "")]), ErrorKind::Refused),
        (Scripted::new([fault(Fault::Unavailable)]), ErrorKind::Provider),
        (Scripted::new([fault(Fault::Timeout)]), ErrorKind::Timeout),
    ] {
        assert!(
            matches!(outcome(provider), Ok(Outcome::Degraded { fallback, cause, .. }) if fallback == kind && cause.kind() == kind)
        );
    }
    for mistake in [Fault::Credentials, Fault::BadRequest, Fault::Configuration] {
        let chain = [Scripted::new([fault(mistake)]), Scripted::new([GOOD])];
        assert_eq!(ask(&chain).fallback(()).blocking().unwrap_err().provider_error().unwrap().fault, mistake);
    }
    assert_eq!(
        ask(&Scripted::new([GOOD])).authorize(false).fallback(()).blocking().unwrap_err().kind(),
        ErrorKind::Denied
    );
    assert_eq!(ask(&Vec::<Scripted>::new()).fallback(()).blocking().unwrap_err().kind(), ErrorKind::Configuration);
}

#[test]
fn a_business_issue_ends_the_call_unless_its_rule_allows_a_repair() {
    let chain = [Scripted::new([r#"{"n":13}"#, GOOD]), Scripted::new([GOOD])];
    let error = ask(&chain).blocking().unwrap_err();
    assert_eq!((error.issues()[0].stage, error.report().attempts().len()), (Stage::Business, 1));

    let provider = Scripted::new([r#"{"n":4}"#, GOOD]);
    ask(&provider).blocking().unwrap();
    assert!(provider.requests()[1].messages[3].content.ends_with("n: expected anything but 4"));
}

#[tokio::test]
async fn async_checks_run_after_the_rules_and_may_borrow() {
    let known = [1_u8, 13];
    let look_up = |count: &Count| {
        let (n, known) = (count.n, &known);
        async move {
            tokio::task::yield_now().await;
            if known.contains(&n) { Ok(()) } else { Err(Violation::new("unknown", "there is no such count").at("n")) }
        }
    };
    for (reply, expected) in [(GOOD, None), (r#"{"n":2}"#, Some("unknown n")), (r#"{"n":13}"#, Some("unlucky n"))] {
        let result = ask(&Scripted::new([reply])).authorize(async { true }).check(look_up).await;
        assert_eq!(crate::issues(result), Vec::from_iter(expected));
    }
}

#[test]
fn a_denied_value_is_erased_from_the_report_before_any_rule_speaks() {
    let provider = Scripted::new([BAD, r#"{"n":13}"#, GOOD]);
    let error = ask(&provider).authorize_value(|count| count.n == 1).blocking().unwrap_err();
    assert_eq!(
        (error.kind(), error.issues()[0].stage, error.report().attempts().len()),
        (ErrorKind::Denied, Stage::Authorization, 2)
    );
    let everything = format!(
        "{} {}",
        error.explain(),
        json!(error.report().attempts().iter().map(|attempt| (&attempt.raw, &attempt.issues)).collect::<Vec<_>>())
    );
    assert!(["SECRET", "13", "unlucky", "invalid_type"].iter().all(|leak| !everything.contains(leak)), "{everything}");
}

#[test]
fn an_authorization_that_never_answers_is_a_denial() {
    let provider = Scripted::new([GOOD]);
    let call = || ask(&provider).timeout(Duration::from_secs(2)).fallback(());
    let never = std::future::pending::<bool>;
    for error in
        [call().authorize(never()).blocking(), call().authorize_value(|_| never()).blocking()].map(Result::unwrap_err)
    {
        assert_eq!((error.kind(), error.issues()[0].code), (ErrorKind::Denied, "undecided"));
        assert!(error.report().attempts().iter().all(|attempt| attempt.raw.is_empty()));
    }
}

#[test]
fn display_and_debug_hold_codes_and_paths_but_no_model_text() {
    let error = ask(&Scripted::new([fault(Fault::Unavailable)]).then(BAD)).max_attempts(1).blocking().unwrap_err();
    assert_eq!(
        error.to_string(),
        "invalid at the schema stage: invalid_type at n, unknown_field at * (after 2 attempts)"
    );
    assert!(!format!("{error:?} {:#?}", error.report()).contains("SECRET"));
    assert!(error.explain().contains("SECRET: this field is not allowed"));
    assert_eq!(size_of::<Error>(), size_of::<usize>());
}

#[test]
fn trimming_is_listed_and_the_raw_text_is_kept() {
    let reply = r#"{"summary":"  No refund\n","level":"low","amountCents":null}"#;
    let (ticket, report) =
        structured_tests::types::Ticket::complete(&Scripted::new([reply]), "x").with_report().blocking().unwrap();
    assert_eq!(
        (&*ticket.summary, &*report.attempts()[0].raw, json!(report.attempts()[0].trimmed)),
        ("No refund", reply, json!([["summary"]]))
    );
}

#[tokio::test]
async fn blocking_works_inside_a_runtime_and_a_call_can_be_spawned() {
    assert_eq!(ask(&Scripted::new([GOOD])).blocking().unwrap(), Count { n: 1 });
    let spawned = tokio::spawn(async { ask(&Scripted::new([GOOD])).fallback(()).await.is_ok() });
    assert!(spawned.await.unwrap());
}

#[tokio::test]
async fn dropping_the_future_cancels_the_request() {
    struct Hanging(Profile, AtomicUsize);
    struct InFlight<'a>(&'a AtomicUsize);
    impl Drop for InFlight<'_> {
        fn drop(&mut self) {
            self.0.fetch_add(1, Ordering::SeqCst);
        }
    }
    impl Provider for Hanging {
        fn profile(&self) -> &Profile {
            &self.0
        }
        fn send(&self, _: Request) -> ReplyFuture<'_> {
            Box::pin(async {
                let _in_flight = InFlight(&self.1);
                std::future::pending().await
            })
        }
    }
    let provider = Hanging(Profile::new("hanging", "model"), AtomicUsize::new(0));
    assert!(tokio::time::timeout(Duration::from_millis(10), ask(&provider)).await.is_err());
    assert_eq!(provider.1.load(Ordering::SeqCst), 1);
}
