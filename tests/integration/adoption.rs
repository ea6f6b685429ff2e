//! A type that exists already takes the derive with one line.

use std::net::SocketAddr;
use std::num::NonZeroI32;
use std::sync::Arc;
use std::time::Duration;

use indexmap::{IndexMap, IndexSet};
use rust_decimal::Decimal;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use structured_core::testing::Scripted;
use structured_core::{Dialect, Opaque, StructuredOutput, grounded};

use crate::{NONE, issues, oracle};

/// The issues of `valid` with one field replaced.
fn with<T: StructuredOutput>(valid: &Value, key: &str, value: Value) -> Vec<String> {
    let mut changed = valid.clone();
    changed[key] = value;
    issues(T::from_json(&changed.to_string()))
}

#[test]
fn a_type_can_keep_its_own_json_schema() {
    #[derive(Deserialize, JsonSchema, StructuredOutput)]
    #[structured(no_json_schema)]
    struct Note {
        #[schemars(title = "Theirs")]
        #[structured(length(max = 3))]
        text: String,
    }
    assert_eq!(schemars::schema_for!(Note).as_value()["properties"]["text"]["title"], "Theirs");
    assert_eq!(issues(Note::from_json(r#"{"text": "long"}"#)), ["invalid_length text"]);
    assert_eq!(Note::from_json(r#"{"text": "ok"}"#).unwrap().text, "ok");
}

#[test]
fn another_crates_type_can_be_the_root_of_a_call() {
    #[derive(Debug, PartialEq, Deserialize, JsonSchema)]
    struct Theirs {
        #[schemars(range(max = 5))]
        stars: u8,
        next: Option<Box<Theirs>>,
    }
    let replies = [r#"{"stars": 9, "next": null}"#, r#"{"stars": 5, "next": null}"#];
    let provider = Scripted::new(replies).dialect(Dialect::OPENAI);
    let Opaque(value) = Opaque::<Theirs>::complete(&provider, "Rate it.").blocking().unwrap();
    assert_eq!((value, &*provider.requests()[1].format.name), (Theirs { stars: 5, next: None }, "Theirs"));
}

#[test]
fn gardes_attributes_run_with_the_paths_of_the_json() {
    #[derive(Debug, Deserialize, garde::Validate, StructuredOutput)]
    #[serde(rename_all = "camelCase")]
    #[structured(rule = structured_core::garde)]
    struct Order {
        #[garde(dive)]
        order_lines: Vec<Line>,
        #[garde(dive)]
        #[serde(flatten)]
        rest: Line,
        #[garde(dive)]
        paid_by: Payment,
        #[garde(dive)]
        #[serde(default)]
        by_host: std::collections::HashMap<String, Line>,
    }
    #[derive(Debug, Deserialize, garde::Validate, StructuredOutput)]
    struct Line {
        #[garde(range(min = 1))]
        #[serde(rename = "n")]
        unit_count: u8,
    }
    #[derive(Debug, Deserialize, garde::Validate, StructuredOutput)]
    enum Payment {
        Card {
            #[garde(length(min = 4))]
            digits: String,
        },
        Cash {
            #[garde(skip)]
            till: u8,
        },
    }
    let wrong = r#"{"orderLines": [{"n": 1}, {"n": 0}], "n": 0, "paidBy": {"Card": {"digits": "1"}}, "byHost": {"a.b": {"n": 0}}}"#;
    let expected =
        [r#"rejected byHost["a.b"].n"#, "rejected orderLines[1].n", "rejected paidBy.Card.digits", "rejected n"];
    assert_eq!(issues(Order::from_json(wrong)), expected);
    let provider = Scripted::new([wrong, r#"{"orderLines": [], "n": 1, "paidBy": {"Cash": {"till": 1}}}"#]);
    assert_eq!(Order::complete(&provider, "Order.").blocking().unwrap().rest.unit_count, 1);
}

#[test]
fn validators_attributes_run_with_the_paths_of_the_json() {
    use validator::Validate;

    #[derive(Deserialize, Validate, StructuredOutput)]
    #[serde(rename_all = "camelCase")]
    #[structured(rule = structured_core::validator)]
    struct Order {
        #[validate(nested)]
        order_lines: Vec<Line>,
    }
    #[derive(Deserialize, Validate, StructuredOutput)]
    #[serde(rename_all = "camelCase")]
    struct Line {
        #[validate(range(min = 1))]
        unit_count: u8,
    }
    let error = Order::from_json(r#"{"orderLines": [{"unitCount": 1}, {"unitCount": 0}]}"#).err().unwrap();
    assert_eq!(error.issues()[0].to_string(), "orderLines[1].unitCount: this fails the check `range`, min 1");
    assert!(Order::from_json(r#"{"orderLines": []}"#).unwrap().validate().is_ok());
}

#[derive(Debug, PartialEq, Eq, Hash, Serialize, Deserialize, StructuredOutput)]
#[structured(rule = |tag: &Tag| tag.0 != "bad")]
struct Tag(String);

#[test]
fn common_types_work_with_the_rules_inside_them() {
    #[derive(Serialize, Deserialize, StructuredOutput)]
    struct Job {
        map: IndexMap<Arc<str>, Tag>,
        set: IndexSet<Tag>,
        #[structured(length(max = 3))]
        name: Arc<str>,
        wait: Duration,
        address: SocketAddr,
        step: NonZeroI32,
        #[structured(range(min = 1, max = 9))]
        count: Option<NonZeroI32>,
        amount: serde_json::Number,
        day: time::Date,
        hour: time::Time,
        plain: time::OffsetDateTime,
        #[serde(with = "time::serde::rfc3339")]
        sent: time::OffsetDateTime,
        #[serde(default, with = "time::serde::rfc3339::option")]
        read: Option<time::OffsetDateTime>,
    }
    let valid = json!({
        "map": { "a": "x" }, "set": ["b", "a"], "name": "abc", "wait": { "secs": 1, "nanos": 5 },
        "address": "[::1]:80", "step": -2, "count": 3, "amount": 1.5, "day": "2027-01-31", "hour": "09:30:00.0",
        "plain": "2027-01-31 09:30:00.0 +01:00:00", "sent": "2027-01-31T09:30:00Z", "read": null,
    });
    assert_eq!(json!(Job::from_json(&valid.to_string()).unwrap()), valid);
    assert!(oracle(&Job::schema()).unwrap().is_valid(&valid));
    for (key, value, issue) in [
        ("map", json!({ "a": "bad" }), "rejected map.a"),
        ("set", json!(["bad"]), "rejected set"),
        ("set", json!(["a", "a"]), "duplicate_item set[1]"),
        ("name", json!("abcd"), "invalid_length name"),
        ("wait", json!({ "secs": 1, "nanos": 1_000_000_000 }), "out_of_range wait.nanos"),
        ("address", json!("1.2.3.4:99999"), "invalid_value address"),
        ("step", json!(0), "no_matching_variant step"),
        ("count", json!(-1), "out_of_range count"),
        ("day", json!("2027-02-30"), "invalid_format day"),
        ("sent", json!("2027-01-31"), "invalid_format sent"),
    ] {
        assert_eq!(with::<Job>(&valid, key, value), [issue]);
    }
}

#[derive(Debug, Serialize, Deserialize, StructuredOutput)]
pub struct Price {
    #[structured(range(exclusive_min = 0, max = 100), multiple_of = 0.01)]
    amount: Decimal,
}

#[test]
fn a_decimals_range_and_step_hold_for_every_digit_of_a_string() {
    let check = |amount| with::<Price>(&json!({}), "amount", amount);
    for fine in [json!(19.99), json!("19.99"), json!("100.000"), json!(100)] {
        assert_eq!(check(fine), NONE);
    }
    for outside in [json!(0), json!("-0.00"), json!("100.01"), json!(101)] {
        assert_eq!(check(outside), ["out_of_range amount"]);
    }
    assert_eq!(check(json!(0.005)), ["not_multiple amount"]);
    assert_eq!(check(json!("100.00000000000000000001")), ["out_of_range amount", "not_multiple amount"]);
    assert!(Price::contract().unwrap().prompt().contains("above 0, at most 100, a multiple of 0.01"));
}

#[test]
fn a_description_replaces_the_doc_comment() {
    /// Row of `tickets`; see the migration.
    #[derive(Deserialize, StructuredOutput)]
    #[structured(description = "A support ticket.")]
    #[allow(dead_code)]
    struct Ticket {
        /// Indexed by the migration.
        #[structured(description = "")]
        state: State,
    }
    #[derive(Deserialize, StructuredOutput)]
    enum State {
        /// Set by the migration.
        #[structured(description = "Nobody has answered.")]
        Open,
    }
    let schema = Ticket::schema().to_string();
    assert!(schema.contains("A support ticket.") && schema.contains("Open: Nobody") && !schema.contains("migration"));
}

#[test]
fn a_value_built_in_code_can_be_verified() {
    assert_eq!(issues(Price { amount: Decimal::new(1999, 2) }.verify()), NONE);
    assert_eq!(issues(Price { amount: Decimal::ZERO }.verify()), ["out_of_range amount"]);
    assert_eq!(issues(vec![Tag("ok".into()), Tag("bad".into())].verify()), ["rejected [1]"]);

    #[derive(Serialize, Deserialize, StructuredOutput)]
    struct Name(#[structured(trim)] String);
    assert_eq!(issues(Name(" Ada".into()).verify()), ["invalid_value $"]);
}

#[test]
fn a_type_whose_context_is_text_sits_inside_one_whose_context_has_a_text() {
    struct Document(&'static str);
    impl AsRef<str> for Document {
        fn as_ref(&self) -> &str {
            self.0
        }
    }
    #[derive(Deserialize, StructuredOutput)]
    #[structured(context = str)]
    struct Quote(#[structured(rule = grounded)] String);
    #[derive(Deserialize, StructuredOutput)]
    #[structured(context = Document)]
    struct Review(Vec<Quote>);

    assert_eq!(issues(Review::from_json_with(r#"["tea", "rum"]"#, &Document("tea and milk"))), ["not_grounded [1]"]);
}
