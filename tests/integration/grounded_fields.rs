//! A field marked `grounded` stands in the user's text, and the report says where.

use serde::Deserialize;
use serde_json::{Value, json};
use structured_core::testing::Scripted;
use structured_core::{Attachment, Contract, Dialect, ErrorKind, Message, Report, StructuredOutput};

use crate::issues;

#[derive(Debug, Deserialize, StructuredOutput)]
struct Invoice {
    #[structured(grounded)]
    vendor: String,
    #[structured(grounded)]
    total: Option<rust_decimal::Decimal>,
    #[structured(grounded)]
    due: Option<jiff::civil::Date>,
    #[structured(grounded)]
    items: Vec<String>,
    summary: String,
}

const TEXT: &str = "Från 𝔸cme AB: tea and milk, $1,200.00 by the 3rd of March, 2025.";
const RIGHT: &str =
    r#"{"vendor": "𝔸cme AB", "total": "1200", "due": "2025-03-03", "items": ["tea", "milk"], "summary": "x"}"#;

pub fn places<'t>(report: &Report, text: &'t str) -> Vec<(String, &'t str)> {
    let places = report.fields().iter().filter_map(|field| Some((&field.path, field.source?)));
    places.map(|(path, span)| (path.to_string(), &text[span.bytes(text)])).collect()
}

/// The words of `text` in which a grounded `value` is found. A string that looks like a date is taken for one.
pub fn find<'t>(value: &Value, text: &'t str) -> Option<&'t str> {
    let mut schema = json!({ "type": if value.is_string() { "string" } else { "number" }, "x-grounded": true });
    if value.as_str().is_some_and(|text| text.len() == 10 && text.parse::<jiff::civil::Date>().is_ok()) {
        schema["format"] = "date".into();
    }
    let provider = Scripted::new([value.to_string()]);
    match Contract::from_schema(schema).unwrap().complete(&provider, text).max_attempts(1).with_report().blocking() {
        Ok((_, report)) => Some(places(&report, text)[0].1),
        Err(error) => {
            assert_eq!(error.issues()[0].code, "not_grounded");
            None
        }
    }
}

#[test]
fn each_place_is_reported_in_characters_and_in_every_dialect() {
    for provider in [Scripted::new([RIGHT]), Scripted::new([RIGHT]).dialect(Dialect::OPENAI)] {
        let (invoice, report) = Invoice::complete(&provider, TEXT).with_report().blocking().unwrap();
        assert!(invoice.due.is_some() && invoice.items.len() == 2 && invoice.summary == "x");
        let expected = [
            ("vendor", "𝔸cme AB"),
            ("total", "1,200.00"),
            ("due", "3rd of March, 2025"),
            ("items[0]", "tea"),
            ("items[1]", "milk"),
        ];
        assert_eq!(places(&report, TEXT), expected.map(|(path, text)| (path.into(), text)));
        assert_eq!(json!(report.fields()[0]), json!({ "path": ["vendor"], "source": { "start": 5, "end": 12 } }));
    }
}

#[test]
fn a_providers_schema_has_no_keyword_that_it_would_refuse() {
    let contract = Invoice::contract().unwrap();
    for dialect in [Dialect::OPENAI, Dialect::ANTHROPIC, Dialect::GEMINI, Dialect::LLAMA_CPP] {
        assert!(!contract.lower(&dialect).unwrap().schema().to_string().contains("\"x-grounded\""), "{}", dialect.name);
    }
    let imported = Contract::from_schema(contract.schema()).unwrap();
    let invented = Scripted::new([RIGHT.replace("milk", "rum")]);
    assert_eq!(issues(imported.complete(&invented, TEXT).max_attempts(1).blocking()), ["not_grounded items[1]"]);
}

#[test]
fn a_miss_is_repaired_and_null_needs_no_place() {
    let wrong = RIGHT.replace("1200", "1300").replace("𝔸cme AB", "Acne");
    let provider = Scripted::new([wrong, RIGHT.replace("\"1200\"", "null")]);
    let (invoice, report) = Invoice::complete(&provider, TEXT).with_report().blocking().unwrap();
    assert_eq!((&*invoice.vendor, invoice.total, report.fields().len()), ("𝔸cme AB", None, 4));
    let feedback = provider.requests()[1].messages.last().unwrap().content.clone();
    assert!(feedback.contains("copied exactly") && feedback.contains("text gives, or null"), "{feedback}");
}

#[test]
fn only_the_users_own_messages_are_a_source() {
    let contract = Contract::from_schema(json!({ "type": "string", "x-grounded": true })).unwrap();
    let ask = |answer: &str| {
        let provider = Scripted::new([json!(answer).to_string()]);
        let messages = vec![Message::user("To Oslo."), Message::assistant("Via Lima?"), Message::user("No, Bern.")];
        let call = contract.complete(&provider, messages).system("Rome").example("Kyiv", &json!("Kyiv"));
        call.max_attempts(1).with_report().blocking().map(|(_, report)| json!(report.fields()[0].source))
    };
    assert_eq!(ask("Bern").unwrap(), json!({ "start": 4, "end": 8 }));
    assert_eq!(ask("Oslo").unwrap(), json!({ "start": 3, "end": 7, "message": 0 }));
    for elsewhere in ["Lima", "Rome", "Kyiv"] {
        assert_eq!(issues(ask(elsewhere)), ["not_grounded $"]);
    }
}

