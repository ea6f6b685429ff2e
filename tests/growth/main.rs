//! Cost grows no faster than the input, or the input is refused. Steps and bytes are counted, never time.

mod generate;

use serde_json::{Value, json};
use structured_core::testing::{Scripted, steps_taken};
use structured_core::{Contract, Dialect, ErrorKind, Export};

use generate::{AXES, Axis, Sample, Size, sample};

#[derive(Clone, Copy, Debug)]
struct Cost {
    steps: u64,
    /// All that was allocated, and the most at one time.
    bytes: u64,
    peak: u64,
}

fn cost<T>(job: impl FnOnce() -> T) -> (T, Cost) {
    let (before, mut result) = (steps_taken(), None);
    let allocated = allocation_counter::measure(|| result = Some(job()));
    (result.unwrap(), Cost { steps: steps_taken() - before, bytes: allocated.bytes_total, peak: allocated.bytes_max })
}

/// What each job costs. Those that may refuse have to do so in so many words.
fn costs(Sample { schema, valid, invalid }: Sample) -> Vec<(&'static str, Cost)> {
    let (valid, invalid) = (valid.to_string(), invalid.to_string());
    let changed = schema.to_string().replace(r#""minimum":0"#, r#""minimum":1"#).parse::<Contract>().unwrap();
    let (contract, compiling) = cost(|| Contract::from_schema(schema).unwrap());
    let or_refusal =
        |error: Option<structured_core::Error>| assert!(error.is_none_or(|error| error.kind() == ErrorKind::Contract));
    let export = Export::new().with_contract(&contract);
    let lower = |dialect| or_refusal(contract.lower(&dialect).map(|wire| (wire.explain(), wire.prompt().len())).err());
    vec![
        ("compile", compiling),
        ("validate", cost(|| contract.from_json(&valid).unwrap()).1),
        ("explain", cost(|| assert_eq!(contract.from_json(&invalid).unwrap_err().issues()[0].code, "out_of_range")).1),
        ("lower", cost(|| [Dialect::OPENAI, Dialect::GEMINI].map(lower)).1),
        (
            "export",
            cost(|| [export.typescript(), export.zod(), export.json_schema()].map(|text| or_refusal(text.err()))).1,
        ),
        ("diff", cost(|| assert!(contract.diff(&changed)[0].breaks_stored_data)).1),
    ]
}

#[test]
fn ten_times_the_size_along_any_axis_costs_about_ten_times_at_most() {
    for seed in 0..8 {
        for axis in AXES {
            // The other axes add to the cost, and would hide this one's growth at a single step. Depth has a limit.
            let sizes = std::iter::successors(Some(Size::SMALL), |size| Some(size.tenfold(axis)));
            let all: Vec<_> =
                sizes.take(if axis == Axis::Depth { 2 } else { 3 }).map(|size| costs(sample(seed, size))).collect();
            for ((job, small), (_, large)) in all.windows(2).flat_map(|pair| pair[0].iter().zip(&pair[1])) {
                let is_linear = large.steps <= 13 * small.steps + 50_000 && large.bytes <= 13 * small.bytes + (1 << 20);
                assert!(is_linear, "seed {seed}, {job} along {axis:?}: {small:?} to {large:?}");
            }
        }
    }
}

#[test]
fn two_axes_at_once_do_not_multiply_the_memory_of_a_check() {
    for seed in 0..3 {
        for (first, second) in
            AXES.iter().enumerate().flat_map(|(at, first)| AXES[..at].iter().map(|second| (*first, *second)))
        {
            let sample = sample(seed, Size::SMALL.tenfold(first).tenfold(second));
            let input = (sample.schema.to_string().len() + sample.valid.to_string().len()) as u64;
            for (job, cost) in costs(sample).into_iter().take(3) {
                assert!(
                    cost.peak <= 100 * input + (2 << 20),
                    "seed {seed}, {job} along {first:?} and {second:?}: {cost:?}"
                );
            }
        }
    }
}

#[test]
fn annotations_and_keys_are_shared_and_writing_them_out_too_often_is_refused() {
    let long = "x".repeat(200_000);
    let uses = |usage: Value, target: Value| {
        let properties: serde_json::Map<_, _> = (0..4000).map(|index| (format!("p{index}"), usage.clone())).collect();
        json!({ "type": "object", "properties": properties, "$defs": { "D": target } })
    };
    let narrowed = json!({ "$ref": "#/$defs/D", "minLength": 1 });
    let choices: Vec<_> = (0..8)
        .map(|at| json!({ "anyOf": [{ "required": [format!("a{at}")] }, { "required": [format!("b{at}")] }] }))
        .collect();
    for schema in [
        uses(narrowed.clone(), json!({ "type": "string", "description": long })),
        uses(narrowed, json!({ "type": "string", "default": long, "examples": [long] })),
        json!({ "type": "object", "properties": { "a": { "description": long }, long[..50_000]: {} }, "allOf": choices }),
    ] {
        let (contract, compiling) = cost(|| Contract::from_schema(schema).unwrap());
        assert!(compiling.peak < 20 << 20 && contract.memory_usage() as u64 > compiling.peak / 2, "{compiling:?}");
        let lowering = cost(|| contract.lower(&Dialect::GEMINI).unwrap_err());
        let exporting = cost(|| Export::new().with_contract(&contract).json_schema().unwrap_err());
        for (error, writing) in [lowering, exporting] {
            assert!(error.to_string().contains("too large") && writing.peak < 128 << 20, "{error} {writing:?}");
        }
        assert!(
            contract.lower(&Dialect::JSON_SCHEMA).unwrap().prompt().len() < 1 << 20
                && contract.prompt().len() < 1 << 20
        );
    }
    let plain =
        Contract::from_schema(uses(json!({ "$ref": "#/$defs/D" }), json!({ "type": "string", "description": long })));
    assert!(plain.unwrap().lower(&Dialect::GEMINI).unwrap().schema().to_string().len() < 1 << 20);
}

#[test]
fn multiplied_out_unions_are_checked_and_shown_to_a_model_as_they_were_given() {
    let either = |at| json!({ "anyOf": [{ "required": [format!("a{at}")] }, { "required": [format!("b{at}")] }] });
    let schema = json!({ "type": "object", "allOf": Vec::from_iter((0..12).map(either)) });
    let contract = Contract::from_schema(schema.clone()).unwrap();
    let (_, refusing) = cost(|| {
        (contract.lower(&Dialect::OPENAI).unwrap_err(), Export::new().with_contract(&contract).zod().unwrap_err())
    });
    assert!(refusing.bytes < 10_000, "{refusing:?}");

    let value: Value = (0..12).map(|at| (format!("b{at}"), 1)).collect();
    let provider = Scripted::new(["{}".into(), value.to_string()]).dialect(Dialect::OPENAI);
    assert_eq!(contract.complete(&provider, "x").blocking().unwrap(), value);
    assert_eq!(*provider.requests()[0].format.schema, schema);
}

#[test]
fn a_long_key_is_not_copied_into_the_place_of_each_keyword_under_it() {
    let properties: Value = (0..3000).map(|at| (format!("p{at}"), json!({ "type": "string" }))).collect();
    let mut schema = json!({ "properties": { "k".repeat(400_000): { "properties": properties } } });
    assert!(cost(|| Contract::from_schema(schema.clone()).unwrap()).1.peak < 20 << 20);
    schema["not"] = json!({ "type": "null" });
    assert!(cost(|| Contract::from_schema(schema).unwrap_err()).1.peak < 20 << 20);
}

#[test]
fn a_union_of_constants_costs_what_an_enum_does_and_keeps_its_labels() {
    let codes = json!(Vec::from_iter((0..50_000).map(|index| format!("C{}", index % 250)))).to_string();
    let constants = (0..250).map(|index| json!({ "const": format!("C{index}"), "title": format!("Country {index}") }));
    for other in [None, Some(json!({ "type": "null" })), Some(json!({ "type": "string", "pattern": "^x-" }))] {
        let branches: Vec<_> = constants.clone().chain(other).collect();
        let contract = Contract::from_schema(json!({ "type": "array", "items": { "oneOf": branches } })).unwrap();
        assert!(cost(|| contract.from_json(&codes).unwrap()).1.steps <= 5 * 50_000);
        assert_eq!(contract.from_json(r#"["C250"]"#).unwrap_err().issues().len(), 1);
        assert!(contract.prompt().contains(r#"/* Country 7 */ "C7""#));
        contract.lower(&Dialect::OPENAI).unwrap().decode(&format!(r#"{{"value":{codes}}}"#)).unwrap();
    }
}

#[test]
fn a_contract_is_weighed_by_what_its_patterns_hold() {
    let (contract, compiling) = cost(|| Contract::from_schema(json!({ "pattern": r"^\p{L}{1,200}$" })).unwrap());
    assert!(contract.memory_usage() as u64 > compiling.peak / 4 && contract.memory_usage() > 1 << 20, "{compiling:?}");
}

#[test]
fn issues_under_a_long_key_take_little_room() {
    let value = json!({ "k".repeat(900_000): vec![true; 20_000] }).to_string();
    for items in [json!({ "type": "integer" }), json!({ "not": { "type": "boolean" } })] {
        let contract = Contract::from_schema(json!({ "additionalProperties": { "items": items } })).unwrap();
        let (error, checking) = cost(|| contract.from_json(&value).unwrap_err());
        assert!(json!(error).to_string().len() < 100_000 && checking.peak < 150 << 20, "{checking:?}");
        assert_ne!(error.issues()[0].code, "too_complex");
    }
}
