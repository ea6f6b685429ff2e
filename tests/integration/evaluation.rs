//! Scoring answers against labels.

use fastrand::Rng;
use serde_json::{Value, json};
use structured_core::eval::{Answer, Counts, Score};
use structured_core::testing::Scripted;
use structured_core::{Batch, Contract, Error, ErrorKind, Evaluation, Labels, StructuredOutput, Usage};

fn labels(contract: &Contract, expected: impl IntoIterator<Item = Value>) -> Labels {
    let mut labels = Labels::new(contract);
    for (row, expected) in expected.into_iter().enumerate() {
        labels.add(row, format!("prompt {row}"), expected).unwrap();
    }
    labels
}

fn answers(values: impl IntoIterator<Item = Value>) -> impl Iterator<Item = Answer> {
    values.into_iter().enumerate().map(|(row, value)| Answer::new(row, Some(value), Usage::new(9, 1)))
}

fn score_one(contract: &Contract, expected: Value, answer: Value) -> Result<Score, Error> {
    Evaluation::new(&labels(contract, [expected])).score(answers([answer]))
}

fn contract(schema: Value) -> Contract {
    Contract::from_schema(schema).unwrap()
}

fn four(counts: Counts) -> [u64; 4] {
    [counts.right, counts.wrong, counts.missing, counts.invented]
}

fn by_field(score: &Score) -> Vec<(&str, [u64; 4])> {
    score.fields.iter().map(|field| (&*field.path, four(field.counts))).collect()
}

fn tickets() -> Labels {
    let properties = json!({
        "kind": { "enum": ["bug", "bill"] },
        "city": { "type": ["string", "null"] },
        "summary": { "type": "string" },
    });
    let expected = [
        json!({ "summary": "a", "city": "Oslo", "kind": "bug" }),
        json!({ "summary": "b", "city": null, "kind": "bug" }),
        json!({ "summary": "c", "city": "Rome", "kind": "bill" }),
        json!({ "summary": "d", "city": null, "kind": "bug" }),
    ];
    labels(&contract(json!({ "type": "object", "properties": properties })), expected)
}

#[test]
fn each_fact_is_right_wrong_missing_or_invented_and_nulls_earn_nothing() {
    let labels = tickets();
    let run = [
        json!({ "kind": "bug", "city": "oslo", "summary": "x" }),
        json!({ "kind": "bill", "city": "Paris" }),
        json!({ "kind": "bill", "city": null }),
        json!({ "kind": "bug" }),
    ];
    let score = Evaluation::new(&labels).ignore("summary").score(answers(run)).unwrap();
    assert_eq!(by_field(&score), [("kind", [3, 1, 0, 0]), ("city", [1, 0, 1, 1])]);
    assert_eq!((score.rows, score.valid, score.exact), (4, 4, 2));
    assert_eq!([score.total.precision(), score.total.recall(), score.total.f1()], [4.0 / 6.0; 3]);
    assert_eq!((four(score.baseline), score.tokens_per_right_value()), ([3, 1, 2, 0], Some(10.0)));

    let json = json!(score);
    assert_eq!(json["fields"]["city"], json!({ "right": 1, "wrong": 0, "missing": 1, "invented": 1 }));
    assert_eq!(json["confusion"]["kind"][1], json!({ "expected": "bug", "answer": "bill", "count": 1 }));
    assert_eq!(json["wrong_rows"][1]["mismatches"], json!([{ "path": "city", "expected": "Rome", "answer": null }]));
    assert!(score.to_string().contains("1  \"prompt 1\"\n    kind: \"bug\" -> \"bill\"\n    city: null -> \"Paris\""));

    let nulls = Evaluation::new(&labels).score(answers(vec![json!({ "city": null }); 4])).unwrap();
    assert_eq!((nulls.total.f1(), nulls.total.precision(), nulls.tokens_per_right_value()), (0.0, 0.0, None));
}

