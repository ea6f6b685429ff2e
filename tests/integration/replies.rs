//! Replies that fit the schema, and still are not what the model meant.

use serde::Deserialize;
use serde_json::{Value, json};
use structured_core::testing::Scripted;
use structured_core::{Contract, Dialect, Event, StructuredOutput};

use crate::{NONE, issues};

/// The issues of a call's one attempt, which must be the same streamed.
fn ask(schema: &Value, prompt: &str, reply: &str) -> Vec<String> {
    let (contract, provider) = (Contract::from_schema(schema.clone()).unwrap(), Scripted::new([reply, reply]));
    let call = || contract.complete(&provider, prompt).max_attempts(1);
    let mut stream = call().early_abort(false).stream();
    let streamed = loop {
        if let Event::End(result) = futures_lite::future::block_on(stream.next()).unwrap() {
            break issues(result);
        }
    };
    assert_eq!(issues(call().blocking()), streamed);
    streamed
}

#[test]
fn a_key_that_no_schema_names_is_an_issue_in_a_call_and_not_in_a_file() {
    let schema = json!({ "type": "object", "properties": { "city": { "type": "string" } } });
    let wrapped = r#"{"properties":{"city":"Oslo"}}"#;
    assert_eq!(ask(&schema, "x", wrapped), ["unknown_field properties"]);
    assert_eq!(ask(&schema, "x", &schema.to_string()), ["unknown_field type", "unknown_field properties"]);
    assert_eq!(ask(&json!({ "items": schema }), "x", r#"[{"town":1}]"#), ["unknown_field [0].town"]);

    let contract = Contract::from_schema(schema).unwrap();
    assert_eq!(issues(contract.from_json(wrapped)), NONE);
    for dialect in Dialect::ALL {
        let provider = Scripted::new([wrapped, r#"{"city":"Oslo"}"#]).dialect(*dialect);
        assert_eq!(contract.complete(&provider, "x").blocking().unwrap(), json!({ "city": "Oslo" }));
    }
}

#[test]
fn a_key_passes_if_any_schema_that_applies_names_it_or_lets_others_in() {
    let [a, b] = ["a", "b"].map(|name| json!({ "properties": { name: { "type": "integer" } }, "required": [name] }));
    let beside_a = |more: Value| {
        let mut schema = a.clone();
        schema.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        schema
    };
    let both = r#"{"a":1,"b":2}"#;
    for schema in [
        json!({ "type": "object" }),
        json!({ "allOf": [a, b] }),
        json!({ "anyOf": [a, b] }),
        beside_a(json!({ "additionalProperties": true })),
        beside_a(json!({ "additionalProperties": { "type": "integer" } })),
        beside_a(json!({ "patternProperties": { "^b": {} } })),
        beside_a(json!({ "required": ["a", "b"] })),
        beside_a(json!({ "if": a, "then": b })),
    ] {
        assert_eq!(ask(&schema, "x", both), NONE, "{schema}");
    }
    assert_ne!(ask(&json!({ "oneOf": [a, b] }), "x", both), NONE);
    assert_eq!(ask(&beside_a(json!({ "if": { "required": ["c"] }, "then": b })), "x", both), ["unknown_field b"]);
}

#[test]
fn a_control_character_is_repaired_with_advice_on_how_to_write_the_text() {
    #[derive(Debug, Deserialize, StructuredOutput)]
    struct Place {
        city: String,
    }
    let corrupt = r#"{"city":"Malm\u0000f6"}"#;
    let provider = Scripted::new([corrupt, r#"{"city":"Malmö"}"#]);
    assert_eq!(Place::complete(&provider, "Malmö").blocking().unwrap().city, "Malmö");
    assert!(provider.requests()[1].messages.last().unwrap().content.contains("itself"), "{:?}", provider.requests());
    assert_eq!(issues(Place::from_reply(corrupt)), ["invalid_character city"]);
    assert_eq!(issues(Place::from_json(corrupt)), NONE);
}

#[test]
fn a_control_character_passes_if_the_messages_or_the_schema_have_it() {
    let (text, escape) = (json!({ "type": "string" }), r#""a\u001bb""#);
    assert_eq!(ask(&text, "x", r#""a\tb\r\n""#), NONE);
    for reply in [escape, r#""\frac""#, r#""\beta""#, "\"\u{7f}\"", "\"\u{85}\"", r#""\u009b""#] {
        assert_eq!(ask(&text, "x", reply), ["invalid_character $"], "{reply}");
    }
    assert_eq!(ask(&json!({ "type": "object" }), "x", r#"{"\u0000":1}"#).len(), 1);
    assert_eq!(ask(&text, "a log: \u{1b}[0m", escape), NONE);
    assert_eq!(ask(&json!({ "enum": ["a\u{1b}b"] }), "x", escape), NONE);
    assert_eq!(ask(&json!({ "type": "string", "pattern": r"^a\x1bb$" }), "x", escape), NONE);
    assert_eq!(ask(&json!({ "type": "string", "pattern": "^a.b$" }), "x", escape), ["invalid_character $"]);
}
