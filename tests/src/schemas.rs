//! Seeded generators of run-time schemas and their instances. The vocabulary is small, so that they often meet.

use fastrand::Rng;
use serde_json::{Map, Value, json};

use crate::generate::pick;

const KEYS: &[&str] = &["a", "b", "kind", "ab", "constructor", "__proto__"];
const STRINGS: &[&str] = &["", "a", "b", "ab", "abc", "😀😀", "2027-02-28", "2027-02-30"];
const NUMBERS: &[f64] = &[-1.0, 0.0, 0.3, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0];
const PATTERNS: &[&str] = &["^a", "b$", "^.{2}$"];

fn scalar(rng: &mut Rng) -> Value {
    match rng.u8(..6) {
        0 => Value::Null,
        1 => rng.bool().into(),
        2 | 3 => (*pick(rng, STRINGS)).into(),
        _ => number(rng),
    }
}

fn number(rng: &mut Rng) -> Value {
    let number = *pick(rng, NUMBERS);
    if number.fract() == 0.0 { (number as i64).into() } else { number.into() }
}

/// A schema that is at most `depth` deep. It may refer to the root of its document.
pub fn schema(rng: &mut Rng, depth: usize) -> Value {
    let mut schema = match rng.u8(..if depth == 0 { 6 } else { 14 }) {
        0 => json!({ "type": pick(rng, &[json!("boolean"), json!("null"), json!(["string", "null"])]) }),
        1 => json!({ "type": "string" }),
        2 | 3 => json!({ "type": pick(rng, &["integer", "number"]) }),
        4 => json!({ "enum": [scalar(rng), instance(rng, &json!({}), 1), pick(rng, STRINGS)] }),
        5 => pick(rng, &[json!({}), json!({ "type": "array", "items": { "$ref": "#" } })]).clone(),
        6 | 7 => json!({ "type": "array", "items": self::schema(rng, depth - 1) }),
        8 => json!({ *pick(rng, &["anyOf", "oneOf"]): [self::schema(rng, depth - 1), self::schema(rng, depth - 1)] }),
        9 => {
            let mut variant = |name: &str| {
                let properties = json!({ "kind": { "const": name }, "a": self::schema(rng, depth - 1) });
                json!({ "type": "object", "properties": properties, "required": ["kind"] })
            };
            json!({ "oneOf": [variant("a"), variant("b")] })
        }
        _ => {
            let fields: Map<_, _> =
                (0..rng.usize(..4)).map(|_| ((*pick(rng, KEYS)).into(), self::schema(rng, depth - 1))).collect();
            json!({ "type": "object", "properties": fields, "additionalProperties": rng.bool() })
        }
    };
    (0..rng.usize(..3)).for_each(|_| constrain(rng, &mut schema, depth));
    schema
}

/// Sets one keyword that suits the schema's type.
fn constrain(rng: &mut Rng, schema: &mut Value, depth: usize) {
    let (count, key) = (json!(rng.usize(..4)), *pick(rng, KEYS));
    let inner = |rng: &mut Rng| self::schema(rng, depth.saturating_sub(1));
    let (keyword, value) = match (schema["type"].as_str().unwrap_or_default(), rng.u8(..8)) {
        (_, 0) if depth > 0 && rng.u8(..6) == 0 => ("not", inner(rng)),
        ("string", 0..4) => (*pick(rng, &["minLength", "maxLength"]), count),
        ("string", 4..7) => ("pattern", json!(pick(rng, PATTERNS))),
        ("string", _) => ("format", json!("date")),
        ("integer" | "number", 0..2) => ("multipleOf", json!(pick(rng, &[0.1, 0.5, 1.0, 2.0, 3.0]))),
        ("integer" | "number", _) => {
            (*pick(rng, &["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"]), number(rng))
        }
        ("array", 0..3) => (*pick(rng, &["minItems", "maxItems"]), count),
        ("array", 3) => ("uniqueItems", json!(true)),
        ("array", 4) => ("items", json!(false)),
        ("array", _) if depth > 0 => ("prefixItems", (0..rng.usize(1..3)).map(|_| inner(rng)).collect()),
        ("object", 0..2) => ("required", json!([key])),
        ("object", 2) => (*pick(rng, &["minProperties", "maxProperties"]), count),
        ("object", 3) => ("dependentRequired", json!({ key: [pick(rng, KEYS)] })),
        ("object", 4) => {
            ("propertyNames", pick(rng, &[json!({ "maxLength": 2 }), json!({ "enum": KEYS[..3] })]).clone())
        }
        ("object", 5) => ("patternProperties", json!({ *pick(rng, PATTERNS): inner(rng) })),
        ("object", 6) => ("additionalProperties", inner(rng)),
        ("object", _) => ("additionalProperties", json!(rng.bool())),
        _ => return,
    };
    schema[keyword] = value;
}