#[test]
fn a_failed_invalid_or_absent_row_misses_all_its_facts_and_the_later_answer_counts() {
    let labels = tickets();
    let right = |row: usize| Some(labels.rows()[row].expected.clone());
    let answer = |row: usize, value| Answer::new(row, value, Usage::new(1, 0));
    let run = [
        answer(0, None),
        answer(0, right(0)),
        answer(1, None),
        answer(2, Some(json!({ "kind": "other", "city": "Rome" }))),
        answer(99, right(0)),
    ];
    let score = Evaluation::new(&labels).score(run).unwrap();
    assert_eq!((four(score.total), score.valid, score.exact, score.usage.input_tokens), ([3, 0, 7, 0], 1, 1, 3));
    assert!(score.wrong_rows[1].problem.as_ref().unwrap().contains("kind: expected one of"));
}

#[test]
fn the_contract_decides_what_is_the_same() {
    let format = |name: &str| json!({ "type": "string", "format": name });
    for (schema, expected, same, other) in [
        (json!({ "type": "string" }), json!("Große Straße 1"), json!(" GROSSE\n strasse １"), json!("Große Straße 2")),
        (json!({ "type": "string" }), json!("1 2"), json!("1  2"), json!("12")),
        (json!({ "type": "string" }), json!("1.0"), json!("1.0 "), json!("1")),
        (json!({ "type": "string" }), json!("é 10²"), json!("e\u{301} 10²"), json!("é 102")),
        (json!({ "type": "number" }), json!(100), json!(1e2), json!(100.01)),
        (
            json!({ "type": "integer" }),
            json!(9007199254740993_u64),
            json!(9007199254740993_u64),
            json!(9007199254740992_u64),
        ),
        (json!({ "enum": ["a", "A"] }), json!("a"), json!("a"), json!("A")),
        (json!({ "enum": [1, "1"] }), json!(1), json!(1.0), json!("1")),
        (json!({ "type": "boolean" }), json!(false), json!(false), json!(true)),
        (format("date"), json!("2027-01-02"), json!("2027-01-02"), json!("2027-02-01")),
        (
            format("date-time"),
            json!("2027-01-02T10:00:00+01:00"),
            json!("2027-01-02t09:00:00.0z"),
            json!("2027-01-02T10:00:00Z"),
        ),
        (format("time"), json!("00:30:00+01:00"), json!("23:30:00Z"), json!("00:30:00Z")),
        (format("duration"), json!("PT90M"), json!("PT1H30M"), json!("P90M")),
    ] {
        let contract = contract(schema);
        assert_eq!(
            by_field(&score_one(&contract, expected.clone(), same).unwrap()),
            [("$", [1, 0, 0, 0])],
            "{expected}"
        );
        assert_eq!(four(score_one(&contract, expected.clone(), other).unwrap().total), [0, 1, 0, 0], "{expected}");
    }
    assert_eq!(score_one(rust_decimal::Decimal::contract().unwrap(), json!("1.50"), json!(1.5)).unwrap().exact, 1);
}

#[test]
fn list_items_are_matched_one_to_one_and_tuples_and_maps_by_their_keys() {
    let tags =
        score_one(Vec::<String>::contract().unwrap(), json!(["a", "b", "b"]), json!(["B", "c", "a", "a"])).unwrap();
    assert_eq!(by_field(&tags), [("[]", [2, 0, 1, 2])]);
    let tuple = score_one(<(u8, u8)>::contract().unwrap(), json!([1, 2]), json!([2, 1])).unwrap();
    assert_eq!(by_field(&tuple), [("[0]", [0, 1, 0, 0]), ("[1]", [0, 1, 0, 0])]);
    let map = contract(json!({ "type": "object", "additionalProperties": { "type": "integer" } }));
    let map = score_one(&map, json!({ "a": 1, "b": 2 }), json!({ "b": 1, "c": 2 })).unwrap();
    assert_eq!(by_field(&map), [("*", [0, 1, 1, 1])]);
    assert_eq!(Vec::from_iter(map.wrong_rows[0].mismatches.iter().map(|fact| &fact.path)), ["a", "b", "c"]);
}

