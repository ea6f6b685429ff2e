//! A long text, read in parts, gives one value.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use structured_core::provider::{Fault, Profile, ProviderError, Reply, ReplyFuture, Request, Stop};
use structured_core::testing::Scripted;
use structured_core::{Contract, ErrorKind, Provider, StructuredOutput, Usage};

use crate::grounded_fields::places;
use crate::issues;

/// A model that is a function of the text that it is asked about. Each reply uses 100 tokens.
pub struct Reader<F> {
    profile: Profile,
    answer: F,
    pub asked: Mutex<Vec<String>>,
}

pub fn reader<F: Fn(&str) -> Result<Reply, ProviderError>>(answer: F) -> Reader<F> {
    Reader { profile: Profile::new("reader", "m"), answer, asked: Mutex::default() }
}

pub fn says(value: Value) -> Result<Reply, ProviderError> {
    Ok(Reply::new(Stop::Complete, value.to_string()))
}

impl<F: Fn(&str) -> Result<Reply, ProviderError> + Send + Sync> Provider for Reader<F> {
    fn profile(&self) -> &Profile {
        &self.profile
    }

    fn send(&self, request: Request) -> ReplyFuture<'_> {
        let text = &request.original_messages().last().unwrap().content;
        self.asked.lock().unwrap().push(text.clone());
        Box::pin(std::future::ready((self.answer)(text).map(|reply| reply.with_usage(Usage::new(90, 10)))))
    }
}

#[derive(Debug, Deserialize, StructuredOutput)]
struct Order {
    #[structured(grounded)]
    buyer: String,
    #[structured(length(min = 3))]
    lines: Vec<Line>,
}

#[derive(Debug, PartialEq, Deserialize, StructuredOutput)]
struct Line {
    #[structured(grounded)]
    name: String,
    count: u32,
}

/// The last buyer in `text`, and each of its whole lines such as `<3 tea>`.
fn read_order(text: &str) -> Value {
    let buyer = text.rsplit_once("Buyer ").and_then(|(_, rest)| Some(rest.split_once('!')?.0));
    let lines = text.split('<').skip(1).filter_map(|rest| rest.split_once('>')?.0.split_once(' '));
    let lines = lines.map(|(count, name)| json!({ "name": name, "count": count.parse::<u32>().unwrap() }));
    json!({ "buyer": buyer, "lines": Value::from_iter(lines) })
}

fn order_text(lines: usize) -> String {
    let lines = (0..lines).map(|line| format!("We would like <{line} tëa{line}> please.\n"));
    format!("Buyer Åsa!\n{}", String::from_iter(lines))
}

#[test]
fn no_item_is_lost_or_doubled_and_a_real_repeat_stays() {
    for seed in 0..300 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let kinds = [1, 3, 1000][seed as usize % 3];
        let separator = ["\n", ". ", "\r\n\r\n", " "][seed as usize % 4];
        let line = |_| format!("{}<{} tëa{}>", "and so ".repeat(rng.usize(..4)), rng.u32(1..3), rng.u32(..kinds));
        let text = format!("Buyer Åsa! {}", Vec::from_iter((0..60).map(line)).join(separator));
        let size = rng.usize(120..900);
        let model = reader(|text| says(read_order(text)));
        let (order, report) = Order::complete(&model, &*text).in_parts(size).with_report().blocking().unwrap();

        let expected: Order = serde_json::from_value(read_order(&text)).unwrap();
        assert_eq!(order.lines, expected.lines, "seed {seed}");
        assert!(model.asked.lock().unwrap().iter().all(|part| part.chars().count() <= size), "seed {seed}");
        let found = Vec::from_iter(places(&report, &text).into_iter().map(|(_, words)| words));
        let names = expected.lines.iter().map(|line| &*line.name);
        assert_eq!(found, Vec::from_iter([&*order.buyer].into_iter().chain(names)), "seed {seed}");
    }
}

#[test]
fn a_text_that_fits_is_one_ordinary_call() {
    let model = reader(|text| says(read_order(text)));
    let (_, report) = Order::complete(&model, order_text(3)).in_parts(1000).with_report().blocking().unwrap();
    assert!(matches!(report.attempts(), [attempt] if attempt.part.is_none()));
}

