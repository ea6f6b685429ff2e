//! Validating, inspecting, and schemas that are broken or costly.

use std::time::Duration;

use serde_json::{Map, Value, json};

use super::gateway::{Ask, Gateway};
use super::{ADA, AGELESS, ask, person};
use crate::mock::Mock;

#[tokio::test]
async fn validate_gives_the_verdict_and_each_issue() {
    let mock = Mock::replying(&[ADA]);
    let gateway = Gateway::start(&mock, "");
    let validate = |schema: Value, data: &str| {
        gateway.post("/v1/validate", format!(r#"{{"json_schema":{schema},"data":{data}}}"#)).answer()
    };
    assert_eq!(validate(person(), ADA).await.ok(), json!({ "valid": true, "issues": [] }));
    let twice = r#"{"name":"Ada","age":"?","age":36}"#;
    for (data, code) in [(AGELESS, "required"), ("null", "invalid_type"), (twice, "duplicate_field")] {
        let body = validate(person(), data).await.ok();
        let has_code = body["issues"].as_array().unwrap().iter().any(|issue| issue["code"] == code);
        assert!(body["valid"] == false && has_code, "{body}");
    }
    assert_eq!(validate(json!({ "not": person() }), ADA).await.ok()["valid"], false);
    gateway.post("/v1/validate", r#"{"json_schema":{}}"#).answer().await.fails(400, "bad_request", "`data`");
    assert!(mock.requests().is_empty());
}

#[tokio::test]
async fn more_schemas_than_the_cache_holds_each_keep_their_own_meaning() {
    let gateway = Gateway::start(&Mock::replying(&[ADA]), "");
    for number in (0..300).chain(0..300) {
        let body = gateway.post("/v1/validate", json!({ "json_schema": { "const": number }, "data": 7 }));
        assert_eq!(body.answer().await.ok()["valid"], number == 7);
    }
}

#[tokio::test]
async fn inspect_gives_each_form_or_the_reason_that_there_is_none() {
    let gateway = Gateway::start(&Mock::replying(&[ADA]), "");
    let children = json!({ "type": "array", "items": { "$ref": "#" }, "maxItems": 2 });
    let tree = json!({ "title": "Tree", "type": "object", "properties": { "children": children } });
    let forms = gateway.post("/v1/inspect", json!({ "json_schema": tree })).answer().await.ok();

    assert_eq!(forms["dialects"]["openai"]["schema"]["required"], json!(["children"]));
    assert_eq!(forms["dialects"]["openai"]["constraints"][0]["keyword"], "maxItems");
    assert!(forms["dialects"]["anthropic"]["error"].as_str().unwrap().contains("cannot carry"));
    assert!(forms["typescript"]["source"].as_str().unwrap().contains("Tree"));
    assert!(forms["zod"]["source"].as_str().unwrap().contains("TreeSchema"));
}

#[tokio::test]
async fn a_schema_that_cannot_be_a_contract_is_a_400_even_with_a_fallback() {
    let mock = Mock::replying(&[ADA]);
    let gateway = Gateway::start(&mock, "");
    let schemas = [
        json!("a person"),
        json!({ "$ref": "#" }),
        json!({ "$ref": "#/$defs/a", "$defs": { "a": { "$ref": "#/$defs/b" }, "b": { "$ref": "#/$defs/a" } } }),
        json!({ "$ref": format!("{}/v1/chat/completions", mock.url) }),
        json!({ "type": "string", "pattern": "((a{1000}){1000}){1000}" }),
        (0..200).fold(json!({}), |inner, _| json!({ "items": inner })),
    ];
    for json_schema in schemas {
        let request = ask(json!({ "json_schema": json_schema, "fallback": {} }));
        gateway.call(request).answer().await.fails(400, "contract", "");
    }
    assert!(mock.requests().is_empty());
}

/// Followed naively, each of these has 2^60 paths.
#[tokio::test]
async fn an_exponential_schema_gets_a_400_or_a_verdict() {
    let mock = Mock::replying(&[AGELESS]);
    let gateway = Gateway::start(&mock, "");
    for keyword in ["anyOf", "oneOf", "allOf"] {
        let level = |depth: usize| {
            let next = json!({ "$ref": format!("#/$defs/d{}", depth + 1) });
            (format!("d{depth}"), json!({ keyword: [next, next] }))
        };
        let definitions: Map<_, _> = (0..60).map(level).chain([("d60".into(), person())]).collect();
        let schema = json!({ "$ref": "#/$defs/d0", "$defs": definitions });
        // Far beyond any slow machine, and far short of 2^60 steps.
        let call = gateway.call(ask(json!({ "json_schema": schema }))).timeout(Duration::from_secs(60));
        let answer = call.answer().await;
        assert!([400, 422].contains(&answer.status), "{keyword}: {answer:?}");
    }
}