#[test]
fn the_match_of_list_items_is_the_best_of_all_there_are() {
    fn best(expected: &[[u8; 4]], answer: &[[u8; 4]]) -> usize {
        let Some((first, rest)) = expected.split_first() else { return 0 };
        let with = |partner: usize| {
            let shared = first.iter().zip(answer[partner]).filter(|(a, b)| **a == *b).count();
            shared + best(rest, &[&answer[..partner], &answer[partner + 1..]].concat())
        };
        (0..answer.len()).map(with).max().unwrap_or(0).max(best(rest, answer))
    }
    let mut rng = Rng::with_seed(1);
    for _ in 0..300 {
        let [expected, answer] =
            [(); 2].map(|()| Vec::from_iter((0..rng.u8(..6)).map(|_| [(); 4].map(|()| rng.u8(..3)))));
        let contract = Vec::<(u8, u8, u8, u8)>::contract().unwrap();
        let score = score_one(contract, json!(expected), json!(answer));
        assert_eq!(score.is_err(), expected.is_empty() && answer.is_empty());
        let total = score.map(|score| score.total).unwrap_or_default();
        assert_eq!(total.right as usize, best(&expected, &answer), "{expected:?} {answer:?}");
        assert_eq!((total.right + total.wrong + total.missing) as usize, 4 * expected.len());
        assert_eq!((total.right + total.wrong + total.invented) as usize, 4 * answer.len());
    }
}

#[test]
fn long_lists_are_matched_unless_thousands_of_their_objects_differ() {
    let contract = Vec::<(u32, u32)>::contract().unwrap();
    let list = |changed: u32| Value::from_iter((0..10_000).map(|item| json!([item, u32::from(item < changed)])));
    assert_eq!(four(score_one(contract, list(0), list(50)).unwrap().total), [19_950, 50, 0, 0]);
    assert!(score_one(contract, list(0), list(10_000)).unwrap_err().to_string().contains("too many list items"));
}

#[test]
fn a_field_is_ignored_by_its_path_and_a_wrong_path_is_refused() {
    #[derive(serde::Deserialize, StructuredOutput)]
    struct Part {
        note: String,
        note2: String,
        parts: Vec<Part>,
    }
    let value =
        |note: &str| json!({ "note": "a", "note2": "b", "parts": [{ "note": note, "note2": "c", "parts": [] }] });
    let labels = labels(Part::contract().unwrap(), [value("x")]);
    let ignoring = |path: &str| Evaluation::new(&labels).ignore(path).score(answers([value("y")]));
    for (path, counts) in [("parts[].note", [3, 0, 0, 0]), ("parts", [2, 0, 0, 0]), ("note2", [2, 1, 0, 0])] {
        assert_eq!(four(ignoring(path).unwrap().total), counts, "{path}");
    }
    for (path, known) in [("notes", "note, note2, parts"), ("parts.note", "parts[]"), ("", "note, note2, parts")] {
        assert!(ignoring(path).unwrap_err().to_string().ends_with(&format!("it has {known}")), "{path}");
    }
}

#[test]
fn a_value_in_a_union_is_compared_as_its_own_branch_says() {
    let branch = |tag: &str, value: Value| json!({ "type": "object", "properties": { "tag": { "const": tag }, "value": value } });
    let string = json!({ "type": "string" });
    for (other, own, expected, answer, exact) in [
        (json!({ "prefixItems": [{}, {}] }), json!({ "items": string }), json!(["a", "b"]), json!(["b", "a"]), 1),
        (json!({ "enum": ["open"] }), string.clone(), json!("open"), json!("Open"), 1),
        (json!({ "type": "string", "format": "duration" }), string.clone(), json!("PT1H"), json!("PT60M"), 0),
    ] {
        let contract = contract(json!({ "anyOf": [branch("other", other), branch("own", own)] }));
        let [expected, answer] = [expected, answer].map(|value| json!({ "tag": "own", "value": value }));
        assert_eq!(score_one(&contract, expected.clone(), answer).unwrap().exact, exact, "{expected}");
    }
    let size = contract(json!({ "anyOf": [{ "enum": [0] }, { "type": "number" }] }));
    assert!(score_one(&size, json!(2), json!(3)).unwrap().fields[0].confusion.is_empty());
}

#[test]
fn deep_lists_take_no_exponential_time() {
    let contract =
        contract(json!({ "type": "object", "properties": { "name": {}, "kids": { "items": { "$ref": "#" } } } }));
    let chain = |name| (0..50).fold(json!({ "name": name }), |kid, _| json!({ "name": "x", "kids": [kid] }));
    assert_eq!(score_one(&contract, chain("a"), chain("b")).unwrap().total.right, 50);
}

