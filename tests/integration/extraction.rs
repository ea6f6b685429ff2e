//! Finding the JSON in a reply, whole and streamed.

use serde::Deserialize;
use serde_json::{Value, json};
use structured_core::{Contract, StructuredOutput};

use crate::issues;

/// The value or the issues, which must be the same when the reply arrives byte by byte.
fn read(schema: Value, reply: &str) -> Result<Value, Vec<String>> {
    let contract = Contract::from_schema(schema).unwrap();
    let mut reader = contract.reader().extract(true);
    let streamed = reply.bytes().try_for_each(|byte| reader.push(&[byte])).and_then(|()| reader.finish());
    let [streamed, whole] =
        [streamed, contract.from_reply(reply)].map(|result| result.map_err(|error| issues::<()>(Err(error))));
    assert_eq!(streamed, whole, "{reply}");
    whole
}

fn object(reply: &str) -> Result<Value, Vec<String>> {
    read(json!({ "type": "object", "properties": { "n": { "type": "integer" } } }), reply)
}

fn fails(code: &str) -> Result<Value, Vec<String>> {
    Err(vec![format!("{code} $")])
}

#[test]
fn fences_prose_and_reasoning_are_removed() {
    for reply in [
        "\u{feff} {\"n\":2}\r\n",
        "```json\n{\"n\":2}\n```",
        "Here:\r\n```JSON\r\n{\"n\":2}\r\n```\r\nAnything else?",
        r#"<think>try {"n":1}</think>{"n":2}"#,
        r#" <THINKING>{"n":1}</Thinking> <think>[</think> {"n":2}"#,
        r#"Using {defaults}: {"n":2}"#,
        r#"Use {} or { to begin :) so {"n":2}"#,
        r#"Result: {"n":2} (see [1])"#,
        r#"[1, 2 and so on] {"n":2}"#,
        r#""Quoted," it said: {"n":2}"#,
        r#"{"n":2} and again { "n": 2.0 }"#,
    ] {
        assert_eq!(object(reply), Ok(json!({ "n": 2 })), "{reply}");
    }
    assert_eq!(object("```\n{}\n```"), Ok(json!({})));
}

#[test]
fn text_inside_a_string_is_never_touched() {
    for tip in ["type ```ls``` here", "<think>a</think>", "} {\"n\":9}"] {
        let value = json!({ "tip": tip });
        assert_eq!(object(&value.to_string()), Ok(value.clone()));
        assert_eq!(object(&format!("```json\n{value}\n```")), Ok(value));
    }
}

#[test]
fn two_different_candidates_are_ambiguous_whether_they_fit_or_not() {
    for reply in [r#"{"n":2} or rather {"n":9}"#, r#"Example: {"n":0} Answer: {"n":"x"}"#, r#"{"n":0} Answer: {"n":"#] {
        assert_eq!(object(reply), fails("ambiguous_json"), "{reply}");
    }
    assert_eq!(read(json!({ "type": "array" }), "Example: [1] Answer: []"), fails("ambiguous_json"));
    assert_eq!(object(r#"Example: {"n":1} Answer: {}"#), fails("ambiguous_json"));
}

#[test]
fn nothing_inside_a_broken_value_counts() {
    for reply in [
        r#"{"n":2,"child":{"n":7},}"#,
        r#"{n: 2, child: {"n":7}}"#,
        r#"{n: 2, child: {"n":7}"#,
        r#"{'child': {"n":7}}"#,
        r#"Here: [{"n":7}]"#,
        r#"[{"n":7}, oops"#,
        r#""child": {"n":7}}"#,
        r#"{"n":7}, "more": 8}"#,
        r#"<think>it is {"n":7}"#,
        r#"{"n":50"#,
        "I cannot fill in {} for you.",
        "",
    ] {
        assert_eq!(object(reply), fails("invalid_json"), "{reply}");
    }
    assert_eq!(read(json!({ "type": "array" }), "[1,2], 3]"), fails("invalid_json"));
    assert_eq!(object(r#"[{"n":7}]"#), fails("invalid_type"));
}

#[test]
fn a_scalar_is_the_whole_reply_or_its_one_fenced_block() {
    let text = |reply| read(json!({ "type": ["string", "array"] }), reply);
    assert_eq!(text(r#"<think>hm</think> "see [1]""#), Ok(json!("see [1]")));
    assert_eq!(text("It is:\n```json\n\"high\"\n```"), Ok(json!("high")));
    assert_eq!(text("It is \"high\""), fails("invalid_json"));
}

#[test]
fn nothing_is_coerced_or_dropped() {
    #[derive(Debug, Deserialize, StructuredOutput)]
    #[allow(dead_code)]
    struct Sheet {
        rows: Option<Vec<Row>>,
        ids: Option<Vec<u8>>,
        s: Option<Status>,
    }
    #[derive(Debug, Deserialize, StructuredOutput)]
    #[allow(dead_code)]
    struct Row {
        q: u8,
    }
    #[derive(Debug, Deserialize, StructuredOutput)]
    enum Status {
        Approved,
        Rejected,
    }
    assert_eq!(issues(Sheet::from_reply(r#"{"rows":[{"q":1},{"q":"many"},{"q":3}]}"#)), ["invalid_type rows[1].q"]);
    assert_eq!(issues(Sheet::from_reply(r#"{"s":"not approved"}"#)), ["invalid_enum s"]);
    assert_eq!(issues(Sheet::from_reply(r#"{"ids":"[4,5]"}"#)), ["invalid_type ids"]);
}
