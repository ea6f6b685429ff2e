//! Documents that are valid JSON Schema and cannot be what their author meant.
//!
//! JSON Schema passes over what it does not know, so each of these would compile, and then check too little.

use serde_json::{Map, Value};

use super::keywords::{FORMATS, KEYWORDS, ValueKind, check_kind, subschemas};
use crate::schema::{GROUNDED, StringFormat};
use crate::text::shorten;

type Keywords = Map<String, Value>;

/// Keywords of JSON Schema and OpenAPI that check nothing.
const ANNOTATIONS: &[&str] = &[
    "contentEncoding",
    "contentMediaType",
    "contentSchema",
    "default",
    "deprecated",
    "description",
    "discriminator",
    "example",
    "examples",
    "externalDocs",
    "id",
    "nullable",
    "readOnly",
    "title",
    "writeOnly",
    "xml",
];

/// Where vendors' requests and tool definitions keep a schema.
const HOLDERS: &[&str] = &[
    "schema",
    "json_schema",
    "parameters",
    "input_schema",
    "inputSchema",
    "outputSchema",
    "parametersJsonSchema",
    "responseSchema",
    "responseJsonSchema",
    "function",
    "response_format",
    "format",
];

/// What people write for a field's type when they sketch an object.
const TYPE_NAMES: &[&str] =
    &["string", "str", "integer", "int", "number", "float", "boolean", "bool", "array", "list", "object", "date"];

/// Refuses a document that wraps a schema, such as a tool definition.
pub(super) fn check_document(document: &Value) -> Result<(), String> {
    let Some(root) = document.as_object().filter(|root| !has_shape(root)) else { return Ok(()) };
    if root.contains_key("openapi") || root.contains_key("swagger") {
        return Err("this is a whole OpenAPI document, which would check nothing: give one of its schemas, or add a `$ref` to one".into());
    }
    let mut steps = Vec::new();
    let mut wrapper = root;
    while let Some((key, inner)) = held(wrapper) {
        steps.push(key);
        wrapper = inner;
    }
    if steps.is_empty() {
        return Ok(());
    }
    Err(format!("this is a wrapper around a schema, and would check nothing: give only its `{}`", steps.join(".")))
}

fn held(wrapper: &Keywords) -> Option<(&str, &Keywords)> {
    let holders = HOLDERS.iter().filter(|_| !has_shape(wrapper));
    holders.copied().find_map(|key| Some((key, wrapper.get(key)?.as_object()?)))
}

/// Refuses a mistake in one subschema, which is at `pointer`.
pub(super) fn check_subschema(schema: &Keywords, pointer: &str) -> Result<(), String> {
    let mistake = misspelt_keyword(schema)
        .or_else(|| misspelt_format(schema))
        .or_else(|| idle_grounding(schema))
        .or_else(|| sketched_field(schema).filter(|_| !is_group_of_definitions(schema, pointer)))
        .or_else(|| impossible_requirement(schema))
        .or_else(|| (pointer == "#").then(|| empty_root(schema))?);
    let Some((key, problem)) = mistake else { return Ok(()) };
    Err(format!(
        "at {pointer}/{}: {problem} (if the schema is meant this way, allow unknown keywords)",
        shorten(key, 100).escape_debug()
    ))
}

/// The key at fault, and what is wrong with it.
type Mistake<'a> = Option<(&'a str, String)>;

fn misspelt_keyword(schema: &Keywords) -> Mistake<'_> {
    let assertions = KEYWORDS.iter().map(|(name, kind, ..)| (*name, *kind)).filter(|(name, _)| !is_definitions(name));
    let assertions = assertions.chain([("nullable", ValueKind::Boolean)]);
    unknown(schema).find_map(|(key, value)| {
        let is_bare_reference = key == "ref" && value.as_str().is_some_and(|uri| uri.starts_with('#'));
        let mut near = assertions.clone().filter(|(name, kind)| is_near(key, name) && fits(*kind, value));
        let meant = if is_bare_reference { "$ref" } else { near.next()?.0 };
        Some((&**key, format!("this is not a keyword, so it would check nothing; did you mean `{meant}`?")))
    })
}

fn misspelt_format(schema: &Keywords) -> Mistake<'_> {
    let name = schema.get("format")?.as_str()?;
    let mut known = StringFormat::standard_names().chain(FORMATS.iter().map(|(name, _)| *name));
    let is_on_strings = schema.get("type").is_none_or(|types| types.to_string().contains("string"));
    if !is_on_strings || known.clone().any(|known| known == name) || StringFormat::uuid_version(name).is_some() {
        return None;
    }
    let meant = known.find(|known| is_near(name, known))?;
    Some(("format", format!("there is no format {name:?}, so it would check nothing; did you mean `{meant}`?")))
}

fn idle_grounding(schema: &Keywords) -> Mistake<'_> {
    let is_misspelt = |key: &String| key != GROUNDED && (key == "grounded" || is_near(key, GROUNDED));
    if let Some((key, _)) = schema.iter().find(|(key, value)| **value == true && is_misspelt(key)) {
        return Some((key, format!("this is not a keyword, so it would check nothing; did you mean `{GROUNDED}`?")));
    }
    let is_boolean = schema.get("type").is_some_and(|name| name == "boolean" || name[0] == "boolean");
    let is_choice = is_boolean || schema.contains_key("enum") || schema.contains_key("const");
    let problem = "a boolean or an enum is a choice, and is not looked for in the text; ground a string beside it";
    (is_choice && schema.get(GROUNDED)? == true).then(|| (GROUNDED, problem.into()))
}