#[test]
fn the_commonest_answer_has_the_items_that_most_rows_have_and_never_fails_a_run() {
    let baseline = |contract, rows: Vec<Value>| {
        four(Evaluation::new(&labels(contract, rows.clone())).score(answers(rows)).unwrap().baseline)
    };
    let tags = vec![json!(["a", "b"]), json!(["c", "a"]), json!(["a"]), json!([])];
    assert_eq!(baseline(Vec::<String>::contract().unwrap(), tags), [3, 0, 2, 1]);
    let list = |mark: u32| Value::from_iter((0..3000).map(|item| json!([item, mark])));
    assert_eq!(baseline(Vec::<(u32, u32)>::contract().unwrap(), vec![list(0), list(1)]), [6000, 0, 6000, 0]);
}

#[test]
fn a_run_of_other_rows_is_refused() {
    let labels = tickets();
    let error = Evaluation::new(&labels).score([Answer::new("0", None, Usage::default())]).unwrap_err();
    assert!(error.to_string().ends_with(r#"the first answer has "0", and the first label 0"#), "{error}");
    let other = score_one(u8::contract().unwrap(), json!(1), json!(1)).unwrap();
    let empty = Evaluation::new(&labels).score(answers([])).unwrap();
    assert_eq!(empty.difference(&other).unwrap_err().kind(), ErrorKind::Configuration);
}

#[tokio::test]
async fn the_results_of_a_batch_are_answers() {
    let labels = labels(u8::contract().unwrap(), [json!(1), json!(2)]);
    let provider = Scripted::new(["1", "no"]);
    let ask = |prompt| u8::complete(&provider, prompt).max_attempts(1).with_report();
    let mut batch = Batch::new(labels.rows().iter().map(|label| (label.id.clone(), ask(&label.prompt))));
    let mut results = Vec::new();
    while let Some(result) = batch.next().await {
        results.push(result);
    }
    assert_eq!(four(Evaluation::new(&labels).score(results).unwrap().total), [1, 0, 1, 0]);
}

/// Runs on 60 rows of three facts. Rows differ in how hard they are, and the facts of a row tend to fail together.
struct Simulation {
    labels: Labels,
    rng: Rng,
}

impl Simulation {
    const ROWS: usize = 60;

    fn new() -> Self {
        let labels = labels(<(bool, bool, bool)>::contract().unwrap(), vec![json!([true, true, true]); Self::ROWS]);
        Self { labels, rng: Rng::with_seed(7) }
    }

    /// A run for each `skill`, on the same fresh rows. A fact is right with the probability `0.5 + skill`.
    fn runs<const N: usize>(&mut self, skills: [f64; N]) -> [Score; N] {
        let ease = Vec::from_iter((0..Self::ROWS).map(|_| 0.3 + 0.4 * self.rng.f64()));
        skills.map(|skill| {
            let run = ease.iter().map(|ease| {
                let luck = self.rng.f64();
                json!([luck, luck, self.rng.f64()].map(|luck| luck < ease + skill))
            });
            Evaluation::new(&self.labels).score(answers(run)).unwrap()
        })
    }
}

#[test]
fn equal_runs_raise_about_one_false_alarm_in_twenty_and_intervals_hold_the_truth_as_often() {
    let mut simulation = Simulation::new();
    let mut alarms = 0;
    let mut misses = 0;
    for _ in 0..1000 {
        let [first, second] = simulation.runs([0.2, 0.2]);
        let difference = first.difference(&second).unwrap();
        alarms += u32::from(difference.low > 0.0 || difference.high < 0.0);
        misses += u32::from(!(first.low..=first.high).contains(&0.7));
    }
    println!("{alarms} false alarms and {misses} intervals without the truth, in 1000");
    assert!((30..=70).contains(&alarms) && (30..=70).contains(&misses));
}

#[test]
fn a_better_run_is_told_apart_but_not_by_a_handful_of_rows() {
    let [worse, better] = Simulation::new().runs([-0.1, 0.3]);
    assert!(worse.difference(&better).unwrap().low > 0.0 && better.difference(&worse).unwrap().high < 0.0);

    let labels = labels(bool::contract().unwrap(), vec![json!(true); 2]);
    let [wrong, right] =
        [false, true].map(|value| Evaluation::new(&labels).score(answers(vec![json!(value); 2])).unwrap());
    assert!(wrong.difference(&right).unwrap().low < 0.0);
    assert!(right.low < 0.5 && right.high == 1.0);
}
