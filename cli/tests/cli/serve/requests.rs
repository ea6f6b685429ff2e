//! A bad request gets a clear error, and costs nothing.

use reqwest::Method;
use serde_json::json;

use super::gateway::{Ask, Gateway};
use super::{ADA, ask, person};
use crate::mock::Mock;

/// A request with a fallback that a `Value` could not hold.
fn falling_back_on(text: &str) -> String {
    ask(json!({ "fallback": "HERE" })).to_string().replace(r#""HERE""#, text)
}

#[tokio::test]
async fn a_malformed_body_is_a_400_that_names_the_cause() {
    let mock = Mock::replying(&[ADA]);
    let gateway = Gateway::start(&mock, "");
    let cases = [
        (json!({ "messages": [] }), "`messages` is empty"),
        (json!({ "messages": [{ "role": "tool", "content": "" }] }), "messages[0].role"),
        (json!({ "messages": [{ "role": "user", "content": [{ "image_url": "a.png" }] }] }), "messages[0].content"),
        (json!({ "max_attempts": 0 }), "from 1 to 5"),
        (json!({ "max_attempts": 6 }), "from 1 to 5"),
        (json!({ "max_attempts": -1 }), "max_attempts"),
        (json!({ "base_url": mock.url }), "unknown field `base_url`"),
        (json!({ "api_key": "mine" }), "unknown field `api_key`"),
    ];
    for (fields, words) in cases {
        gateway.call(ask(fields)).answer().await.fails(400, "bad_request", words);
    }
    let deep = falling_back_on(&("[".repeat(100_000) + &"]".repeat(100_000)));
    for (text, words) in [("", "EOF"), ("{}", "`messages`"), ("7", "an object with"), (&deep, "`fallback`")] {
        gateway.call(text).answer().await.fails(400, "bad_request", words);
    }
    gateway.call("").body(&b"{\"\xff\":1}"[..]).answer().await.fails(400, "bad_request", "UTF-8");
    assert!(mock.requests().is_empty());
    assert!(gateway.counts(r#"structured_rejections_total{kind="bad_request"} 13"#).await);
}

#[tokio::test]
async fn a_body_saved_with_a_byte_order_mark_and_crlf_is_read() {
    let mock = Mock::replying(&[ADA]);
    let body = format!("\u{feff}{:#}\n\n", ask(json!({}))).replace('\n', "\r\n");
    let gateway = Gateway::start(&mock, "");
    let request = gateway.request(Method::POST, "/v1/structured").body(body);
    let answer = request.header("content-type", "Application/JSON; charset=UTF-8").answer().await;
    assert_eq!(answer.ok()["data"]["age"], 36);
}

#[tokio::test]
async fn a_body_over_the_ceiling_is_a_413() {
    let mock = Mock::replying(&[ADA]);
    let gateway = Gateway::start(&mock, "");
    let request = ask(json!({})).to_string();
    let padded = |bytes: usize| request.clone() + &" ".repeat(bytes - request.len());
    gateway.call(padded(1 << 20)).answer().await.ok();
    for bytes in [(1 << 20) + 1, 8 << 20] {
        gateway.call(padded(bytes)).answer().await.fails(413, "too_large", "1048576 bytes");
    }
}

#[tokio::test]
async fn an_unknown_path_or_method_gets_a_json_error() {
    let gateway = Gateway::start(&Mock::replying(&[ADA]), "");
    gateway.get("/v1/chat/completions").answer().await.fails(404, "not_found", "/v1/structured");
    let answer = gateway.get("/v1/structured").answer().await;
    answer.fails(405, "method_not_allowed", "");
    assert_eq!(answer.headers["allow"], "POST");
}

#[tokio::test]
async fn a_vendors_wrapper_is_not_taken_for_a_schema_that_allows_anything() {
    let gateway = Gateway::start(&Mock::replying(&[ADA]), "");
    let wrapped = ask(json!({ "json_schema": { "name": "person", "strict": true, "schema": person() } }));
    gateway.call(wrapped).answer().await.fails(400, "contract", "give only its `schema`");
}

#[tokio::test]
async fn a_fallback_that_would_come_back_changed_is_refused() {
    let gateway = Gateway::start(&Mock::replying(&[ADA]), "");
    for text in [r#"{"id": 123456789012345678901234567890}"#, r#"{"id": 1, "id": 2}"#] {
        gateway.call(falling_back_on(text)).answer().await.fails(400, "bad_request", "`fallback` cannot be read");
    }
}
