//! Grounded text, log probabilities and the examples' votes, on random weights.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use structured_core::{Contract, Message, Mode};

use super::tiny::Tiny;
use super::{reply, request};

#[test]
fn grounded_text_is_always_a_run_of_the_users_words() {
    let provider = Tiny::llama();
    let provider = provider.provider();
    let contract = Contract::from_schema(json!({ "type": "string", "x-grounded": true })).unwrap();
    let mut quotes = BTreeSet::new();
    for _ in 0..300 {
        let messages = vec![Message::system("no"), Message::user("né"), Message::user("a\\b \n\n\"1.5\"")];
        let quote = contract.complete(&provider, messages).temperature(50.0).max_attempts(1).blocking().unwrap();
        quotes.insert(quote.as_str().unwrap().to_owned());
    }
    assert!(["né", "1.5", "a\\b", "b \""].iter().all(|quote| quotes.contains(*quote)), "{quotes:?}");
    assert!(quotes.iter().all(|quote| quote.trim() == quote), "{quotes:?}");
}

#[test]
fn every_shape_around_grounded_text_keeps_to_the_schema() {
    let quote = json!({ "type": "string", "x-grounded": true });
    let object = |properties: Value, required: Value| json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false });
    let small = json!({ "type": "integer", "minimum": 0, "maximum": 9 });
    // Each with how many layouts it allows, or at least how many must turn up.
    let schemas = [
        (object(json!({ "a": small, "b \"": quote, "c": small }), json!([])), 8),
        (object(json!({ "a": small, "b": quote, "c": small }), json!(["b"])), 4),
        (json!({ "type": ["string", "null"], "x-grounded": true }), 2),
        (json!({ "type": "array", "items": quote, "minItems": 2, "maxItems": 4 }), 3),
        (json!({ "type": "array", "items": quote, "maxItems": 1 }), 2),
        (json!({ "type": "array", "prefixItems": [small, quote], "items": false, "minItems": 1 }), 2),
        (object(json!({ "a": quote, "b": { "anyOf": [{ "$ref": "#" }, { "type": "null" }] } }), json!(["a"])), 4),
    ];
    let tiny = Tiny::llama();
    let provider = tiny.provider();
    for (schema, least) in schemas {
        let contract = Contract::from_schema(schema.clone()).unwrap();
        let mut layouts = BTreeSet::new();
        for _ in 0..150 {
            let mut request = request(Mode::Native, "x", schema.clone(), 400);
            request.temperature = Some(50.0);
            let text = reply(&provider, request).text;
            contract.from_json(&text).unwrap_or_else(|error| panic!("{text}: {}", error.explain()));
            layouts.insert(text.replace(char::is_numeric, ""));
        }
        assert!(layouts.len() >= least, "{schema}: {layouts:?}");
    }
}

#[test]
fn a_grounded_date_or_decimal_is_not_limited_to_the_texts_spelling() {
    let tiny = Tiny::llama();
    let provider = tiny.provider();
    let decimal = json!({ "type": "string", "pattern": "^7$", "x-grounded": true });
    let number = json!({ "type": "number", "const": 7 });
    let date = json!({ "type": "string", "format": "date", "x-grounded": true });
    for schema in [date, json!({ "anyOf": [decimal, number] })] {
        let mut request = request(Mode::Native, "seven", schema, 30);
        request.temperature = Some(50.0);
        let texts = Vec::from_iter((0..40).map(|_| reply(&provider, request.clone()).text));
        assert!(texts.iter().any(|text| text.starts_with('"')), "{texts:?}");
        assert!(texts.iter().all(|text| text.trim_matches('"').starts_with(char::is_numeric)), "{texts:?}");
    }
}

#[test]
fn a_confidence_is_the_share_of_samples_that_give_the_value() {
    let tiny = Tiny::llama();
    let provider = tiny.provider();
    let properties = json!({ "drink": { "enum": ["milk", "mint", "tea", null] } });
    let contract = Contract::from_schema(json!({ "type": "object", "properties": properties, "required": ["drink"] }));
    let contract = contract.unwrap();
    let mut drinks = BTreeMap::new();
    for _ in 0..1000 {
        let call = contract.complete(&provider, "Go.").temperature(1.0).confidence(true);
        let (value, report) = call.with_report().blocking().unwrap();
        drinks.entry(value.to_string()).or_insert((report.fields()[0].confidence.unwrap(), 0.0)).1 += 0.001;
    }
    // The margin is five standard deviations.
    assert!(drinks.len() > 1 && drinks.values().all(|(told, seen)| (told - seen).abs() < 0.08), "{drinks:?}");
}

#[test]
fn the_nearest_examples_vote_on_an_enum_but_not_on_free_text() {
    let tiny = Tiny::llama();
    let provider = tiny.provider();
    let drinks = json!({ "enum": ["milk", "mint", "tea"] });
    let properties = json!({ "a": drinks, "b": { "type": "array", "items": drinks, "minItems": 2, "maxItems": 2 } });
    let schema =
        json!({ "type": "object", "properties": properties, "required": ["a", "b"], "additionalProperties": false });
    for (first, second) in [("milk", "tea"), ("mint", "milk"), ("tea", "mint")] {
        let mut request = request(Mode::Native, "Go.", schema.clone(), 100);
        request.nearest_answers = vec![json!({ "a": first, "b": [second, first] }); 1000];
        let value: Value = serde_json::from_str(&reply(&provider, request).text).unwrap();
        assert!(
            value["a"] == first && [json!([first, second]), json!([second, first])].contains(&value["b"]),
            "{value}"
        );
    }
    let free = request(Mode::Native, "Go.", json!({ "type": "string" }), 8);
    let mut voted = free.clone();
    voted.nearest_answers = vec![json!("tea"); 1000];
    assert_eq!(reply(&provider, voted).text, reply(&provider, free).text);
}