/// A field that stands where a keyword should, as in `{"age": "integer"}` or `{"age": {"type": "integer"}}`.
fn sketched_field(schema: &Keywords) -> Mistake<'_> {
    let is_type_name = |value: &Value| {
        let name = value.get(0).unwrap_or(value).as_str();
        name.is_some_and(|name| TYPE_NAMES.iter().any(|known| known.eq_ignore_ascii_case(name)))
    };
    let is_bare_object = schema.get("type").is_some_and(|name| name == "object")
        && schema.keys().all(|key| matches!(&**key, "type" | "required") || !is_keyword(key));
    let is_field = |value: &Value| (is_type_name(value) && !has_shape(schema)) || is_type_name(&value["type"]);
    let (key, _) = unknown(schema).find(|(_, value)| (is_bare_object || !has_shape(schema)) && is_field(value))?;
    let problem = r#"this is not a keyword, so it would check nothing; a field goes under `properties`, as in {"type": "object", "properties": {"age": {"type": "integer"}}}"#;
    Some((key, problem.into()))
}

/// Definitions may be sorted into groups, as in `#/$defs/plugins/loader`.
fn is_group_of_definitions(schema: &Keywords, pointer: &str) -> bool {
    pointer.rsplit('/').nth(1).is_some_and(is_definitions) && unknown(schema).all(|(_, value)| value.is_object())
}

fn impossible_requirement(schema: &Keywords) -> Mistake<'_> {
    if schema.get("additionalProperties")? != false || schema.contains_key("patternProperties") {
        return None;
    }
    let properties = schema.get("properties").and_then(Value::as_object);
    let mut required = schema.get("required")?.as_array()?.iter().filter_map(Value::as_str);
    let key = required.find(|key| properties.is_none_or(|properties| !properties.contains_key(*key)))?;
    let meant = properties.into_iter().flat_map(Map::keys).find(|name| is_near(key, name));
    let hint = meant.map(|meant| format!("; did you mean {:?}?", shorten(meant, 100))).unwrap_or_default();
    let key = shorten(key, 100);
    Some(("required", format!("{key:?} is required, but is no property of this closed object, so nothing fits{hint}")))
}

/// A root that asserts nothing and holds more than annotations, such as a data file.
fn empty_root(schema: &Keywords) -> Mistake<'_> {
    if schema.keys().any(|key| is_keyword(key) && !is_definitions(key)) {
        return None;
    }
    if let Some(key) = schema.keys().find(|key| is_definitions(key)) {
        return Some((key, "nothing refers to these definitions, so any value would fit; add a `$ref` to one".into()));
    }
    let (key, _) = unknown(schema).next()?;
    Some((key, "this is not a keyword, and no other key checks anything; is this the schema?".into()))
}

/// The keys that mean nothing to us. Those that start with `x-` or `_` are meant that way.
fn unknown(schema: &Keywords) -> impl Iterator<Item = (&String, &Value)> {
    const IDENTIFIERS: &[&str] =
        &["$schema", "$id", "$comment", "$anchor", "$dynamicAnchor", "$recursiveAnchor", "$vocabulary"];
    let is_known = |key: &str| is_keyword(key) || ANNOTATIONS.contains(&key) || IDENTIFIERS.contains(&key);
    schema.iter().filter(move |(key, _)| !is_known(key) && !key.starts_with("x-") && !key.starts_with('_'))
}

fn is_keyword(key: &str) -> bool {
    KEYWORDS.iter().any(|(name, ..)| *name == key)
}

fn is_definitions(key: &str) -> bool {
    matches!(key, "$defs" | "definitions")
}

/// Whether it says what kind of value it is about.
fn has_shape(schema: &Keywords) -> bool {
    const SHAPES: &[&str] = &["$ref", "properties", "items", "enum", "const", "allOf", "anyOf", "oneOf"];
    schema.get("type").is_some_and(|types| check_kind(ValueKind::Types, types).is_ok())
        || SHAPES.iter().any(|keyword| schema.contains_key(*keyword))
}

/// Another letter case of `name`, or one edit from it if it has four letters or more.
fn is_near(written: &str, name: &str) -> bool {
    let is_long = name.trim_start_matches('$').len() >= 4;
    let is_one_edit = || strsim::osa_distance(&written.to_lowercase(), &name.to_lowercase()) <= 1;
    // The distance costs the product of the lengths.
    written.eq_ignore_ascii_case(name)
        || (is_long && name.len() <= 64 && written.len().abs_diff(name.len()) <= 1 && is_one_edit())
}

fn fits(kind: ValueKind, value: &Value) -> bool {
    let is_schema = |(_, schema): &(String, &Value)| schema.is_object() || schema.is_boolean();
    check_kind(kind, value).is_ok() && subschemas(kind, value).iter().all(is_schema)
}
