//! The keywords of JSON Schema, and what each takes.

use serde_json::Value;

use crate::schema::GROUNDED;
use crate::text::shorten;

/// Formats that only the `jsonschema` crate checks, each with the first draft under which it does.
pub(super) const FORMATS: &[(&str, Draft)] = &[
    ("regex", Draft::Four),
    ("idn-email", Draft::Four),
    ("json-pointer", Draft::Six),
    ("uri-reference", Draft::Six),
    ("uri-template", Draft::Six),
    ("idn-hostname", Draft::Seven),
    ("iri", Draft::Seven),
    ("iri-reference", Draft::Seven),
    ("relative-json-pointer", Draft::Seven),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Draft {
    Four,
    Six,
    Seven,
    Of2019,
    Of2020,
}

/// What a keyword's value must be.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum ValueKind {
    Schema,
    Schemas,
    SchemaOrSchemas,
    SchemaMap,
    /// Each entry is a schema or a list of keys.
    Dependencies,
    KeyLists,
    Keys,
    Types,
    List,
    Count,
    Number,
    /// A number, or draft 4's boolean.
    Exclusive,
    Positive,
    Boolean,
    Text,
    Anything,
}

/// Each keyword that asserts or holds schemas: its form, its first draft, and whether the reader implements it.
pub(super) const KEYWORDS: &[(&str, ValueKind, Draft, bool)] = &[
    ("$ref", ValueKind::Text, Draft::Four, true),
    ("$defs", ValueKind::SchemaMap, Draft::Four, true),
    ("definitions", ValueKind::SchemaMap, Draft::Four, true),
    ("type", ValueKind::Types, Draft::Four, true),
    ("enum", ValueKind::List, Draft::Four, true),
    ("const", ValueKind::Anything, Draft::Six, true),
    ("allOf", ValueKind::Schemas, Draft::Four, true),
    ("anyOf", ValueKind::Schemas, Draft::Four, true),
    ("oneOf", ValueKind::Schemas, Draft::Four, true),
    ("minimum", ValueKind::Number, Draft::Four, true),
    ("maximum", ValueKind::Number, Draft::Four, true),
    ("exclusiveMinimum", ValueKind::Exclusive, Draft::Four, true),
    ("exclusiveMaximum", ValueKind::Exclusive, Draft::Four, true),
    ("multipleOf", ValueKind::Positive, Draft::Four, true),
    ("minLength", ValueKind::Count, Draft::Four, true),
    ("maxLength", ValueKind::Count, Draft::Four, true),
    ("pattern", ValueKind::Text, Draft::Four, true),
    ("format", ValueKind::Text, Draft::Four, true),
    ("items", ValueKind::SchemaOrSchemas, Draft::Four, true),
    ("additionalItems", ValueKind::Schema, Draft::Four, true),
    ("prefixItems", ValueKind::Schemas, Draft::Of2020, true),
    ("minItems", ValueKind::Count, Draft::Four, true),
    ("maxItems", ValueKind::Count, Draft::Four, true),
    ("uniqueItems", ValueKind::Boolean, Draft::Four, true),
    ("properties", ValueKind::SchemaMap, Draft::Four, true),
    ("patternProperties", ValueKind::SchemaMap, Draft::Four, true),
    ("additionalProperties", ValueKind::Schema, Draft::Four, true),
    ("propertyNames", ValueKind::Schema, Draft::Six, true),
    ("required", ValueKind::Keys, Draft::Four, true),
    ("minProperties", ValueKind::Count, Draft::Four, true),
    ("maxProperties", ValueKind::Count, Draft::Four, true),
    ("dependencies", ValueKind::Dependencies, Draft::Four, true),
    ("dependentRequired", ValueKind::KeyLists, Draft::Of2019, true),
    (GROUNDED, ValueKind::Boolean, Draft::Four, true),
    ("dependentSchemas", ValueKind::SchemaMap, Draft::Of2019, false),
    ("not", ValueKind::Schema, Draft::Four, false),
    ("if", ValueKind::Schema, Draft::Seven, false),
    ("then", ValueKind::Schema, Draft::Seven, false),
    ("else", ValueKind::Schema, Draft::Seven, false),
    ("contains", ValueKind::Schema, Draft::Six, false),
    ("minContains", ValueKind::Count, Draft::Of2019, false),
    ("maxContains", ValueKind::Count, Draft::Of2019, false),
    ("unevaluatedItems", ValueKind::Schema, Draft::Of2019, false),
    ("unevaluatedProperties", ValueKind::Schema, Draft::Of2019, false),
    ("$recursiveRef", ValueKind::Text, Draft::Of2019, false),
    ("$dynamicRef", ValueKind::Text, Draft::Of2020, false),
];