#[test]
fn an_attachment_alone_is_refused_before_any_request() {
    let provider = Scripted::new([RIGHT]);
    let error =
        Invoice::complete(&provider, Message::user("").attach(Attachment::pdf(*b"pdf"))).blocking().unwrap_err();
    assert!(error.kind() == ErrorKind::Configuration && error.to_string().contains("attachment"), "{error}");
    assert!(provider.requests().is_empty());
}

#[test]
fn numbers_and_dates_are_found_by_value() {
    for (value, text, place) in [
        (json!(1200), "Pay $1,200.00 now", "1,200.00"),
        (json!(1200), "1.200,00 € netto", "1.200,00"),
        (json!(1200.5), "CHF 1'200.50", "1'200.50"),
        (json!(1200), "1\u{a0}200 kr", "1\u{a0}200"),
        (json!(1200), "1 200 kr", "1 200"),
        (json!(1200), "some 1.2k users", "1.2k"),
        (json!(1200), "twelve hundred men", "twelve hundred"),
        (json!(0.15), "a fee of 15%", "15%"),
        (json!(0.15), "nur 0,15 l", "0,15"),
        (json!(120000), "₹1,20,000", "1,20,000"),
        (json!(-5), "It is -5 outside", "-5"),
        (json!(-1200), r#""ACME","-1200""#, "-1200"),
        (json!(-1200), "<amt>-US$1200</amt>", "-US$1200"),
        (json!(-1200), "余额-1200元", "-1200"),
        (json!(0.05), "p<.05", ".05"),
        (json!(125.5), "Widget,3,125.50", "125.50"),
        (json!(2), "[1,2]", "2"),
        (json!("1965-03-14"), "born 3/14/65", "3/14/65"),
        (json!(0.5), "a gain of .5", ".5"),
        (json!(12), "合計１２個", "１２"),
        (json!(21), "for twenty-one guests", "twenty-one"),
        (json!(2_500_000), "raised $2.5 million", "2.5 million"),
        (json!("2025-03-03"), "on the 3rd of March, 2025.", "3rd of March, 2025"),
        (json!("2025-03-03"), "截止2025年3月3日。", "2025年3月3日"),
        (json!("2025-03-04"), "Due MAR. 4, 2025", "MAR. 4, 2025"),
        (json!("2025-03-03"), "am 3. März 2025", "3. März 2025"),
        (json!("2025-03-14"), "am 14.03.2025", "14.03.2025"),
        (json!("2025-03-14"), "by 3/14/25", "3/14/25"),
        (json!("2025-03-14"), "at 2025-03-14T09:00Z", "2025-03-14"),
        (json!("2025-03-14"), "this 14th day of March 2025", "14th day of March 2025"),
    ] {
        assert_eq!(find(&value, text), Some(place), "{value}");
    }
}

#[test]
fn digits_are_never_matched_loosely() {
    for (value, text) in [
        (json!(1201), "$1,200.00"),
        (json!(200), "$1,200.00"),
        (json!(1), "$1,200.00"),
        (json!(120), "1200"),
        (json!(1.2), "$1,200"),
        (json!(120000), "$1,200.00"),
        (json!(5), "It is -5 outside"),
        (json!(1200), "[-1200] **-1200** -€ 1200"),
        (json!(5), "p<.05"),
        (json!(200), "Paid 1,200, and left"),
        (json!(9007199254740993_u64), "9007199254740992"),
        (json!("2025-03-04"), "the 3rd of March, 2025"),
        (json!("2026-03-03"), "2025年3月3日"),
        (json!("2025-03-03"), "the 13th of March, 2025"),
        (json!("2025-03-03"), "March 30, 2025"),
        (json!("2025-03-03"), "March 3, in the year of the 2025 launch"),
        (json!("INV-1042"), "INV-1043"),
    ] {
        assert_eq!(find(&value, text), None, "{value}");
    }
}

#[test]
fn a_value_that_occurs_twice_gets_the_place_of_its_own_item() {
    let line =
        json!({ "type": "object", "properties": { "count": { "type": "integer" }, "name": { "type": "string" } } });
    let contract = Contract::from_schema(json!({ "type": "array", "items": line, "x-grounded": true })).unwrap();
    let reply = json!([{ "count": 2, "name": "tea" }, { "count": 2, "name": "jam" }, { "count": 2, "name": "tea" }]);
    let provider = Scripted::new([reply.to_string()]);
    let (_, report) = contract.complete(&provider, "2 tea\n2 jam\n2 tea").with_report().blocking().unwrap();
    assert_eq!(Vec::from_iter(report.fields().iter().map(|field| field.source.unwrap().start)), [0, 2, 6, 8, 12, 14]);
}

#[test]
fn a_schema_cannot_ground_what_no_text_spells() {
    for schema in [
        json!({ "type": "boolean", "x-grounded": true }),
        json!({ "enum": ["a", "b"], "x-grounded": true }),
        json!({ "type": "string", "x-grounded": "yes" }),
        json!({ "type": "string", "x-groundd": true }),
    ] {
        let error = Contract::from_schema(schema).unwrap_err();
        assert!(error.to_string().contains("x-grounded"), "{error}");
    }
}
