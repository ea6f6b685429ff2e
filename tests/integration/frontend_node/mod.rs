//! The exports compile under `tsc --strict`, and Zod and Ajv reach the reader's verdict. `.ci/frontend/run` runs these.

mod project;

use std::fmt::Write;

use fastrand::Rng;
use futures_lite::future::block_on;
use project::{Project, Verdict};
use serde::Deserialize;
use serde_json::{Value, json};
use structured_core::testing::Scripted;
use structured_core::{Contract, Deltas, ErrorKind, Event, Export, Stage, StructuredOutput};
use structured_tests::types::{self, Ticket};
use structured_tests::{corpus, generate, schemas};

use crate::NONE;

/// A contract, and the values to hold against its export.
struct Case {
    label: String,
    contract: Contract,
    values: Vec<Value>,
}

#[derive(Debug, Default)]
struct Tally {
    exports: usize,
    with_omissions: usize,
    valid: usize,
    invalid: usize,
    /// Valid values that Zod refused for an integer past 2^53.
    too_large: usize,
    /// Values that are invalid only as they are spelt, which JavaScript cannot see: draft 4 refuses `1.0` as an integer.
    respelt: usize,
    /// Invalid values whose first issue has a code and a path that the reader gives too.
    same_first_issue: usize,
}

fn has_unsafe_integer(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_unsafe_integer),
        Value::Object(members) => members.values().any(has_unsafe_integer),
        _ => value.as_f64().is_some_and(|number| (2_f64.powi(53)..=2_f64.powi(64)).contains(&number.abs())),
    }
}

/// Whether `value` is valid once its whole numbers are written as JavaScript writes them.
fn is_respelt(contract: &Contract, value: &Value) -> bool {
    fn respell(value: &Value) -> Value {
        match value {
            Value::Array(items) => items.iter().map(respell).collect(),
            Value::Object(members) => members.iter().map(|(key, value)| (key, respell(value))).collect(),
            _ => value.to_string().strip_suffix(".0").and_then(|digits| digits.parse().ok()).unwrap_or(value.clone()),
        }
    }
    contract.from_json(&respell(value).to_string()).is_ok()
}

fn place(issue: &Value) -> String {
    format!("{} {}", issue["code"].as_str().unwrap(), issue["path"])
}

