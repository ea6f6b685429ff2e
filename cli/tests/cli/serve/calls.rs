//! Each way that a call can end has its own status and body.

use serde_json::json;

use super::gateway::{Ask, Gateway};
use super::{ADA, AGELESS, AN_HOUR, ask, eventually, slow};
use crate::evidence::{CITIES, geographer};
use crate::mock::{Mock, Reply};

#[tokio::test]
async fn a_repaired_value_comes_with_every_attempt_and_is_counted_by_stage() {
    let mock = Mock::replying(&["no JSON here", AGELESS, ADA]);
    let gateway = Gateway::start(&mock, "");
    let body = gateway.call(ask(json!({}))).answer().await.ok();

    assert_eq!(body["data"], json!({ "name": "Ada", "age": 36 }));
    assert_eq!((&body["raw"], &body["attempts"], &body["degraded"]), (&json!(ADA), &json!(3), &json!(false)));
    assert_eq!((&body["usage"]["input_tokens"], &body["usage"]["output_tokens"]), (&json!(30), &json!(15)));
    assert_eq!(body["report"]["attempts"][1]["issues"][0]["path"], json!(["age"]));
    for line in [
        r#"structured_calls_total{outcome="generated"} 1"#,
        r#"structured_attempts_total{model="llamacpp:mock",outcome="invalid",stage="syntax"} 1"#,
        r#"structured_attempts_total{model="llamacpp:mock",outcome="invalid",stage="schema"} 1"#,
        r#"structured_attempts_total{model="llamacpp:mock",outcome="accepted",stage="none"} 1"#,
        r#"structured_tokens_total{model="llamacpp:mock",direction="input"} 30"#,
        "structured_call_duration_seconds_count 1",
        "structured_calls_in_flight 0",
    ] {
        assert!(gateway.counts(line).await, "{line}");
    }
}

#[tokio::test]
async fn an_invalid_value_is_a_422_or_the_fallback_marked_as_degraded() {
    let mock = Mock::replying(&[AGELESS]);
    let gateway = Gateway::start(&mock, "");

    let answer = gateway.call(ask(json!({ "max_attempts": 2, "fallback": null }))).answer().await;
    let body = answer.fails(422, "invalid", "required at age");
    assert_eq!((&body["attempts"], body.get("data")), (&json!(2), None));
    assert_eq!(body["error"]["issues"][0]["code"], "required");

    let body = gateway.call(ask(json!({ "fallback": { "name": "?" } }))).answer().await.ok();
    assert_eq!((&body["data"], &body["degraded"]), (&json!({ "name": "?" }), &json!(true)));
    assert_eq!((&body["attempts"], &body["error"]["kind"]), (&json!(3), &json!("invalid")));
}

