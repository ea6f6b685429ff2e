//! Input past a limit is refused, and input below it takes no quadratic or exponential work.
//!
//! Nothing here is timed: each case is large enough that the wrong complexity would never finish.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Map, Value, json};
use structured_core::testing::{Scripted, steps_taken};
use structured_core::{Contract, Dialect, ErrorKind, Limits, StructuredOutput};

use crate::{NONE, issues};

fn nested(depth: usize) -> String {
    "[".repeat(depth) + &"]".repeat(depth)
}

fn read(limits: Limits, text: &str) -> Vec<String> {
    let mut reader = Value::reader().limits(limits);
    issues(reader.push(text.as_bytes()).and_then(|()| reader.finish()))
}

#[test]
fn size_and_nesting_are_limited_and_adjustable() {
    let long = format!("\"{}\"", "a".repeat(16 << 20));
    for check in [Value::from_json, Value::from_reply] {
        assert_eq!(issues(check(&long)), ["too_large $"]);
        assert_eq!(issues(check(&nested(128))), NONE);
        assert_eq!(issues(check(&nested(129))), ["too_deep $"]);
        assert_eq!(issues(check(&"[".repeat(1 << 20))), ["too_deep $"]);
        assert_eq!(issues(check(&"1".repeat(1 << 20))), ["invalid_json $"]);
    }
    let most = Limits { max_bytes: usize::MAX, max_depth: usize::MAX };
    assert_eq!([read(most, &long), read(most, &nested(512))], [NONE; 2]);
    assert_eq!(read(most, &nested(513)), ["too_deep $"]);
    assert_eq!(read(Limits { max_bytes: 3, ..Limits::default() }, "[10]"), ["too_large $"]);
}

#[test]
fn issues_and_their_paths_are_capped() {
    assert_eq!(Vec::<bool>::from_json(&json!(vec![1; 200_000]).to_string()).unwrap_err().issues().len(), 100);
    let error = structured_tests::types::Size::from_json(&json!({ "k".repeat(1 << 20): 1 }).to_string()).unwrap_err();
    assert!(error.explain().len() < 1000);
}

#[test]
fn wide_values_and_long_prose_take_linear_work() {
    let keys: Map<_, _> = (0..100_000).map(|key| (key.to_string(), json!([key]))).collect();
    let set = Contract::from_schema(json!({ "uniqueItems": true })).unwrap();
    assert_eq!(issues(set.from_json(&json!(keys).to_string())), NONE);
    assert_eq!(issues(set.from_json(&json!(keys.values().collect::<Vec<_>>()).to_string())), NONE);
    for prose in ["{a} ", "{} ", "[x ", "{ ", "<think>a</think>", "``` ", "{\"n\":1} "] {
        let reply = prose.repeat(100_000) + r#"{"n":1}"#;
        let is_found = structured_tests::types::Open::from_reply(&reply).is_ok();
        assert_eq!(is_found, !matches!(prose, "[x " | "{ "), "{prose}");
    }
}

#[test]
fn a_long_string_in_small_pieces_takes_linear_work() {
    let contract =
        Contract::from_schema(json!({ "type": "array", "items": { "type": "string", "maxLength": 400_000 } })).unwrap();
    let mut reader = contract.reader().extract(true).early_abort(true);
    let text = json!(["茶\n".repeat(200_000)]).to_string();
    text.as_bytes().chunks(7).for_each(|piece| reader.push(piece).unwrap());
    assert_eq!(reader.finish().unwrap()[0].as_str().unwrap().len(), 800_000);
}

/// `count` definitions, each made by `link` from a reference to the next.
fn chain(count: usize, link: impl Fn(Value) -> Value, last: Value) -> Value {
    let reference = |index: usize| json!({ "$ref": format!("#/$defs/d{index}") });
    let links = (0..count).map(|index| link(reference(index + 1))).chain([last]);
    json!({ "$ref": "#/$defs/d0", "$defs": links.enumerate().map(|(index, link)| (format!("d{index}"), link)).collect::<Map<_, _>>() })
}

