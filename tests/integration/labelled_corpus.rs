//! Grounding and reading in parts, on texts that people have labelled.

use std::collections::HashMap;
use std::ops::Range;

use serde_json::{Value, json};
use structured_core::Contract;
use structured_tests::corpus;

use crate::grounded_fields::find;
use crate::parts::{reader, says};

struct Row {
    id: String,
    prompt: String,
    expected: Value,
    /// Where the labellers saw each value, by its JSON Pointer.
    spans: Vec<(String, Range<usize>)>,
}

fn read(set: &str, file: &str) -> Vec<Value> {
    let text = std::fs::read_to_string(corpus::folder().join("labelled").join(set).join(file)).unwrap();
    serde_json::Deserializer::from_str(&text).into_iter().map(Result::unwrap).collect()
}

fn rows(set: &str) -> Vec<Row> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let offset = |value: &Value| value.as_u64().unwrap() as usize;
    let evidence = read(set, "evidence.jsonl");
    let evidence = HashMap::<_, _>::from_iter(evidence.iter().map(|row| (&row["id"], &row["evidence"])));
    let row = |row: Value| {
        let spans = evidence[&row["id"]].as_array().unwrap().iter();
        let spans = spans.map(|span| (text(&span["path"]), offset(&span["start"])..offset(&span["end"]))).collect();
        Row { id: text(&row["id"]), prompt: text(&row["prompt"]), expected: row["expected"].clone(), spans }
    };
    ["train.jsonl", "test.jsonl"].into_iter().flat_map(|file| read(set, file)).map(row).collect()
}

/// Each value that has a span, with its row. A yes or no is not spelt in a text, and nor is a hotel guest's date or
/// time, which is relative to now.
fn placed(rows: &[Row]) -> Vec<(&Row, &Value)> {
    let mut values = Vec::new();
    for row in rows {
        for (pointer, _) in &row.spans {
            match row.expected.pointer(pointer).unwrap() {
                Value::Bool(_) => {}
                entity @ Value::Object(_) => {
                    values.push((row, &entity["text"]));
                    values.extend(entity["value"].is_number().then_some((row, &entity["value"])));
                }
                value => values.push((row, value)),
            }
        }
    }
    values
}

#[test]
#[ignore = "needs STRUCTURED_CORPUS"]
fn labelled_values_are_found_in_their_text() {
    let mut total = 0;
    let mut missed = Vec::new();
    for set in ["snips-weather", "nlupp-hotels", "cuad-contracts"] {
        let rows = rows(set);
        let values = placed(&rows);
        let own = Vec::from_iter(values.iter().filter(|(row, value)| find(value, &row.prompt).is_none()));
        println!("{set}: {} of {} found", values.len() - own.len(), values.len());
        total += values.len();
        missed.extend(own.iter().map(|(row, value)| (row.id.clone(), (*value).clone())));
    }
    // What is missed is a count that the labellers worked out, as 2 from "my wife and I".
    assert!(total > 2000 && 20 * missed.len() <= total && missed.iter().all(|(_, value)| value.is_u64()), "{missed:?}");
}

#[test]
#[ignore = "needs STRUCTURED_CORPUS"]
fn a_contracts_date_with_one_digit_changed_is_not_found_in_its_passage() {
    let mut tried = 0;
    for row in rows("cuad-contracts") {
        let Some(date) = row.expected["agreement_date"].as_str() else { continue };
        let passage = find(&json!(date), &row.prompt).unwrap_or_else(|| panic!("{}: {date}", row.id));
        for (place, digit) in (0..date.len()).flat_map(|place| ('0'..='9').map(move |digit| (place, digit))) {
            let changed = format!("{}{digit}{}", &date[..place], &date[place + 1..]);
            if changed != date && changed.parse::<jiff::civil::Date>().is_ok() {
                assert_eq!(find(&json!(changed), passage), None, "{changed} in {passage}");
                tried += 1;
            }
        }
    }
    println!("none of {tried} changed dates found");
    assert!(tried > 500);
}

/// What a perfect reader says of `passage`: a name where it stands, and any other value where its span starts.
fn answer_from_labels(row: &Row, passage: &str) -> Value {
    let has = |name: &Value| find(name, passage).is_some();
    let field = |(key, value): (&String, &Value)| {
        let span = row.spans.iter().find(|(pointer, _)| pointer[1..] == *key).map(|(_, span)| span);
        let opening = span.map(|span| &row.prompt[span.start..row.prompt.ceil_char_boundary(span.start + 30)]);
        let is_here = opening.is_some_and(|opening| passage.contains(opening));
        let answer = match value {
            Value::Array(names) => Value::from_iter(names.iter().filter(|name| has(name)).cloned()),
            Value::Bool(_) => is_here.into(),
            Value::String(_) if is_here || (span.is_none() && has(value)) => value.clone(),
            _ => Value::Null,
        };
        (key.clone(), answer)
    };
    row.expected.as_object().unwrap().iter().map(field).collect()
}

#[test]
#[ignore = "needs STRUCTURED_CORPUS"]
fn nothing_in_a_contract_is_lost_at_any_part_size() {
    let mut schema = read("cuad-contracts", "schema.json").remove(0);
    // A party is named many times, and signs once.
    schema["properties"]["parties"]["uniqueItems"] = true.into();
    let contract = Contract::from_schema(schema).unwrap();
    let sorted = |mut value: Value| {
        value["parties"].as_array_mut().unwrap().sort_by_key(Value::to_string);
        value
    };
    for (index, row) in rows("cuad-contracts").iter().enumerate() {
        let whole = sorted(answer_from_labels(row, &row.prompt));
        let model = reader(|passage| says(answer_from_labels(row, passage)));
        for size in [400 + 37 * index, 2000 + 311 * index, 20_000] {
            let value = contract.complete(&model, &*row.prompt).in_parts(size).blocking();
            assert_eq!(sorted(value.unwrap()), whole, "{} at {size}", row.id);
        }
    }
}