/// Fails with what was expected.
pub(super) fn check_kind(kind: ValueKind, value: &Value) -> Result<(), &'static str> {
    const TYPES: &[&str] = &["object", "array", "string", "number", "integer", "boolean", "null"];
    let is_type = |name: &Value| name.as_str().is_some_and(|name| TYPES.contains(&name));
    let is_keys = |keys: &Value| keys.as_array().is_some_and(|keys| keys.iter().all(Value::is_string));
    let each_entry =
        |check: &dyn Fn(&Value) -> bool| value.as_object().is_some_and(|entries| entries.values().all(check));
    let (is_valid, expected) = match kind {
        ValueKind::Schema | ValueKind::SchemaOrSchemas | ValueKind::Anything => (true, ""),
        ValueKind::Schemas => (value.as_array().is_some_and(|list| !list.is_empty()), "a list of one or more schemas"),
        ValueKind::SchemaMap => (value.is_object(), "an object of schemas"),
        ValueKind::Dependencies => {
            (each_entry(&|entry| !entry.is_array() || is_keys(entry)), "an object of schemas or lists of keys")
        }
        ValueKind::KeyLists => (each_entry(&is_keys), "an object of lists of keys"),
        ValueKind::Keys => (is_keys(value), "a list of keys"),
        ValueKind::Types => (
            is_type(value) || value.as_array().is_some_and(|names| !names.is_empty() && names.iter().all(is_type)),
            "object, array, string, number, integer, boolean or null, or a list of them",
        ),
        ValueKind::List => (value.is_array(), "a list"),
        ValueKind::Count => {
            (value.as_f64().is_some_and(|count| count >= 0.0 && count.fract() == 0.0), "an integer of 0 or more")
        }
        ValueKind::Number => (value.is_number(), "a number"),
        ValueKind::Exclusive => (value.is_number() || value.is_boolean(), "a number"),
        ValueKind::Positive => (value.as_f64().is_some_and(|step| step > 0.0), "a number above 0"),
        ValueKind::Boolean => (value.is_boolean(), "true or false"),
        ValueKind::Text => (value.is_string(), "a string"),
    };
    if is_valid { Ok(()) } else { Err(expected) }
}

/// The schemas in a keyword's value, each with the pointer from the keyword to it.
pub(super) fn subschemas(kind: ValueKind, value: &Value) -> Vec<(String, &Value)> {
    match (kind, value) {
        (ValueKind::Schemas | ValueKind::SchemaOrSchemas, Value::Array(list)) => {
            list.iter().enumerate().map(|(index, schema)| (format!("/{index}"), schema)).collect()
        }
        (ValueKind::Schema | ValueKind::SchemaOrSchemas, _) => vec![(String::new(), value)],
        (ValueKind::SchemaMap | ValueKind::Dependencies, Value::Object(entries)) => entries
            .iter()
            .filter(|(_, entry)| kind == ValueKind::SchemaMap || !entry.is_array())
            .map(|(key, schema)| (format!("/{}", shorten(key, 100).escape_debug()), schema))
            .collect(),
        _ => Vec::new(),
    }
}