#[test]
fn parts_that_disagree_are_asked_about_once_more_with_only_their_passages() {
    let text = format!("{}Correction: Buyer Björn!", order_text(300));
    let model = reader(|text| says(read_order(text)));
    let (order, report) = Order::complete(&model, &*text).in_parts(3000).with_report().blocking().unwrap();
    assert_eq!((&*order.buyer, order.lines.len()), ("Björn", 300));
    assert_eq!(places(&report, &text)[0], ("buyer".into(), "Björn"));
    assert_eq!(report.attempts().iter().filter(|attempt| attempt.part.is_none()).count(), 1);
    let question = model.asked.lock().unwrap().pop().unwrap();
    assert!(question.contains("Åsa") && question.contains("Björn") && question.len() < 1000, "{question}");
}

#[test]
fn the_whole_contract_and_its_checks_judge_the_result() {
    let model = reader(|text| says(read_order(text)));
    let padded = format!("{}{}", "Hello.\n".repeat(50), order_text(2));
    assert_eq!(issues(Order::complete(&model, padded).in_parts(100).blocking()), ["invalid_length lines"]);
    let nameless = order_text(9).replace("Buyer", "");
    assert_eq!(issues(Order::complete(&model, nameless).in_parts(100).blocking()), ["required buyer"]);

    let call = Order::complete(&model, order_text(9)).in_parts(100).authorize_value(|order| order.lines.len() < 9);
    let error = call.blocking().unwrap_err();
    assert_eq!((error.kind(), error.report().candidate()), (ErrorKind::Denied, None));
    assert!(error.report().attempts().iter().all(|attempt| attempt.raw.is_empty()));
}

#[test]
fn a_part_whose_reply_is_truncated_is_split_again() {
    let model = reader(|text| {
        if text.matches('<').count() > 6 { Ok(Reply::new(Stop::Truncated, "{")) } else { says(read_order(text)) }
    });
    for size in [700, 100_000] {
        let order = Order::complete(&model, order_text(50)).in_parts(size).blocking().unwrap();
        assert_eq!(Vec::from_iter(order.lines.iter().map(|line| line.count)), Vec::from_iter(0..50));
    }
    let endless = reader(|_| Ok(Reply::new(Stop::Truncated, "{")));
    let error = Order::complete(&endless, order_text(5000)).in_parts(5000).blocking().unwrap_err();
    assert!(error.kind() == ErrorKind::Truncated && error.report().attempts().len() < 200, "{error}");
}

#[test]
fn a_part_that_fails_is_named_and_the_report_keeps_what_the_others_found() {
    let text = order_text(50);
    let model = reader(|text| says(if text.contains("<25 ") { json!({ "lines": 1 }) } else { read_order(text) }));
    let error = Order::complete(&model, &*text).in_parts(300).max_attempts(2).blocking().unwrap_err();
    let failed = Vec::from_iter(error.report().attempts().iter().filter(|attempt| !attempt.issues.is_empty()));
    let part = failed[0].part.unwrap();
    assert!(failed.len() == 2 && text[part.bytes(&text)].contains("<25 "));
    assert!(error.to_string().contains(&format!("character {} to {}", part.start, part.end)), "{error}");
    let found: Order = serde_json::from_str(error.report().candidate().unwrap()).unwrap();
    assert!(found.lines.len() > 40 && found.lines.last().unwrap().count == 49);
}

#[test]
fn one_token_ceiling_and_one_deadline_cover_all_parts_but_each_has_its_own_calls() {
    let model = reader(|text| says(read_order(text)));
    let call = || Order::complete(&model, order_text(200)).in_parts(200);
    let steps = Arc::new(Mutex::new((0, 0)));
    let shown = Arc::clone(&steps);
    let counted = call().max_calls(1).on_progress(move |done, total| *shown.lock().unwrap() = (done, total));
    let (_, report) = counted.with_report().blocking().unwrap();
    let parts = report.attempts().len();
    assert_eq!((*steps.lock().unwrap(), report.usage().total_tokens()), ((parts, parts), 100 * parts as u64));

    let error = call().max_total_tokens(1000).blocking().unwrap_err();
    assert!(error.kind() == ErrorKind::Budget && error.report().attempts().len() < 20, "{error}");

    let slow = Scripted::new(["[]"; 1000]).delay(Duration::from_millis(100));
    let call = Vec::<String>::complete(&slow, order_text(1000)).in_parts(100).timeout(Duration::from_millis(250));
    assert_eq!(call.blocking().unwrap_err().kind(), ErrorKind::Timeout);
    assert!((8..=32).contains(&slow.requests().len()), "{}", slow.requests().len());
}

