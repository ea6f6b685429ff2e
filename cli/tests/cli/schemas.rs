//! The commands that need no model: `validate`, `lower`, `export` and `diff`.

use serde_json::json;

use crate::run::{ADA, PERSON};
use crate::sandbox::{Ran, Sandbox};

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("s.json", format!("\u{feff}{}", PERSON.replace('\n', "\r\n"))).write("good.json", ADA);
    sandbox.write("bad.json", "\u{feff}{\r\n\"name\": \"Zoë\", \"age\": -1}");
    sandbox
}

#[test]
fn issues_have_a_line_and_a_column_in_characters() {
    let sandbox = sandbox();
    let ran = sandbox.run("validate -s s.json good.json bad.json").ends(1, "1 of 2 valid");
    assert!(ran.out.starts_with("bad.json:2:23: age: ") && ran.out.ends_with("[out_of_range]\n"), "{ran:?}");
    let verdict = sandbox.run("validate -s s.json --json good.json").ends(0, "").json();
    assert_eq!(verdict, json!({ "file": "good.json", "valid": true, "issues": [] }));
    assert_eq!(sandbox.run("validate -s s.json --json bad.json").json()["issues"][0]["column"], 23);
}

#[test]
fn a_missing_file_outranks_an_invalid_one_and_stops_nothing() {
    let ran = sandbox().run("validate -s s.json no\u{1b}.json bad.json").ends(2, "no\\u001b.json");
    assert!(ran.out.contains("out_of_range"));
}

#[test]
fn a_schema_that_could_be_misread_is_refused() {
    let sandbox = sandbox();
    sandbox.write("twice.json", r#"{"type": "string", "type": "object"}"#);
    sandbox.run("validate -s twice.json good.json").ends(2, "duplicate_field");
    sandbox.write("huge.json", r#"{"const": 18446744073709551617}"#);
    sandbox.run("validate -s huge.json good.json").ends(2, "huge.json:1:11");
}

#[test]
fn a_closed_pipe_leaves_the_exit_status_true() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let ran = Ran::of(sandbox().command("validate -s s.json bad.json").stdout(writer));
    assert_eq!((ran.code, ran.err.as_str()), (1, "0 of 1 valid\n"));
}

#[test]
fn lower_takes_dialects_and_providers_and_says_what_cannot_be_carried() {
    let sandbox = sandbox();
    let lowered = sandbox.run("lower -s s.json -d OpenAI --explain").ends(0, "local     name  maxLength 40").json();
    assert_eq!(lowered["required"], json!(["name", "age"]));
    assert_eq!(sandbox.run("lower -s s.json -d ollama").ends(0, ""), sandbox.run("lower -s s.json -d llamacpp"));
    sandbox.run("lower -s s.json -d nobody").ends(2, "anthropic");
    sandbox.write("tree.json", r##"{"type": "object", "properties": {"next": {"$ref": "#"}}}"##);
    sandbox.run("lower -s tree.json -d anthropic").ends(1, "cannot carry");
}

#[test]
fn export_names_the_type_and_its_schema() {
    let sandbox = sandbox();
    let zod = sandbox.run("export -s s.json --to zod --name Human").ends(0, "").out;
    assert!(zod.contains("export const HumanSchema"), "{zod}");
    assert!(sandbox.run("export -s s.json --to typescript").ends(0, "").out.contains(" Person "));
}

#[test]
fn diff_exits_1_only_for_a_breaking_change() {
    let sandbox = sandbox();
    sandbox.write("same.json", PERSON).write("short.json", PERSON.replace("40", "20"));
    sandbox.run("diff s.json same.json").ends(0, "no changes");
    assert!(sandbox.run("diff s.json short.json").ends(1, "").out.contains("breaks stored data"));
}

#[test]
fn a_file_that_would_check_nothing_does_not_pass_for_a_schema() {
    let sandbox = sandbox();
    sandbox.write("wrapped.json", format!(r#"{{"name": "person", "strict": true, "schema": {PERSON}}}"#));
    sandbox.run("validate -s wrapped.json bad.json").ends(2, "give only its `schema`");
    sandbox.run("validate -s good.json s.json").ends(2, "is this the schema?");
    for schema in [r#"{"type": "object", "schema": {}}"#, r#"{"required": ["name"]}"#, r#"{"not": {"const": 1}}"#] {
        sandbox.write("real.json", schema);
        assert_eq!(sandbox.run("validate -s real.json good.json").err, "1 of 1 valid\n", "{schema}");
    }
}

#[test]
fn lower_prints_no_schema_that_the_provider_would_not_be_sent() {
    assert_eq!(sandbox().run("lower -s s.json -d qwen --explain").ends(1, "no native mode").out, "");
}

#[test]
fn lower_knows_the_embedded_model_where_it_is_built_in() {
    for name in ["local", "local:owner/name"] {
        let ran = sandbox().run(&format!("lower -s s.json -d {name}"));
        if cfg!(feature = "local") {
            assert_eq!(ran.ends(0, "").json()["required"], json!(["name", "age"]));
        } else {
            ran.ends(2, "--features local");
        }
    }
}
