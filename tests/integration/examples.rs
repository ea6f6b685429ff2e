//! Labels, and the examples that are chosen from them for each input.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use structured_core::testing::Scripted;
use structured_core::{Contract, Dialect, ErrorKind, Examples, Labels, Message, Role, StructuredOutput};

use crate::issues;

fn examples(prompts: &[impl AsRef<str>]) -> Examples {
    let mut labels = Labels::new(usize::contract().unwrap());
    for (row, prompt) in prompts.iter().enumerate() {
        labels.add(row, prompt.as_ref(), row).unwrap();
    }
    Examples::new(&labels)
}

/// The rows that a call shows for `input`, in its order.
fn shown(examples: &Examples, input: &str) -> Vec<usize> {
    let provider = Scripted::new(["0"]);
    usize::complete(&provider, input).examples(examples).blocking().unwrap();
    let answers = provider.requests().remove(0).messages.into_iter().filter(|message| message.role == Role::Assistant);
    answers.map(|message| message.content.parse().unwrap()).collect()
}

const REQUESTS: [&str; 5] = [
    "Where is my parcel?",
    "I want a refund for the broken lamp",
    "Please reset my password",
    "Was the refund sent?",
    "How do I close my account?",
];

#[test]
fn the_nearest_examples_are_shown_with_the_nearest_last() {
    let examples = examples(&REQUESTS);
    assert_eq!(shown(&examples.clone().shots(2), "The lamp came broken, so refund it"), [3, 1]);
    assert_eq!(shown(&examples.clone().shots(1), "RESETTING PASWORDS"), [2]);
    assert_eq!(shown(&examples.clone().shots(3), "where"), [2, 1, 0]);
    assert_eq!(shown(&examples.clone().shots(2), "🙂"), [1, 0]);
    assert_eq!(shown(&examples.shots(0), "parcel"), [0; 0]);
}

#[test]
fn a_few_examples_are_all_shown_in_their_order() {
    assert_eq!(shown(&examples(&REQUESTS), "parcel"), [0, 1, 2, 3, 4]);
    assert_eq!(shown(&examples(&REQUESTS).shots(usize::MAX), "parcel"), [0, 1, 2, 3, 4]);
    assert_eq!(shown(&examples(&[""; 0]), "parcel"), [0; 0]);
}

#[test]
fn a_row_is_never_its_own_example() {
    let examples = examples(&[&REQUESTS[..], &["was the  REFUND sent? "]].concat());
    assert_eq!(shown(&examples, REQUESTS[3]), [0, 1, 2, 4]);
    assert_eq!(shown(&examples.shots(1), REQUESTS[3]), [1]);
}

#[test]
fn scripts_without_spaces_are_matched_too() {
    let prompts = [
        "我的包裹在哪里",
        "我想退款，台灯坏了",
        "请帮我重置密码",
        "荷物がまだ届きません",
        "パスワードを忘れました",
        "返金をお願いします",
        "비밀번호를 잊어버렸어요",
        "ฉันลืมรหัสผ่าน",
        "พัสดุอยู่ที่ไหน",
    ];
    let examples = examples(&prompts).shots(1);
    let inputs = [
        "包裹还没到",
        "可以退款吗",
        "忘记密码了",
        "荷物はいつ届く？",
        "ﾊﾟｽﾜｰﾄﾞの変更",
        "返金できますか",
        "비밀번호 변경",
        "เปลี่ยนรหัสผ่าน",
        "ส่งพัสดุแล้ว",
    ];
    for (row, input) in inputs.into_iter().enumerate() {
        assert_eq!(shown(&examples, input), [row], "{input}");
    }
}

#[test]
fn a_rare_word_decides_among_very_many_rows_with_the_same_common_ones() {
    let common = "please tell me about all of the things in this particular order";
    let prompts =
        Vec::from_iter((0..6000).map(|row| format!("{common} {}", if row == 4321 { "zebra" } else { "today" })));
    assert_eq!(shown(&examples(&prompts).shots(1), &format!("{common} zebras")), [4321]);
}

#[test]
fn examples_follow_the_last_user_message_and_are_shown_in_wire_form() {
    type Counts = BTreeMap<String, u8>;
    let mut labels = Labels::new(Counts::contract().unwrap());
    labels.add(1, "two teas", json!({ "tea": 2 })).unwrap();
    labels.add(2, "one scone", json!({ "scone": 1 })).unwrap();
    let provider = Scripted::new([r#"{"value": []}"#]).dialect(Dialect::OPENAI);
    let messages = [Message::user("a scone"), Message::assistant("More?"), Message::user("some teas")];
    Counts::complete(&provider, messages).examples(&Examples::new(&labels).shots(1)).blocking().unwrap();
    let sent = provider.requests().remove(0).messages;
    assert_eq!([&sent[0].content, &sent[1].content], ["two teas", r#"{"value": [{"key": "tea", "value": 2}]}"#]);

    let error = u8::complete(&provider, "teas").examples(&Examples::new(&labels)).blocking().unwrap_err();
    assert_eq!((error.kind(), provider.requests().len()), (ErrorKind::Configuration, 1));
}

#[test]
fn labels_are_checked_with_their_line() {
    let contract: Contract = r#"{"type": "object", "properties": {"age": {"type": "integer"}}}"#.parse().unwrap();
    let first = "\u{feff}{\"prompt\": \"a\", \"expected\": {\"age\": 1.0}}\r\n \r\n";
    let parse = |line: &str| Labels::parse(&contract, &format!("{first}{line}\r\n"));

    let labels = parse(r#"{"prompt": "b", "expected": {}, "note": 1}"#).unwrap();
    let rows = Vec::from_iter(labels.rows().iter().map(|label| (label.id.clone(), label.expected.clone())));
    assert_eq!(rows, [("row-1".into(), json!({ "age": 1 })), (Value::from("row-2"), json!({}))]);
    assert_eq!(issues(parse(r#"{"prompt": "b", "expected": {"age": "1"}}"#)), ["invalid_type expected.age"]);
    assert_eq!(issues(parse(r#"{"prompt": "b", "expected": {"aeg": 1}}"#)), ["unknown_field expected.aeg"]);
    for (line, cause) in [
        (r#"{"prompt": "b", "expected": []}"#, "does not fit"),
        (r#"{"prompt": "b"}"#, "`expected`"),
        (r#"{"prompt": " ", "expected": {}}"#, "blank"),
        (r#"{"id": "row-1", "prompt": "b", "expected": {}}"#, "used twice"),
        (r#"{"id": [], "prompt": "b", "expected": {}}"#, "a string or an integer"),
        (r#"{"prompt": "b","#, "invalid_json"),
    ] {
        let message = parse(line).unwrap_err().to_string();
        assert!(message.starts_with("line 3: ") && message.contains(cause), "{message}");
    }
}