#[test]
fn a_joined_value_keeps_each_fields_confidence() {
    let schema = json!({ "type": "object", "properties": { "n": { "type": "integer" } }, "required": ["n"] });
    let replies = [[("{\"n\": ", 1.0), ("null", 0.9), ("}", 1.0)], [("{\"n\": ", 1.0), ("7", 0.5), ("}", 1.0)]];
    let provider = Scripted::new(replies);
    let contract = Contract::from_schema(schema).unwrap();
    let call = contract.complete(&provider, "Nothing is said here.\n\nThe number is seven.").in_parts(30);
    let (value, report) = call.confidence(true).with_report().blocking().unwrap();
    assert_eq!((value, json!(report.fields())), (json!({ "n": 7 }), json!([{ "path": ["n"], "confidence": 0.5 }])));
}

#[test]
fn the_error_for_a_prompt_that_is_too_long_names_the_option() {
    let model = reader(|_| Err(ProviderError::new(Fault::TooLong, "too long")));
    let error = Order::complete(&model, order_text(3)).blocking().unwrap_err();
    assert!(error.kind() == ErrorKind::TooLong && error.to_string().contains("`in_parts`, `--parts`"), "{error}");
}

#[test]
fn a_set_may_repeat_an_item_in_a_part() {
    let provider = Scripted::new([r#"["Ada", "Ada"]"#, r#"["Alan", "Ada"]"#]);
    let call = std::collections::BTreeSet::<String>::complete(&provider, "Ada thanked Ada.\n\nAlan thanked Ada.");
    assert_eq!(Vec::from_iter(call.in_parts(30).blocking().unwrap()), ["Ada", "Alan"]);
}

#[test]
fn a_mention_in_the_shared_text_is_not_taken_for_an_item() {
    let mut rng = fastrand::Rng::with_seed(1);
    let line =
        |_| format!("{} {}\n", ["INFO", "ERROR"][rng.usize(..2)], ["disk full", "disk", "no route"][rng.usize(..3)]);
    let log = String::from_iter((0..300).map(line));
    // The second spells its items otherwise than the text does.
    for spell in [str::to_owned, str::to_uppercase] {
        let errors =
            |text: &str| Vec::from_iter(text.lines().filter_map(|line| line.strip_prefix("ERROR ")).map(spell));
        let model = reader(|text| says(json!(errors(text))));
        for size in [100, 333, 2000] {
            assert_eq!(
                Vec::<String>::complete(&model, &log).in_parts(size).blocking().unwrap(),
                errors(&log),
                "{size}"
            );
        }
    }
}

#[test]
fn an_item_that_a_cut_goes_through_is_kept_once_and_whole() {
    let read = |text: &str| {
        let order = |order: &str| {
            let mut lines = order.lines();
            (lines.next().unwrap().parse().unwrap(), lines.map(|line| line[2..].into()).collect())
        };
        Vec::<(u32, Vec<String>)>::from_iter(text.split("Order ").skip(1).map(order))
    };
    let text = String::from_iter((100..200).map(|id| format!("Order {id}\n{}", "- Gear\n".repeat(1 + id % 2))));
    let model = reader(|text| says(json!(read(text))));
    for size in [150, 211, 400] {
        assert_eq!(Vec::<(u32, Vec<String>)>::complete(&model, &text).in_parts(size).blocking().unwrap(), read(&text));
    }
}

#[test]
fn a_line_of_numbers_is_cut_between_them() {
    let numbers = Vec::from_iter(1001..1600_u32);
    let text = json!(numbers).to_string().replace(['[', ']'], "");
    let model = reader(|text| says(text.split(',').filter_map(|number| number.parse::<u32>().ok()).collect()));
    for size in [50, 700] {
        assert_eq!(Vec::<u32>::complete(&model, &text).in_parts(size).blocking().unwrap(), numbers);
    }
}

#[test]
fn a_maps_values_are_joined_and_a_constant_needs_no_part() {
    let pair = json!({ "type": "object", "properties": { "x": { "type": "integer" }, "y": { "type": "integer" } }, "required": ["x", "y"] });
    let properties =
        json!({ "kind": { "const": "map" }, "points": { "type": "object", "additionalProperties": pair } });
    let schema = json!({ "type": "object", "properties": properties, "required": ["kind", "points"] });
    let answer = |x: Value, y: Value| json!({ "kind": null, "points": { "a": { "x": x, "y": y } } }).to_string();
    let provider = Scripted::new([answer(json!(1), Value::Null), answer(Value::Null, json!(2))]);
    let call = Contract::from_schema(schema).unwrap().complete(&provider, "The x of a is 1.\n\nThe y of a is 2.");
    assert_eq!(call.in_parts(25).blocking().unwrap(), json!({ "kind": "map", "points": { "a": { "x": 1, "y": 2 } } }));
}