#[tokio::test]
async fn numbers_come_back_as_the_model_wrote_them() {
    let numbers = r#"{"n":[12345678901234567.89,9007199254740993.0,1e-400]}"#;
    let schema = json!({ "type": "object", "properties": { "n": { "type": "array", "items": { "type": "number" } } } });
    let mock = Mock::replying(&[numbers]);
    let gateway = Gateway::start(&mock, "");
    for stream in [false, true] {
        let answer = gateway.call(ask(json!({ "json_schema": schema, "stream": stream }))).answer().await;
        assert!(answer.text.contains(&format!(r#""data":{numbers}"#)), "{answer:?}");
    }
}

#[tokio::test]
async fn a_prompt_that_does_not_fit_is_a_422_or_the_fallback() {
    let mock = Mock::new(|_| Reply::error(400, "the request exceeds the available context size"));
    let gateway = Gateway::start(&mock, "");
    gateway.call(ask(json!({}))).answer().await.fails(422, "too_long", "");
    assert_eq!(gateway.call(ask(json!({ "fallback": 1 }))).answer().await.ok()["degraded"], true);
}

#[tokio::test]
async fn a_silent_model_gives_way_to_the_next() {
    let mock = Mock::new(|asked| Reply { delay: AN_HOUR * u32::from(asked.0["model"] == "a"), ..Reply::text(ADA) });
    let gateway = Gateway::start(&mock, "-m llamacpp:a -m llamacpp:b --timeout 4");
    assert_eq!(gateway.call(ask(json!({}))).answer().await.ok()["report"]["attempts"][1]["model"], "b");
}

#[tokio::test]
async fn a_schema_is_refused_as_the_library_refuses_it() {
    let mock = Mock::replying(&[ADA]);
    let strict = Gateway::start(&mock, "");
    let lenient = Gateway::start(&mock, "--allow-unknown-keywords");
    let slip = ask(json!({})).to_string().replace("required", "require");
    strict.call(&slip).answer().await.fails(400, "contract", "did you mean `required`");
    lenient.call(&slip).answer().await.ok();
    let wrapper = ask(json!({ "json_schema": { "name": "a", "schema": {} } }));
    strict.call(wrapper).answer().await.fails(400, "contract", "wrapper");
    let repeated = ask(json!({})).to_string().replace(r#""title""#, r#""type":"array","title""#);
    assert_eq!(strict.call(repeated).answer().await.status, 400);
}

#[tokio::test]
async fn a_refused_or_truncated_reply_is_a_422_of_its_own_kind() {
    for (finish_reason, kind) in [("content_filter", "refused"), ("length", "truncated")] {
        let mock = Mock::new(move |_| Reply { finish_reason, ..Reply::text(ADA) });
        let body = Gateway::start(&mock, "").call(ask(json!({}))).answer().await.fails(422, kind, "");
        assert_eq!((&body["attempts"], body.get("data")), (&json!(1), None));
    }
}

#[tokio::test]
async fn the_deadline_is_a_504() {
    let mock = slow(AN_HOUR);
    Gateway::start(&mock, "--timeout 1").call(ask(json!({}))).answer().await.fails(504, "timeout", "deadline");
}

#[tokio::test]
async fn a_providers_failure_is_a_502_that_tells_nothing_of_the_operators_set_up() {
    let mock = Mock::new(|asked| Reply {
        headers: vec![("retry-after", "0")],
        ..Reply::error(asked.prompt().parse().unwrap(), "account acme-42 with key sk-secret")
    });
    let gateway = Gateway::start_with(&mock, "", |command| command.env("LLAMACPP_API_KEY", "sk-secret"));
    for status in ["400", "401", "402", "404", "429", "500"] {
        let messages = json!([{ "role": "user", "content": status }]);
        let plain = gateway.call(ask(json!({ "messages": messages }))).answer().await;
        plain.fails(502, "provider", "the gateway's log has the cause");
        let degraded = gateway.call(ask(json!({ "messages": messages, "fallback": {} }))).answer().await;
        let streamed = gateway.call(ask(json!({ "messages": messages, "stream": true }))).answer().await;
        for text in [plain.text, degraded.text, streamed.text] {
            assert!(!["acme", "sk-secret", "LLAMACPP", "127.0.0.1"].iter().any(|word| text.contains(word)), "{text}");
        }
    }
    eventually("the operator is told", async || gateway.log().contains("LLAMACPP_API_KEY")).await;
    assert!(!gateway.log().contains("sk-secret"));
}

#[tokio::test]
async fn the_ceilings_on_tokens_hold() {
    let mock = Mock::replying(&[AGELESS]);
    let gateway = Gateway::start(&mock, "--max-output-tokens 77 --max-total-tokens 20");
    let body = gateway.call(ask(json!({}))).answer().await.fails(422, "invalid", "the ceiling of 20 tokens");
    assert_eq!(body["attempts"], 2);
    assert_eq!(mock.requests()[0].0["max_tokens"], 77);
}

#[tokio::test]
async fn a_client_gets_the_whole_chain_or_one_of_its_models_and_no_other() {
    let mock = Mock::new(|asked| Reply::text(if asked.0["model"] == "first" { AGELESS } else { ADA }));
    let gateway = Gateway::start(&mock, "--model llamacpp:first --model llamacpp:/home/me/second.gguf");
    let offer = gateway.get("/v1/models").answer().await.ok();
    assert_eq!(offer, json!({ "models": ["llamacpp:first", "llamacpp:second.gguf"], "max_attempts": 5 }));

    for model in ["llamacpp:third", "openai:first", "local:/home/me"] {
        gateway.call(ask(json!({ "model": model }))).answer().await.fails(400, "bad_request", "llamacpp:first");
    }
    assert!(mock.requests().is_empty());

    assert_eq!(gateway.call(ask(json!({}))).answer().await.ok()["attempts"], 4);
    gateway.call(ask(json!({ "model": "llamacpp:first" }))).answer().await.fails(422, "invalid", "");
    let answer = gateway.call(ask(json!({ "model": "llamacpp:second.gguf" }))).answer().await;
    assert_eq!((&answer.ok()["attempts"], answer.text.contains("/home/me")), (&json!(1), false));
    assert_eq!(mock.requests().last().unwrap().0["model"], "/home/me/second.gguf");
}

#[tokio::test]
async fn the_nearest_of_a_requests_examples_are_shown_and_a_bad_one_is_a_400() {
    let mock = Mock::replying(&[ADA]);
    let gateway = Gateway::start(&mock, "");
    let example = |prompt, age| json!({ "id": 1, "prompt": prompt, "expected": { "name": "x", "age": age } });
    let examples = [example("Alan was 41.", 41.0), example("Ada turned 35.", 35.0), example("Ada is 36.", 36.0)];
    gateway.call(ask(json!({ "examples": examples, "shots": 1 }))).answer().await.ok();
    let sent = &mock.requests()[0];
    assert_eq!((sent.prompt(), sent.0["messages"].as_array().unwrap().len()), ("Ada turned 35.", 4));

    for (fields, cause) in [
        (json!({ "examples": [example("a", 1.0), example("b", 1.5)] }), "`examples[1]`"),
        (json!({ "examples": [{ "prompt": "a" }] }), "missing field `expected`"),
        (json!({ "shots": 1 }), "`shots` needs `examples`"),
    ] {
        gateway.call(ask(fields)).answer().await.fails(400, "bad_request", cause);
    }
    assert_eq!(mock.requests().len(), 1);
}

#[tokio::test]
async fn a_call_can_ask_for_confidence_and_for_parts() {
    let mock = geographer();
    let gateway = Gateway::start(&mock, "");
    let text = format!("Oslo.\n{}Lima.", "Nothing here.\n".repeat(300));
    let call = |mut fields: serde_json::Value| {
        fields["messages"] = json!([{ "role": "user", "content": text }]);
        fields["json_schema"] = serde_json::from_str(CITIES).unwrap();
        gateway.call(fields).answer()
    };
    let body = call(json!({ "confidence": true, "parts": 1000 })).await.ok();
    let source = json!({ "start": text.len() - 5, "end": text.len() - 1 });
    assert_eq!(body["fields"][1], json!({ "path": [1], "source": source, "confidence": 0.5 }));
    assert!(body["attempts"].as_u64() > Some(4));

    let body = call(json!({ "min_confidence": 0.8 })).await.fails(422, "uncertain", "not sure enough");
    assert_eq!(body["report"]["candidate"], json!(["Oslo", "Lima"]));
    for fields in [json!({ "parts": 0 }), json!({ "parts": 4 }), json!({ "min_confidence": 2 })] {
        assert_eq!(call(fields).await.status, 400);
    }
}