#[test]
fn hostile_schemas_are_refused() {
    let choices: Vec<_> = (0..40)
        .map(|index| json!({ "anyOf": [{ "required": [format!("a{index}")] }, { "required": [format!("b{index}")] }] }))
        .collect();
    for (schema, why) in [
        (json!({ "$ref": "#" }), "leads back to itself"),
        (json!({ "anyOf": [{ "$ref": "#" }, { "type": "null" }] }), "leads back to itself"),
        (json!({ "$anchor": "a", "not": { "$ref": "#a" } }), "leads back to itself"),
        (chain(5000, |next| next, json!({})), "through over"),
        (chain(25, |next| json!({ "allOf": [next, next], "not": false }), json!({})), "subschemas apply to one value"),
        (json!({ "allOf": choices }), "too large"),
        (json!({ "pattern": "((a{1000}){1000}){1000}" }), "too large"),
        ((0..300).fold(json!({}), |inner, _| json!({ "items": inner })), "nested over"),
    ] {
        let error = Contract::from_schema(schema).unwrap_err().to_string();
        assert!(error.contains(why), "{error}");
    }
}

#[test]
fn long_and_branching_chains_of_definitions_are_lowered_without_blowing_up() {
    for schema in [
        chain(3000, |next| json!({ "type": "array", "items": next }), json!({ "type": "null" })),
        chain(
            60,
            |next| json!({ "type": "object", "properties": { "a": next, "b": next } }),
            json!({ "type": "null" }),
        ),
    ] {
        let contract = Contract::from_schema(schema).unwrap();
        assert!(contract.prompt().len() < 1 << 20);
        assert!(contract.lower(&Dialect::GEMINI).unwrap().explain().is_empty());
        assert!(contract.lower(&Dialect { references: false, ..Dialect::GEMINI }).is_err());
    }
}

#[test]
fn a_pattern_that_would_be_slow_is_a_bounded_failure_and_an_ordinary_large_one_is_not() {
    let check = |pattern, text: String| {
        issues(Contract::from_schema(json!({ "pattern": pattern })).unwrap().from_json(&json!(text).to_string()))
    };
    let mut rng = fastrand::Rng::with_seed(6);
    let mut letters = |count| (0..count).map(|_| rng.char('a'..='b')).collect::<String>();
    assert_eq!(check("a[ab]{2000}c", letters(2_000_000)), ["too_complex $"]);
    assert_eq!(check("a[ab]{20}c", letters(300_000) + &"a".repeat(21) + "c"), NONE);
    assert_eq!(check(r"^\p{L}{1,100}0$", "茶".repeat(100) + "0"), NONE);
    assert_eq!(check(r"^[\s\S]{1,5000}$", "茶".repeat(5001)), ["invalid_pattern $"]);
}

#[test]
fn look_around_gives_a_verdict_or_too_complex_wherever_the_pattern_is() {
    let check = |schema: &Value, value: Value| {
        issues(Contract::from_schema(schema.clone()).unwrap().from_json(&value.to_string()))
    };
    let (quadratic, long) = (r"(?=.*\d)(?=.*[a-z])", "a".repeat(40_000));
    assert_eq!(check(&json!({ "pattern": quadratic }), json!(long)), ["too_complex $"]);
    assert_eq!(check(&json!({ "not": { "pattern": quadratic } }), json!(long)), ["too_complex $"]);
    assert_eq!(check(&json!({ "patternProperties": { quadratic: false } }), json!({ &long: 1 })), ["too_complex $"]);
    assert_eq!(
        check(&json!({ "items": { "not": { "pattern": quadratic } } }), json!(vec![&long[..500]; 2000])),
        ["too_complex $"]
    );

    assert_eq!(check(&json!({ "pattern": "(?<=a.*)b" }), json!("cb".repeat(400_000))), ["too_complex $"]);
    assert_eq!(check(&json!({ "pattern": "(?<=a.*)b" }), json!("cb".repeat(400) + "ab")), NONE);

    let no_script = json!({ "pattern": "^(?:(?!<script).)*$" });
    assert_eq!(check(&no_script, json!("a".repeat(100_000))), NONE);
    assert_eq!(check(&no_script, json!(long + "<script")), ["invalid_pattern $"]);
    let passwords = json!({ "items": { "pattern": r"^(?=.*\d)(?=.*[a-z]).{8,}$" } });
    assert_eq!(check(&passwords, json!(vec!["correct horse 1"; 5000])), NONE);
}

