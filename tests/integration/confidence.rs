//! Each field's probability, and the cascade that `min_confidence` makes of a chain.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};
use structured_core::eval::Answer;
use structured_core::provider::{Profile, ReplyFuture, Request};
use structured_core::testing::{Scripted, Step};
use structured_core::{
    AttemptOutcome, Contract, Dialect, ErrorKind, Evaluation, Labels, Provider, Report, StructuredOutput, Usage,
};

#[derive(Debug, PartialEq, Deserialize, StructuredOutput)]
#[serde(rename_all = "snake_case")]
enum Kind {
    BillDue,
    BillPaid,
    Other,
}

#[derive(Debug, Deserialize, StructuredOutput)]
struct Ticket {
    kind: Kind,
    #[structured(grounded)]
    city: Option<String>,
}

fn percents(report: &Report) -> Value {
    let percent = |confidence: Option<f64>| (100.0 * confidence.unwrap()).round() as u8;
    Value::from_iter(report.fields().iter().map(|field| (field.path.to_string(), percent(field.confidence))))
}

fn other(probability: f64) -> Step {
    [(r#"{"kind": ""#, 1.0), ("other", probability), (r#"", "city": null}"#, 1.0)].into()
}

#[test]
fn a_field_has_the_probability_of_the_tokens_that_chose_it() {
    // What the contract forces has 0.01, as from a server that scores tokens before it applies the grammar.
    let provider = Scripted::new([[
        ("<think>{}</think>", 0.01),
        (r#"{"kind": ""#, 0.01),
        ("bill", 0.9),
        ("_pa", 0.5),
        ("id", 0.01),
        (r#"", "city":"#, 0.01),
        (" \"", 0.8),
        ("New", 0.5),
        (" York", 0.5),
        ("\"}", 0.01),
    ]]);
    let (ticket, report) = Ticket::complete(&provider, "New York").confidence(true).with_report().blocking().unwrap();
    assert_eq!((ticket.kind, ticket.city.as_deref()), (Kind::BillPaid, Some("New York")));
    assert_eq!(percents(&report), json!({ "kind": 45, "city": 20 }));
    assert!(report.fields()[1].source.is_some() && provider.requests()[0].logprobs);
}

#[test]
fn nothing_is_asked_for_or_reported_by_default() {
    let provider = Scripted::new([other(0.5)]);
    let (_, report) = Ticket::complete(&provider, "Hello").with_report().blocking().unwrap();
    assert!(report.fields().is_empty() && !provider.requests()[0].logprobs);
}

#[test]
fn tokens_reach_their_fields_through_the_lowering() {
    #[derive(Debug, Deserialize, StructuredOutput)]
    struct Load {
        size: (u8, u8),
        fruit: BTreeMap<String, u8>,
        #[serde(default)]
        count: u8,
        note: Option<String>,
    }
    let provider = Scripted::new([[
        (r#"{"value":[{"size":{"0":"#, 0.01),
        ("3", 0.9),
        (r#","1":"#, 0.01),
        ("4", 0.8),
        (r#"},"fruit":[{"key":""#, 0.01),
        ("fig", 0.5),
        (r#"","value":"#, 0.01),
        ("1", 0.8),
        ("2", 0.5),
        (r#"}],"count":"#, 0.01),
        ("null", 0.7),
        (r#","note":"#, 0.01),
        ("null", 0.6),
        ("}]}", 0.01),
    ]])
    .dialect(Dialect::OPENAI);
    let (loads, report) = Vec::<Load>::complete(&provider, "Go.").confidence(true).with_report().blocking().unwrap();
    let Load { size, fruit, count, note } = &loads[0];
    assert_eq!((*size, fruit["fig"], *count, note), ((3, 4), 12, 0, &None));
    let expected =
        json!({ "[0].size[0]": 90, "[0].size[1]": 80, "[0].fruit.fig": 20, "[0].count": 70, "[0].note": 60 });
    assert_eq!(percents(&report), expected);
}

#[test]
fn a_provider_without_log_probabilities_is_a_set_up_error() {
    struct Plain(Profile);
    impl Provider for Plain {
        fn profile(&self) -> &Profile {
            &self.0
        }

        fn send(&self, _: Request) -> ReplyFuture<'_> {
            unreachable!("it is refused before any request")
        }
    }
    let error = Ticket::complete(&Plain(Profile::new("p", "m")), "Hi").confidence(true).blocking().unwrap_err();
    assert!(error.kind() == ErrorKind::Configuration && error.to_string().contains("p:m gives no log"), "{error}");

    // A server may also pass over the option in silence.
    let silent = Scripted::new([r#"{"kind": "other", "city": null}"#]);
    let error = Ticket::complete(&silent, "Hi").confidence(true).fallback(()).blocking().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Configuration);
}

#[test]
fn a_cascade_asks_the_next_model_only_about_what_the_first_doubts() {
    let chain = [Scripted::new([other(0.9), other(0.6), other(0.6)]), Scripted::new([other(0.95), other(0.7)])];
    let ask = || Ticket::complete(&chain, "Hello").min_confidence(0.8).with_report().blocking();
    let outcomes = |report: &Report| Vec::from_iter(report.attempts().iter().map(|attempt| attempt.outcome));

    assert_eq!(outcomes(&ask().unwrap().1), [AttemptOutcome::Accepted]);
    let (_, report) = ask().unwrap();
    assert_eq!(outcomes(&report), [AttemptOutcome::Uncertain, AttemptOutcome::Accepted]);
    assert_eq!((&percents(&report)["kind"], report.candidate()), (&json!(95), None));
    assert_eq!(chain[1].requests()[0].messages.len(), chain[0].requests()[0].messages.len());

    let error = ask().unwrap_err();
    assert_eq!((error.kind(), error.issues()[0].path.to_string()), (ErrorKind::Uncertain, "kind".into()));
    assert_eq!(error.report().candidate(), Some(r#"{"kind":"other","city":null}"#));
    assert_eq!(percents(error.report())["kind"], 70);
}

#[test]
fn an_evaluation_says_how_well_confidence_separates_and_where_to_cut() {
    let properties = json!({ "right": { "type": "boolean" }, "summary": { "type": "string" } });
    let mut labels =
        Labels::new(&Contract::from_schema(json!({ "type": "object", "properties": properties })).unwrap());
    let rows = [(0.99, true), (0.9871, true), (0.9862, false), (0.8, true), (0.8, false), (0.3, false)];
    let mut answers = Vec::new();
    for (id, (confidence, is_right)) in rows.into_iter().enumerate() {
        labels.add(id, "Go.", json!({ "right": true })).unwrap();
        let fields =
            json!([{ "path": ["right"], "confidence": confidence }, { "path": ["summary"], "confidence": 0.001 }]);
        let answer = Answer::new(id, Some(json!({ "right": is_right, "summary": "x" })), Usage::default());
        answers.push(answer.with_fields(serde_json::from_value(fields).unwrap()));
    }
    labels.add(6, "It has no answer.", json!({ "right": true })).unwrap();
    let score =
        |precision| Evaluation::new(&labels).ignore("summary").precision(precision).score(answers.clone()).unwrap();

    let threshold = json!({ "min_confidence": 0.987, "kept": 2.0 / 7.0, "precision": 1.0 });
    let expected = json!({ "rows": 6, "auroc": 7.5 / 9.0, "wanted_precision": 0.95, "threshold": threshold });
    assert_eq!(json!(score(0.95))["confidence"], expected);
    assert!(score(0.95).to_string().contains("a confidence of 0.987 keeps 28.6% of the rows"), "{}", score(0.95));
    let threshold = score(0.6).confidence.unwrap().threshold.unwrap();
    assert_eq!((threshold.min_confidence, threshold.kept, threshold.precision), (0.8, 5.0 / 7.0, 0.6));
}
