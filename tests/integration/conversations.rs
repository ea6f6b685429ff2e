//! Messages, issues and reports go to JSON and back, and an answer can join the history.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{from_value, json};
use structured_core::provider::{Fault, ProviderError};
use structured_core::testing::Scripted;
use structured_core::{Attachment, Dialect, Issue, Message, Report, StructuredOutput};

type Stock = BTreeMap<String, u8>;

#[test]
fn messages_come_back_whole() {
    let history = vec![Message::user("Look.").attach(Attachment::pdf([0, 255])), Message::answer(&[1]).unwrap()];
    let expected = json!([
        { "role": "user", "content": "Look.", "attachments": [{ "media_type": "application/pdf", "data": "AP8=" }] },
        { "role": "assistant", "content": "[1]", "is_answer": true },
    ]);
    assert_eq!(json!(history), expected);
    assert_eq!(from_value::<Vec<Message>>(expected).unwrap(), history);
    assert!(from_value::<Message>(json!({ "role": "user", "content": "x", "images": [] })).is_err());
}

#[test]
fn a_report_and_its_issues_come_back_whole() {
    #[derive(Debug, serde::Deserialize, StructuredOutput)]
    #[allow(dead_code)]
    struct Shop {
        stock: Stock,
    }
    let provider = Scripted::new([ProviderError::new(Fault::RateLimited, "wait")]).then(r#"{"stock": {"tea": -1}}"#);
    let error = Shop::complete(&provider, "x").backoff(Duration::ZERO).max_attempts(1).blocking().unwrap_err();
    assert_eq!(from_value::<Vec<Issue>>(json!(error.issues())).unwrap(), error.issues());
    let report: Report = serde_json::from_str(&json!(error.report()).to_string()).unwrap();
    assert_eq!(json!(report), json!(error.report()));
    assert_eq!(report.attempts()[0].error.as_ref().unwrap().fault, Fault::RateLimited);

    let mut issue = json!(error.issues()[0]);
    issue["code"] = "x".repeat(201).into();
    assert!(from_value::<Issue>(issue).is_err());
}

#[test]
fn an_earlier_answer_is_shown_in_the_wire_form() {
    let earlier = Message::answer(&Stock::from([("tea".into(), 2)])).unwrap();
    let of_another_type = Message::answer(&[true]).unwrap();
    let history = [Message::user("A"), earlier, Message::user("B"), of_another_type, Message::user("C")];
    let provider = Scripted::new([r#"{"value": []}"#]).dialect(Dialect::OPENAI);
    Stock::complete(&provider, &history).blocking().unwrap();
    let sent = &provider.requests()[0].messages;
    assert_eq!((&*sent[1].content, &*sent[3].content), (r#"{"value": [{"key": "tea", "value": 2}]}"#, "[true]"));
}
