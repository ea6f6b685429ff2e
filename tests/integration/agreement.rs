//! The reader agrees with serde_json on syntax and with the `jsonschema` crate on the verdict, however the text is split.

use fastrand::Rng;
use serde_json::{Value, json};
use structured_core::{Contract, Error, StructuredOutput};
use structured_tests::{generate, types};

use crate::{issues, lenient, oracle};

fn in_pieces<'a>(contract: &Contract, pieces: impl IntoIterator<Item = &'a [u8]>) -> Result<Value, Error> {
    let mut reader = contract.reader();
    pieces.into_iter().try_for_each(|piece| reader.push(piece))?;
    reader.finish()
}

/// Asserts that every cut in two, and one random split, end just as the whole text does.
fn assert_splits_alike(rng: &mut Rng, contract: &Contract, text: &str) {
    let told = |result: Result<Value, Error>| result.map_err(|error| error.issues().to_vec());
    let (whole, bytes) = (told(contract.from_json(text)), text.as_bytes());
    assert_eq!(told(in_pieces(contract, generate::split(rng, bytes))), whole, "{text}");
    for cut in (0..bytes.len()).filter(|_| bytes.len() < 80 || rng.u8(..40) == 0) {
        assert_eq!(told(in_pieces(contract, [&bytes[..cut], &bytes[cut..]])), whole, "{text} cut at {cut}");
    }
}

/// Equal, apart from serde_json's last bit: by default it does not round floats correctly.
fn is_close(ours: &Value, theirs: &Value) -> bool {
    match (ours, theirs) {
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_close(a, b)),
        (Value::Object(a), Value::Object(b)) => {
            a.keys().eq(b.keys()) && a.values().zip(b.values()).all(|(a, b)| is_close(a, b))
        }
        _ if ours.is_f64() && theirs.is_f64() => {
            ours.as_f64().unwrap().to_bits().abs_diff(theirs.as_f64().unwrap().to_bits()) <= 2
        }
        _ => ours == theirs,
    }
}

#[test]
fn syntax_agrees_with_serde_json() {
    let (mut rng, mut verdicts) = (Rng::with_seed(1), [0; 2]);
    for _ in 0..8000 {
        let value = generate::value(&mut rng, 3);
        let mut text = generate::text(&mut rng, &value);
        for _ in 0..rng.u8(..3) {
            text = generate::damage(&mut rng, &text);
        }
        let (ours, theirs) = (Value::from_json(&text), serde_json::from_str::<Value>(&text));
        verdicts[usize::from(ours.is_ok())] += 1;
        match (ours, theirs) {
            (Ok(ours), Ok(theirs)) => assert!(is_close(&ours, &theirs), "{text}"),
            (Err(error), Ok(_)) => {
                assert!(matches!(error.issues()[0].code, "duplicate_field" | "out_of_range"), "{text}: {error}")
            }
            (ours, Err(_)) => assert!(ours.is_err(), "{text}"),
        }
        assert_splits_alike(&mut rng, Value::contract().unwrap(), &text);
    }
    assert!(verdicts.iter().all(|count| *count > 2000), "{verdicts:?}");
}