/// Compiles each case's exports, and holds Zod against the reader. `inspect` sees each verdict that must agree.
fn compare(name: &str, cases: &[Case], mut inspect: impl FnMut(&Case, &Value, &Verdict)) -> Tally {
    let mut project = Project::new(name, &Export::new().with::<bool>(), "strict.json");
    let mut omissions = Vec::new();
    for (index, case) in cases.iter().enumerate() {
        let export = Export::new().with_contract(&case.contract).named("Root");
        let (mut types, zod) = (export.typescript().unwrap().text, export.zod().unwrap());
        // The types must take what Zod gives.
        writeln!(types, r#"export const parsed = (root: import("./zod{index}.js").Root): Root => root;"#).unwrap();
        project.write(&format!("types{index}.ts"), &types);
        project.write(&format!("zod{index}.ts"), &zod.text);
        project.ask(&format!("zod{index}.js"), "Root", None, &case.values);
        omissions.push(zod.omissions.iter().filter(|omission| !omission.is_about_output).count());
    }

    let (mut tally, mut faults) = (Tally::default(), Vec::new());
    for ((case, omissions), verdicts) in cases.iter().zip(omissions).zip(project.verdicts()) {
        tally.exports += 1;
        tally.with_omissions += usize::from(omissions > 0);
        for (value, zod) in case.values.iter().zip(verdicts).filter(|_| omissions == 0) {
            match (case.contract.from_json(&value.to_string()), zod.valid) {
                (Ok(_), true) => tally.valid += 1,
                (Ok(_), false) if has_unsafe_integer(value) => {
                    tally.too_large += 1;
                    continue;
                }
                (Err(_), true) if is_respelt(&case.contract, value) => tally.respelt += 1,
                (Err(error), false) => {
                    tally.invalid += 1;
                    tally.same_first_issue +=
                        usize::from(error.issues().iter().any(|issue| place(&json!(issue)) == place(&zod.issues[0])));
                }
                (ours, _) => faults.push(format!(
                    "{:.900} on {:.600}: {ours:?}, {:?}",
                    case.label,
                    value.to_string(),
                    zod.issues.first()
                )),
            }
            inspect(case, value, &zod);
        }
    }
    println!("{name}: {tally:?}");
    assert!(faults.is_empty(), "{} verdicts differ:\n{}", faults.len(), faults[..faults.len().min(12)].join("\n"));
    tally
}

/// Each sample's values, and many that differ from one of them in one place.
fn derived_cases() -> Vec<Case> {
    let mut rng = Rng::with_seed(6);
    let case = |sample: types::Sample| {
        let mut values = sample.values;
        for value in values.iter_mut().filter(|value| has_unsafe_integer(value)) {
            (value["large"], value["signed"]) = (json!((1_u64 << 53) - 1), json!(1 - (1_i64 << 53)));
        }
        for _ in 0..400 {
            let mut value = generate::pick(&mut rng, &values[..values.len().min(2)]).clone();
            generate::mutate(&mut rng, &mut value);
            values.push(value);
        }
        Case { label: sample.contract.name().into(), contract: sample.contract.clone(), values }
    };
    types::samples().into_iter().map(case).collect()
}

#[test]
#[ignore = "needs Node"]
fn zod_gives_the_readers_verdict_and_issues_on_derived_types() {
    let mut strays = Vec::new();
    let tally = compare("derived", &derived_cases(), |case, value, zod| {
        let Err(error) = case.contract.from_json(&value.to_string()) else { return };
        let ours: Vec<_> = error.issues().iter().map(|issue| place(&json!(issue))).collect();
        let theirs: Vec<_> = zod.issues.iter().map(place).collect();
        // A union without a tag has no one right place for its issue.
        let is_untagged = case.label == "Untagged";
        // Zod stops at a list's length, so it may have fewer.
        let is_same = theirs.iter().all(|issue| ours.contains(issue))
            && (ours.len() == theirs.len() || ours.iter().any(|issue| issue.contains("invalid_length")));
        if !is_same && !is_untagged && !has_unsafe_integer(value) {
            strays.push(format!("{value}: {ours:?}, {theirs:?}"));
        }
    });
    assert_eq!(strays[..strays.len().min(12)], NONE, "{} in all", strays.len());
    assert!(tally.with_omissions == 0 && tally.valid > 500 && tally.invalid > 3000);
}

#[test]
#[ignore = "needs Node"]
fn zod_gives_the_readers_verdict_on_generated_schemas() {
    let mut rng = Rng::with_seed(6);
    let case = |_| {
        let schema = schemas::schema(&mut rng, 3);
        let values = (0..40).map(|_| schemas::instance(&mut rng, &schema, 3)).collect();
        Some(Case { label: schema.to_string(), contract: crate::lenient(schema).ok()?, values })
    };
    let tally = compare("generated", &(0..500).filter_map(case).collect::<Vec<_>>(), |_, _, _| {});
    assert!(tally.valid > 4000 && tally.invalid > 4000);
}

#[test]
#[ignore = "needs Node and STRUCTURED_CORPUS"]
fn zod_gives_the_readers_verdict_on_the_corpus() {
    let case = |case: corpus::Case| {
        let contract = case.contract().ok()?;
        Some(Case { label: case.name, contract, values: case.tests.into_iter().map(|test| test.data).collect() })
    };
    let tally =
        compare("corpus", &corpus::real_schemas().into_iter().filter_map(case).collect::<Vec<_>>(), |_, _, _| {});
    assert!(tally.exports - tally.with_omissions >= 1000);
}

#[test]
#[ignore = "needs Node"]
#[allow(dead_code)]
fn zod_agrees_at_the_edges_and_hostile_text_stays_text() {
    #[derive(Deserialize, StructuredOutput)]
    struct Tags(#[structured(unique, each(trim, length(min = 1, max = 2)))] Vec<String>);
    #[derive(Deserialize, StructuredOutput)]
    struct Day(#[structured(trim, format = "date")] String);
    #[derive(Deserialize, StructuredOutput)]
    struct Change(#[structured(range(exclusive_min = -0.5, max = 100), multiple_of = 0.01)] rust_decimal::Decimal);

    let derived = |contract: Result<&Contract, _>, values: Value| (contract.cloned().unwrap(), values);
    let run_time = |schema: Value, values: Value| (Contract::from_schema(schema).unwrap(), values);
    let hostile = "*/ throw 1; /* \" ' ` ${x} \\ \u{2028} \0 \r // \n@ts-expect-error";
    let texts = json!([
        "", "a", "a/b", "a-b", "a b", "\n", "\r", "\u{2028}", "\u{85}", "\u{a0}", "\u{feff}", "é", "😀", "٣", "]", "}",
        "_", "a\n", hostile
    ]);
    let mut cases = vec![
        derived(Tags::contract(), json!([["😀😀"], ["😀😀😀"], ["\u{feff}\u{a0}"], ["\u{85}"], [" ab "], ["a", " a"]])),
        derived(Day::contract(), json!([" 2028-02-29\n", "2027-02-29", "1900-02-29", "2000-02-29"])),
        derived(
            <rust_decimal::Decimal>::contract(),
            json!(["1.50", "x", 0.1, 0.123_456_789_012_345_67, 1e20, 1e-30, 1_234_567_890_123_456_u64]),
        ),
        derived(
            Change::contract(),
            json!(["-0.50", "-0.49", "0", "100.0", "100.00000000000000000001", "0.005", "101", "x", 19.99, -1]),
        ),
        derived(f32::contract(), json!([f32::MAX, 3.402_823_5e38, 3.5e38])),
        derived(u64::contract(), json!([(1_u64 << 53) - 1, (1_u64 << 53) + 1, 1e30, 1.0, 1.5])),
        run_time(json!({ "multipleOf": 0.07 }), json!([2.03, 0.070_000_000_000_000_02, 7e20, 1e20, 0, -0.14])),
        run_time(json!({ "type": "integer", "multipleOf": 2 }), json!([4_503_599_627_370_497_u64, 4])),
        run_time(
            json!({
                "title": hostile, "description": hostile, "type": "object", "required": ["__proto__"],
                "properties": {
                    "__proto__": { "type": "integer", "description": "@ts-expect-error", "default": hostile },
                    "toString": { "type": "string" }, hostile: { "enum": [hostile, "__proto__", { "__proto__": 1 }] },
                },
            }),
            json!([{}, { "__proto__": 1 }, { "__proto__": "1" }, { "__proto__": 1, hostile: hostile }, { "__proto__": 1, hostile: {} }]),
        ),
        run_time(
            json!({ "additionalProperties": { "type": "integer" } }),
            json!([{ "__proto__": 1 }, { "__proto__": {} }]),
        ),
        run_time(json!({ "additionalProperties": false }), json!([{ "__proto__": 1 }, {}])),
    ];
    let patterns = [
        "^.$",
        r"^\s$",
        r"^\S$",
        r"^\w$",
        r"\d",
        "a/b",
        r"a\-b",
        r"a\ b",
        r"^[\w\-\_]+$",
        "]",
        "}",
        r"^\p{L}$",
        "^[^a]$",
        "a$",
        r"\bb",
        "\n",
        "",
        "[/]",
    ];
    cases.extend(patterns.map(|pattern| run_time(json!({ "pattern": pattern }), texts.clone())));
    let formatted = json!([
        "2027-01-31T09:30:00Z",
        "2027-01-31t09:30:00+01:00",
        "23:59:60Z",
        "P1DT12H",
        "\"a b\"@[192.0.2.1]",
        "a@b",
        "a..b@c",
        "192.0.2.01",
        "::1",
        "https://example.com/a?b#c",
        "https://example.com/a b",
        "123e4567-e89b-02d3-0456-426614174000",
        format!("{}@b.c", "a".repeat(250)),
        format!("{}@b.c", "a".repeat(251)),
    ]);
    let formats = ["date", "time", "date-time", "duration", "email", "hostname", "ipv4", "ipv6", "uri", "uuid"];
    cases.extend(formats.map(|format| run_time(json!({ "format": format }), formatted.clone())));

    let case = |(contract, values): (Contract, Value)| Case {
        label: contract.schema().to_string(),
        contract,
        values: serde_json::from_value(values).unwrap(),
    };
    let tally = compare("edges", &cases.into_iter().map(case).collect::<Vec<_>>(), |case, value, zod| {
        if let Ok(ours) = case.contract.from_json(&value.to_string()) {
            assert!(
                ours == zod.value || ours.as_f64().is_some_and(|ours| zod.value.as_f64() == Some(ours)),
                "{ours} {}",
                zod.value
            );
        }
    });
    assert_eq!((tally.with_omissions, tally.too_large), (0, 1));
}

#[test]
#[ignore = "needs Node"]
fn a_folder_passes_the_strictest_options_and_ajv_agrees() {
    let cases = derived_cases();
    let named = |export: Export, (index, case): (usize, &Case)| {
        export.with_contract(&case.contract).named(format!("Root{index}"))
    };
    let export = cases.iter().enumerate().fold(Export::new(), named);
    let mut project = Project::new("folder", &export, "strictest.json");
    let mut document: Value = serde_json::from_str(&export.json_schema().unwrap().text).unwrap();
    document.as_object_mut().unwrap().remove("anyOf");
    let mut literals = String::from("import type * as types from \"./contracts/types.js\";\n");
    for (index, case) in cases.iter().enumerate() {
        document["$ref"] = json!(format!("#/$defs/Root{index}"));
        for schema in [document.clone(), case.contract.schema()] {
            project.ask("contracts/schemas.js", &format!("Root{index}"), Some(schema), &case.values);
        }
        let valid: Vec<_> =
            case.values.iter().filter(|value| case.contract.from_json(&value.to_string()).is_ok()).collect();
        writeln!(literals, "export const valid{index}: types.Root{index}[] = {};", json!(valid)).unwrap();
    }
    project.write("literals.ts", &literals);

    for (case, verdicts) in cases.iter().flat_map(|case| [case, case]).zip(project.verdicts()) {
        for (value, verdict) in case.values.iter().zip(verdicts).filter(|(value, _)| !has_unsafe_integer(value)) {
            let is_valid = case.contract.from_json(&value.to_string()).is_ok();
            assert_eq!((verdict.valid, verdict.ajv), (is_valid, Some(is_valid)), "{}: {value}", case.label);
        }
    }
}

#[test]
#[ignore = "needs Node"]
fn what_rust_serialises_has_the_frontends_types() {
    use ErrorKind::*;
    let reply = r#"{"summary":"No refund","level":"low","amountCents":5}"#;
    let outcome =
        |reply| json!(Ticket::complete(&Scripted::new([reply]), "hi").max_attempts(1).fallback(7).blocking().unwrap());
    let outcomes = json!([outcome(reply), outcome(r#"{"summary":""}"#)]);
    let failure = json!(types::Dir::from_json(r#"{"name":"","kids":[1]}"#).unwrap_err());
    let kinds = json!([
        Invalid,
        Refused,
        Truncated,
        TooLong,
        Denied,
        Provider,
        Timeout,
        Budget,
        Configuration,
        Contract,
        Uncertain,
        Check
    ]);
    let stages = json!([Stage::Syntax, Stage::Schema, Stage::Business, Stage::Authorization]);

    let streamed = json!({ "__proto__": { "polluted": "yes, if it is assigned" }, "list": [1, ["some longer text"]] });
    let provider = Scripted::new([streamed.to_string()]).chunk_bytes(3);
    let (mut stream, mut follower, mut deltas) =
        (Value::complete(&provider, "hi").stream(), Deltas::default(), Vec::new());
    while let Some(event) = block_on(stream.next()) {
        if let Event::Progress(partial) = event {
            deltas.extend(follower.update(&partial));
        }
    }

    let quotes = structured_core::Contract::from_schema(
        json!({ "type": "array", "items": { "type": "string" }, "x-grounded": true }),
    );
    let provider = Scripted::new([r#"["tea"]"#]);
    let fields = json!(quotes.unwrap().complete(&provider, "😀 tea").with_report().blocking().unwrap().1.fields());

    let project = Project::new("protocol", &Export::new().with::<Ticket>(), "strictest.json");
    let script = format!(
        r#"import * as structured from "./contracts/structured.js";
        import type {{ Ticket }} from "./contracts/types.js";
        const outcomes: structured.Outcome<Ticket, number>[] = {outcomes};
        const failure: structured.Failure = {failure};
        const deltas: structured.Delta[] = {};
        export const words: [structured.ErrorKind[], structured.Stage[]] = [{kinds}, {stages}];
        // @ts-expect-error A degraded outcome has no value.
        outcomes.map((outcome) => outcome.value);
        const found = [0, 1].map((index) => structured.issuesAt(failure.issues, "kids", index).length);
        const fields: structured.Evidence[] = {fields};
        const source = structured.evidenceAt(fields, 0)?.source;
        const quote = source && structured.textAt("😀 tea", source);
        console.log(JSON.stringify([deltas.reduce(structured.applyDelta, undefined), "polluted" in {{}}, found, quote]));"#,
        json!(deltas),
    );
    project.write("script.ts", &script);
    assert_eq!(project.output("script.js").trim(), json!([streamed, false, [1, 0], "tea"]).to_string());
}
