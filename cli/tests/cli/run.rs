//! `structured run`

use std::io::Write;

use serde_json::json;

use crate::mock::{Mock, Reply};
use crate::sandbox::{Ran, Sandbox};

pub const PERSON: &str = r#"{
  "title": "Person", "type": "object", "required": ["name", "age"], "additionalProperties": false,
  "properties": {"name": {"type": "string", "maxLength": 40}, "age": {"type": "integer", "minimum": 0}}
}"#;
pub const ADA: &str = r#"{"name": "Ada", "age": 36}"#;

pub fn asking(mock: &Mock) -> Sandbox {
    let sandbox = Sandbox::asking(mock);
    sandbox.write("s.json", PERSON).write("fallback.json", r#"{"name": "unknown"}"#);
    sandbox
}

#[test]
fn a_repaired_value_is_printed_with_its_attempts() {
    let mock = Mock::replying(&[r#"{"name": "Ada"}"#, ADA]);
    let body = asking(&mock).run("run -s s.json --json Ada").ends(0, "").json();
    assert_eq!(body["data"], json!({ "name": "Ada", "age": 36 }));
    assert_eq!((&body["attempts"], &body["degraded"], &body["raw"]), (&json!(2), &json!(false), &json!(ADA)));
    assert_eq!(body["usage"]["input_tokens"], 20);
}

#[test]
fn a_failure_exits_1_and_a_fallback_exits_3() {
    let mock = Mock::replying(&["{}"]);
    let sandbox = asking(&mock);
    assert_eq!(sandbox.run("run -s s.json --max-attempts 14 Ada").ends(1, "age").out, "");
    assert_eq!(mock.requests().len(), 14);
    let degraded = sandbox.run("run -s s.json --fallback fallback.json Ada").ends(3, "degraded");
    assert_eq!(degraded.json(), json!({ "name": "unknown" }));
}

#[test]
fn bad_credentials_exit_2_and_no_fallback_hides_them() {
    let mock = Mock::new(|_| Reply::error(401, "bad key"));
    assert_eq!(asking(&mock).run("run -s s.json --fallback fallback.json Ada").ends(2, "error").out, "");
}

#[test]
fn several_models_make_a_chain() {
    let mock = Mock::new(|asked| Reply::text(if asked.0["model"] == "b" { ADA } else { "{}" }));
    let ran = asking(&mock).run("run -s s.json -m llamacpp:a -m llamacpp:b --json Ada");
    assert_eq!(ran.err, "note: llamacpp:a gave no valid answer, so llamacpp:b was asked\n");
    let body = ran.ends(0, "").json();
    assert_eq!(body["report"]["attempts"][3]["model"], "b");
}

#[test]
fn streamed_text_keeps_its_meaning_and_cannot_drive_the_terminal() {
    let mock = Mock::replying(&[r#"{"name": "Ada \u001b[2J\u009b Lovelace", "age": 36}"#]);
    let ran = asking(&mock)
        .run("run -s s.json --stream Ada\u{1b}\u{9b}")
        .ends(0, "name: Ada \\u001b[2J\\u009b Lovelace\nage: 36\n");
    assert!(!ran.out.contains(['\u{1b}', '\u{9b}']));
    assert_eq!(ran.json()["name"], "Ada \u{1b}[2J\u{9b} Lovelace");
}

#[test]
fn attachments_are_typed_by_their_content() {
    let mock = Mock::replying(&[ADA]);
    let sandbox = asking(&mock);
    sandbox.write("scan.jpg", b"\x89PNG\r\n\x1a\n").write("prompt.txt", "\u{feff}Who is this?");
    let prompt = std::fs::File::open(sandbox.path("prompt.txt")).unwrap();
    Ran::of(sandbox.command("run -s s.json --attach scan.jpg -").stdin(prompt)).ends(0, "");
    let sent = mock.requests()[0].0.to_string();
    assert!(sent.contains("data:image/png;base64,") && sent.contains("\"Who is this?"), "{sent}");
    sandbox.run("run -s s.json --attach s.json Ada").ends(2, "only images and PDFs");
}

#[test]
fn standard_input_is_sent_after_a_dash_and_otherwise_left_alone_with_a_note() {
    let mock = Mock::replying(&[ADA]);
    let sandbox = asking(&mock);
    let piped = |arguments| {
        let (reader, mut writer) = std::io::pipe().unwrap();
        writer.write_all(b"DOCUMENT").unwrap();
        drop(writer);
        let ran = Ran::of(sandbox.command(arguments).stdin(reader.try_clone().unwrap()));
        (ran.ends(0, "").err, std::io::read_to_string(reader).unwrap())
    };
    assert_eq!(piped("run -s s.json Extract -"), Default::default());
    assert!(mock.requests()[0].prompt().starts_with("Extract\n\nDOCUMENT"));
    let (note, unread) = piped("run -s s.json Extract");
    assert!(unread == "DOCUMENT" && note.contains("standard input"), "{note}");
}

#[test]
fn numbers_come_out_as_the_model_wrote_them() {
    let numbers = r#"{"n":[12345678901234567.89,9007199254740993.0,1e-400]}"#;
    let mock = Mock::replying(&[numbers]);
    let sandbox = asking(&mock);
    sandbox
        .write("s.json", r#"{"type": "object", "properties": {"n": {"type": "array", "items": {"type": "number"}}}}"#)
        .write("in.jsonl", r#"{"prompt": "a"}"#);
    sandbox.run("batch -s s.json -o out.jsonl in.jsonl").ends(0, "");
    let runs = ["run -s s.json a", "run -s s.json --stream a"].map(|arguments| sandbox.run(arguments).ends(0, "").out);
    let bodies = [sandbox.run("run -s s.json --json a").out, sandbox.read("out.jsonl")];
    for text in runs.into_iter().chain(bodies.map(|body| body.split_once(r#""data":"#).unwrap().1.into())) {
        assert!(text.replace([' ', '\n'], "").starts_with(numbers), "{text}");
    }
}

#[test]
fn a_schema_with_a_slip_is_refused_by_every_command_unless_it_is_allowed() {
    let mock = Mock::replying(&[ADA]);
    let sandbox = asking(&mock);
    sandbox.write("s.json", PERSON.replace("maxLength", "maxlength")).write("ada.json", ADA);
    sandbox.write("in.jsonl", r#"{"prompt": "a"}"#);
    for command in
        ["run -s s.json a", "batch -s s.json -o o in.jsonl", "validate -s s.json ada.json", "diff s.json s.json"]
    {
        sandbox.run(command).ends(2, "did you mean `maxLength`");
        sandbox.run(&format!("{command} --allow-unknown-keywords")).ends(0, "");
    }
}

#[test]
fn a_model_that_is_misnamed_is_a_set_up_mistake() {
    let mock = Mock::new(|_| Reply::error(404, "no such model"));
    let sandbox = asking(&mock);
    sandbox.run("run -s s.json Ada").ends(2, "check the name");
    Ran::of(sandbox.command("run -s s.json Ada").env("STRUCTURED_MODEL", "smollm2")).ends(2, "--model");
}
