//! Choices that are known only at run time are sent and checked as an enum.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::json;
use structured_core::testing::Scripted;
use structured_core::{Contract, Dialect, ErrorKind, Event, Message, StructuredOutput};

use crate::issues;

#[derive(Debug, Deserialize, StructuredOutput)]
struct Receipt {
    lines: Vec<Line>,
    refund: Option<Line>,
}

#[derive(Debug, Deserialize, StructuredOutput)]
struct Line {
    /// What it is for.
    #[structured(trim, length(max = 8), rule = |category: &str| category != "banned")]
    category: String,
}

const CATEGORIES: [&str; 3] = ["meals", "travel", "banned"];

#[test]
fn only_that_field_is_an_enum_on_the_wire_and_in_the_check() {
    let wrong = r#"{"lines": [{"category": "food"}], "refund": null}"#;
    let right = r#"{"lines": [{"category": " meals "}], "refund": {"category": "any"}}"#;
    let provider = Scripted::new([wrong, right]).dialect(Dialect::OPENAI);
    let call = Receipt::complete(&provider, "Lunch").choices("lines[].category", CATEGORIES);
    let (receipt, report) = call.with_report().blocking().unwrap();
    assert_eq!((&*receipt.lines[0].category, &*receipt.refund.unwrap().category), ("meals", "any"));
    assert_eq!(report.attempts()[0].issues[0].code, "invalid_enum");
    assert_eq!(report.attempts()[1].trimmed[0].to_string(), "lines[0].category");
    assert_eq!(report.fingerprint(), Receipt::contract().unwrap().fingerprint());
    let sent = &provider.requests()[0].format.schema["properties"]["lines"]["items"]["properties"]["category"];
    assert_eq!(*sent, json!({ "description": "What it is for.", "type": "string", "enum": CATEGORIES }));
}

#[test]
fn rules_and_typed_partials_stay() {
    let provider = Scripted::new([r#"{"lines": [{"category": "banned"}]}"#]).chunk_bytes(1);
    let mut stream = Receipt::complete(&provider, "x").choices("lines[].category", CATEGORIES).stream();
    let mut seen = Vec::new();
    let result = futures_lite::future::block_on(async {
        loop {
            match stream.next().await.unwrap() {
                Event::Progress(partial) => {
                    seen.extend(
                        partial.snapshot().and_then(|receipt| receipt.lines.as_ref()?.first()?.category.clone()),
                    );
                }
                Event::End(result) => break result,
                _ => {}
            }
        }
    });
    assert!(seen.contains(&"banned".to_owned()), "{seen:?}");
    assert_eq!(issues(result), ["rejected lines[0].category"]);
}

#[test]
fn one_tenants_choices_never_reach_another() {
    for tenant in (0..40).chain(0..40) {
        let provider = Scripted::new([(tenant + 1).to_string(), tenant.to_string()]);
        assert_eq!(u8::complete(&provider, "Which?").choices("$", [tenant]).blocking().unwrap(), tenant);
    }
}

#[test]
fn lists_maps_and_nulls_take_choices_even_if_there_are_none() {
    #[derive(Deserialize, StructuredOutput)]
    #[allow(dead_code)]
    struct Sources {
        ids: Vec<u32>,
        best: Option<u32>,
        notes: BTreeMap<String, String>,
    }
    let ask = |reply: &str, ids: &[u32]| {
        let provider = Scripted::new([reply]);
        let call = Sources::complete(&provider, "x").choices("ids", ids).choices("best", ids).choices("notes.*", ["a"]);
        issues(call.max_attempts(1).blocking())
    };
    let reply = r#"{"ids": [7], "best": 7, "notes": {"k": "b"}}"#;
    assert_eq!(ask(reply, &[7, 7, 8]), ["invalid_enum notes.k"]);
    assert_eq!(ask(reply, &[8])[..2], ["invalid_enum ids[0]", "invalid_enum best"]);
    assert_eq!(ask(reply, &[])[..2], ["invalid_length ids", "invalid_type best"]);
    assert!(ask(r#"{"ids": [], "best": null, "notes": {}}"#, &[]).is_empty());
}

#[test]
fn a_run_time_schema_keeps_the_checks_that_its_nodes_leave_out() {
    let contract = Contract::from_schema(json!({ "type": "string", "not": { "const": "a" } })).unwrap();
    let provider = Scripted::new([r#""a""#, r#""c""#, r#""b""#]);
    assert_eq!(contract.complete(&provider, "x").choices("$", ["a", "b"]).blocking().unwrap(), "b");
}

#[test]
fn a_mistake_is_an_error_before_any_request() {
    let provider = Scripted::new([""; 0]);
    for (path, values, words) in [
        ("lines[].categry", &["a"][..], "it has `category`"),
        ("lines.category", &["a"], "no string or number"),
        ("lines[]", &["a"], "no string or number"),
        ("lines[].category", &["a", "far too long"], "index 1"),
    ] {
        let error = Receipt::complete(&provider, "x").choices(path, values).fallback(()).blocking().unwrap_err();
        assert!(error.kind() == ErrorKind::Configuration && error.to_string().contains(words), "{error}");
    }
    let error = String::complete(&provider, "x").choices("$", [""; 0]).blocking().unwrap_err();
    assert!(error.to_string().contains("no choices") && provider.requests().is_empty(), "{error}");
}

#[test]
fn a_default_that_is_no_choice_cannot_stand_in() {
    #[derive(Debug, Deserialize, StructuredOutput)]
    struct Ticket {
        #[serde(default)]
        category: String,
    }
    let ask = |values: &[&str]| {
        Ticket::complete(&Scripted::new(["{}"]), "x").choices("category", values).max_attempts(1).blocking()
    };
    assert_eq!(issues(ask(&["a"])), ["required category"]);
    assert_eq!(ask(&["a", ""]).unwrap().category, "");
}

#[test]
fn a_variant_or_an_item_that_no_choice_fits_is_left_out() {
    #[derive(Deserialize, StructuredOutput)]
    #[serde(tag = "type")]
    #[allow(dead_code)]
    enum Action {
        Refund { id: u32 },
        Cancel { id: u32 },
        Note { text: String },
    }
    for (path, values) in [("[].type", json!(["Note"])), ("[].id", json!([]))] {
        let replies = [r#"[{"type": "Cancel", "id": 1}]"#, r#"[{"type": "Note", "text": ""}]"#];
        let provider = Scripted::new(replies);
        let actions = Vec::<Action>::complete(&provider, "x").choices(path, values.as_array().unwrap()).blocking();
        assert!(matches!(actions.unwrap()[..], [Action::Note { .. }]));
        assert!(!provider.requests()[0].messages[0].content.contains("Refund"));
    }
    let provider = Scripted::new([r#"{"lines": [{"category": "a"}]}"#, r#"{"lines": []}"#]);
    assert!(
        Receipt::complete(&provider, "x").choices("lines[].category", [""; 0]).blocking().unwrap().lines.is_empty()
    );
}

#[test]
fn an_earlier_answer_with_other_choices_keeps_its_wire_form() {
    let history = [Message::user("A"), Message::answer(&json!({ "k": "old" })).unwrap(), Message::user("B")];
    let provider = Scripted::new([r#"{"value": []}"#]).dialect(Dialect::OPENAI);
    BTreeMap::<String, String>::complete(&provider, &history).choices("*", ["new"]).blocking().unwrap();
    assert_eq!(provider.requests()[0].messages[1].content, r#"{"value": [{"key": "k", "value": "old"}]}"#);
}
