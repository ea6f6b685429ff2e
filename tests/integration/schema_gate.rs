//! A run-time schema is read as its author meant it, or refused.

use serde_json::{Value, json};
use structured_core::{Contract, Dialect, ErrorKind, Export};

use crate::{NONE, issues, lenient};

#[track_caller]
fn assert_refused(schema: &Value, words: &str) {
    let error = Contract::from_schema(schema.clone()).unwrap_err();
    assert!(error.kind() == ErrorKind::Contract && error.to_string().contains(words), "{error}");
}

#[test]
fn nullable_allows_null_in_checks_on_the_wire_in_exports_and_in_the_diff() {
    let with = |phone: Value| {
        let schema = json!({ "type": "object", "properties": { "phone": phone }, "required": ["phone"], "$defs": { "a": { "type": "string" } } });
        Contract::from_schema(schema).unwrap()
    };
    let nullable = with(json!({ "type": "string", "nullable": true }));
    assert_eq!(
        nullable.lower(&Dialect::OPENAI).unwrap().schema()["properties"]["phone"]["type"],
        json!(["string", "null"])
    );
    assert!(Export::new().with_contract(&nullable).typescript().unwrap().text.contains("phone: string | null"));
    assert!(nullable.diff(&with(json!({ "type": "string" })))[0].breaks_stored_data);
    assert_eq!(nullable.diff(&with(json!({ "type": ["string", "null"] }))), []);

    for phone in [
        json!({ "type": "string", "enum": ["a"], "nullable": true }),
        json!({ "allOf": [{ "$ref": "#/$defs/a" }], "nullable": true }),
        json!({ "$ref": "#/$defs/a", "nullable": true }),
        json!({ "type": "string", "not": { "const": "b" }, "nullable": true }),
    ] {
        let contract = with(phone);
        assert_eq!(issues(contract.from_json(r#"{"phone":null}"#)), NONE);
        assert_ne!(issues(contract.from_json(r#"{"phone":1}"#)), NONE);
    }
}

#[test]
fn a_slip_is_refused_with_its_place_and_what_was_meant() {
    for (slip, words) in [
        (
            json!({ "type": "string", "maxlength": 3 }),
            "maxlength: this is not a keyword, so it would check nothing; did you mean `maxLength`",
        ),
        (json!({ "type": "string", "enums": ["a"] }), "did you mean `enum`"),
        (json!({ "type": "object", "require": ["a"] }), "did you mean `required`"),
        (json!({ "type": "object", "propertes": { "a": {} } }), "did you mean `properties`"),
        (json!({ "type": "string", "format": "datetime" }), "did you mean `date-time`"),
        (json!({ "name": "string", "age": "integer" }), "a field goes under `properties`"),
        (
            json!({ "properties": { "name": {} }, "required": ["nmae"], "additionalProperties": false }),
            "\"nmae\" is required",
        ),
    ] {
        assert_refused(&slip, words);
        let nested = json!({ "type": "array", "items": slip });
        assert_refused(&nested, "at #/items/");
        assert!(lenient(nested).is_ok());
    }
}

#[test]
fn what_is_no_slip_passes() {
    for schema in [
        json!({}),
        json!(true),
        json!({ "description": "Anything." }),
        json!({ "$ref": "#/$defs/group/a", "$defs": { "group": { "a": { "type": "string" } } } }),
        json!({ "type": "string", "x-enum": ["a"], "_enum": ["a"], "enums": 3, "widget": "text", "format": "colour" }),
        json!({ "type": "object", "properties": { "maxlength": { "type": "integer" }, "schema": { "type": "string" } } }),
        json!({ "const": { "maxlength": 3 }, "default": { "maxlength": 3 } }),
    ] {
        Contract::from_schema(schema).unwrap();
    }
}

#[test]
fn a_document_that_only_holds_a_schema_is_refused_by_name() {
    let schema = json!({ "type": "object" });
    for (document, words) in [
        (json!({ "name": "a", "strict": true, "schema": schema }), "give only its `schema`"),
        (json!({ "type": "json_schema", "json_schema": { "name": "a", "schema": schema } }), "`json_schema.schema`"),
        (json!({ "type": "function", "function": { "name": "a", "parameters": schema } }), "`function.parameters`"),
        (json!({ "name": "a", "input_schema": schema }), "`input_schema`"),
        (json!({ "openapi": "3.0.0", "components": { "schemas": { "A": schema } } }), "OpenAPI document"),
    ] {
        assert_refused(&document, words);
        assert!(lenient(document).is_err());
    }
    let repeated = r#"{"type": "string", "maxLength": 1, "maxLength": 9}"#.parse::<Contract>().unwrap_err();
    assert!(repeated.to_string().contains("maxLength"), "{repeated}");
}

#[test]
fn a_format_is_checked_or_named_as_unchecked() {
    let of = |format: &str| {
        let schema =
            json!({ "$schema": "http://json-schema.org/draft-07/schema#", "type": "string", "format": format });
        Contract::from_schema(schema).unwrap()
    };
    for (format, good, bad) in [
        ("uuid", "123e4567-e89b-12d3-a456-426614174000", "123"),
        ("uuid4", "123e4567-e89b-42d3-a456-426614174000", "123e4567-e89b-12d3-a456-426614174000"),
        ("idn-email", "åsa@example.com", "åsa"),
    ] {
        let [good, bad] = [good, bad].map(|text| of(format).from_json(&json!(text).to_string()).is_ok());
        assert!(good && !bad && of(format).unchecked().is_empty(), "{format}");
    }
    assert_eq!(of("colour").unchecked().len(), 1);
    let explained = of("colour").lower(&Dialect::OPENAI).unwrap().explain();
    assert!(
        explained.iter().any(|line| line.to_string().starts_with("unchecked") && !line.is_checked),
        "{explained:?}"
    );
}