#[test]
fn look_around_and_back_references_mean_what_they_do_to_an_independent_validator() {
    let mut rng = fastrand::Rng::with_seed(7);
    for pattern in [
        r"^(?=.*b)(?!.*cc).{2,4}$",
        r"(?<=a+)b",
        r"(?<!a|bc)c\b",
        r"^(a|b)\1*$",
        r"^(?:(a)|b)\1c?$",
        r"^(?<x>[ab]+?)c\k<x>$",
        r"^(?!a*$)(?:a?b?)*$",
        r"(?=\s)[^a]é{0,2}$",
    ] {
        let schema = json!({ "pattern": pattern });
        let (contract, oracle) = (Contract::from_schema(schema.clone()).unwrap(), crate::oracle(&schema).unwrap());
        let mut verdicts = std::collections::BTreeSet::new();
        for _ in 0..1500 {
            let text: String =
                (0..rng.usize(..6)).map(|_| rng.choice(['a', 'a', 'b', 'b', 'c', ' ', 'é']).unwrap()).collect();
            assert_eq!(
                contract.from_json(&json!(text).to_string()).is_ok(),
                oracle.is_valid(&json!(text)),
                "{pattern} {text}"
            );
            verdicts.insert(oracle.is_valid(&json!(text)));
        }
        assert_eq!(verdicts.len(), 2, "{pattern}");
    }
}

#[test]
fn a_check_stops_at_its_calls_deadline_or_when_it_is_cancelled() {
    let contract = Contract::from_schema(json!({ "items": { "not": { "pattern": r"(?=.*\d)" } } })).unwrap();
    let text = json!(vec!["a".repeat(100); 50_000]).to_string();
    let mut reader = contract.reader().cancel_on(Arc::new(true.into()));
    let before = steps_taken();
    reader.push(text.as_bytes()).unwrap();
    assert_eq!((issues(reader.finish()), steps_taken() - before < 100_000), (vec!["too_complex $".into()], true));

    let provider = Scripted::new([&*text]);
    let error = contract.complete(&provider, "x").timeout(Duration::from_millis(300)).blocking().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Timeout);
}

#[test]
fn json_inside_a_string_counts_towards_the_callers_depth_limit() {
    let ask = |depth: usize, max_depth| {
        let reply = json!({ "value": ["[".repeat(depth) + &"]".repeat(depth)] }).to_string();
        let provider = Scripted::new([reply]).dialect(Dialect::OPENAI);
        let limits = Limits { max_depth, ..Limits::default() };
        issues(Vec::<Value>::complete(&provider, "x").limits(limits).max_attempts(1).blocking())
    };
    assert_eq!([ask(4, 5), ask(200, 256)], [NONE, NONE]);
    assert_eq!([ask(5, 5), ask(128, 128)], [["too_deep $"], ["too_deep $"]]);
}

#[test]
fn a_large_enum_of_lists_is_looked_up_not_scanned() {
    let lists: Vec<_> = (0..40_000).map(|index| [index]).collect();
    assert_eq!(
        issues(
            Contract::from_schema(json!({ "items": { "enum": lists } })).unwrap().from_json(&json!(lists).to_string())
        ),
        NONE
    );
}

#[test]
fn overlapping_unions_end_in_a_verdict_or_a_bounded_failure() {
    let branch = |min: u8| json!({ "type": "array", "items": { "$ref": "#" }, "minItems": min });
    let deep = "[".repeat(100) + "1" + &"]".repeat(100);
    let recursive = json!({ "anyOf": [branch(0), branch(1)] });
    assert_eq!(issues(Contract::from_schema(recursive.clone()).unwrap().from_json(&deep)), ["no_matching_variant $"]);

    let doubling = chain(14, |next| json!({ "anyOf": [next, next] }), json!({ "type": "integer", "minimum": 5 }));
    assert_eq!(issues(Contract::from_schema(doubling).unwrap().from_json("1")), ["no_matching_variant $"]);

    let delegated = json!({ "allOf": [{ "contains": { "$ref": "#" } }, { "contains": { "$ref": "#" } }] });
    let found = issues(Contract::from_schema(delegated).unwrap().from_json(&deep));
    assert!(found.is_empty() || found == ["too_complex $"], "{found:?}");
}