#[test]
fn the_deliberate_differences_from_serde_json() {
    // It keeps the last of two keys, rounds a huge integer, and refuses a byte-order mark.
    assert_eq!(issues(Value::from_json(r#"{"a":1,"a":2}"#)), ["duplicate_field a"]);
    assert_eq!(issues(Value::from_json("[18446744073709551616]")), ["out_of_range [0]"]);
    assert_eq!(Value::from_json("\u{feff}[1]\r\n").unwrap(), json!([1]));
}

#[test]
fn floats_are_correctly_rounded() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..50_000 {
        let exponent = if rng.u8(..4) == 0 { format!("e{}", rng.i32(-320..280)) } else { String::new() };
        let [whole, fraction] = [(); 2].map(|()| rng.u64(..) >> rng.u32(..64));
        let text = format!("[-{whole}.{fraction}{exponent}]");
        assert_eq!(
            Vec::<f64>::from_json(&text).unwrap(),
            [text.trim_matches(['[', ']']).parse::<f64>().unwrap()],
            "{text}"
        );
    }
}

#[test]
fn derived_types_agree_with_jsonschema_on_their_own_schema() {
    let mut rng = Rng::with_seed(3);
    for sample in types::samples() {
        let schema = sample.contract.schema();
        let (oracle, imported) = (oracle(&schema).unwrap(), Contract::from_schema(schema.clone()).unwrap());
        assert!(imported.is_native(), "{schema}");
        let mut verdicts = [0; 2];
        for round in 0..1200 {
            let mut value = generate::pick(&mut rng, &sample.values).clone();
            (0..round % 3).for_each(|_| generate::mutate(&mut rng, &mut value));
            let text = generate::text(&mut rng, &value);
            let (ours, is_valid) = ((sample.from_json)(&text), oracle.is_valid(&value));
            assert_eq!(ours.is_ok(), is_valid, "{text}\n{ours:?}\n{schema}");
            assert_eq!(imported.from_json(&text).is_ok(), is_valid, "{text}\n{schema}");
            verdicts[usize::from(is_valid)] += 1;
            if round % 4 == 0 {
                assert_splits_alike(&mut rng, sample.contract, &text);
            }
        }
        assert!(verdicts.iter().all(|count| *count > 100), "{verdicts:?} for {schema}");
    }
}

/// A schema of the keywords that combine in the most ways.
fn schema(rng: &mut Rng, depth: usize) -> Value {
    let mut keywords = serde_json::Map::new();
    for _ in 0..rng.usize(..4) {
        let below = |rng: &mut Rng| if rng.u8(..8) == 0 { json!(rng.bool()) } else { schema(rng, depth - 1) };
        let key = |rng: &mut Rng| *generate::pick(rng, &["a", "ab", "low"]);
        let (keyword, value) = match rng.u8(..if depth == 0 { 11 } else { 26 }) {
            0 | 1 => ("type", json!(generate::pick(rng, &["object", "array", "string", "integer", "number", "null"]))),
            2 => ("type", json!(["object", "string", "null"])),
            3 => ("enum", json!([generate::value(rng, 1), "a", 3])),
            4 => ("const", generate::value(rng, 0)),
            5 => (
                *generate::pick(rng, &["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"]),
                json!(rng.i32(-1..6)),
            ),
            6 => (
                *generate::pick(
                    rng,
                    &["minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"],
                ),
                json!(rng.u8(..3)),
            ),
            7 => ("required", json!([key(rng)])),
            8 => ("uniqueItems", json!(true)),
            9 => ("pattern", json!("^a")),
            10 => ("dependentRequired", json!({ key(rng): [key(rng)] })),
            11..=13 => ("properties", json!({ key(rng): below(rng), key(rng): below(rng) })),
            14 => ("patternProperties", json!({ "^a": below(rng), "b$": below(rng) })),
            15 | 16 => ("additionalProperties", below(rng)),
            17 => ("items", below(rng)),
            18 => ("prefixItems", json!([below(rng), below(rng)])),
            19 => ("propertyNames", below(rng)),
            20 => ("items", json!({ "$ref": "#" })),
            21 if rng.bool() => (*generate::pick(rng, &["not", "contains", "unevaluatedProperties"]), below(rng)),
            _ => (*generate::pick(rng, &["allOf", "anyOf", "oneOf"]), json!([below(rng), below(rng)])),
        };
        keywords.insert(keyword.into(), value);
    }
    keywords.into()
}

#[test]
fn random_schemas_agree_with_jsonschema_and_survive_lowering() {
    let (mut rng, mut round_trips) = (Rng::with_seed(4), 0);
    for _ in 0..2500 {
        let schema = schema(&mut rng, 3);
        let (contract, oracle) = (lenient(schema.clone()).unwrap(), oracle(&schema).unwrap());
        let lowered = crate::lowering::lower_everywhere(&contract);
        for _ in 0..20 {
            let value = generate::value(&mut rng, 2);
            let ours = contract.from_json(&value.to_string());
            // 1e39 is an integer to JSON Schema, but not one that a value can hold.
            if value.to_string().contains("e+39") || value.to_string().contains("e39") {
                continue;
            }
            assert_eq!(ours.is_ok(), oracle.is_valid(&value), "{value}\n{ours:?}\n{schema}");
            round_trips += lowered
                .iter()
                .filter(|lowered| ours.is_ok() && crate::lowering::round_trip(&contract, lowered, &value, &schema))
                .count();
        }
    }
    assert!(round_trips > 20_000, "{round_trips}");
}
