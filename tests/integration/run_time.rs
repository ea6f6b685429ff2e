//! Contracts from JSON Schema.

use serde_json::{Value, json};
use structured_core::testing::Scripted;
use structured_core::{Contract, ErrorKind, StructuredOutput};

use crate::{NONE, issues};

fn refusal(schema: Value) -> String {
    let error = Contract::from_schema(schema).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Contract);
    error.to_string()
}

#[test]
fn an_invalid_schema_is_an_error_with_its_path() {
    assert!(
        refusal(json!({ "properties": { "age": { "type": "int" } } }))
            .contains("at #/properties/age/type: expected object, array")
    );
    assert!(
        refusal(json!({ "type": "string", "$defs": { "unused": { "minLength": -1 } } }))
            .contains("at #/$defs/unused/minLength")
    );
    assert!(refusal(json!({ "items": { "pattern": "(" } })).contains("at #/items/pattern"));
    assert!(refusal(json!({ "items": { "$ref": "#/$defs/gone" } })).contains("at #/items/$ref"));
    assert!(refusal(json!([])).contains("at #: expected a schema"));
}

#[test]
fn nothing_is_ever_fetched() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let own_file = concat!("file://", env!("CARGO_MANIFEST_DIR"), "/Cargo.toml");
    for uri in [&format!("http://{}/a.json", listener.local_addr().unwrap()), own_file, "other.json"] {
        assert!(
            refusal(json!({ "properties": { "a": { "$ref": uri } } }))
                .contains("at #/properties/a/$ref: the reference leads to another document")
        );
    }
    assert!(listener.accept().is_err());
}

#[test]
fn delegated_keywords_give_the_same_codes_and_paths_and_are_repaired() {
    let schema = json!({
        "type": "object",
        "properties": { "kind": { "type": "string" }, "rows": { "items": { "not": { "const": 0 } } }, "n": { "type": "integer" } },
        "if": { "properties": { "kind": { "const": "card" } } },
        "then": { "required": ["last4"] },
    });
    let contract = Contract::from_schema(schema.clone()).unwrap();
    assert!(!contract.is_native() && contract.schema() == schema);
    let bad = r#"{"kind":"card","rows":[1,0],"n":"x"}"#;
    let mut found = issues(contract.from_json(bad));
    found.sort();
    assert_eq!(found, ["invalid_type n", "invalid_value rows[1]", "required last4"]);
    assert_eq!(issues(contract.from_json(r#"{"kind":"a","kind":"b"}"#)), ["duplicate_field kind"]);
    assert_eq!(
        contract.complete(&Scripted::new([bad, r#"{"kind":"cash"}"#]), "x").blocking().unwrap(),
        json!({ "kind": "cash" })
    );
}

#[test]
fn a_key_that_serde_json_reserves_cannot_smuggle_in_another_value() {
    let object = json!({ "$serde_json::private::RawValue": "[1]" });
    assert_eq!(
        Contract::from_schema(json!({ "type": "object" })).unwrap().from_json(&object.to_string()).unwrap(),
        object
    );
    assert_eq!(
        issues(Vec::<Value>::from_json(&json!([object]).to_string())),
        [r#"invalid_value [0]["$serde_json::private::RawValue"]"#]
    );
}

#[test]
fn a_raw_answer_has_its_numbers_as_written_and_checked_as_written() {
    let ask = |schema: Value, reply: &str| {
        let contract = Contract::from_schema(schema).unwrap();
        contract.complete(&Scripted::new([reply]), "x").max_attempts(1).raw().blocking().map(|raw| raw.to_string())
    };
    let numbers = "[12345678901234567.89,9007199254740993.0,1e-400,1.10]";
    assert_eq!(ask(json!({ "type": "array", "items": { "type": "number" } }), numbers).unwrap(), numbers);
    assert_eq!(issues(ask(json!({ "maximum": 1 }), "1.00000000000000000001")), ["out_of_range $"]);
    assert_eq!(issues(ask(json!({ "maximum": 0 }), "1e-400")), ["out_of_range $"]);
    assert_eq!(issues(ask(json!({ "type": "integer" }), "1.00000000000000000001")), ["invalid_type $"]);
}

#[test]
fn numbers_are_never_rounded_or_rewritten() {
    for kind in ["integer", "number"] {
        let contract = Contract::from_schema(json!({ "type": kind, "maximum": 1e30 })).unwrap();
        assert_eq!(issues(contract.from_json("18446744073709551617")), ["out_of_range $"]);
    }
    let contract =
        Contract::from_schema(json!({ "items": { "type": "number", "exclusiveMaximum": 9_007_199_254_740_993_u64 } }))
            .unwrap();
    assert_eq!(contract.from_json("[1.0, 9007199254740992]").unwrap(), json!([1.0, 9_007_199_254_740_992_u64]));
    assert_eq!(issues(contract.from_json("[9007199254740993]")), ["out_of_range [0]"]);
    assert_eq!(issues(Contract::from_schema(json!({ "multipleOf": 0.01 })).unwrap().from_json("19.99")), NONE);
}
