//! A real model, downloaded by name.

use serde_json::json;
use structured_core::provider::Stop;
use structured_core::{Contract, Mode};
use structured_providers::connect;

use super::{free, reply, request};

pub const MODEL: &str = "local:HuggingFaceTB/SmolLM2-135M-Instruct";
const GRANITE: &str = "local:ibm-granite/granite-4.0-350m";

#[test]
#[ignore = "downloads a 270 MB model"]
fn a_real_model_agrees_with_transformers() {
    // What `transformers` 5.17 generated, greedily and in 32-bit floats.
    let expected = "Once upon a time, there was a cat named Whiskers. Whiskers was a curious and playful cat who loved \
        to explore and learn new things. One day, Whiskers decided to visit a big, old cat hotel in the city. \
        The cat hotel was called \"The Whiskers\" and it";
    let reply = reply(&connect(MODEL).unwrap(), free("Write a story about a cat.", 64));
    assert_eq!((reply.text.as_str(), reply.stop, reply.usage.unwrap().input_tokens), (expected, Stop::Truncated, 37));
}

#[test]
#[ignore = "downloads a 710 MB model"]
fn a_real_granite_agrees_with_transformers() {
    // What `transformers` 5.17 generated, greedily and in 32-bit floats. The template adds a system message.
    let expected = "Title: The Enchanting Cat\n\nOnce upon a time, in a quaint little town nestled between rolling \
        hills and a sparkling river, there lived a curious and adventurous cat named Whiskers. Whiskers was no \
        ordinary cat; he was a feline with a personality that was as unique as his coat. His";
    let reply = reply(&connect(GRANITE).unwrap(), free("Write a story about a cat.", 64));
    assert_eq!(reply.text, expected);
    assert_eq!(reply.usage.unwrap().input_tokens, 37);
}

#[test]
#[ignore = "downloads a 710 MB model"]
fn a_real_granite_fills_a_schema_from_chinese_text() {
    let properties = json!({
        "name": { "type": "string" },
        "age": { "type": "integer" },
        "job": { "enum": ["teacher", "doctor", "engineer"] },
        "email": { "type": ["string", "null"] },
    });
    let schema = json!({ "type": "object", "properties": properties, "required": ["name", "age", "job", "email"] });
    let provider = connect(GRANITE).unwrap();
    let call =
        Contract::from_schema(schema).unwrap().complete(&provider, "王小明今年34岁，是一名教师。他没有电子邮箱。");
    let value = call.max_attempts(1).max_output_tokens(100).blocking().unwrap();
    assert_eq!(value, json!({ "name": "王小明", "age": 34, "job": "teacher", "email": null }));
}

#[test]
#[ignore = "downloads a 720 MB model"]
fn a_real_model_ends_an_unbounded_integer() {
    let properties = json!({ "summary": { "type": "string" }, "amount_cents": { "type": ["integer", "null"] } });
    let schema = json!({ "type": "object", "properties": properties, "required": ["summary", "amount_cents"] });
    let provider = connect("local:HuggingFaceTB/SmolLM2-360M-Instruct").unwrap();
    let call = Contract::from_schema(schema).unwrap().complete(&provider, "I was charged $5 twice.");
    let value = call.max_attempts(1).max_output_tokens(100).blocking().unwrap();
    assert!(value["amount_cents"].as_u64().unwrap() < 100_000, "{value}");
}

#[test]
#[ignore = "downloads a 270 MB model"]
fn a_real_model_answers_in_both_modes() {
    let provider = connect(MODEL).unwrap();
    let question = "What is the capital of France?";
    let prose = reply(&provider, free(question, 50));
    assert_eq!((prose.text.as_str(), prose.stop), ("The capital of France is Paris.", Stop::Complete));

    let properties = json!({ "capital": { "type": "string" } });
    let schema =
        json!({ "properties": properties, "type": "object", "required": ["capital"], "additionalProperties": false });
    let value = reply(&provider, request(Mode::Native, question, schema, 50));
    assert_eq!((value.text.as_str(), value.stop), (r#"{"capital": "Paris"}"#, Stop::Complete));
}

#[test]
#[ignore = "downloads a 710 MB model"]
fn a_real_granite_leaves_null_what_the_text_does_not_give_and_still_infers() {
    let provider = connect(GRANITE).unwrap();
    let ask = |keys: &[&str], prompt: &str| {
        let properties =
            serde_json::Value::from_iter(keys.iter().map(|key| (*key, json!({ "type": ["string", "null"] }))));
        let contract = Contract::from_schema(json!({ "type": "object", "properties": properties, "required": keys }));
        contract.unwrap().complete(&provider, prompt).max_attempts(1).blocking().unwrap()
    };
    let trip = ask(&["destination", "date", "airline", "seat"], "Get me to Lima.");
    assert_eq!(trip, json!({ "destination": "Lima", "date": null, "airline": null, "seat": null }));
    assert_eq!(ask(&["city", "country"], "Tell me about Paris."), json!({ "city": "Paris", "country": "France" }));
}
