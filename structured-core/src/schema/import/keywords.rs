//! The keywords of JSON Schema, and what each takes.

use serde_json::Value;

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
pub(super) enum Form {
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
    Step,
    Boolean,
    Text,
    Anything,
}

/// Each keyword that asserts or holds schemas: its form, its first draft, and whether the reader implements it.
pub(super) const KEYWORDS: &[(&str, Form, Draft, bool)] = &[
    ("$ref", Form::Text, Draft::Four, true),
    ("$defs", Form::SchemaMap, Draft::Four, true),
    ("definitions", Form::SchemaMap, Draft::Four, true),
    ("type", Form::Types, Draft::Four, true),
    ("enum", Form::List, Draft::Four, true),
    ("const", Form::Anything, Draft::Six, true),
    ("allOf", Form::Schemas, Draft::Four, true),
    ("anyOf", Form::Schemas, Draft::Four, true),
    ("oneOf", Form::Schemas, Draft::Four, true),
    ("minimum", Form::Number, Draft::Four, true),
    ("maximum", Form::Number, Draft::Four, true),
    ("exclusiveMinimum", Form::Exclusive, Draft::Four, true),
    ("exclusiveMaximum", Form::Exclusive, Draft::Four, true),
    ("multipleOf", Form::Step, Draft::Four, true),
    ("minLength", Form::Count, Draft::Four, true),
    ("maxLength", Form::Count, Draft::Four, true),
    ("pattern", Form::Text, Draft::Four, true),
    ("format", Form::Text, Draft::Four, true),
    ("items", Form::SchemaOrSchemas, Draft::Four, true),
    ("additionalItems", Form::Schema, Draft::Four, true),
    ("prefixItems", Form::Schemas, Draft::Of2020, true),
    ("minItems", Form::Count, Draft::Four, true),
    ("maxItems", Form::Count, Draft::Four, true),
    ("uniqueItems", Form::Boolean, Draft::Four, true),
    ("properties", Form::SchemaMap, Draft::Four, true),
    ("patternProperties", Form::SchemaMap, Draft::Four, true),
    ("additionalProperties", Form::Schema, Draft::Four, true),
    ("propertyNames", Form::Schema, Draft::Six, true),
    ("required", Form::Keys, Draft::Four, true),
    ("minProperties", Form::Count, Draft::Four, true),
    ("maxProperties", Form::Count, Draft::Four, true),
    ("dependencies", Form::Dependencies, Draft::Four, true),
    ("dependentRequired", Form::KeyLists, Draft::Of2019, true),
    ("dependentSchemas", Form::SchemaMap, Draft::Of2019, false),
    ("not", Form::Schema, Draft::Four, false),
    ("if", Form::Schema, Draft::Seven, false),
    ("then", Form::Schema, Draft::Seven, false),
    ("else", Form::Schema, Draft::Seven, false),
    ("contains", Form::Schema, Draft::Six, false),
    ("minContains", Form::Count, Draft::Of2019, false),
    ("maxContains", Form::Count, Draft::Of2019, false),
    ("unevaluatedItems", Form::Schema, Draft::Of2019, false),
    ("unevaluatedProperties", Form::Schema, Draft::Of2019, false),
    ("$recursiveRef", Form::Text, Draft::Of2019, false),
    ("$dynamicRef", Form::Text, Draft::Of2020, false),
];

/// Fails with what was expected.
pub(super) fn check_form(form: Form, value: &Value) -> Result<(), &'static str> {
    const TYPES: &[&str] = &["object", "array", "string", "number", "integer", "boolean", "null"];
    let is_type = |name: &Value| name.as_str().is_some_and(|name| TYPES.contains(&name));
    let is_keys = |keys: &Value| keys.as_array().is_some_and(|keys| keys.iter().all(Value::is_string));
    let each_entry =
        |check: &dyn Fn(&Value) -> bool| value.as_object().is_some_and(|entries| entries.values().all(check));
    let (is_valid, expected) = match form {
        Form::Schema | Form::SchemaOrSchemas | Form::Anything => (true, ""),
        Form::Schemas => (value.as_array().is_some_and(|list| !list.is_empty()), "a list of one or more schemas"),
        Form::SchemaMap => (value.is_object(), "an object of schemas"),
        Form::Dependencies => {
            (each_entry(&|entry| !entry.is_array() || is_keys(entry)), "an object of schemas or lists of keys")
        }
        Form::KeyLists => (each_entry(&is_keys), "an object of lists of keys"),
        Form::Keys => (is_keys(value), "a list of keys"),
        Form::Types => (
            is_type(value) || value.as_array().is_some_and(|names| !names.is_empty() && names.iter().all(is_type)),
            "object, array, string, number, integer, boolean or null, or a list of them",
        ),
        Form::List => (value.is_array(), "a list"),
        Form::Count => {
            (value.as_f64().is_some_and(|count| count >= 0.0 && count.fract() == 0.0), "an integer of 0 or more")
        }
        Form::Number => (value.is_number(), "a number"),
        Form::Exclusive => (value.is_number() || value.is_boolean(), "a number"),
        Form::Step => (value.as_f64().is_some_and(|step| step > 0.0), "a number above 0"),
        Form::Boolean => (value.is_boolean(), "true or false"),
        Form::Text => (value.is_string(), "a string"),
    };
    if is_valid { Ok(()) } else { Err(expected) }
}

/// The schemas in a keyword's value, each with the pointer from the keyword to it.
pub(super) fn subschemas(form: Form, value: &Value) -> Vec<(String, &Value)> {
    match (form, value) {
        (Form::Schemas | Form::SchemaOrSchemas, Value::Array(list)) => {
            list.iter().enumerate().map(|(index, schema)| (format!("/{index}"), schema)).collect()
        }
        (Form::Schema | Form::SchemaOrSchemas, _) => vec![(String::new(), value)],
        (Form::SchemaMap | Form::Dependencies, Value::Object(entries)) => entries
            .iter()
            .filter(|(_, entry)| form == Form::SchemaMap || !entry.is_array())
            .map(|(key, schema)| (format!("/{}", shorten(key, 100).escape_debug()), schema))
            .collect(),
        _ => Vec::new(),
    }
}
