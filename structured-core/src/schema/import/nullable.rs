//! Rewrites OpenAPI 3.0's `nullable: true` as JSON Schema, so that the nodes and the `jsonschema` crate both see it.
//!
//! It allows null whatever stands beside it. People write it beside `enum` and `$ref` too, and mean just that.

use foldhash::HashSet;
use serde_json::{Map, Value, json};

use super::index::{Address, SchemaIndex};
use super::keywords::{Draft, KEYWORDS};
use crate::schema::GROUNDED;

/// The keywords that could refuse null and cannot simply be widened.
const APPLICATORS: &[&str] = &["$ref", "allOf", "anyOf", "oneOf", "not", "if", "then", "else"];

/// `value` with null allowed in each of the nullable subschemas.
pub(super) fn rewrite(value: &Value, index: &SchemaIndex<'_>) -> Value {
    copy(value, &index.nullable, index.draft)
}

fn copy(value: &Value, nullable: &HashSet<Address>, draft: Draft) -> Value {
    match value {
        Value::Array(items) => items.iter().map(|item| copy(item, nullable, draft)).collect(),
        Value::Object(members) => {
            let mut schema = members.iter().map(|(key, member)| (key.clone(), copy(member, nullable, draft))).collect();
            if nullable.contains(&(value as Address)) {
                allow_null(&mut schema, draft);
            }
            schema.into()
        }
        scalar => scalar.clone(),
    }
}

fn allow_null(schema: &mut Map<String, Value>, draft: Draft) {
    schema.shift_remove("nullable");
    if draft <= Draft::Seven && schema.contains_key("$ref") {
        // The reference hid these, and is about to move.
        let is_hidden = |key: &str| KEYWORDS.iter().any(|(name, ..)| *name == key);
        schema.retain(|key, _| matches!(&**key, "$ref" | "$defs" | "definitions" | GROUNDED) || !is_hidden(key));
    }
    if draft >= Draft::Six
        && let Some(constant) = schema.shift_remove("const")
    {
        schema.insert("enum".into(), json!([constant]));
    }
    for (keyword, null) in [("type", json!("null")), ("enum", Value::Null)] {
        match schema.get_mut(keyword) {
            Some(Value::Array(list)) if !list.contains(&null) => list.push(null),
            Some(single @ Value::String(_)) if *single != null => *single = vec![single.take(), null].into(),
            _ => {}
        }
    }
    let others: Map<_, _> = APPLICATORS.iter().filter_map(|keyword| schema.shift_remove_entry(*keyword)).collect();
    if !others.is_empty() {
        schema.insert("anyOf".into(), json!([others, { "type": "null" }]));
    }
}