/// Makes one edit somewhere in `schema`, as its author might.
pub fn evolve(rng: &mut Rng, schema: &mut Value) {
    let Some(keywords) = schema.as_object_mut().filter(|keywords| !keywords.is_empty()) else {
        return *schema = self::schema(rng, 1);
    };
    let keyword = keywords.keys().nth(rng.usize(..keywords.len())).unwrap().clone();
    match (&*keyword, &mut keywords[&keyword], rng.u8(..8)) {
        ("properties", Value::Object(fields), 0) => {
            drop(fields.insert((*pick(rng, KEYS)).into(), self::schema(rng, 0)))
        }
        ("properties", Value::Object(fields), 1) => drop(fields.shift_remove(*pick(rng, KEYS))),
        ("properties" | "patternProperties", Value::Object(parts), _) if !parts.is_empty() => {
            let index = rng.usize(..parts.len());
            evolve(rng, parts.values_mut().nth(index).unwrap());
        }
        ("enum", Value::Array(values), 0..4) => values.push(scalar(rng)),
        ("anyOf" | "oneOf" | "prefixItems", Value::Array(parts), 0) => parts.push(self::schema(rng, 1)),
        ("enum" | "anyOf" | "oneOf", Value::Array(parts), 1 | 4) if parts.len() > 1 => drop(parts.remove(0)),
        ("anyOf" | "oneOf" | "prefixItems", Value::Array(parts), _) => {
            let index = rng.usize(..parts.len());
            evolve(rng, &mut parts[index]);
        }
        ("items" | "additionalProperties" | "not", part, 0..6) => evolve(rng, part),
        (_, _, 0) => *schema = json!({ *pick(rng, &["anyOf", "oneOf"]): [schema.take(), self::schema(rng, 0)] }),
        (_, _, 1) => *schema = self::schema(rng, 1),
        (_, _, 2..5) => drop(keywords.shift_remove(&keyword)),
        _ => constrain(rng, schema, 1),
    }
}

/// A value that follows `schema` loosely, and so often fits it.
pub fn instance(rng: &mut Rng, schema: &Value, depth: usize) -> Value {
    let list = |keyword: &str| schema[keyword].as_array().filter(|list| !list.is_empty());
    if let Some(branches) = list("anyOf").or(list("oneOf")) {
        let branch = pick(rng, branches);
        return instance(rng, branch, depth);
    }
    let any = *pick(rng, &["array", "object", "", "", ""]);
    let type_ = if rng.u8(..20) == 0 { any } else { schema["type"].as_str().unwrap_or(any) };
    match type_ {
        _ if schema.get("const").is_some() => schema["const"].clone(),
        _ if list("enum").is_some() && rng.u8(..5) > 0 => pick(rng, list("enum").unwrap()).clone(),
        "string" => (*pick(rng, STRINGS)).into(),
        "integer" | "number" => number(rng),
        "array" if depth > 0 => {
            let item = |index: usize| schema["prefixItems"].get(index).unwrap_or(&schema["items"]);
            (0..rng.usize(..4)).map(|index| instance(rng, item(index), depth - 1)).collect()
        }
        "object" if depth > 0 => {
            let mut members = Map::new();
            for key in KEYS {
                let field = schema["properties"].get(key);
                if rng.u8(..8) < if field.is_some() { 6 } else { 1 } {
                    let part = field.unwrap_or(&schema["additionalProperties"]);
                    members.insert((*key).into(), instance(rng, part, depth - 1));
                }
            }
            members.into()
        }
        _ => scalar(rng),
    }
}
